from itertools import product
from pathlib import Path

import pytest
import wandb
from helpers import run_python
from report.synthetic_runs import make_predictions, make_rows, make_run, read_report_csv

from maryada.report.published import load_papers
from maryada.runs.run_directory import find_runs

ROWS = make_rows()


def read_all_bytes(directory):
    return b"".join(path.read_bytes() for path in Path(directory).rglob("*") if path.is_file())


def test_a_real_sweep_and_an_ensemble_without_torch(cli):
    sweep = ["source=sample_hindi", "data=sample_marathi", "model=svm", "k=0,5,900", "shot_seed=0,1"]
    cli("train", "-m", *sweep, status=1)
    few_shot_paths = [run.path for run in find_runs(Path("outputs")) if run.record["columns"]["k"] == 5]
    cli("ensemble", *few_shot_paths, "-o", "outputs/both")
    torch_probe = "import atexit, sys; atexit.register(lambda: print('torch' in sys.modules))"
    process = run_python("-c", f"{torch_probe}; from maryada.cli import main; main()", "report", "--figures", 0)
    assert process.stdout.endswith("False\n") and "Left out: 2 runs" in process.stderr
    rows = read_report_csv()
    assert sorted((row["data"], row["model"], row["k"], row["runs"]) for row in rows) == [
        ("sample_hindi", "svm", "all", "1"),
        ("sample_marathi", "ensemble", "", "1"),
        ("sample_marathi", "svm", "0", "1"),
        ("sample_marathi", "svm", "5", "2"),
    ]
    for row in rows:
        scores = [
            run.metrics["test/macro_f1"] for run in find_runs(Path("outputs")) if run.record["system"] == row["system"]
        ]
        assert float(row["macro_f1"]) == pytest.approx(sum(scores) / len(scores))


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["absent"], "Directory absent does not exist"),
        (["empty"], "no runs in empty"),
        (["broken"], "none has a score"),
        (["--metric", "f2"], "must be one of macro_f1"),
        (["--baseline", "xlmr lora"], "Did you mean xlmr, lora?"),
        (["--project", "mine"], "require --wandb"),
        (["-o", "site/index.html"], "is a file"),
        (["-o", "site"], "was not written by a report"),
    ],
)
def test_invalid_arguments_print_one_error(cli, arguments, message):
    make_run(make_predictions(ROWS))
    make_run(directory="broken")
    for directory in ("empty", "site"):
        Path(directory).mkdir()
    Path("site/index.html").write_text("mine")
    error = cli("report", "--figures", 0, *arguments, status=1).err
    assert message in error and error.count("\n") == 1 and Path("site/index.html").read_text() == "mine"


def test_a_second_report_replaces_its_own_files_and_no_others(cli):
    make_run(make_predictions(ROWS))
    other_run = make_run(make_predictions(ROWS[:30]), data="other")
    cli("report", "--figures", 0)
    Path("outputs/report/tables/mine.tex").write_text("mine")
    other_run.supersede()
    cli("report", "--figures", 0)
    assert {path.stem.split("-")[0] for path in Path("outputs/report/tables").iterdir()} == {"corpus", "mine"}


def test_no_texts_omits_every_comment(cli):
    make_run(make_predictions(make_rows(prefix="insult")))
    make_run(seed=1, record={"state": "failed", "error": "Row 3 has the label 'insult'."})
    cli("report", "--figures", 0)
    assert b"insult" in read_all_bytes("outputs/report")
    cli("report", "--figures", 0, "--no-texts")
    assert b"insult" not in read_all_bytes("outputs/report")


def test_published_scores_name_existing_rows_and_experiments():
    conf = Path(__file__).parents[2] / "conf"
    rows = {score.when["row"] for paper in load_papers() for score in paper.scores if "row" in score.when}
    assert rows and rows <= {path.stem for path in (conf / "row").iterdir()}
    experiments = {name for paper in load_papers() for name in paper.experiments}
    assert experiments <= {path.stem for path in (conf / "experiment").iterdir()}


def test_wandb_logs_the_table_and_figures_to_the_runs_project(cli, monkeypatch, tmp_path):
    for name in ("NETRC", "WANDB_DATA_DIR", "WANDB_CACHE_DIR", "WANDB_CONFIG_DIR"):
        monkeypatch.setenv(name, str(tmp_path / "home" / name))
    run = make_run(make_predictions(make_rows(prefix="insult")), record={"wandb": {"id": "0"}})
    (run.path / "config.yaml").write_text("logger: {project: deadline, entity: null}")
    try:
        assert "wandb sync" in cli("report", "--wandb").err
    finally:
        wandb.teardown()
    (directory,) = Path("outputs/report/wandb").glob("offline-run-*")
    logged_bytes = read_all_bytes(directory)
    assert b"deadline" in logged_bytes and b"insult" not in logged_bytes + read_all_bytes("home")
    assert read_report_csv()[0]["macro_f1"].encode() in read_all_bytes(directory / "files" / "media" / "table")
    png_contents = {path.read_bytes() for path in Path("outputs/report/figures").glob("*.png")}
    assert png_contents and {path.read_bytes() for path in directory.rglob("*.png")} == png_contents


def test_a_grid_has_one_row_per_system_with_its_draws_pooled(cli):
    grid = product(("a", "b"), ("frozen", "lora"), (5, 10), range(2))
    for seed, (encoder, adapter, k, shot_seed) in enumerate(grid):
        predictions = make_predictions(ROWS, seed=seed, seen_count=5)
        make_run(predictions, encoder=encoder, adapter=adapter, k=k, shot_seed=shot_seed)
    cli("report")
    assert [row["runs"] for row in read_report_csv()] == ["2"] * 8
