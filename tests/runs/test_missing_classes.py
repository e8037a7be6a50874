"""Rows that lack a class have no macro-F1, and the class is named."""

from pathlib import Path

from helpers import get_sample_rows, write_csv
from report.synthetic_runs import make_predictions, make_rows, make_run, read_report_csv

FIXTURES = Path(__file__).parents[1] / "fixtures"


def get_rows(label):
    return [row for row in get_sample_rows() if row[1] == label]


def test_four_abusive_rows_reach_every_split(train):
    write_csv("rare.csv", get_rows("not_abusive") + get_rows("abusive")[:4])
    metrics = train("data.train=rare.csv", "model=svm").metrics
    assert {"val/recall/abusive", "test/recall/abusive", "val/macro_f1", "test/macro_f1"} <= metrics.keys()


def test_a_class_that_cannot_be_held_out_is_named_and_blocks_selection(cli):
    write_csv("rare.csv", get_rows("not_abusive") + get_rows("abusive")[:1] * 2)
    result = cli("train", "-m", "data.train=rare.csv", "model=svm,logreg", "ensemble=weighted", status=1)
    assert "test: no macro-F1 (no row of class abusive)" in result.err and "test macro-F1" not in result.out
    assert "share no validation row of class abusive" in result.err
    assert "validation rows have no row of class abusive" in cli("runs", "--prune", status=1).err


def test_unseen_rows_of_one_class_have_no_macro_f1(train, cli):
    files = [f"data.{split}={FIXTURES / f'unseen_one_class_{split}.csv'}" for split in ("train", "test")]
    command = [*files, "data.val=none", "model=svm"]
    assert "no macro-F1 (no row of class OFF) on the 6 unseen" in cli("train", *command).err
    metrics = train(*command).metrics
    assert "test/macro_f1_unseen" not in metrics and metrics["test/missing_class_unseen/OFF"] == 1
    assert "The unseen rows lack class OFF" in cli("report", "--figures", 0).out
    (row,) = read_report_csv()
    assert row["macro_f1"] and (row["rows_unseen"], row["macro_f1_unseen"]) == ("6", "")


def test_a_report_on_rows_that_lack_a_class_uses_accuracy(cli):
    one_class_rows = [row for row in make_rows(prefix="other") if row.label == "abusive"]
    for encoder in "ab":
        make_run(make_predictions(one_class_rows, seed=ord(encoder)), encoder=encoder)
    make_run(make_predictions(make_rows()), make_predictions(one_class_rows), encoder="c")
    output = cli("report", "--figures", 1).out
    assert "These rows lack class not_abusive" in output and "The validation rows lack class not_abusive" in output
    columns = [(row["missing_classes"], bool(row["macro_f1"]), bool(row["accuracy_low"])) for row in read_report_csv()]
    assert columns == [("not_abusive", False, True)] * 2 + [("", True, False)]
    assert read_report_csv(name="tests.csv")[0]["metric"] == "accuracy"
