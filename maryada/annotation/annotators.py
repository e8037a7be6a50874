"""Reading a table that has one column for each labeller, or one row for each annotation."""

import re
import unicodedata
from collections import Counter
from collections.abc import Collection, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, NamedTuple

from maryada.annotation.kappa import count_labels
from maryada.annotation.youtube.sheet import METADATA_COLUMNS
from maryada.corpus.rows import LabelledFile, read_labelled_file
from maryada.errors import MaryadaError
from maryada.tables.columns import ID_NAMES, LABEL_NAMES, TEXT_NAMES, is_id_column
from maryada.tables.formats import format_cell
from maryada.tables.layout import ColumnSpec, find_column
from maryada.terminal import log
from maryada.text.label_spelling import fold_name, format_labels, is_abusive, parse_label, split_labels

Column = list[str | None]

_LABELLER_COLUMN = re.compile(r"label|annotat|rater|coder|judge")
_NOTE_COLUMN = re.compile(r"(notes?|remarks?|reasons?|confidence)\d*$")
_MAX_LABELS = 20
MAX_LABELLERS = 500
_PERSON_NAMES = ("annotator", "labeller", "labeler", "rater", "coder", "judge", "worker")
_ANNOTATOR_NAMES = (*(name + suffix for name in _PERSON_NAMES for suffix in ("", "id", "name")), "completedby")
_ITEM_NAMES = ("taskid", "itemid", "exampleid", "postid", *ID_NAMES)
_METADATA_NAMES = ("createdat", "updatedat", "leadtime", "agreement", *map(fold_name, METADATA_COLUMNS))


class Item(NamedTuple):
    row_number: int
    id: str
    text: str
    labels: tuple[str | None, ...]


@dataclass(frozen=True)
class Labelling:
    labellers: list[str]
    items: list[Item]
    skipped: Counter[str]


def read_labelling(
    path: Path,
    text_column: str | None = None,
    labeller_columns: Sequence[str] = (),
    gaps: Sequence[str] = (),
    label_column: str | None = None,
) -> Labelling:
    """Read each labeller's labels, with one canonical spelling per label.

    Args:
        path: The table to read.
        text_column: The text column's name or 1-based number. None detects it.
        labeller_columns: The labellers' columns or, with `label_column`, the one column of annotator names.
        gaps: Additional values that mean a missing label.
        label_column: The label column of a table with one row per annotation.
    """
    file = read_labelled_file(path, ColumnSpec(text_column, label_column), keep_cells=True)
    gap_keys = {fold_name(_parse_cell(gap, ()) or "") for gap in gaps}
    columns = [_parse_column(cells, gap_keys) for cells in zip(*file.cells, strict=True)]
    text_index = find_column(file.columns, text_column, TEXT_NAMES)
    skipped = file.skipped.copy()
    if long_layout := _find_long_layout(file, columns, text_index, labeller_columns, label_column):
        annotator_index, label_index = long_layout
        names, items = _pivot_annotations(file, annotator_index, columns[label_index], skipped)
    else:
        labeller_indices = (
            _find_named_columns(file, labeller_columns)
            if labeller_columns
            else _detect_labeller_columns(file, columns, text_index)
        )
        _check_labeller_count(file, len(labeller_indices))
        names = [_get_column_name(file.columns, index) for index in labeller_indices]
        votes = zip(*(columns[index] for index in labeller_indices), strict=True)
        items = [
            Item(row_number, row.id, row.text, item_labels)
            for row_number, row, item_labels in zip(file.row_numbers, file.rows, votes, strict=True)
        ]
    labels = _unify_spellings([list(column) for column in zip(*(item.labels for item in items), strict=True)])
    _validate_labels(path, [item.row_number for item in items], names, labels)
    items = [
        item._replace(labels=item_labels) for item, item_labels in zip(items, zip(*labels, strict=True), strict=True)
    ]
    if textless_row_numbers := [item.row_number for item in items if any(item.labels) and not item.text.strip()]:
        log.warning(
            "%d labelled row(s) have no text, from row %d. They count for kappa.",
            len(textless_row_numbers),
            textless_row_numbers[0],
        )
    return Labelling(names, items, skipped)


def _parse_column(cells: Sequence[Any], gap_keys: Collection[str]) -> Column:
    texts = list(map(format_cell, cells))
    label_by_text = {text: _parse_cell(text, gap_keys) for text in set(texts)}
    return [label_by_text[text] for text in texts]


