"""Reading the cells of a workbook's sheets."""

__lazy_modules__ = ["python_calamine"]

import re
import zipfile
import zlib
from collections.abc import Iterator
from functools import cache
from pathlib import Path
from typing import IO, Any

from python_calamine import CalamineError, CalamineWorkbook

from maryada.errors import MaryadaError

MAX_WORKBOOK_MB = 100
MAX_SHEET_CELLS = 20_000_000
_FILLED_CELL = re.compile(rb'<(?:\w+:)?c [^<>]*?\br="([A-Z]{1,3})(\d{1,10})"[^<>/]*><(?!/)')


def read_sheets(path: Path) -> Iterator[tuple[str, list[list[Any]]]]:
    """Yield each sheet's name and rows, counted from cell A1."""
    if path.stat().st_size > MAX_WORKBOOK_MB * 2**20:
        raise MaryadaError(f"{path} is larger than the limit of {MAX_WORKBOOK_MB} MB for workbooks. Save it as CSV.")
    try:
        if zipfile.is_zipfile(path):
            with zipfile.ZipFile(path) as archive:
                for member in archive.namelist():
                    if member.startswith("xl/worksheets/") and member.endswith(".xml"):
                        with archive.open(member) as stream:
                            _check_extent(stream, path)
        with CalamineWorkbook.from_path(path) as workbook:
            for name in workbook.sheet_names:
                sheet = workbook.get_sheet_by_name(name, load_merged_cells=False)
                last_row, last_column = sheet.end or (0, 0)
                if (last_row + 1) * (last_column + 1) > MAX_SHEET_CELLS:
                    raise _make_extent_error(path, f"row {last_row + 1:,} and column {last_column + 1:,}")
                yield name, sheet.to_python(skip_empty_area=False)
    except (CalamineError, zipfile.BadZipFile, zlib.error, EOFError, NotImplementedError) as error:
        raise MaryadaError(f"{path} cannot be read as a workbook: {error}.") from error


def _check_extent(sheet_xml: IO[bytes], path: Path) -> None:
    """Refuse an oversized sheet before calamine allocates every cell up to its last row and column.

    The sheet's declared dimension is not used, because it also covers cells that are only formatted.
    """
    row_count, last_column, tail = 0, b"A", b""
    while chunk := sheet_xml.read(1 << 20):
        if cells := _FILLED_CELL.findall(tail + chunk):
            row_count = max(row_count, int(cells[-1][1]))
            last_column = max({last_column, *(column for column, _ in cells)}, key=_parse_column_letters)
            if row_count * _parse_column_letters(last_column) > MAX_SHEET_CELLS:
                raise _make_extent_error(path, f"{last_column.decode()}{row_count}")
        tail = chunk[-256:]


@cache
def _parse_column_letters(letters: bytes) -> int:
    return sum((letter - ord("A") + 1) * 26**power for power, letter in enumerate(reversed(letters)))


def _make_extent_error(path: Path, last_cell: str) -> MaryadaError:
    return MaryadaError(
        f"{path} has a sheet that extends to {last_cell}, over the limit of {MAX_SHEET_CELLS:,} cells. "
        "Delete any stray cell outside the table, or save the table as CSV."
    )
