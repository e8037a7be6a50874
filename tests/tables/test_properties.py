"""Properties of the table reader and writer, on seeded random tables."""

import json
from pathlib import Path

import pytest
from helpers import write_csv
from hypothesis import HealthCheck, assume, example, given, settings
from hypothesis import strategies as st

from maryada.corpus.rows import Row, read_labelled_file
from maryada.tables.layout import ColumnSpec
from maryada.tables.writer import unescape_formula, write_table

seeded_settings = settings(
    derandomize=True, max_examples=40, deadline=None, suppress_health_check=[HealthCheck.function_scoped_fixture]
)
TEXTS = st.text("अकி்ന് a1,;|\t\"'\n=@-\\\u2028😂", min_size=1, max_size=7).filter(str.strip)
LABELS = st.sampled_from(["HOF", "NOT", "-1", "hate,offensive", None])
WORDS = st.text("abअक", min_size=1, max_size=4).map(lambda word: f"w{word}")


@pytest.mark.parametrize("suffix", ["csv", "tsv", "jsonl", "parquet", "xlsx"])
@seeded_settings
@given(st.lists(st.tuples(TEXTS, LABELS), min_size=1, max_size=8))
@example(pairs=[("1\t\n\t", "HOF")])  # in TSV, each line of this row has as many cells as the header
@example(pairs=[('"\t\n\t\t\n"\t', None), ("a", "NOT")])
def test_written_rows_read_back_unchanged(suffix, pairs):
    assume(suffix != "xlsx" or all(unescape_formula(text) == text for text, _ in pairs))  # see the next test
    rows = [Row(f"-r{index}", text, label) for index, (text, label) in enumerate(pairs)]
    write_table(path := Path(f"a.{suffix}"), ["id", "text", "label"], [row[:3] for row in rows])
    assert read_labelled_file(path, ColumnSpec()).rows == rows


@pytest.mark.xfail(strict=True, reason="Workbook cells are written exactly, but the reader removes the apostrophe.")
def test_an_apostrophe_before_a_formula_round_trips_in_a_workbook():
    write_table(path := Path("a.xlsx"), ["text", "label"], [["'=1", "HOF"]])
    assert read_labelled_file(path, ColumnSpec()).rows[0].text == "'=1"


@seeded_settings
@given(st.lists(st.tuples(TEXTS, LABELS), min_size=1, max_size=8), st.booleans(), st.sampled_from([None, 1]))
def test_json_arrays_read_back_unchanged(pairs, is_wrapped, indent):
    objects = [{"text": text, "label": label} for text, label in pairs]
    Path("a.json").write_text(json.dumps({"data": objects} if is_wrapped else objects, indent=indent))
    assert [row[1:3] for row in read_labelled_file(Path("a.json"), ColumnSpec()).rows] == pairs


@seeded_settings
@given(st.lists(st.text("ab é…’“£Ã", min_size=1, max_size=9).map("é {}".format), min_size=1), st.booleans())
def test_latin_text_survives_both_encodings(texts, is_utf8):
    path = write_csv("a.csv", [[text, "HOF"] for text in texts], encoding="utf-8" if is_utf8 else "cp1252")
    assert [row.text for row in read_labelled_file(path, ColumnSpec()).rows] == texts


@pytest.mark.parametrize("delimiter", ",;|\t")
@seeded_settings
@given(
    st.lists(st.one_of(st.just("empty"), st.just("header"), st.lists(WORDS, min_size=1, max_size=4)), max_size=8),
    st.integers(0, 3),
)
def test_no_row_or_cell_is_lost_uncounted(delimiter, records, padding):
    header = ["label", "text", *[""] * padding]
    records = [["first"]] * 10 + records
    special_rows = {"empty": ["", ""], "header": header}
    rows = [special_rows[record] if isinstance(record, str) else ["HOF", *record] for record in records]
    file = read_labelled_file(write_csv("a.csv", rows, header, delimiter=delimiter), ColumnSpec())
    pieces = [record for record in records if isinstance(record, list)]
    assert [row.text for row in file.rows] == [(delimiter.strip() or " ").join(record) for record in pieces]
    assert len(file.rows) + file.skipped.total() == len(records)
    assert file.irregular.total() == sum(len(record) > 1 for record in pieces)
