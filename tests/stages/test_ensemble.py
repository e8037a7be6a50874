import shutil
from pathlib import Path

import numpy as np
import pytest

from maryada import Classifier
from maryada.runs.predictions import Predictions
from maryada.runs.run_directory import Run

SVM = ["data=sample_tamil", "model=svm"]


def test_folds_of_two_systems_become_one_self_contained_run(train, fast_overrides, cli):
    runs = train(*fast_overrides, "-m", "model=transformer,svm", "data.folds=3", "data.fold=0,1,2")
    members = [Predictions.read(run.path / "predictions.csv") for run in runs]
    out_of_fold = {
        row.id: probabilities
        for run in runs[3:]
        for predictions in [Predictions.read(run.path / "val_predictions.csv")]
        for row, probabilities in zip(predictions.rows, predictions.probabilities, strict=True)
    }
    cli("ensemble", *(run.path for run in runs), "-o", "both")
    cli("ensemble", *(run.path for run in runs[3:]), "-o", "svm")
    shutil.rmtree("outputs")

    ensemble = Run(Path("both"))
    weights = [member["weight"] for member in ensemble.record["members"]]
    assert sum(weights) == pytest.approx(1) and len(set(weights[:3])) == 1 and weights[3] > weights[0]
    predictions = Predictions.read(ensemble.path / "predictions.csv")
    assert predictions.probabilities == pytest.approx(
        sum(weight * member.probabilities for weight, member in zip(weights, members, strict=True))
    )
    assert Classifier.load("both").predict_proba([row.text for row in predictions.rows]) == pytest.approx(
        predictions.probabilities
    )
    assert ensemble.metrics["val/rows"] == 130 and "finished" in cli("runs", "both").out
    val = Predictions.read(Path("svm/val_predictions.csv"))
    assert np.allclose(val.probabilities, [out_of_fold[row.id] for row in val.rows])


def test_without_held_out_rows_only_equal_weights_are_allowed(train, cli):
    paths = [run.path for run in train(*SVM, "-m", "model=svm,logreg", "data.fit_on=train+val")]
    assert "--equal" in cli("ensemble", *paths, "-o", "both", status=1).err
    cli("ensemble", *paths, "-o", "both", "--equal")
    assert [member["weight"] for member in Run(Path("both")).record["members"]] == [0.5, 0.5]


def test_only_an_earlier_ensemble_is_ever_replaced(train, cli):
    paths = [run.path for run in train(*SVM, "-m", "model=svm,logreg")]
    assert "not empty" in cli("ensemble", *paths, "-o", paths[0], status=1).err
    assert "not empty" in cli("ensemble", *paths, "-o", "outputs", status=1).err
    cli("ensemble", *paths, "-o", "both")
    cli("ensemble", *paths, "-o", "both", "--aim", "recall", "--at", "1")
    assert Run(Path("both")).metrics["val/recall/abusive"] == 1
    Path("both/submission.csv").write_text("mine")
    assert "submission.csv" in cli("ensemble", *paths, "-o", "both", status=1).err


def test_a_sweep_makes_one_ensemble_per_corpus(train, cli):
    sweep = ["-m", "data=sample_tamil,sample_hindi", "model=svm,logreg", "ensemble=weighted"]
    *members, tamil, hindi = train(*sweep)
    cli("ensemble", members[0].path, members[1].path, "-o", "by_hand")
    assert tamil.metrics == Run(Path("by_hand")).metrics
    assert [member["run"] for member in hindi.record["members"]] == [run.name for run in members[2:]]
    assert train(*sweep) == [*members, tamil, hindi] and train(*SVM).name == members[0].name


@pytest.mark.parametrize("split_sweep", ["data.test_on=null,val", "data.split_seed=0,1"])
def test_runs_scored_on_different_rows_are_never_ensembled(train, split_sweep):
    *members, first, second = train("-m", "data=sample_tamil", split_sweep, "model=svm,logreg", "ensemble=equal")
    member_names = [[member["run"] for member in run.record["members"]] for run in (first, second)]
    assert member_names == [[run.name for run in members[:2]], [run.name for run in members[2:]]]
    assert first.name.endswith(first.record["hash"])


@pytest.mark.parametrize(
    ("overrides", "message"),
    [
        (["ensemble=equal"], "Add -m"),
        (["-m", "seed=0,1", "ensemble=equal", "save_model=false"], "needs its members' weights"),
        (["-m", "seed=0,1", "ensemble=equal,weighted"], "one value"),
        (["-m", "seed=0,1", "ensemble=true"], "must be weighted, equal, or null"),
    ],
)
def test_an_invalid_ensemble_sweep_is_refused_before_training(cli, overrides, message):
    assert message in cli("train", *SVM, *overrides, status=1).err
    assert not Path("outputs/runs").exists()