def _parse_cell(cell: str, gap_keys: Collection[str]) -> str | None:
    """Return the canonical form of a label: `१`, `1.` and `1.0` become `1`, and `b, a` becomes `a,b`."""
    label = parse_label(unicodedata.normalize("NFKC", cell).strip().removesuffix("."))
    if label is None or fold_name(label) in gap_keys:
        return None
    if fold_name(label).isdecimal():
        return "".join(str(int(digit)) for digit in fold_name(label))
    return ",".join(sorted(split_labels(label), key=str.casefold))


def _find_long_layout(
    file: LabelledFile,
    columns: list[Column],
    text_index: int | None,
    labeller_columns: Sequence[str],
    label_column: str | None,
) -> tuple[int, int] | None:
    """Return the indices of the annotator and label columns if the file has one row for each annotation."""
    if len(labeller_columns) > 1 and label_column is None:
        return None
    annotator_indices = _find_named_columns(file, labeller_columns) or [
        index for index, name in enumerate(file.columns) if fold_name(name) in _ANNOTATOR_NAMES
    ]
    if not annotator_indices or len(labeller_columns) > 1:
        if label_column is not None:
            raise MaryadaError(
                f"--label-column requires one --labeller, the column of annotator names; got {list(labeller_columns)}."
            )
        return None
    annotator_index = annotator_indices[0]
    candidates = [
        index for index in _list_candidate_columns(file, columns, text_index) if index not in annotator_indices
    ]
    if label_column is not None:
        return annotator_index, file.label_index or 0
    label_sets = {index: set(count_labels(columns[index])) for index in candidates}
    if file.label_index not in candidates:
        candidates = [index for index in candidates if len(label_sets[index]) <= _MAX_LABELS]
    label_index = (
        file.label_index if file.label_index in candidates else candidates[0] if len(candidates) == 1 else None
    )
    has_repeats = len({row.text for row in file.rows}) <= 0.9 * len(file.rows)
    # A column named `annotator` may instead hold one labeller's labels, or accompany `label_1` and `label_2`.
    annotators = set(count_labels(columns[annotator_index]))
    contains_labels = any(annotators <= labels for labels in label_sets.values())
    labeller_column_count = sum(bool(_LABELLER_COLUMN.match(fold_name(file.columns[index]))) for index in label_sets)
    if not candidates or (not has_repeats and (contains_labels or labeller_column_count > 1)):
        return None
    if label_index is None:
        raise MaryadaError(
            f"{file.path} has one row for each annotation. Name its label column with --label-column. "
            f"Its columns: {format_labels(file.columns)}."
        )
    return annotator_index, label_index


def _pivot_annotations(
    file: LabelledFile, annotator_index: int, labels: Column, skipped: Counter[str]
) -> tuple[list[str], list[Item]]:
    """Group rows into items by text, and also by id if ids repeat. An annotator's last label for an item counts."""
    id_index = find_column(file.columns, None, _ITEM_NAMES)
    ids = [
        row.id if id_index is None else format_cell(cells[id_index])
        for row, cells in zip(file.rows, file.cells, strict=True)
    ]
    ids_repeat = len(set(ids)) < len(ids)
    items: dict[tuple[str, str], tuple[Item, dict[str, str]]] = {}
    names: dict[str, str] = {}
    for row_number, row, cells, item_id, label in zip(
        file.row_numbers, file.rows, file.cells, ids, labels, strict=True
    ):
        key = (item_id if ids_repeat or not row.text.strip() else "", row.text)
        _, votes = items.setdefault(key, (Item(row_number, item_id, row.text, ()), {}))
        annotator = format_cell(cells[annotator_index]).strip()
        if label is not None and not annotator:
            skipped["no annotator"] += 1
        elif label is not None:
            name = names.setdefault(annotator.casefold(), annotator)
            if name in votes:
                skipped["replaced by the same annotator's later label"] += 1
            votes[name] = label
    _check_labeller_count(file, len(names))
    log.info("Reading one row for each annotation, by the column %r.", file.columns[annotator_index])
    labellers = list(names.values())
    return labellers, [item._replace(labels=tuple(map(votes.get, labellers))) for item, votes in items.values()]


def _check_labeller_count(file: LabelledFile, labeller_count: int) -> None:
    if labeller_count < 2:
        raise MaryadaError(
            f"{file.path} needs two or more columns of labels, one for each labeller, or a column that names two or "
            f"more annotators. Its columns: {format_labels(file.columns)}. Fill them in, or name each with --labeller."
        )
    if labeller_count > MAX_LABELLERS:
        raise MaryadaError(f"{file.path} has {labeller_count:,} labellers, and the limit is {MAX_LABELLERS}.")


def _list_candidate_columns(file: LabelledFile, columns: list[Column], text_index: int | None) -> list[int]:
    """Return the indices of the non-empty columns other than the text, ids, notes and metadata."""
    return [
        index
        for index, name in enumerate(file.columns)
        if any(columns[index])
        and index != text_index
        and not (is_id_column(name) or fold_name(name) in _METADATA_NAMES or _NOTE_COLUMN.search(fold_name(name)))
    ]


