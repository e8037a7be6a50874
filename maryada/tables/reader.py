"""Opening any supported file as a stream of rows with known columns."""

from collections import Counter
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass, field
from itertools import islice
from pathlib import Path
from typing import Any

from maryada.errors import MaryadaError
from maryada.files import register_input
from maryada.tables.delimited import MAX_TEXT_LENGTH, make_text_length_error
from maryada.tables.formats import PREVIEW_ROW_COUNT, ParseCandidate, Record, format_cell, list_parse_candidates
from maryada.tables.layout import ColumnSpec, Layout, find_column, find_layout
from maryada.tables.spill import SpillJoiner
from maryada.tables.text_checks import is_mojibake, require_usable_texts
from maryada.tables.writer import unescape_formula
from maryada.terminal import format_count, log
from maryada.text.label_spelling import format_labels


class EmptyTableError(MaryadaError):
    """A file has no data rows."""


@dataclass
class Table:
    """An open table. Iterate once for (row number, cells), with a cell for every column.

    `skipped` counts the skipped rows by reason, and `irregular` the rows that were kept despite a defect. The cells of
    a `verbatim` table are neither rejoined nor validated as texts.
    """

    name: str
    layout: Layout
    verbatim: bool = False
    skipped: Counter[str] = field(default_factory=Counter)
    irregular: Counter[str] = field(default_factory=Counter)

    @property
    def columns(self) -> list[str]:
        return self.layout.columns

    def require_column(self, name: str) -> int:
        index = find_column(self.columns, name)
        if index is None:
            raise MaryadaError(f"{self.name} has no column {name!r}. Its columns: {format_labels(self.columns)}.")
        return index

    def text(self, cells: Sequence[Any]) -> str:
        return format_cell(self.unescape_cell(cells[self.layout.text]))

    def unescape_cell(self, cell: Any) -> Any:
        """Return `cell` without the apostrophe that `escape_formula` adds. JSON and Parquet cells are never escaped."""
        return unescape_formula(cell) if isinstance(cell, str) and not self.layout.candidate.is_keyed else cell

    def __iter__(self) -> Iterator[Record]:
        joiner = None if self.verbatim else SpillJoiner.from_layout(self.layout)
        column_count, row_count = len(self.columns), 0
        for row_number, cells in self._read_data_records():
            if joiner and "".join(cells[joiner.named_column_count :]).strip():
                joined_cells = joiner.join_cells(cells)
                self.irregular[
                    "text joined from several cells" if joined_cells else "unused content in unnamed columns"
                ] += 1
                cells = joined_cells or cells
            if "".join(cells[column_count:]).strip():
                raise MaryadaError(
                    f"{self.name}, row {row_number}: {len(cells)} cells where there are {column_count} columns. "
                    "A text that contains the delimiter must be quoted."
                )
            if len(cells) != column_count:
                cells = (cells + [""] * column_count)[:column_count]
            self._validate_text(cells[self.layout.text], row_number)
            row_count += 1
            yield row_number, cells
        if not row_count and not self.verbatim:
            raise EmptyTableError(f"{self.name} has no rows.")
        for reason, count in self.irregular.items():
            log.warning("%s has %s with %s.", self.name, format_count(count, "row"), reason)

    def _validate_text(self, cell: Any, row_number: int) -> None:
        if isinstance(cell, list | dict | bytes):
            raise MaryadaError(
                f"{self.name}, row {row_number}: the column {self.columns[self.layout.text]!r} contains "
                f"{'binary data' if isinstance(cell, bytes) else 'nested JSON'}. Expected one text per row."
            )
        if len(text := format_cell(cell)) > MAX_TEXT_LENGTH:
            raise make_text_length_error(self.name, row_number)
        if not self.verbatim and is_mojibake(text):
            self.irregular["garbled text (mojibake)"] += 1

    def _read_data_records(self) -> Iterator[Record]:
        layout, column_count = self.layout, len(self.columns)
        records = layout.candidate.records()
        header = None
        if layout.header_index is not None:
            *titles, (_, header) = islice(records, layout.header_index + 1)
            self.skipped += Counter("title above the header" for _, cells in titles if any(cells))
            if column_count == 1 and layout.candidate.delimiter and not self.name.lower().endswith((".csv", ".tsv")):
                self.skipped["read as the header"] += 1  # the file may be plain lines
        # With one text on each line or in each object, an empty one is still a row.
        keep_empty = layout.candidate.is_plain_lines or layout.candidate.is_keyed
        for row_number, cells in records:
            is_quoted_empty = (
                len(cells) == column_count == 1 and not layout.candidate.sheet
            )  # a blank line has no cells
            if not (keep_empty or is_quoted_empty or "".join(cells).strip()):
                self.skipped["empty row"] += 1
            elif cells == header and column_count > 1:
                self.skipped["repeated header"] += 1
            else:
                yield row_number, cells


def log_skipped(skipped: Counter[str]) -> None:
    for reason, count in skipped.items():
        log.info("Skipped %s: %s.", format_count(count, "row"), reason)


@contextmanager
def open_table(path: Path, column_spec: ColumnSpec | None = None) -> Iterator[Table]:
    """Open CSV, TSV, a workbook, JSON, Parquet or plain lines. The path '-' is standard input.

    Without `column_spec` the table is `verbatim`, for a caller that writes the same cells back.
    """
    name = "standard input" if str(path) == "-" else str(path)
    if str(path) != "-" and (not path.exists() or path.is_dir()):
        raise MaryadaError(f"{path} is a directory, not a file." if path.is_dir() else f"There is no file {path}.")
    register_input(path)
    verbatim, column_spec = column_spec is None, column_spec or ColumnSpec()
    with ExitStack() as stack:
        candidates = list_parse_candidates(path, name, stack)
        if all(map(_is_blank, candidates)):
            raise EmptyTableError(f"{name} has no rows: it is empty.")
        table = Table(name, find_layout(candidates, column_spec, name), verbatim)
        if column_spec.label is not None and not column_spec.label_optional and table.layout.label is None:
            table.require_column(str(column_spec.label))
        if not verbatim:
            index = table.layout.text
            texts = (cells[index] for cells in table.layout.get_sample() if index < len(cells))
            require_usable_texts([format_cell(text) for text in texts if not isinstance(text, list | dict)], name)
        yield table


def _is_blank(candidate: ParseCandidate) -> bool:
    is_whole_file = len(candidate.preview) < PREVIEW_ROW_COUNT
    return is_whole_file and not any(format_cell(cell).strip() for _, cells in candidate.preview for cell in cells)
