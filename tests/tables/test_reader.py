import json
from pathlib import Path

import pandas as pd
import pytest
import xlsxwriter
from helpers import get_sample_rows, write_csv
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from maryada.corpus.rows import read_labelled_file
from maryada.errors import MaryadaError
from maryada.tables.layout import ColumnSpec
from maryada.tables.reader import open_table
from maryada.tables.writer import write_table

EDGE_CASE_TEXTS = ["NA", "null", "comment", 'उसने "हाँ" कहा, फिर; गया | बस', '"खुला उद्धरण', "दो\nपंक्तियाँ", "=1+1", "007"]
ROWS = [
    [text, ("abusive", "not_abusive")[index % 2]] for index, text in enumerate(EDGE_CASE_TEXTS)
] + get_sample_rows()[:60]


def write_workbook(rows, **extra_sheets):
    with xlsxwriter.Workbook("a.xlsx", {"strings_to_formulas": False}) as workbook:
        for name, content in {**extra_sheets, "data": rows}.items():
            sheet = workbook.add_worksheet(name)
            for index, row in enumerate(content):
                sheet.write_row(index, 0, row)
    return Path("a.xlsx")


def write_file(name, text):
    Path(name).write_bytes(text if isinstance(text, bytes) else text.encode())
    return Path(name)


def write_parquet(rows):
    pd.DataFrame(rows, columns=["text", "label"]).to_parquet("a.parquet")
    return Path("a.parquet")


WRITERS = {
    "csv": lambda rows: write_csv("a.csv", rows),
    "semicolons": lambda rows: write_csv("a.csv", rows, delimiter=";"),
    "bars": lambda rows: write_csv("a.csv", rows, delimiter="|"),
    "tabs": lambda rows: write_csv("a.tsv", rows, delimiter="\t"),
    "bom and crlf": lambda rows: write_csv("a.csv", rows, encoding="utf-8-sig", lineterminator="\r\n"),
    "utf-16": lambda rows: write_csv("a.txt", rows, encoding="utf-16", delimiter="\t", lineterminator="\r\n"),
    "empty rows": lambda rows: write_csv("a.csv", [[], *rows[:3], ["", ""], [], *rows[3:], ["", ""]]),
    "title": lambda rows: write_csv("a.csv", [["Comments, March"], [], ["text", "label"], *rows], header=None),
    "other case": lambda rows: write_csv("a.csv", rows, header=[" TEXT ", "Label "]),
    "other columns": lambda rows: write_csv(
        "a.csv", [[label, "x", text] for text, label in rows], header=["Class", "", "Tweet"]
    ),
    "repeated header": lambda rows: write_csv("a.csv", [*rows[:5], ["text", "label"], *rows[5:]]),
    "no header": lambda rows: write_csv("a.csv", rows, header=None),
    "no header, label first": lambda rows: write_csv("a.csv", [row[::-1] for row in rows], header=None, delimiter="\t"),
    "xlsx": lambda rows: write_workbook([["Survey"], [], ["text", "label"], *rows], notes=[["read me"]]),
    "jsonl": lambda rows: write_file(
        "a.jsonl", "".join(json.dumps({"label": label, "text": text}) + "\n" for text, label in rows)
    ),
    "parquet": write_parquet,
}


def read_pairs(path, **column_options):
    return [[row.text, row.label] for row in read_labelled_file(path, ColumnSpec(**column_options)).rows]


@pytest.mark.parametrize("file_format", WRITERS)
def test_every_format_gives_the_same_rows(file_format):
    assert read_pairs(WRITERS[file_format](ROWS)) == ROWS


def test_every_format_gives_the_same_predictions(train, cli):
    outputs = set()
    for number, write_rows in enumerate(WRITERS.values()):
        run = train(f"data.train={write_rows(ROWS)}", "model=logreg", f"output_dir={number}")
        predicted = cli("predict", run.path, write_rows(ROWS), "--columns", "prediction,p_abusive").out
        assert predicted.count("\n") == len(ROWS) + 1
        outputs.add((run.record["hash"], json.dumps(run.metrics), predicted))
    assert len(outputs) == 1


@settings(
    derandomize=True, max_examples=200, deadline=None, suppress_health_check=[HealthCheck.function_scoped_fixture]
)
@given(
    st.lists(st.text("अकि்நന് a,;|\"'\n\u2028😂", min_size=1, max_size=12).filter(str.strip), min_size=1, max_size=8),
    st.sampled_from(",;\t|"),
    st.sampled_from(["utf-8", "utf-8-sig", "utf-16"]),
    st.sampled_from(["\n", "\r\n"]),
)
def test_any_text_survives_any_dialect(texts, delimiter, encoding, line_terminator):
    rows = [[text, "HOF"] for text in texts]
    assert (
        read_pairs(write_csv("a.csv", rows, encoding=encoding, delimiter=delimiter, lineterminator=line_terminator))
        == rows
    )


def test_a_long_file_is_the_same_across_the_read_buffers():
    rows = [[f"पंक्ति {number}\nदूसरी", "NOT"] for number in range(20_000)]
    assert read_pairs(write_csv("a.csv", rows, encoding="utf-16", lineterminator="\r\n")) == rows