def _get_column_name(columns: Sequence[str], index: int) -> str:
    return columns[index] if columns[index] and columns.count(columns[index]) == 1 else f"column_{index + 1}"


def _find_named_columns(file: LabelledFile, labeller_columns: Sequence[str]) -> list[int]:
    indices: list[int] = []
    for name in labeller_columns:
        index = find_column(file.columns, name)
        if index is None:
            raise MaryadaError(f"{file.path} has no column {name!r}. Its columns: {format_labels(file.columns)}.")
        if index in indices:
            raise MaryadaError(f"--labeller names the column {file.columns[index]!r} twice.")
        indices.append(index)
    return indices


def _detect_labeller_columns(file: LabelledFile, columns: list[Column], text_index: int | None) -> list[int]:
    """Return the indices of the columns with labeller-like names or, if fewer than two, those with labels in common."""
    names = list(map(fold_name, file.columns))
    label_sets = {
        index: set(map(fold_name, count_labels(columns[index])))
        for index in _list_candidate_columns(file, columns, text_index)
    }
    categorical_indices = [index for index in label_sets if len(label_sets[index]) <= _MAX_LABELS]
    column_counts = Counter(label for index in categorical_indices for label in label_sets[index])
    overlapping_indices = [
        index for index in categorical_indices if any(column_counts[label] > 1 for label in label_sets[index])
    ]
    labeller_indices = [
        index for index in label_sets if _LABELLER_COLUMN.match(names[index]) and names[index] not in LABEL_NAMES
    ]
    labeller_indices = [
        index for index in labeller_indices if index in overlapping_indices or names[index] not in _ANNOTATOR_NAMES
    ]
    if len(labeller_indices) < 2:
        return sorted({*overlapping_indices, *labeller_indices})
    if ignored_names := [
        _get_column_name(file.columns, index) for index in overlapping_indices if index not in labeller_indices
    ]:
        log.warning("Not counted: %s. To count them, name every labeller with --labeller.", ", ".join(ignored_names))
    return labeller_indices


def _unify_spellings(columns: list[Column]) -> list[Column]:
    """Replace each label by its most frequent spelling. `HOF` and `offensive` merge unless one labeller uses both."""
    vocabularies = [set(map(fold_name, count_labels(column))) for column in columns]
    mergeable_meanings = [
        meaning
        for meaning in (True, False)
        if all(sum(is_abusive(label) is meaning for label in labels) <= 1 for labels in vocabularies)
    ]
    spelling_by_key: dict[str | bool | None, str] = {}
    canonical_spellings: dict[str | None, str] = {}
    for label, _ in count_labels(label for column in columns for label in column).most_common():
        key = is_abusive(label) if is_abusive(label) in mergeable_meanings else fold_name(label)
        canonical_spellings[label] = spelling_by_key.setdefault(key, label)
        if fold_name(canonical_spellings[label]) != fold_name(label):
            log.info("Reading %r as %r.", label, canonical_spellings[label])
    return [[canonical_spellings.get(label) for label in column] for column in columns]


def _validate_labels(path: Path, row_numbers: list[int], names: list[str], columns: list[Column]) -> None:
    """Raise if a labeller has no label in common with the others, and warn of likely typos."""
    total_counts = count_labels(label for column in columns for label in column)
    word_labels = [label for label in total_counts if not any(map(str.isdigit, label)) and total_counts[label] > 1]
    if 0 < sum(total_counts[word] for word in word_labels) < total_counts.total() / 2:
        log.warning("%r is counted as a label among numbers. If it marks a missing label, pass --gap.", word_labels[0])
    for name, column in zip(names, columns, strict=True):
        label_counts = count_labels(column)
        if (
            len(label_counts) > 1
            and label_counts != total_counts
            and not label_counts.keys() & (total_counts - label_counts).keys()
        ):
            labeller_labels, other_labels = (
                ", ".join(repr(label[:30]) for label in list(counts)[:5])
                for counts in (label_counts, total_counts - label_counts)
            )
            raise MaryadaError(
                f"{path}: {name} uses {labeller_labels}, and the other labellers use {other_labels}. "
                "Use one label set, or select the label columns with --labeller."
            )
        numbered_labels = [(row_number, label) for row_number, label in zip(row_numbers, column, strict=True) if label]
        for row_number, label in [entry for entry in numbered_labels if total_counts[entry[1]] == 1][:5]:
            log.warning("%s, row %d: only %s has %r, once. Is it a typo?", path, row_number, name, label[:60])
