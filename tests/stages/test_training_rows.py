"""Which rows a run trains on, selects on, and counts as seen."""

import pytest
from helpers import get_sample_rows, read_csv, read_result_bytes, write_csv

from maryada.errors import MaryadaError
from maryada.lightning_modules import ClassifierModule

ROWS = get_sample_rows()
OWN = ["data.train=a.csv", "data.val=none", "data.test=test.csv", "model=svm"]


def encode_labels(rows, abusive, other):
    return [[text, abusive if label == "abusive" else other] for text, label in rows]


@pytest.mark.parametrize(("abusive", "other"), [("0", "1"), ("no", "yes"), ("A", "B")])
def test_an_extra_file_needs_its_own_label_map(train, abusive, other):
    write_csv("a.csv", encode_labels(ROWS[:100], abusive, other))
    write_csv("test.csv", encode_labels(ROWS[250:], abusive, other))
    write_csv("inverted.csv", encode_labels(ROWS[100:250], other, abusive))
    write_csv("named.csv", ROWS[100:250])
    command = [*OWN, f"data.positive={abusive}"]
    with pytest.raises(MaryadaError, match=r"of inverted\.csv has no known meaning.*positive:LABEL"):
        train(*command, "data.extra=[inverted.csv]")
    expected = read_result_bytes(train(*command, "data.extra=[named.csv]"))
    for label_map in (f"positive:{other}", f"labels:{{{other}:{abusive},{abusive}:{other}}}"):
        assert read_result_bytes(train(*command, f"data.extra=[{{path:inverted.csv,{label_map}}}]")) == expected


def test_numbered_classes_of_an_extra_file_need_a_map_and_named_ones_do_not(train):
    for names, is_accepted in (("012", False), ("abc", True)):
        rows = [[text, names[index % 3]] for index, (text, _) in enumerate(ROWS)]
        write_csv("a.csv", rows[:100]), write_csv("b.csv", rows[100:200]), write_csv("test.csv", rows[200:])
        if is_accepted:
            assert train(*OWN, "data.extra=[b.csv]").record["data"]["rows"]["train"] == 200
        else:
            with pytest.raises(MaryadaError, match="labels:"):
                train(*OWN, "data.extra=[b.csv]")


def test_a_classical_sources_validation_rows_count_as_fitted(train):
    source_val = read_csv(train("data=sample_hindi", "model=svm").path / "val_predictions.csv")
    write_csv("train.csv", get_sample_rows("marathi"))
    write_csv("val.csv", [[row["text"], row["label"]] for row in source_val])
    command = ["source=sample_hindi", "data.train=train.csv", "data.val=val.csv", "model=svm"]
    assert train(*command).metrics["val/rows_unseen"] == 0
    with pytest.raises(MaryadaError, match="held-out rows"):
        train(*command, "decision.aim=macro_f1")


@pytest.mark.parametrize(("select_on", "row_count"), [("unseen", 40), ("all", 60)])
def test_the_best_epoch_is_selected_on_unseen_rows(train, fast_overrides, monkeypatch, select_on, row_count):
    write_csv("train.csv", ROWS[:60])
    write_csv("val.csv", [[text + "!!", label] for text, label in ROWS[40:100]])
    batch_sizes = []
    validation_step = ClassifierModule.validation_step

    def count_rows(module, batch, index):
        batch_sizes.append(len(batch["targets"]))
        return validation_step(module, batch, index)

    monkeypatch.setattr(ClassifierModule, "validation_step", count_rows)
    files = ["data=custom", "data.train=train.csv", "data.val=val.csv", "data.test=none"]
    run = train(*fast_overrides, *files, f"data.select_on={select_on}")
    assert (sum(batch_sizes), run.metrics["val/rows"]) == (row_count, 60)
