"""Files as annotation tools, scrapers and spreadsheets save them."""

import json
from collections import Counter
from pathlib import Path

import pandas as pd
import pytest
import xlsxwriter
from helpers import get_sample_rows, write_csv

from maryada.corpus.readers import custom
from maryada.corpus.rows import read_labelled_file
from maryada.errors import MaryadaError
from maryada.tables.layout import ColumnSpec
from maryada.tables.reader import open_table

FIXTURES = Path(__file__).parents[1] / "fixtures" / "tables"
JOINED = "text joined from several cells"


def write_file(name, content):
    Path(name).write_bytes(content if isinstance(content, bytes) else content.encode())
    return Path(name)


def read_pairs(path):
    return [[row.text, row.label] for row in read_labelled_file(path, ColumnSpec()).rows]


def count_labels(corpus):
    return Counter(row.label for row in corpus.train)


def test_spilled_text_is_joined_and_counted(cli):
    train, test = FIXTURES / "spill_train.tsv", FIXTURES / "spill_test.tsv"
    corpus = custom(train, test=test)
    assert [row.text for row in corpus.test[3:5]] == [
        "நன்றி வாயை மூடு மடையா நீ ஒரு வெட்கம் கெட்ட மடையன்",
        "உனக்கு அறிவே இல்லை முட்டாளே",
    ]
    assert corpus.irregular == {("test", JOINED): 2} and not corpus.dropped
    assert f"2 rows with {JOINED}" in cli("train", "model=svm", f"data.train={train}", f"data.test={test}").err


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("a.csv", "label,text\nNOT,a b\nHOF,c d\nHOF,e, f\n"),
        ("a.csv", "text,label,,\na b,NOT,,\nc d,HOF,,\ne, f,HOF,\n"),
        ("a.tsv", "NOT\ta b\nHOF\tc d\nHOF\te,\tf\n"),
        ("a.tsv", "NOT\ta b\t\t\nHOF\tc d\t\t\nHOF\te,\t\tf\n"),
    ],
)
def test_spilled_text_is_joined_in_other_layouts(name, content):
    assert read_pairs(write_file(name, content)) == [["a b", "NOT"], ["c d", "HOF"], ["e, f", "HOF"]]


def test_an_unnamed_column_of_labels_is_not_joined_to_the_text():
    assert read_pairs(write_file("a.csv", "text,\na b,HOF\nc d,NOT\n")) == [["a b", "HOF"], ["c d", "NOT"]]


def test_a_note_after_the_label_is_counted_and_not_joined():
    file = read_labelled_file(
        write_file("a.csv", "text,label,\na b,HOF,\nc d,NOT,\ne f,NOT,check this\n"), ColumnSpec()
    )
    assert (file.rows[2][1:3], file.irregular) == (("e f", "NOT"), {"unused content in unnamed columns": 1})


def test_a_table_opened_without_a_column_spec_keeps_its_cells():
    with open_table(write_file("a.csv", "id,comment,\n1,????,\n2,????,note\n")) as table:
        assert [cells for _, cells in table] == [["1", "????", ""], ["2", "????", "note"]]


@pytest.mark.parametrize(
    ("name", "content"),
    [
        *((f"a.{suffix}", "") for suffix in ("csv", "txt", "json", "jsonl")),
        ("a.csv", "\ufeff"),
        ("a.txt", "\n \n"),
        ("a.csv", "id,text\n"),
        ("a.json", "[]"),
    ],
)
def test_a_file_without_rows_does_not_replace_an_earlier_output(cli, svm, name, content):
    output = write_file("out.csv", "earlier")
    assert "has no rows" in cli("predict", svm.path, write_file(name, content), "-o", output, status=1).err
    assert output.read_text() == "earlier"


def test_multi_label_cells_train_and_evaluate_as_abusive(cli, svm):
    assert count_labels(custom(FIXTURES / "multi_label_rare.csv")) == {"non-hostile": 10, "abusive": 10}
    options = ["--positive", "hate", "--positive", "offensive", "--json"]
    result = json.loads(cli("evaluate", svm.path, FIXTURES / "multi_label.csv", *options).out)
    assert list(map(sum, result["confusion"])) == [12, 12]


def test_unsure_marks_are_gaps(cli, svm):
    result = json.loads(cli("evaluate", svm.path, FIXTURES / "unsure_marks.csv", "--positive", 1, "--json").out)
    assert (list(map(sum, result["confusion"])), result["dropped"]) == ([12, 8], {"no label": 4})


def test_doccano_lists_are_two_classes_and_gaps():
    corpus = custom(FIXTURES / "doccano.jsonl")
    assert count_labels(corpus) == {"not offensive": 9, "offensive": 9}
    assert corpus.dropped == {("train", "no label"): 2}


@pytest.mark.parametrize("positive", [1.0, 1, "1.0", [1.0]])
def test_positive_may_be_a_float(positive):
    assert custom(FIXTURES / "float_labels.csv", positive=positive).classes.names == ("0.0", "1.0")


@pytest.mark.parametrize(
    ("name", "positive"),
    [
        ("hostile_labels.csv", "hostile"),
        ("subtask_a.csv", "Offensive"),
        ("array.json", "offensive"),
        ("ansi.csv", "offensive"),
    ],
)
def test_known_labels_need_no_option(name, positive):
    assert custom(FIXTURES / name).classes.positive == positive


