"""The docs' commands and links work."""

import re
import shlex
import shutil
from pathlib import Path

import pytest
import typer
from helpers import read_csv, write_csv
from hydra.types import RunMode

from maryada.cli.app import app
from maryada.config.compose import Composer
from maryada.corpus.readers import SAMPLES, sample

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]


def list_commands(page):
    blocks = re.findall(r"```sh\n(.*?)```", page.read_text(), re.DOTALL)
    lines = (line.removeprefix(".venv/bin/") for block in blocks for line in block.replace("\\\n", " ").splitlines())
    return [shlex.split(line, comments=True)[1:] for line in lines if line.startswith("maryada ")]


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_every_command_parses(page):
    for arguments in list_commands(page):
        if arguments[0] in ("train", "audit", "augment") and "--config-dir" not in arguments:
            Composer().compose([argument for argument in arguments if "=" in argument], RunMode.MULTIRUN)
        command = typer.main.get_command(app)
        while hasattr(command, "commands"):
            command, arguments = command.commands[arguments[0]], arguments[1:]
        assert command.make_context("maryada", arguments).command is command


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_every_link_resolves(page):
    for target, anchor in re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", page.read_text()):
        path = page.parent / target if target else page
        assert path.exists(), target
        if anchor:
            headings = re.findall(r"^#+ (.*)", path.read_text(), re.MULTILINE)
            assert anchor in [re.sub(r"[^\w -]", "", heading).lower().replace(" ", "-") for heading in headings]


def test_the_shared_task_page_runs_on_the_sample(cli, make_tiny_encoder):
    Path("data").mkdir()
    shutil.copy(SAMPLES / "sample_tamil_train.csv", "data/trainV2.csv")
    write_csv("data/TestV2 - testV2.csv", [[row.text] for row in sample("tamil").test], ["Text"])
    for arguments in list_commands(ROOT / "docs" / "shared-task.md"):
        if "data/test_with_labels.csv" in arguments:
            shutil.copy(SAMPLES / "sample_tamil_test.csv", "data/test_with_labels.csv")
        arguments = [
            f"encoder.name={make_tiny_encoder()}" if argument == "encoder=minilm" else argument
            for argument in arguments
        ]
        result = cli(
            *(
                expanded
                for argument in arguments
                for expanded in (sorted(Path().glob(argument.replace("*", "[!.]*"))) if "*" in argument else [argument])
            )
        )
    submission = read_csv("submission.csv")
    assert [row["Text"] for row in submission] == [row.text for row in sample("tamil").test]
    assert {row["Class"] for row in submission} <= {"Abusive", "Non-Abusive"}
    assert "test macro-F1" in result.out and "Making" not in result.err