def test_a_quotation_mark_in_an_unquoted_file_merges_no_rows():
    texts = ["a b", '"opens here', "c d", 'closes here"', '"half" quoted', '"never closed', "e f"]
    assert [text for text, _ in read_pairs(write_file("a.csv", "".join(f"{text}\tHOF\n" for text in texts)))] == texts


def test_unquoted_tsv_rows_between_two_quotation_marks_stay_separate():
    rows = [['"opens here', "HOF"], ['closes here"', "NOT"]]
    assert read_pairs(write_file("a.tsv", "".join("\t".join(row) + "\n" for row in [["text", "label"], *rows]))) == rows


def test_plain_lines_keep_commas_quotes_and_blank_lines():
    lines = ["एक, दो", "", '"तीन', "चार; पाँच, छह, सात", "आठ"]
    with open_table(write_file("a.txt", "\r\n".join(lines))) as table:
        assert [cells[0] for _, cells in table] == lines


def test_lines_that_each_hold_one_comma_are_not_a_table():
    lines = ["hello there, my friend", "what a day, really now", "go away, you fool"]
    with open_table(write_file("a.txt", "\n".join(lines))) as table:
        assert [cells for _, cells in table] == [[line] for line in lines]


def test_columns_by_name_and_by_number():
    path = write_csv("a.csv", ROWS, header=["टिप्पणी", "वर्ग"])
    assert read_pairs(path, text="टिप्पणी", label="वर्ग") == read_pairs(path, text=1, label=2) == ROWS


def test_a_workbooks_numbers_are_labels_as_typed():
    assert read_pairs(write_workbook([["text", "label"], ["एक", 1], [42, 0.0]])) == [["एक", "1"], ["42", "0"]]


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        ("a.csv", "text,label\nएक,दो,HOF\n", r"a.csv, row 2: 3 cells"),
        ("a.csv", 'text,label\na,HOF\n"open,HOF\nb,NOT\n', "line 3: a quotation mark"),
        ("a.csv", "text,label\nकुछ,HOF\n".encode() + b"\xff,NOT\n", "line 3: not valid utf-8"),
        ("a.csv", "text,label\na,HOF\n".encode("utf-16-le"), "NUL"),
        ("a.csv", "text,label\n??? ????,HOF\n", "question marks"),
        ("a.csv", "text,text,label\na,b,HOF\n", "two columns are named 'text'"),
        ("a.csv", "msg,kind\n" + "a b,x\nc d,y\n" * 9, "no column that is clearly the text.*'msg', 'kind'"),
        ("a.csv", "text,label\n" + "a" * 100_001 + ",HOF\n", "row 2: a text is longer than"),
        ("a.csv", "text,label\n" + "a" * 2_000_000, "line 2: longer than"),
        ("a.csv", "post,comments,label\nएक,3,HOF\n", "no column that is clearly the text"),
        ("a.csv", "Utterance\nएक दो\nतीन\n", "could be a header or a text"),
        ("a.jsonl", '{"text": "a"}\n[1]\n', "line 2: not a JSON object"),
        ("a.xlsx", "text,label\n", "cannot be read as a workbook"),
        ("a.parquet", "text,label\n", "cannot be read as Parquet"),
    ],
    ids=lambda value: str(value)[:20],
)
def test_a_bad_file_is_refused_with_its_cause(name, content, message):
    with pytest.raises(MaryadaError, match=message):
        read_pairs(write_file(name, content))


def test_a_workbook_with_two_text_sheets_is_refused():
    with pytest.raises(MaryadaError, match="several sheets"):
        read_pairs(write_workbook([["text", "label"], *ROWS], old=[["text", "label"], *ROWS]))


def test_an_oversized_corpus_is_refused_unread():
    with Path("a.csv").open("wb") as file:
        file.truncate(501 * 2**20)
    with pytest.raises(MaryadaError, match="limit of 500 MB"):
        read_pairs(Path("a.csv"))


def test_written_csv_round_trips():
    rows = [["@user नमस्ते", "NOT"], ["=1+1", "HOF"], ["'quoted'", "NOT"]]
    write_table(Path("a.csv"), ["text", "label"], rows)
    assert read_pairs(Path("a.csv")) == rows


@pytest.mark.parametrize(
    ("name", "content", "texts"),
    [
        ("a.csv", "Tweets\nएक, दो\n", ["एक, दो"]),
        ("a.csv", '"एक, दो"\n"तीन\nचार"\nपाँच\n', ["एक, दो", "तीन\nचार", "पाँच"]),
        ("a.csv", "id, content\n1, एक\n", [" एक"]),
        ("a.txt", "एक\nnice, post\nदो, तीन\n", ["एक", "nice, post", "दो, तीन"]),
    ],
)
def test_files_of_texts_alone(name, content, texts):
    assert [text for text, _ in read_pairs(write_file(name, content))] == texts


def test_a_gap_in_the_labels_is_not_a_class():
    assert read_pairs(write_file("a.csv", "text,label\nNA,NA\nb,None\n")) == [["NA", None], ["b", "None"]]
