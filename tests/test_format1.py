"""Runs, checkpoints and models that release 42b31d5 stored. `fixtures/make_format1.py` made the archive."""

import shlex
import shutil
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
from format1 import EXPECTED, extract_format1
from helpers import read_csv

from maryada import Classifier
from maryada.config.compose import Composer
from maryada.config.request import compose_request
from maryada.runs.run_directory import Run, find_runs
from maryada.stages.planner import create_plan
from maryada.stages.runner import ensure_run

MODELS, STOPPED = EXPECTED["models"], EXPECTED["stopped"]


@pytest.fixture(autouse=True)
def stored_runs():
    extract_format1(Path())


def assert_predicts_as_expected(path, expected, tolerance=1e-5):
    classifier = Classifier.load(path, encoder="encoder", device="cpu")
    probabilities = classifier.predict_proba(EXPECTED["texts"])
    np.testing.assert_allclose(probabilities, expected["probabilities"], atol=tolerance)
    assert classifier.decide(probabilities) == expected["labels"]


def read_model_stamps():
    return {path: path.stat().st_mtime_ns for path in Path("outputs").glob("*/*/model/**/*.*")}


@pytest.mark.parametrize("name", MODELS)
def test_a_stored_model_predicts_as_it_did(name):
    assert_predicts_as_expected(MODELS[name]["path"], MODELS[name])


def test_no_original_command_moves_or_retrains_its_run(cli):
    runs, stamps = find_runs(Path("outputs")), read_model_stamps()
    scores = {run: run.metrics.get("test/macro_f1") for run in runs}
    for model in MODELS.values():
        if model["command"]:
            assert "Making" not in cli("train", *shlex.split(model["command"])).err, model["command"]
    assert find_runs(Path("outputs")) == runs and not Path("outputs/superseded").exists()
    assert read_model_stamps() == stamps
    assert {run: run.metrics.get("test/macro_f1") for run in runs} == pytest.approx(scores)


def test_every_finished_run_enters_a_report_and_a_ranking(cli):
    cli("report", "outputs", "--figures", "0")
    finished_runs = [run for run in find_runs(Path("outputs")) if run.state == "finished"]
    assert sum(int(row["runs"]) for row in read_csv("outputs/report/summary.csv")) == len(finished_runs) == 13
    assert "maryada train data=sample_tamil" in cli("runs", "--best").out


def test_stopped_runs_finish_through_resume_after_a_move(cli):
    shutil.move("outputs", "moved")
    shutil.move("encoder", "moved-encoder")
    listing = cli("runs", "moved").out
    paths = {name: run["path"].replace("outputs", "moved") for name, run in STOPPED.items()}
    assert all(f"maryada resume {path}" in listing for path in paths.values())
    assert "Set encoder.name=" in cli("resume", paths["stopped"], status=1).err
    cli("resume", "moved", "encoder.name=moved-encoder")
    shutil.move("moved-encoder", "encoder")
    for name, path in paths.items():
        assert (Run(Path(path)).state, Run(Path(path)).record["resumed_at"]) == ("finished", [STOPPED[name]["step"]])
        assert_predicts_as_expected(path, STOPPED[name], tolerance=1e-3)
    assert len(find_runs(Path("moved"))) == 15


@pytest.mark.parametrize("name", STOPPED)
def test_a_stopped_run_finishes_through_its_original_command(train, name):
    run = train(*shlex.split(STOPPED[name]["command"]))
    assert (run.path, run.record["resumed_at"]) == (Path(STOPPED[name]["path"]), [STOPPED[name]["step"]])


def test_a_new_seed_joins_the_system_of_a_stored_run(train):
    run = train(*shlex.split(MODELS["few_shot"]["command"]), "shot_seed=1")
    assert run.record["system"] == Run(Path(MODELS["few_shot"]["path"])).record["system"]


@pytest.mark.parametrize("name", ["lora", "full", "svm", "ensemble", "self_trained"])
def test_a_stored_run_exports_and_is_a_source(cli, train, name):
    path = MODELS[name]["path"]
    cli("export", path, "export", "--encoder", "encoder")
    assert Classifier.load("export").classes == Classifier.load(path, encoder="encoder").classes
    run = train("data=sample_hindi", f"source_run={path}", "k=0", "encoder.name=encoder", "data.long_texts=cut")
    assert_predicts_as_expected(run, MODELS[name])


def test_a_stored_run_whose_rows_the_new_normaliser_changes_is_kept(train):
    Path("comments.csv").write_text(Path("comments.csv").read_text().replace(" ", " ｘ ", 40))
    command = ["data.train=comments.csv", "model=svm"]
    request = compose_request(Composer(), [*command, "+data.normalise.version=1"])
    run = ensure_run(create_plan(replace(request, identity_format=1)))
    assert train(*command) == run and run.name != train(*command, "output_dir=empty").name


def test_asking_for_the_new_normaliser_trains_a_stored_run_again(train):
    command = shlex.split(MODELS["svm"]["command"])
    runs = [train(*command, *more) for more in ([], ["+data.normalise.version=1"])]
    assert [Classifier.load(run).manifest.normaliser.version for run in runs] == [1, 1]
    run, old_run = train(*command, "+data.normalise.version=2"), train(*command, "+data.normalise.version=1")
    assert [Classifier.load(run).manifest.normaliser.version for run in (run, old_run)] == [2, 1]


def test_a_stored_run_is_not_credited_with_a_setting_that_its_hash_omitted(train):
    command, run = shlex.split(MODELS["logreg"]["command"]), Run(Path(MODELS["logreg"]["path"]))
    config = run.path / "config.yaml"
    config.write_text(config.read_text().replace("    solver:", "    penalty: null\n    solver:"))
    assert train(*command, "+model.estimator.penalty=null") == run and not Path("outputs/superseded").exists()
    train(*command)
    assert "penalty" in next(Path("outputs/superseded").glob("*/config.yaml")).read_text()
