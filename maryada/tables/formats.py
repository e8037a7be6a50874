"""The candidate parses of a file: one for each delimiter or sheet."""

__lazy_modules__ = ["pyarrow", "pyarrow.parquet"]

import sys
from collections.abc import Callable, Iterator
from contextlib import ExitStack, suppress
from dataclasses import dataclass
from functools import partial
from itertools import chain, islice
from pathlib import Path
from typing import Any

import pyarrow
from pyarrow.parquet import ParquetFile

from maryada.errors import MaryadaError
from maryada.tables.delimited import DELIMITERS, read_lines, read_records
from maryada.tables.json_records import open_json
from maryada.tables.workbooks import read_sheets

Record = tuple[int, list[Any]]  # the row's number in its file, and its cells

PREVIEW_ROW_COUNT = 200
WORKBOOK_SUFFIXES = (".xlsx", ".xlsm", ".xls", ".ods")
_JSON_SUFFIXES = (".jsonl", ".ndjson", ".json")


@dataclass(frozen=True)
class ParseCandidate:
    """`preview` holds the first records, and `records` streams all. Only one candidate of a file can be streamed."""

    preview: list[Record]
    records: Callable[[], Iterator[Record]]
    sheet: str | None = None
    delimiter: str = ""
    is_plain_lines: bool = False
    is_keyed: bool = False  # the format itself names the columns, in the first record


def list_parse_candidates(path: Path, file_name: str, stack: ExitStack) -> list[ParseCandidate]:
    """Return the candidate parses of a file, or of standard input for '-'. `stack` closes the file."""
    suffix = path.suffix.lower()
    if suffix in WORKBOOK_SUFFIXES:
        return _list_sheet_candidates(path)
    if suffix in _JSON_SUFFIXES or suffix == ".parquet":
        records = partial(_read_parquet, path) if suffix == ".parquet" else open_json(path)
        return [ParseCandidate(list(islice(records(), PREVIEW_ROW_COUNT)), records, is_keyed=True)]
    stream = sys.stdin.buffer if str(path) == "-" else stack.enter_context(path.open("rb"))
    lines = read_lines(stream, file_name)
    head = list(islice(lines, PREVIEW_ROW_COUNT))
    candidates = []
    for delimiter in DELIMITERS:
        preview: list[Record] = []
        with suppress(MaryadaError):  # a wrong delimiter, or a record that the preview truncates
            for record in read_records(head, delimiter, file_name):
                preview.append(record)
        candidates.append(
            ParseCandidate(
                preview, partial(read_records, chain(head, lines), delimiter, file_name), delimiter=delimiter
            )
        )
    return [
        *candidates,
        ParseCandidate(
            list(_iter_line_records(iter(head))), partial(_iter_line_records, chain(head, lines)), is_plain_lines=True
        ),
    ]


def format_cell(cell: Any) -> str:
    """Return a cell as a string. None and NaN become '', and a spreadsheet's 1.0 becomes '1'."""
    if isinstance(cell, str):
        return cell
    if cell is None or cell != cell:
        return ""
    return str(int(cell)) if isinstance(cell, float) and cell.is_integer() else str(cell)


def _iter_line_records(lines: Iterator[str]) -> Iterator[Record]:
    return ((row_number, [line[:-1]]) for row_number, line in enumerate(lines, 1))


def _list_sheet_candidates(path: Path) -> list[ParseCandidate]:
    candidates = []
    for sheet, rows in read_sheets(path):
        records: list[Record] = [
            (row_number, [] if row.count("") == len(row) else list(map(format_cell, row)))
            for row_number, row in enumerate(rows, 1)
        ]
        candidates.append(ParseCandidate(records[:PREVIEW_ROW_COUNT], records.__iter__, sheet=sheet))
    return candidates


def _read_parquet(path: Path) -> Iterator[Record]:
    try:
        with ParquetFile(path) as file:
            yield 0, file.schema_arrow.names
            rows = chain.from_iterable(batch.to_pylist() for batch in file.iter_batches(4096))
            yield from enumerate((list(row.values()) for row in rows), 1)
    except pyarrow.ArrowException as error:
        raise MaryadaError(f"{path} cannot be read as Parquet: {error}") from error
