"""Rows and corpora, and reading labelled rows from a file."""

from collections import Counter
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, NamedTuple

from maryada.corpus.labels import Classes
from maryada.errors import MaryadaError
from maryada.files import hash_file
from maryada.tables.columns import ID_NAMES
from maryada.tables.formats import format_cell
from maryada.tables.layout import ColumnSpec, find_column
from maryada.tables.reader import open_table
from maryada.text.label_spelling import format_labels, parse_label
from maryada.text.normalise import DEFAULT_NORMALISER, Normaliser

SPLITS = ("train", "val", "test")
MAX_CORPUS_MB = 500


class Row(NamedTuple):
    """One text and its label.

    Args:
        id: The row's identifier in prediction files.
        text: The text as it is in the file.
        label: One of `Classes.names`. None means unlabelled.
        clean: The normalised text. A reader leaves it empty, and `prepare_corpus` sets it.
    """

    id: str
    text: str
    label: str | None = None
    clean: str = ""


@dataclass
class Corpus:
    """The splits of a labelled corpus. A `data.reader` returns one, and `prepare_corpus` normalises and splits it.

    Args:
        classes: The task's classes.
        train: The training rows. Each must have a label.
        val: The validation rows. Each must have a label.
        test: The test rows, which may be unlabelled.
        unlabelled: In a k-shot run, the training rows that were not drawn, without their labels.
        hold_out: The splits, of 'val' and 'test', that `prepare_corpus` must split off from `train`.
        normaliser: The normaliser that produced `Row.clean`.
        dropped: The count of dropped rows, by (split, reason).
        files: The SHA-256 of each source file, by file name.
        credit: The corpus's authors or citation.
        terms: The corpus's licence or terms of use.
        irregular: The count of rows that were kept despite a defect, by (split, reason).
    """

    classes: Classes
    train: list[Row] = field(default_factory=list)
    val: list[Row] = field(default_factory=list)
    test: list[Row] = field(default_factory=list)
    unlabelled: list[Row] = field(default_factory=list)
    hold_out: tuple[str, ...] = ("val",)
    normaliser: Normaliser = DEFAULT_NORMALISER
    dropped: Counter[tuple[str, str]] = field(default_factory=Counter)
    files: dict[str, str] = field(default_factory=dict)
    credit: str = ""
    terms: str = ""
    irregular: Counter[tuple[str, str]] = field(default_factory=Counter)

    def rows(self, split: str) -> list[Row]:
        rows: list[Row] = getattr(self, split)
        return rows

    def targets(self, rows: Iterable[Row]) -> list[int]:
        """Return the class index of each row."""
        index_by_name = {name: index for index, name in enumerate(self.classes.names)}
        return [index_by_name[row.label or ""] for row in rows]

    def keep(self, split: str, rows: Iterable[Row], reason: str) -> None:
        """Replace `split` with its subset `rows`, and count the other rows as dropped for `reason`."""
        previous_count = len(self.rows(split))
        setattr(self, split, list(rows))
        self.dropped += Counter({(split, reason): previous_count - len(self.rows(split))})

    def drop_duplicates(self, key: Callable[[Row], str]) -> None:
        """Keep the first training row of each `key`."""
        first_row_by_key: dict[str, Row] = {}
        for row in self.train:
            first_row_by_key.setdefault(key(row), row)
        self.keep("train", first_row_by_key.values(), "duplicate")

    def add(self, split: str, file: "LabelledFile") -> None:
        """Append the rows of `file` to `split`, with their labels mapped to class names."""
        if split != "test":
            file.require_labels()
        self.files[file.path.name] = hash_file(file.path)
        self.dropped.update({(split, reason): count for reason, count in file.skipped.items()})
        self.irregular.update({(split, reason): count for reason, count in file.irregular.items()})
        class_by_label: dict[str, str | None] = {}
        for row_number, row in zip(file.row_numbers, file.rows, strict=True):
            if row.label is None and split == "test":
                self.test.append(row)
            elif row.label is None or not row.text.strip():
                self.dropped[split, "no label" if row.label is None else "no text"] += 1
            else:
                if row.label not in class_by_label:
                    try:
                        class_by_label[row.label] = self.classes.read(row.label)
                    except MaryadaError as error:
                        raise MaryadaError(f"{file.path}, row {row_number}: {error}") from None
                if class_by_label[row.label] is None:
                    self.dropped[split, f"labelled {row.label.strip()}"] += 1
                else:
                    self.rows(split).append(row._replace(label=class_by_label[row.label]))

    def read(self, split: str, paths: Sequence[Path]) -> None:
        for path in paths:
            self.add(split, read_labelled_file(path, ColumnSpec(labels=self.classes.spellings)))


@dataclass(frozen=True)
class LabelledFile:
    """A file's rows with their original label spellings. `row_numbers` locates them in error messages."""

    path: Path
    columns: list[str]
    rows: list[Row]
    row_numbers: list[int]
    skipped: Counter[str]
    cells: list[list[Any]]  # every column of each row, if `keep_cells` was set
    irregular: Counter[str] = field(default_factory=Counter)
    label_index: int | None = None

    def require_labels(self) -> None:
        if all(row.label is None for row in self.rows):
            raise MaryadaError(
                f"{self.path} has no labels. Its columns: {format_labels(self.columns)}. "
                "Set data.label_column or --label-column to the label column."
            )


def read_labelled_file(path: Path, column_spec: ColumnSpec, keep_cells: bool = False) -> LabelledFile:
    """Read a whole file. A row's id comes from an id column, or else is the file's name and the row's position."""
    if path.is_file() and path.stat().st_size > MAX_CORPUS_MB * 2**20:
        raise MaryadaError(f"{path} is larger than the limit of {MAX_CORPUS_MB} MB for a corpus file.")
    rows, row_numbers, row_cells, stem = [], [], [], path.stem
    with open_table(path, column_spec) as table:
        label_index, id_index = table.layout.label, find_column(table.columns, None, ID_NAMES)
        for position, (row_number, cells) in enumerate(table, 1):
            row_id = "" if id_index is None else format_cell(table.unescape_cell(cells[id_index])).strip()
            try:
                label = None if label_index is None else parse_label(table.unescape_cell(cells[label_index]))
            except MaryadaError as error:
                raise MaryadaError(f"{path}, row {row_number}: {error}") from None
            rows.append(Row(row_id or f"{stem}:{position}", table.text(cells), label))
            row_numbers.append(row_number)
            if keep_cells:
                row_cells.append(list(map(table.unescape_cell, cells)))
    return LabelledFile(path, table.columns, rows, row_numbers, table.skipped, row_cells, table.irregular, label_index)
