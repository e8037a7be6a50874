import json
from pathlib import Path

import pandas as pd
import pytest
from helpers import read_csv, run_python

from maryada.annotation.annotators import read_labelling
from maryada.corpus.rows import Row, read_labelled_file
from maryada.errors import MaryadaError
from maryada.tables.layout import ColumnSpec
from maryada.tables.writer import escape_formula, unescape_formula, write_table

TEXTS = ["=SUM(A1)", "+91 call", "-x", "@user", " =1", "'=1", "plain", "-1.5", "दो\nपंक्तियाँ", "a\rb"]


def test_csv_formulas_are_escaped_reversibly():
    write_table(Path("a.csv"), ["text"], [[text] for text in TEXTS])
    written = [row["text"] for row in read_csv("a.csv")]
    assert written == ["'" + text for text in TEXTS[:6]] + TEXTS[6:]
    assert list(map(unescape_formula, written)) == TEXTS == [unescape_formula(escape_formula(text)) for text in TEXTS]


@pytest.mark.parametrize("suffix", ["csv", "tsv", "jsonl", "parquet"])
def test_a_texts_own_apostrophe_survives_writing_and_reading(suffix):
    write_table(path := Path(f"a.{suffix}"), ["id", "text", "label", "rater1", "rater2"], [["-a", "'=1", "-x", 0, 1]])
    assert read_labelled_file(path, ColumnSpec()).rows == [Row("-a", "'=1", "-x")]
    assert read_labelling(path).items[0].text == "'=1"


@pytest.mark.parametrize(
    ("name", "read"),
    [
        ("a.jsonl", lambda path: pd.read_json(path, lines=True, dtype=False)),
        ("a.parquet", pd.read_parquet),
        ("a.xlsx", lambda path: pd.read_excel(path, engine="calamine", dtype={"text": str})),
    ],
)
def test_other_formats_are_exact(name, read):
    write_table(Path(name), ["text", "p"], [[text, 0.25] for text in TEXTS[:-1]])
    assert read(name).to_dict("list") == {"text": TEXTS[:-1], "p": [0.25] * 9}


def test_a_failure_midway_leaves_the_earlier_file():
    def iter_rows():
        yield ["new"]
        raise MaryadaError("stop")

    Path("a.csv").write_text("earlier")
    with pytest.raises(MaryadaError):
        write_table(Path("a.csv"), ["text"], iter_rows())
    assert {path.name: path.read_text() for path in Path().iterdir()} == {"a.csv": "earlier"}


def test_only_the_exact_columns_are_unescaped():
    write_table(Path("a.csv"), ["id", "text", "label"], [["-aB3", "=1+1", "-ve"]], exact=[0, 2])
    assert read_csv("a.csv") == [{"id": "-aB3", "text": "'=1+1", "label": "-ve"}]


def test_empty_and_repeated_column_names_lose_no_cell_in_json():
    write_table(Path("a.jsonl"), ["text", "", "", "text", "column_2"], [list("abcde")])
    expected = {"text": "a", "column_2_2": "b", "column_3": "c", "text_4": "d", "column_2": "e"}
    assert json.loads(Path("a.jsonl").read_text()) == expected


WRITE_PAST_FILE_SIZE_LIMIT = """
import resource
from pathlib import Path
from maryada.tables.writer import write_table
from maryada.errors import MaryadaError

resource.setrlimit(resource.RLIMIT_FSIZE, (3000, 3000))
for name, row_count in [("a.xlsx", 1), ("a.xlsx", 40), ("a.xlsx", 5000), ("a.csv", 5000), ("a.parquet", 5000)]:
    try:
        write_table(Path(name), ["text"], [[f"row {index}"] for index in range(row_count)])
    except MaryadaError as error:
        print(error)
"""


def test_a_full_disk_gives_one_line_and_keeps_the_earlier_file():
    Path("a.xlsx").write_text("earlier")
    result = run_python("-B", "-c", WRITE_PAST_FILE_SIZE_LIMIT)
    assert result.stderr == ""
    assert [line.startswith("Cannot write a.") for line in result.stdout.splitlines()] == [True] * 5
    assert {path.name: path.read_text() for path in Path().iterdir()} == {"a.xlsx": "earlier"}


@pytest.mark.parametrize("suffix", ["csv", "parquet", "xlsx"])
def test_a_lone_surrogate_is_written_as_an_escape(suffix):
    write_table(path := Path(f"a.{suffix}"), ["text"], [["cut \ud83d"]])
    assert read_labelled_file(path, ColumnSpec()).rows[0].text == r"cut \ud83d"
