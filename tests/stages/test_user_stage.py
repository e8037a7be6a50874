"""A stage from one file outside the package: the example in the docs."""

import re
import signal
import sys
from pathlib import Path

import numpy as np
import pytest
from helpers import read_csv
from jobs import Fault, Job

from maryada import Classifier
from maryada.runs.run_directory import find_runs

PAGE = Path(__file__).parents[2] / "docs" / "extending.md"
SVM = ["data=sample_tamil", "model=svm"]
COMMAND = [*SVM, "+stages.rate._target_=flag_rate.FlagRate", "+stages.rate.fraction=0.25"]


@pytest.fixture(autouse=True)
def user_module(monkeypatch):
    monkeypatch.setattr(sys, "dont_write_bytecode", True)
    Path("flag_rate.py").write_text(re.search(r"```python\n(# flag_rate\.py\n.*?)```", PAGE.read_text(), re.DOTALL)[1])
    yield
    sys.modules.pop("flag_rate", None)


def test_it_is_cached_and_reported_like_the_others(cli, train):
    run, parent = train(*COMMAND), train(*SVM)
    assert run.record["parent"] == parent.name and run.name.startswith("sample_tamil-svm-rate-seed0-")
    texts = [row["text"] for row in read_csv(run.path / "val_predictions.csv")]
    assert np.mean(np.array(Classifier.load(run).predict(texts)) == "abusive") == pytest.approx(0.25, abs=0.07)
    assert "Making" not in cli("train", *COMMAND).err
    assert cli("train", *COMMAND, "stages.rate.fraction=0.5").err.count("Making") == 1
    cli("report", "--figures", "0")
    assert [row["stages.rate.fraction"] for row in read_csv("outputs/report/summary.csv")] == ["", "0.25", "0.5"]
    assert "flag_rate" not in Path("outputs/report/summary.csv").read_text()


def test_it_is_resumed_and_a_later_stage_follows_it(cli):
    fault = Fault("maryada.stages.protocol:StageContext.copy_parent_model", 1)
    Job(*COMMAND, "decision.calibrate=true", fault=fault).wait(-signal.SIGKILL)
    assert sorted(run.state for run in find_runs(Path("outputs"))) == ["finished", "interrupted", "interrupted"]
    assert cli("resume", "outputs", "--trust-code").err.count("Making") == 2
    assert sorted(run.record["stage"] for run in find_runs(Path("outputs"))) == ["decision", "fit", "rate"]
    assert "Making" not in cli("train", *COMMAND, "decision.calibrate=true").err


def test_editing_it_runs_it_again_and_keeps_its_parent(cli):
    cli("train", *COMMAND)
    Path("flag_rate.py").write_text(Path("flag_rate.py").read_text() + "# edited\n")
    messages = cli("train", *COMMAND).err
    assert "before a change to flag_rate" in messages and messages.count("Making") == 1


def test_a_target_that_is_no_stage_is_refused(cli):
    assert (
        "subclass of maryada.stages.Stage" in cli("train", *SVM, "+stages.x._target_=fractions.Fraction", status=1).err
    )


@pytest.mark.parametrize("teacher_kind", ["ensemble", "self_trained"])
def test_an_ensemble_or_a_self_trained_model_can_teach(train, teacher_kind):
    self_training = ["k=0", "self_training=svm", "self_training.share=0.4"]
    if teacher_kind == "ensemble":
        teacher = train("-m", "data=sample_hindi", "model=svm,logreg", "ensemble=equal")[-1]
    else:
        teacher = train("source=sample_marathi", "data=sample_hindi", "model=svm", *self_training)
    run = train("data=sample_marathi", f"source_run={teacher.path}", *self_training)
    texts = [row["text"] for row in read_csv(run.path / "predictions.csv")]
    member = Classifier.load(run.model / "members" / "0")
    assert member.manifest.kind == teacher_kind and run.metrics["test/macro_f1"] > 0.5
    np.testing.assert_allclose(member.predict_proba(texts), Classifier.load(teacher).predict_proba(texts))
