"""Writing tables, with spreadsheet formulas escaped."""

__lazy_modules__ = ["pyarrow", "pyarrow.parquet", "xlsxwriter", "xlsxwriter.exceptions"]

import csv
import io
import json
import math
import re
import sys
import traceback
from collections.abc import Collection, Iterable, Sequence
from contextlib import suppress
from itertools import islice
from pathlib import Path
from tempfile import TemporaryDirectory
from types import SimpleNamespace
from typing import Any, TextIO

import pyarrow as pa
import xlsxwriter
from pyarrow.parquet import ParquetWriter
from xlsxwriter.exceptions import FileCreateError, FileSizeError

from maryada.errors import MaryadaError
from maryada.files import PARTIAL_SUFFIX, write_atomically
from maryada.tables.columns import MAX_COLUMNS
from maryada.tables.formats import format_cell
from maryada.terminal import escape_controls

Rows = Iterable[Sequence[Any]]

_FORMULA = re.compile(r"'*\s*[=+\-@]")
_NUMBER = re.compile(r"[+-]?\d+(\.\d+)?([eE][+-]?\d+)?")
_MAX_SHEET_ROWS, _MAX_CELL_LENGTH = 1_048_576, 32_767


def escape_formula(text: str) -> str:
    """Prefix an apostrophe if a spreadsheet would evaluate `text` as a formula. `unescape_formula` reverses it."""
    return "'" + text if _FORMULA.match(text) and not _NUMBER.fullmatch(text) else text


def unescape_formula(text: str) -> str:
    return text[1:] if text.startswith("'") and _FORMULA.match(text) else text


def write_table(
    path: Path | None, columns: Sequence[str], rows: Rows, exact: bool | Collection[int] = False, header: bool = True
) -> None:
    """Stream rows to `path` atomically, in the format of its suffix.

    Args:
        path: The output file. None writes CSV to standard output.
        columns: The column names.
        rows: The cells of each row.
        exact: The indices of the columns in which CSV and TSV formulas are not escaped. True means all columns.
        header: Whether CSV and TSV output starts with the column names.
    """
    exact = range(len(columns) * exact) if isinstance(exact, bool) else set(exact)
    if path is None:
        if sys.stdout.isatty():
            columns = [escape_controls(column) for column in columns]
            rows = ([escape_controls(format_cell(cell)) for cell in row] for row in rows)
        _write_delimited(sys.stdout, ",", columns, rows, exact, header)
        return
    suffix = path.suffix.lower()
    if suffix not in (".csv", ".tsv", ".jsonl", ".parquet", ".xlsx"):
        raise MaryadaError(f"Cannot write {path}: the name must end in .csv, .tsv, .jsonl, .parquet or .xlsx.")
    with write_atomically(path) as temporary_path:
        if suffix == ".parquet":
            _write_parquet(temporary_path, _make_keys(columns), rows)
        elif suffix == ".xlsx":
            _write_workbook(temporary_path, columns, rows)
        else:
            with temporary_path.open("w", encoding="utf-8", errors="backslashreplace", newline="") as file:
                if suffix == ".jsonl":
                    keys = _make_keys(columns)
                    objects = (dict(zip(keys, row, strict=True)) for row in rows)
                    file.writelines(json.dumps(record, ensure_ascii=False, default=str) + "\n" for record in objects)
                else:
                    _write_delimited(file, "\t" if suffix == ".tsv" else ",", columns, rows, exact, header)


def _escape_surrogates(cell: Any) -> str:
    """Escape lone surrogates, which a tweet truncated inside an emoji contains and UTF-8 cannot encode."""
    return format_cell(cell).encode(errors="backslashreplace").decode()


def _make_keys(columns: Sequence[str]) -> list[str]:
    """Return unique keys for JSON and Parquet, by appending the column number to empty and repeated names."""
    keys: dict[str, None] = {}
    names = set(columns)
    for column_number, name in enumerate(columns, 1):
        key = name
        while not key or key in keys or (key != name and key in names):
            key = f"{key or 'column'}_{column_number}"
        keys[key] = None
    return list(keys)


