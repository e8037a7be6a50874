"""A run keeps every result that it has had, and its scores follow from its predictions."""

import csv
import shutil
import tarfile
from pathlib import Path

import pytest
from helpers import get_sample_rows, read_csv, write_csv
from report.synthetic_runs import make_predictions, make_rows, read_report_csv

from maryada.files import read_json
from maryada.models.manifest import LoadOptions
from maryada.runs import metrics
from maryada.runs.predictions import Predictions, read_confusion_counts
from maryada.runs.run_directory import find_runs
from maryada.runs.stored_scores import read_metrics, refresh_metrics
from maryada.stages.scores import score_run

ROWS = get_sample_rows()
TRAIN = ["data.train=train.csv", "model=svm"]


@pytest.fixture
def run(train):
    """A run that is scored on first.csv."""
    for name, rows in (("train", ROWS[:120]), ("first", ROWS[200:250]), ("second", ROWS[250:290])):
        write_csv(f"{name}.csv", rows)
    return train(*TRAIN, "data.test=first.csv")


def read_score_files(run):
    paths = [*run.path.glob("*predictions*.csv"), *run.path.glob("metrics*.json")]
    return {path.name: path.read_bytes() for path in paths}


def write_blind_file(rows):
    write_csv("blind.csv", [[text] for text, _ in rows], ["text"])


def test_a_blind_copy_of_the_test_changes_nothing(run, train):
    expected = read_score_files(run)
    write_blind_file(ROWS[200:250])
    assert train(*TRAIN, "data.test=blind.csv") == run and read_score_files(run) == expected


def test_a_reordered_blind_copy_of_an_earlier_test_gets_its_scores(run, train):
    expected, rows = run.metrics, ROWS[195:250][::-1]
    train(*TRAIN, "data.test=second.csv")
    write_blind_file(rows)
    assert train(*TRAIN, "data.test=blind.csv").metrics == expected
    assert [row["text"] for row in read_csv(run.path / "predictions.csv")] == [text for text, _ in rows]


@pytest.mark.parametrize("test_file", ["second.csv", "blind.csv", "relabelled.csv"])
def test_another_test_file_keeps_the_earlier_predictions_and_scores(run, train, test_file):
    before, expected = read_score_files(run), run.metrics["test/macro_f1"]
    write_blind_file(ROWS[250:290])
    write_csv("relabelled.csv", [[text, ROWS[index][1]] for index, (text, _) in enumerate(ROWS[200:250])])
    train(*TRAIN, f"data.test={test_file}")
    (archived,), (scores,) = run.path.glob("predictions-*.csv"), run.path.glob("metrics-*.json")
    assert archived.read_bytes() == before["predictions.csv"] and read_json(scores)["test/macro_f1"] == expected
    train(*TRAIN, "data.test=first.csv")
    assert before.items() < read_score_files(run).items() and not archived.exists()


def test_changed_model_files_rescore_every_split_and_archive_the_old_files(run, train):
    other_run = train(*TRAIN, "data.test=first.csv", "model.estimator.C=30")
    before, expected = read_score_files(run), read_score_files(other_run)
    shutil.rmtree(run.model)
    shutil.copytree(other_run.model, run.model)
    run.record_model_checksums()
    score_run(run, {}, LoadOptions())
    after = read_score_files(run)
    assert expected.items() < after.items()
    assert {before["predictions.csv"], before["val_predictions.csv"]} < set(after.values())


def test_every_scored_test_set_is_reported_under_its_own_name(run, train, cli):
    write_csv("tamil.csv", get_sample_rows("tamil"))
    sweep = ["-m", "data.train=train.csv,tamil.csv", "data.test=first.csv,second.csv", "model=svm"]
    train(*sweep)
    cli("report", "--figures", 0)
    scores = {(row["table"], row["data"]): float(row["macro_f1"]) for row in read_report_csv()}
    assert set(scores) == {(f"{test}-test", data) for test in ("first", "second") for data in ("train", "tamil")}
    assert scores["second-test", "train"] == pytest.approx(run.metrics["test/macro_f1"])
    (archived,) = run.path.glob("predictions-*.csv")
    assert scores["first-test", "train"] == pytest.approx(Predictions.read(archived).compute_metrics()["macro_f1"])

    archived.write_text("".join(archived.read_text().splitlines(keepends=True)[:-1]))
    cli("report", "--figures", 0)
    assert len(read_report_csv()) == 3
    assert archived.name in Path("outputs/report/tables.md").read_text().replace("\\", "")


def test_an_ensemble_is_scored_on_every_test_set_of_its_members(run, train, cli):
    for name in ("first", "second"):
        train("-m", "data.train=train.csv", f"data.test={name}.csv", "model=svm,logreg", "ensemble=equal")
    ensemble = train("-m", "data.train=train.csv", "data.test=first.csv", "model=svm,logreg", "ensemble=equal")[-1]
    assert ensemble.metrics["test/rows"] == 50
    cli("report", "--figures", 0)
    assert {row["table"] for row in read_report_csv() if row["model"] == "ensemble"} == {"first-test", "second-test"}


def test_scores_follow_an_edit_of_the_formula(run, cli, monkeypatch):
    before, compute_class_ratios = run.metrics, metrics._compute_class_ratios
    monkeypatch.setattr(
        metrics, "_compute_class_ratios", lambda matrices, ratio: compute_class_ratios(matrices, ratio) / 2
    )
    with monkeypatch.context() as patch:
        patch.setattr(csv, "reader", None)  # listing and ranking must not parse predictions
        assert read_metrics(run)["test/macro_f1"] == before["test/macro_f1"] / 2
        assert f"{before['val/macro_f1_unseen'] / 2:.4f}" in cli("runs", "--best").out
    cli("report", "--figures", 0)
    assert float(read_report_csv()[0]["val_macro_f1"]) == pytest.approx(before["val/macro_f1"] / 2)
    refresh_metrics(run)
    assert read_json(run.path / "metrics.json") == read_metrics(run) != before and not run.find_corrupt_files("scores")


def test_counts_from_a_file_equal_those_in_memory():
    rows = make_rows(classes=("=a", "b", "c"))
    predictions = make_predictions(
        [row._replace(label=None) for row in rows[:5]] + rows[5:], classes=("=a", "b", "c"), seen_count=20
    )
    predictions.write(Path("predictions.csv"))
    classes, counts = read_confusion_counts(Path("predictions.csv"))
    assert classes == predictions.classes and counts.tolist() == predictions.count_confusions().tolist()


def test_format_1_runs_give_their_stored_scores_and_enter_a_report(cli):
    with tarfile.open(Path(__file__).parents[1] / "fixtures" / "format1.tar.xz") as archive:
        archive.extractall(filter="data")
    runs = [run for run in find_runs(Path("outputs")) if run.state == "finished"]
    cli("report", "--figures", 0)
    assert sum(int(row["runs"]) for row in read_report_csv()) == len(runs) > 10
    for run in runs:
        stored, before = read_json(run.path / "metrics.json"), read_score_files(run)
        assert read_metrics(run) == stored
        refresh_metrics(run)
        assert "confusions" in run.record and read_metrics(run) == stored and read_score_files(run) == before
