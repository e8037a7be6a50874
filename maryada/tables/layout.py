"""Detecting the header, the text column and the label column from a file's first rows."""

import re
from collections import Counter
from collections.abc import Collection, Sequence
from dataclasses import dataclass, replace
from typing import Any

from maryada.errors import MaryadaError
from maryada.tables.columns import LABEL_NAMES, MAX_COLUMNS, TEXT_NAMES
from maryada.tables.formats import ParseCandidate, format_cell
from maryada.text.label_spelling import fold_name, format_labels, is_abusive, is_gap, split_labels

_TABLE_SUFFIXES = (".csv", ".tsv")
_MAX_TITLE_ROWS = 20
_COLUMN_NAME = re.compile(r"[A-Za-z_]+")


@dataclass(frozen=True)
class ColumnSpec:
    """The columns to read.

    Args:
        text: The text column's name or 1-based number. None detects it.
        label: The label column's name or 1-based number. None detects it.
        labels: Known label spellings, which identify the label column when its name does not.
        label_optional: Accept a file that lacks the column `label`.
    """

    text: str | int | None = None
    label: str | int | None = None
    labels: Collection[str] = ()
    label_optional: bool = False


@dataclass(frozen=True)
class Layout:
    candidate: ParseCandidate
    header_index: int | None  # an index into the records
    columns: list[str]
    text: int
    label: int | None
    has_column_names: bool = False  # False if `columns` are generated

    def get_sample(self) -> list[list[Any]]:
        """Return the cells of the previewed rows below the header."""
        return [
            cells for _, cells in self.candidate.preview[0 if self.header_index is None else self.header_index + 1 :]
        ]


def find_layout(candidates: Sequence[ParseCandidate], column_spec: ColumnSpec, file_name: str) -> Layout:
    """Prefer a header that names the text column, then a table with no header, then one text on each line."""
    layout = _detect_layout(candidates, column_spec, file_name)
    if len(layout.columns) > MAX_COLUMNS:
        raise MaryadaError(f"{file_name} has {len(layout.columns):,} columns, and the limit is {MAX_COLUMNS:,}.")
    if layout.has_column_names and layout.label is None and column_spec.label is None:
        return replace(layout, label=_find_label_column(layout, column_spec))
    return layout


def _detect_layout(candidates: Sequence[ParseCandidate], column_spec: ColumnSpec, file_name: str) -> Layout:
    table_candidates = [candidate for candidate in candidates if not candidate.is_plain_lines]
    for detect in (_detect_with_header, _detect_without_header):
        layouts = [layout for candidate in table_candidates if (layout := detect(candidate, column_spec, file_name))]
        if len(sheets := [layout.candidate.sheet for layout in layouts if layout.candidate.sheet]) > 1:
            raise MaryadaError(
                f"{file_name} has texts on several sheets ({', '.join(sheets)}). Keep one, or merge them."
            )
        if layouts:
            widest_layout = max(layouts, key=lambda layout: sum(map(bool, layout.columns)))
            if (
                len(widest_layout.columns) == 1
                and not widest_layout.candidate.sheet
                and not widest_layout.candidate.is_keyed
            ):
                return layouts[0]  # one column: read by tabs, so that a text's commas are not delimiters
            return widest_layout
    has_table_suffix = file_name.lower().endswith(_TABLE_SUFFIXES)
    grids = [
        rows[0]
        for rows in map(_get_regular_rows, table_candidates)
        if rows and (has_table_suffix or not all(map(_is_prose, rows)))
    ]
    if grids or column_spec.text not in (None, 1, "1"):
        first_row = max(grids, key=len, default=_get_first_row(table_candidates))
        if first_row:
            raise _make_text_column_error(file_name, column_spec, first_row)
    single_column = candidates[-1] if candidates[-1].is_plain_lines and not has_table_suffix else candidates[0]
    texts = [format_cell(cells[0]) for _, cells in single_column.preview if cells]
    if texts and not single_column.is_plain_lines and column_spec.text is None and _COLUMN_NAME.fullmatch(texts[0]):
        raise MaryadaError(
            f"{file_name} starts with {texts[0]!r}, which could be a header or a text. If it is a header, pass "
            f"--text-column {texts[0]}. If it is a text, pass --text-column 1."
        )
    return Layout(single_column, 0 if single_column.is_keyed else None, ["text"], 0, None)