def _write_delimited(
    file: TextIO, delimiter: str, columns: Sequence[str], rows: Rows, exact: Collection[int], header: bool
) -> None:
    # csv quotes a cell with a carriage return only if the line terminator has one, so CRLF is replaced on output.
    output = SimpleNamespace(write=lambda line: file.write(line[:-2] + "\n"))
    writer = csv.writer(output, delimiter=delimiter)
    quote_all_writer = csv.writer(output, delimiter=delimiter, quoting=csv.QUOTE_ALL)
    if header:
        writer.writerow(map(escape_formula, columns))
    for row in rows:
        cells = [text if index in exact else escape_formula(text) for index, text in enumerate(map(format_cell, row))]
        (quote_all_writer if delimiter == "\t" and _is_ambiguous_in_tsv(cells) else writer).writerow(cells)


def _is_ambiguous_in_tsv(cells: Sequence[str]) -> bool:
    """Return whether the row could be read as several unquoted rows. `read_records` accepts it if fully quoted."""
    content = "".join(cells)
    return "\t" in content and ("\n" in content or "\r" in content)


def _write_parquet(path: Path, columns: Sequence[str], rows: Rows) -> None:
    """A column keeps its type if the first 8,192 rows agree on one, and is otherwise written as text."""

    def build_array(values: Sequence[Any], data_type: Any) -> Any:
        is_text = data_type == pa.string()
        return pa.array(
            [_escape_surrogates(value) if is_text and value is not None else value for value in values], data_type
        )

    def infer_type(values: Sequence[Any]) -> Any:
        try:
            data_type = pa.array(values).type
        except (pa.ArrowException, OverflowError, UnicodeEncodeError):
            return pa.string()
        return pa.string() if data_type == pa.null() else data_type

    rows = iter(rows)
    chunk = list(islice(rows, 8192))
    schema = pa.schema([(name, infer_type([row[index] for row in chunk])) for index, name in enumerate(columns)])
    try:
        with ParquetWriter(path, schema) as writer:
            while chunk:
                writer.write_table(
                    pa.table(list(map(build_array, zip(*chunk, strict=True), schema.types)), schema=schema)
                )
                chunk = list(islice(rows, 8192))
    except pa.ArrowException as error:
        raise MaryadaError(f"Cannot write Parquet, because a column has values of several types: {error}.") from error


def _write_workbook(path: Path, columns: Sequence[str], rows: Rows) -> None:
    if len(columns) > MAX_COLUMNS:
        raise MaryadaError(f"A sheet has at most {MAX_COLUMNS:,} columns; got {len(columns):,}. Write .csv instead.")
    # After a failed write xlsxwriter leaves its archive open, and a later attempt to flush it must not reach the disk.
    archive = io.BytesIO()
    # The rows pass through scratch files, which a killed process must not leave in the system's temp directory.
    with TemporaryDirectory(PARTIAL_SUFFIX, path.name, path.parent) as scratch_directory, path.open("wb") as file:
        workbook = xlsxwriter.Workbook(archive, {"constant_memory": True, "tmpdir": scratch_directory})
        sheet = workbook.add_worksheet()
        try:
            _fill_sheet(sheet, columns, rows)
            workbook.close()
        except FileCreateError as error:
            cause = error.args[0]  # an OSError, whose frames hold the open archive
            traceback.clear_frames(cause.__traceback__)
            traceback.clear_frames(error.__traceback__)
            raise cause from None
        except FileSizeError as error:
            raise MaryadaError("The table is too large for a workbook. Write .csv instead.") from error
        finally:
            for handle in (sheet.row_data_fh, sheet.fh):
                with suppress(OSError):  # closing flushes, which fails again on a full disk
                    handle.close()
        file.write(archive.getbuffer())


def _fill_sheet(sheet: Any, columns: Sequence[str], rows: Rows) -> None:
    for index, column in enumerate(columns):
        sheet.write_string(0, index, column)
    for row_number, row in enumerate(rows, 1):
        for index, value in enumerate(row):
            if row_number >= _MAX_SHEET_ROWS or len(text := _escape_surrogates(value)) > _MAX_CELL_LENGTH:
                raise MaryadaError(
                    f"Row {row_number:,} exceeds a sheet's limit of {_MAX_SHEET_ROWS - 1:,} rows "
                    f"or {_MAX_CELL_LENGTH:,} characters per cell. Write .csv instead."
                )
            if isinstance(value, float) and math.isfinite(value):
                sheet.write_number(row_number, index, value)
            else:
                sheet.write_string(row_number, index, text)
