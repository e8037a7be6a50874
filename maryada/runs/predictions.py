"""A split's predictions, their CSV file and their metrics."""

import csv
from collections import Counter
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Self

import numpy as np

from maryada.corpus.rows import Row
from maryada.errors import MaryadaError
from maryada.runs.metrics import compute_confusion_matrix, compute_split_metrics
from maryada.tables.writer import unescape_formula, write_table

FILES = {"val": "val_predictions.csv", "test": "predictions.csv"}


@dataclass(frozen=True)
class Predictions:
    classes: list[str]
    rows: list[Row]
    probabilities: np.ndarray  # [rows, classes]
    predicted_labels: np.ndarray  # class indices
    seen: np.ndarray  # whether each text was in training

    @property
    def targets(self) -> np.ndarray:
        """Class indices, with -1 for a row that has no label."""
        index_by_class = {name: index for index, name in enumerate(self.classes)}
        return np.array([index_by_class.get(row.label or "", -1) for row in self.rows], dtype=int)

    def compute_confusion(self, mask: np.ndarray | bool = True) -> np.ndarray:
        """Return the confusion matrix of the labelled rows that `mask` selects."""
        targets = self.targets
        is_selected = (targets >= 0) & mask
        return compute_confusion_matrix(targets[is_selected], self.predicted_labels[is_selected], len(self.classes))

    def count_confusions(self) -> np.ndarray:
        """Return counts [all rows or unseen ones, true class, predicted class]."""
        return np.array([self.compute_confusion(), self.compute_confusion(~self.seen)])

    def compute_metrics(self) -> dict[str, float]:
        """Return the metrics on the labelled rows and on their unseen subset. Empty if no row has a label."""
        return compute_split_metrics(self.compute_confusion(), self.compute_confusion(~self.seen), self.classes)

    def write(self, path: Path) -> None:
        columns = ["id", "text", "label", "prediction", *(f"p_{name}" for name in self.classes), "seen_in_train"]
        cells = zip(self.rows, self.predicted_labels, self.probabilities.tolist(), self.seen.tolist(), strict=True)
        rows = (
            [row.id, row.text, row.label, self.classes[index], *probabilities, seen]
            for row, index, probabilities, seen in cells
        )
        write_table(path, columns, rows)

    @classmethod
    def read(cls, path: Path) -> Self:
        with _open_predictions(path) as (classes, reader):
            lines = list(reader)
            return cls(
                classes,
                [
                    Row(unescape_formula(line[0]), unescape_formula(line[1]), unescape_formula(line[2]) or None)
                    for line in lines
                ],
                np.array([line[4:-1] for line in lines], dtype=float).reshape(len(lines), len(classes)),
                np.array([classes.index(unescape_formula(line[3])) for line in lines], dtype=int),
                np.array([line[-1] == "True" for line in lines], dtype=bool),
            )


def read_confusion_counts(path: Path) -> tuple[list[str], np.ndarray]:
    """Return a file's classes and its `Predictions.count_confusions`, without parsing the probabilities."""
    with _open_predictions(path) as (classes, reader):
        counts = np.zeros((2, len(classes), len(classes)), dtype=int)
        for (label, prediction, seen), count in Counter((line[2], line[3], line[-1]) for line in reader).items():
            if unescape_formula(label) in classes:
                true, predicted = classes.index(unescape_formula(label)), classes.index(unescape_formula(prediction))
                counts[:, true, predicted] += count, 0 if seen == "True" else count
        return classes, counts


@contextmanager
def _open_predictions(path: Path) -> Iterator[tuple[list[str], Iterator[list[str]]]]:
    """Yield a file's classes and its lines. A parsing error in the block is raised as a `MaryadaError`."""
    try:
        with path.open(newline="", encoding="utf-8") as file:
            reader = csv.reader(file)
            yield [name.removeprefix("p_") for name in next(reader)[4:-1]], reader
    except (OSError, ValueError, IndexError, StopIteration, csv.Error) as error:
        raise MaryadaError(f"{path} is missing or damaged. Run its command again.") from error
