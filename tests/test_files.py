import errno
import os
import shutil
import signal
import sys
import time
from pathlib import Path

import pytest
from helpers import get_sample_rows, run_python, write_csv
from tokenizers import Tokenizer, models

from maryada import files
from maryada.errors import MaryadaError
from maryada.files import protect_inputs, register_input, write_directory_atomically, write_text
from maryada.inference import explain as explain_files

KILLED_WRITER = """
import os, signal
from pathlib import Path
from maryada.files import write_atomically as write_file, write_directory_atomically as write_directory
with write_file(Path("out.csv")) as file, write_file(Path("other.csv")) as other, write_directory(Path("export")):
    file.touch(), other.touch()
    os.kill(os.getpid(), signal.SIGKILL)
"""


@pytest.fixture(params=["same path", "symlink", "hard link"])
def create_alias(request):
    def create(path):
        if request.param == "same path":
            return path
        alias = Path(f"alias{path.suffix}")
        (alias.symlink_to if request.param == "symlink" else alias.hardlink_to)(path)
        return alias

    return create


@pytest.mark.parametrize("command", ["augment", "explain", "predict", "agreement"])
def test_no_command_overwrites_its_table(cli, svm, create_alias, command):
    path = write_csv("in.csv", get_sample_rows())
    if command == "explain":
        path = Path("in.json")
        path.write_text('{"text": "एक"}\n{"text": "दो"}\n')
    elif command == "agreement":
        write_csv(path, [[text, label, label] for text, label in get_sample_rows()], ["text", "asha", "ravi"])
    arguments = {"augment": [f"data.train={path}", "model=svm", "augment=duplicate"], "agreement": [path]}
    content = path.read_bytes()
    result = cli(command, *arguments.get(command, [svm.path, path]), "-o", create_alias(path), status=1)
    assert "would overwrite" in result.err or "must be different files" in result.err
    assert path.read_bytes() == content


@pytest.mark.parametrize(
    ("command", "name"),
    [("explain", "model/terms.json"), ("explain", "run.json"), ("predict", "predictions.csv")],
)
def test_a_model_and_its_run_are_inputs(cli, svm, create_alias, monkeypatch, command, name):
    monkeypatch.setattr(
        explain_files, "explain_texts", lambda *_: pytest.fail("the refusal must precede the slow work")
    )
    path = shutil.copytree(svm.path, Path("run")) / name
    content = path.read_bytes()
    assert "would overwrite" in cli(command, "run/model", "-t", "एक", "-o", create_alias(path), status=1).err
    assert path.read_bytes() == content


def test_an_earlier_output_in_the_run_directory_can_be_replaced(cli, svm):
    shutil.copytree(svm.path, "run")
    for text in ("एक", "दो"):
        cli("predict", "run", "-t", text, "-o", "run/mine.csv")
    assert "दो" in Path("run/mine.csv").read_text()


def test_redirected_streams_are_protected(cli, svm, monkeypatch):
    path = write_csv("in.csv", [["एक"]], ["text"])
    with path.open() as file:
        monkeypatch.setattr(sys, "stdin", file)
        assert "would overwrite" in cli("predict", svm.path, "-o", path, status=1).err
    with path.open("a") as file, monkeypatch.context() as patch:
        patch.setattr(sys, "stdout", file)
        assert "Standard output is redirected" in cli("predict", svm.path, path, status=1).err
    assert path.read_text() == "text\nएक\n"


def test_a_directory_that_holds_an_input_is_not_replaced():
    path = write_csv("directory/nested/in.csv", [])
    with protect_inputs():
        register_input(path)
        with pytest.raises(MaryadaError, match=r"overwrite .*in\.csv"), write_directory_atomically(Path("directory")):
            pytest.fail("the refusal must precede the slow work")
    assert path.exists()


def test_a_killed_process_leaves_nothing_after_the_next_write():
    run_python("-c", KILLED_WRITER, status=-signal.SIGKILL)
    assert len(list(Path().glob(".*"))) == 3
    Path(".notes.2024.old").touch()
    with files.write_atomically(Path("live.csv")) as live:
        live.touch()
        write_text(Path("out.csv"), "")
        assert {path.name for path in Path().iterdir()} == {"out.csv", live.name, ".notes.2024.old"}


def test_another_hosts_partial_file_is_removed_only_after_a_day(monkeypatch):
    partial = Path(".out.csv.99999999@00000000.partial")
    partial.touch()
    write_text(Path("out.csv"), "")
    assert partial.exists()
    tomorrow = time.time() + 25 * 3600
    monkeypatch.setattr(time, "time", lambda: tomorrow)
    write_text(Path("out.csv"), "")
    assert not partial.exists()


def test_a_backup_that_is_the_only_copy_is_restored():
    write_csv(f".ensemble.99999999@{files._get_host_id()}.old/a.csv", [])
    write_text(Path("out.csv"), "")
    assert Path("ensemble/a.csv").exists()


@pytest.mark.skipif(not Path("/dev/full").exists(), reason="needs /dev/full")
@pytest.mark.parametrize("writer", ["copytree", "tokenizers", "nested"])
def test_a_full_disk_is_reported_in_one_line(writer, monkeypatch):
    def raise_disk_full(*_):
        raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC))

    write_csv("source/a.csv", [])
    monkeypatch.setattr(os, "fsync", raise_disk_full)
    writers = {
        "copytree": lambda path: shutil.copytree("source", path / "copy", copy_function=raise_disk_full),
        "tokenizers": lambda _: Tokenizer(models.BPE()).save("/dev/full"),
        "nested": lambda path: write_text(path / "README.md", "a"),
    }
    with pytest.raises(MaryadaError) as raised, write_directory_atomically(Path("export")) as directory:
        writers[writer](directory)
    assert str(raised.value) == f"Cannot write {Path.cwd() / 'export'}: No space left on device."
    assert list(Path().iterdir()) == [Path("source")]