def _is_prose(cells: Sequence[Any]) -> bool:
    """Return whether the last delimiter is followed by a space, which is usual in sentences and rare in tables."""
    return len(cells) > 1 and format_cell(cells[-1]).startswith(" ")


def find_column(columns: Sequence[str], column: str | int | None, default_names: Sequence[str] = ()) -> int | None:
    """Return the index of `column` (a name or a 1-based number), or of the first of `default_names` if it is None.

    Names match regardless of case and spacing.
    """
    folded_names = [fold_name(name) for name in columns]
    if column is None:
        return next((folded_names.index(name) for name in default_names if name in folded_names), None)
    if str(column) in columns:
        return columns.index(str(column))
    if fold_name(str(column)) in folded_names:
        return folded_names.index(fold_name(str(column)))
    return int(column) - 1 if str(column).isdecimal() and 1 <= int(column) <= len(columns) else None


def _detect_with_header(candidate: ParseCandidate, column_spec: ColumnSpec, file_name: str) -> Layout | None:
    is_text_by_number = str(column_spec.text).isdecimal()
    max_count_above = 0
    for row_index, (row_number, cells) in enumerate(candidate.preview[: 1 if candidate.is_keyed else _MAX_TITLE_ROWS]):
        columns = [format_cell(cell).strip() for cell in cells]
        filled_count = sum(map(bool, columns))
        text_index = find_column(
            columns, None if is_text_by_number and not candidate.is_keyed else column_spec.text, TEXT_NAMES
        )
        label_index = find_column(columns, column_spec.label, LABEL_NAMES)
        # Below other rows, a cell that reads "comment" may be data. A header is wider than a title.
        is_wider = filled_count > max_count_above and (
            file_name.lower().endswith(_TABLE_SUFFIXES) or not _is_prose(cells)
        )
        is_header = (
            max_count_above == 0 or is_wider or (label_index is not None and not str(column_spec.label).isdecimal())
        )
        if (
            text_index is not None
            and is_header
            and not _is_plain_line(candidate, row_index, label_index, column_spec, file_name)
        ):
            text_index = find_column(columns, column_spec.text, TEXT_NAMES)
            if text_index is None:
                raise _make_text_column_error(file_name, column_spec, columns)
            text_columns = [column for column in columns if fold_name(column) in TEXT_NAMES]
            if column_spec.text is None and len(set(text_columns)) > 1 and fold_name(columns[text_index]) != "text":
                raise _make_text_column_error(file_name, column_spec, columns)
            for index in (text_index, label_index):
                if index is not None and columns.count(columns[index]) > 1 and not is_text_by_number:
                    raise MaryadaError(f"{file_name}, row {row_number}: two columns are named {columns[index]!r}.")
            return Layout(candidate, row_index, columns, text_index, label_index, has_column_names=True)
        max_count_above = max(max_count_above, filled_count)
    return None


def _is_plain_line(
    candidate: ParseCandidate, index: int, label_index: int | None, column_spec: ColumnSpec, file_name: str
) -> bool:
    """In a .txt file, a line such as `comment` or `nice,post` is a text, unless the lines below it form a table."""
    if not file_name.lower().endswith(".txt") or column_spec.text is not None or label_index is not None:
        return False
    cells, *rows = (cells for _, cells in candidate.preview[index:] if cells)
    return len(cells) == 1 or _is_prose(cells) or sum(len(row) > 1 for row in rows) < 0.9 * len(rows)


def _find_label_column(layout: Layout, column_spec: ColumnSpec) -> int | None:
    """Return the index of the only column whose values are known labels, whatever its name."""
    known_labels = {
        fold_name(spelling) for spelling in column_spec.labels if not fold_name(spelling).lstrip("-").isdecimal()
    }
    rows, matches = layout.get_sample(), []
    for index, name in enumerate(layout.columns):
        if index == layout.text or fold_name(name).startswith("pred"):  # a model's output is not a gold label
            continue
        cells = (row[index] for row in rows if index < len(row) and row[index])
        values = [str(item) for cell in cells for item in (cell if isinstance(cell, list) else [cell])]
        labels = [fold_name(split_labels(value)[0]) for value in values if not is_gap(value)]
        known_count = sum(label in known_labels or is_abusive(label) is not None for label in labels)
        if known_count > 0.9 * len(labels) and not set(labels) <= {"none", "normal", "off"}:
            matches.append(index)
    return matches[0] if len(matches) == 1 else None


