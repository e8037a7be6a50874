"""Rejoining a text that an unquoted delimiter has split across cells."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self

from maryada.tables.layout import Layout
from maryada.text.label_spelling import fold_name, is_abusive

_NUMBER = re.compile(r"[+-]?\d+([.,]\d+)?")


@dataclass(frozen=True)
class SpillJoiner:
    """A row spills when it has content beyond the first `named_column_count` columns.

    If the text is the last named column, that content continues the text. Otherwise the row is rejoined only if doing
    so puts one of `known_labels`, which the file's intact rows have, back in the label column.
    """

    layout: Layout
    named_column_count: int
    known_labels: frozenset[str]

    @classmethod
    def from_layout(cls, layout: Layout) -> Self | None:
        """Return None if the file cannot spill, or if its first unnamed column is a separate data column."""
        if (
            layout.candidate.is_keyed
            or layout.candidate.is_plain_lines
            or (layout.header_index is None and len(layout.columns) < 2)
        ):
            return None
        rows = [cells for cells in layout.get_sample() if any(map(str.strip, cells))]
        named_column_count = _count_named_columns(layout, rows)
        unnamed_cells = [
            cells[named_column_count].strip() for cells in rows if any(map(str.strip, cells[named_column_count:][:1]))
        ]
        if len(unnamed_cells) > len(rows) / 2 and _is_data_column(unnamed_cells, len(rows)):
            return None
        intact_rows = (cells for cells in rows if not any(map(str.strip, cells[named_column_count:])))
        label_index = layout.label
        labels = (
            []
            if label_index is None
            else [fold_name(cells[label_index]) for cells in intact_rows if label_index < len(cells)]
        )
        return cls(layout, named_column_count, frozenset(filter(None, labels)))

    def join_cells(self, cells: list[str]) -> list[str] | None:
        """Return a spilled row with its text in one cell, or None if another cell may be what spilled."""
        text_index, label_index = self.layout.text, self.layout.label
        extra_cell_count = max(index for index, cell in enumerate(cells) if cell.strip()) + 1 - self.named_column_count
        if text_index != self.named_column_count - 1 and not (
            label_index is not None
            and label_index > text_index
            and fold_name(cells[label_index]) not in self.known_labels
            and fold_name(cells[label_index + extra_cell_count]) in self.known_labels
        ):
            return None
        pieces, delimiter = cells[text_index : text_index + extra_cell_count + 1], self.layout.candidate.delimiter
        joined_text = delimiter.join(pieces) if delimiter.strip() else " ".join(filter(None, map(str.strip, pieces)))
        return [*cells[:text_index], joined_text, *cells[text_index + extra_cell_count + 1 :]]


def _count_named_columns(layout: Layout, rows: Sequence[list[str]]) -> int:
    """Without a header, a column counts as named if most rows fill it."""
    if layout.has_column_names:
        indices = [index for index, name in enumerate(layout.columns) if name]
    else:
        columns = range(len(layout.columns))
        indices = [
            index
            for index in columns
            if sum(index < len(row) and bool(row[index].strip()) for row in rows) > len(rows) / 2
        ]
    return max(layout.text, layout.label or 0, *indices) + 1


def _is_data_column(values: Sequence[str], row_count: int) -> bool:
    if all(_NUMBER.fullmatch(value) or is_abusive(value) is not None for value in values):
        return True
    return len(values) >= 5 and (len(values) > 0.9 * row_count or len(set(values)) <= len(values) / 4)
