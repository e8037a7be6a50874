import json

import pytest
from helpers import write_csv
from sklearn.metrics import accuracy_score

from maryada import Classifier
from maryada.corpus.readers import SAMPLES, sample


def test_the_runs_own_test_file_gives_its_scores(cli, svm):
    result = json.loads(cli("evaluate", svm.path, SAMPLES / "sample_hindi_test.csv", "--json").out)
    assert {f"test/{key}": value for key, value in result["metrics"].items()}.items() <= svm.metrics.items()
    assert "all of which were seen" in cli("evaluate", svm.path, SAMPLES / "sample_hindi_train.csv").out


def test_slices_with_the_files_own_labels(cli, svm):
    rows = [
        [row.text, int(row.label != "abusive"), "[b]x" if index % 3 else "y"]
        for index, row in enumerate(sample("hindi").test)
    ]
    write_csv("a.csv", [["", 0, "y"], *rows], ["comment", "label", "group"])
    assert "--positive" in cli("evaluate", svm.path, "a.csv", status=1).err
    command = ["evaluate", svm.path, "a.csv", "--positive", "0", "--by", "Group"]
    result = json.loads(cli(*command, "--json").out)
    texts, labels, _ = zip(*(row for row in rows if row[2] == "y"), strict=True)
    expected = accuracy_score(labels, [int(label != "abusive") for label in Classifier.load(svm).predict(texts)])
    assert result["slices"]["Group"]["y"]["accuracy"] == pytest.approx(expected)
    assert result["dropped"] == {"no text": 1} and "[b]x" in cli(*command).out


def test_hatecheck_is_sliced_by_functionality_and_target(cli, svm, corpora):
    result = json.loads(cli("evaluate", svm.path, next(corpora.rglob("hatecheck_*.csv")), "--json").out)
    assert result["metrics"]["rows"] == 3565
    assert list(result["slices"]["functionality"]["ident_neutral_nh"]["accuracy_by_class"]) == ["not_abusive"]
    assert len(result["slices"]["target_ident"]["women"]["accuracy_by_class"]) == 2


def test_positive_wins_over_the_models_own_spelling(cli, train):
    corpus = sample("hindi")
    write_csv("train.csv", [[row.text, int(row.label != "abusive")] for row in corpus.train])
    write_csv("test.csv", [[row.text, int(row.label == "abusive")] for row in corpus.test])
    run = train("data.train=train.csv", "data.positive=0", "model=svm")
    assert (
        json.loads(cli("evaluate", run.path, "test.csv", "--positive", "1", "--json").out)["metrics"]["accuracy"] > 0.7
    )


def test_an_export_says_that_overlap_with_training_is_unknown(cli, svm):
    cli("export", svm.path, "export")
    path = SAMPLES / "sample_hindi_train.csv"
    assert "Overlap with training is unknown" in cli("evaluate", "export", path).out
    assert "is unknown" not in cli("evaluate", svm.path, path).out
    result = json.loads(cli("evaluate", "export", path, "--json").out)
    assert not result["training_overlap_known"] and not any("unseen" in key for key in result["metrics"])