def _detect_without_header(candidate: ParseCandidate, column_spec: ColumnSpec, file_name: str) -> Layout | None:
    rows = _get_regular_rows(candidate)
    if not rows or candidate.is_keyed:
        return None
    values = [[cell.strip() for cell in column] for column in zip(*rows, strict=True)]
    column_numbers = [str(index + 1) for index in range(len(values))]
    text_index, label_index = (
        find_column(column_numbers, column_spec.text),
        find_column(column_numbers, column_spec.label),
    )
    if text_index is None and column_spec.text is not None:
        return None
    known_labels = {fold_name(spelling) for spelling in column_spec.labels}
    label_like_indices = {index for index in range(len(values)) if _has_label_values(values[index], known_labels)}
    if text_index is None:
        text_scores = [sum(cell.count(" ") + len(cell) / 100 for cell in column) for column in values]
        text_index = max(range(len(values)), key=lambda index: (index not in label_like_indices, text_scores[index]))
    label_indices = [index for index in sorted(label_like_indices) if index != text_index]
    if label_index is None and column_spec.label is None:
        if len(label_indices) > 1:
            choices = " and ".join(column_numbers[index] for index in label_indices)
            raise MaryadaError(
                f"{file_name} has no header, and columns {choices} could be the labels. Add a header row."
            )
        label_index = label_indices[0] if label_indices else None
    if label_index is None and column_spec.text is None and not any(_has_id_values(column) for column in values):
        return None
    # An unrecognised header is detected by its label cell: a column name does not recur as a value.
    header_index = None
    if label_index is not None and label_index not in label_indices:
        if column_spec.text is None:
            return None
        header_index = next(row_index for row_index, (_, cells) in enumerate(candidate.preview) if any(cells))
    names = {text_index: "text", label_index: "label"}
    return Layout(
        candidate,
        header_index,
        [names.get(index, f"column_{index + 1}") for index in range(len(values))],
        text_index,
        label_index,
    )


def _get_regular_rows(candidate: ParseCandidate) -> list[list[str]]:
    """Return the preview's rows if at least 90% have the same cell count, of 2 or more. Otherwise return no rows."""
    rows = [[format_cell(cell) for cell in cells] for _, cells in candidate.preview if any(cells)]
    if not rows:
        return []
    column_count, matching_row_count = Counter(map(len, rows)).most_common(1)[0]
    if candidate.is_keyed:
        return rows
    if candidate.delimiter == "\t":  # prose has no tabs, so a longer row is a text that spilled
        matching_row_count = sum(len(row) >= column_count for row in rows)
    if column_count < 2 or matching_row_count < 0.9 * len(rows) or (len(rows) < 2 and not candidate.sheet):
        return []
    return [row for row in rows if len(row) == column_count]


def _has_label_values(column: list[str], known_labels: set[str]) -> bool:
    folded_cells = [fold_name(cell) for cell in column]
    if not folded_cells[0]:
        return False
    has_few_values = len(set(folded_cells)) <= len(folded_cells) / 2 and max(map(len, folded_cells)) <= 60
    if folded_cells[0] in known_labels or is_abusive(column[0]) is not None:
        return has_few_values or all(
            cell in known_labels or is_abusive(cell) is not None for cell in folded_cells if cell
        )
    return has_few_values and folded_cells[0] in folded_cells[1:]


def _has_id_values(column: list[str]) -> bool:
    return len(set(column)) == len(column) and all(" " not in cell and any(map(str.isdigit, cell)) for cell in column)


def _get_first_row(candidates: Sequence[ParseCandidate]) -> list[str]:
    rows = (next((cells for _, cells in candidate.preview if any(cells)), []) for candidate in candidates)
    return [format_cell(cell) for cell in max(rows, key=len)]


def _make_text_column_error(file_name: str, column_spec: ColumnSpec, columns: Sequence[str]) -> MaryadaError:
    problem = "no column that is clearly the text" if column_spec.text is None else f"no column {column_spec.text!r}"
    return MaryadaError(
        f"{file_name} has {problem}. Its first row is: {format_labels(repr(cell[:40]) for cell in columns)}. "
        "Set data.text_column or --text-column to the column's name or number."
    )
