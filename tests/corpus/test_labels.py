import pytest

from maryada.corpus.labels import Classes, apply_positive, infer_classes
from maryada.errors import MaryadaError
from maryada.text.label_spelling import parse_label

HASOC = Classes(("NOT", "HOF"), binary=True)


def test_labels_are_read_by_meaning():
    spellings = [
        " hof",
        "offensive",
        "Abusive ",
        "hateful",
        "not offensive",
        "Non-abusive",
        "Not_offensive",
        "non-hateful",
    ]
    assert list(map(HASOC.read, spellings)) == ["HOF"] * 4 + ["NOT"] * 4


def test_numeric_labels_need_positive_to_match_a_task():
    with pytest.raises(MaryadaError, match="unknown label '1'"):
        HASOC.read("1")
    assert not any(map(infer_classes(["0", "1"]).same_task, (HASOC, infer_classes(["0", "1"]))))
    assert infer_classes(["0", "1.0"], positive=["0"]).names == ("1.0", "0")
    assert infer_classes(["0", "1"], positive=["0"]).same_task(HASOC)


def test_negative_numbers_are_distinct_classes():
    assert len(infer_classes(["-1", "0", "1"]).names) == 3


def test_the_order_of_classes_follows_meaning_not_the_file():
    assert infer_classes(["Abusive", "clean"]).names == ("clean", "Abusive")
    assert infer_classes(["c", "B", "a"]).same_task(infer_classes(["A", "b", "C"]))


def test_positive_merges_labels_into_two_classes():
    classes = infer_classes(["fine", "praise", "insult", "threat"], positive=["insult", "Threat"])
    assert [classes.read(label) for label in ("praise", "threat")] == ["not_abusive", "abusive"]


@pytest.mark.parametrize("cell", ["hate,offensive", "fake; hate", "none|Hate", "fake#hate"])
def test_a_multi_label_cell_is_abusive_if_any_label_is(cell):
    assert HASOC.read(cell) == "HOF"
    classes = apply_positive(HASOC, [cell, "fake,spam", "none"], ["hate"], "a.csv")
    assert [classes.read(label) for label in (cell, "fake,spam", "none")] == ["HOF", "NOT", "NOT"]


@pytest.mark.parametrize(
    "cell", [None, float("nan"), "", " ", "-", "--", "—", "?", "??", "NA", "n/a", "#VALUE!", ",", [], "[]", [None]]
)
def test_gap_marks_are_not_labels(cell):
    assert parse_label(cell) is None


@pytest.mark.parametrize(
    "cell", [["hate", "fake"], "['hate', 'fake']", '["hate","fake"]', '{"choices": ["hate", "fake"]}', "[hate, fake]"]
)
def test_a_list_of_labels_is_read_in_any_notation(cell):
    assert parse_label(cell) == "hate,fake"


def test_multi_label_cells_of_unknown_meaning_need_positive():
    cells = ["non-hostile", "fake", "fake,hate"]
    with pytest.raises(MaryadaError, match=r"several labels \('fake,hate'\).*data.positive"):
        infer_classes(cells)
    assert list(map(infer_classes(cells, ["hate"]).read, cells)) == ["not_abusive", "not_abusive", "hate"]


def test_a_class_name_may_contain_a_comma():
    names = ("fine", "insult, targeted", "insult, untargeted")
    assert infer_classes(names).names == names
    assert infer_classes(names, ["insult, targeted"]).read("insult, untargeted") == "not_abusive"


def test_the_class_limit_is_stated():
    labels = [f"class{index}" for index in range(2000)]
    assert len(infer_classes(labels[:200]).names) == 200
    with pytest.raises(MaryadaError, match="2,000 classes, and the limit is 200"):
        infer_classes(labels)


def test_a_trailing_delimiter_and_a_number_format_do_not_make_a_new_class():
    assert len(infer_classes(list(map(parse_label, ["hate", "hate,", "1", "1.00E+00"]))).names) == 2