@pytest.mark.parametrize("header", ["text,prediction,x", "text,rater_a,rater_b"])
def test_prediction_and_ambiguous_columns_are_not_detected_as_labels(header):
    cells = "HOF,1" if "prediction" in header else "HOF,NOT"
    assert read_pairs(write_file("a.csv", f"{header}\na b,{cells}\n")) == [["a b", None]]


def test_windows_1252_is_decoded():
    assert read_pairs(FIXTURES / "ansi.csv")[0][0] == "bhai… video accha hai… it’s a"


def test_an_object_that_wraps_an_array_gives_its_rows():
    path = FIXTURES / "wrapped_one_line.json"
    assert [text for text, _ in read_pairs(path)] == [row["text"] for row in json.loads(path.read_bytes())["comments"]]


@pytest.mark.parametrize("orient", ["records", "columns", "index", "split", "table"])
def test_every_keyed_pandas_json_layout_is_read(orient):
    pd.DataFrame(get_sample_rows()[:5], columns=["text", "label"]).to_json("a.json", orient=orient)
    assert read_pairs(Path("a.json")) == get_sample_rows()[:5]


def test_json_lines_may_be_named_json():
    assert read_pairs(write_file("a.json", '{"text": "a"}\n{"text": "b"}\n')) == [["a", None], ["b", None]]


@pytest.mark.parametrize("first_line", ["comment", "Text", "comment, please", "nice,post"])
def test_the_first_line_of_a_txt_file_is_a_text(first_line):
    lines = [first_line, "एक दो", "तीन"]
    assert [text for text, _ in read_pairs(write_file("a.txt", "\n".join(lines)))] == lines


def test_a_lone_header_is_counted_when_the_suffix_does_not_name_the_format():
    assert read_labelled_file(write_file("comments", "comment\nएक दो\n"), ColumnSpec()).skipped == {
        "read as the header": 1
    }


@pytest.mark.parametrize(
    ("name", "message"),
    [("mojibake.csv", "mojibake"), ("ids_only.tsv", "ids.*in place of texts"), ("thread.json", "nested JSON")],
)
def test_a_file_without_usable_texts_is_refused_on_opening(name, message):
    with pytest.raises(MaryadaError, match=message), open_table(FIXTURES / name, ColumnSpec()):
        pass


@pytest.mark.parametrize("language", ["hindi", "tamil", "malayalam"])
@pytest.mark.parametrize("encoding", ["latin-1", "cp1252", "mac-roman"])
def test_mojibake_is_refused_if_general_and_counted_if_rare(language, encoding):
    rows = [row for row in get_sample_rows(language) if "\u0900" < row[0][0] < "\u0e00"][:20]
    garbled = [[text.encode().decode(encoding, "replace"), label] for text, label in rows]
    with pytest.raises(MaryadaError, match="mojibake"):
        read_pairs(write_csv("a.csv", garbled))
    assert read_labelled_file(write_csv("a.csv", rows + garbled[:1]), ColumnSpec()).irregular == {
        "garbled text (mojibake)": 1
    }


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        ("a.json", '{"train": [{"text": "a"}], "test": [{"text": "b"}]}', r"several arrays \(train, test\)"),
        ("a.json", '[{"id": 1, "data": {"text": "a"}}]', "nested JSON, with texts inside 'data'"),
        ("a.jsonl", '{"text": "a", "replies": [{"text": "b"}]}', "nested JSON, with texts inside 'replies'"),
        ("a.jsonl", '{"text": ["a", "b"]}', "'text' contains nested JSON"),
        ("a.jsonl", '{"text": "a", "label": [[0, 1, "HOF"]]}', "row 1: the label .* is nested"),
        ("a.json", '[{"text": "a"},', "not valid JSON"),
        ("a.json", "[" * 51 + "]" * 51, "limit of 50 levels"),
        ("a.json", "[" * 200_000 + "]" * 200_000, "limit of 50 levels"),
        ("a.csv", "text" + "," * 16_384 + "\na\n", "16,385 columns, and the limit is 16,384"),
    ],
    ids=lambda value: value[:20],
)
def test_nested_or_oversized_content_is_refused_with_its_cause(name, content, message):
    with pytest.raises(MaryadaError, match=message):
        read_pairs(write_file(name, content))


def test_thousands_of_empty_columns_are_read():
    path = write_file("a.csv", "".join(line + "," * 2000 + "\n" for line in ("text,label", "a b,HOF")))
    assert read_pairs(path) == [["a b", "HOF"]]


def test_a_stray_cell_is_named_but_distant_formatting_is_ignored():
    for name, value in (("formatted.xlsx", None), ("stray.xlsx", "x")):
        with xlsxwriter.Workbook(name) as workbook:
            sheet = workbook.add_worksheet()
            sheet.write_column("A1", ["text", "a b"])
            sheet.write("Z1048576", value, workbook.add_format({"bold": True}))
    assert read_pairs(Path("formatted.xlsx")) == [["a b", None]]
    with pytest.raises(MaryadaError, match="extends to Z1048576, over the limit of 20,000,000 cells"):
        read_pairs(Path("stray.xlsx"))


def test_a_character_that_straddles_the_encoding_sample_is_still_utf8():
    prefix = '{"note": "' + "a" * (2**20 - 23) + '", "text": "'
    assert len(prefix) == 2**20 - 1
    assert read_pairs(write_file("a.json", prefix + 'é"}')) == [["é", None]]
