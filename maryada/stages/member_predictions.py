"""The stored predictions that the members of an ensemble have in common."""

from collections import defaultdict
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from maryada.runs.grouping import group_by
from maryada.runs.prediction_archive import read_archived_predictions
from maryada.runs.predictions import FILES, Predictions
from maryada.runs.run_directory import Run


class RowKey(NamedTuple):
    id: str
    text: str
    target: int


class HeldOutPredictions(NamedTuple):
    keys: list[RowKey]
    probabilities: list[np.ndarray]  # for each system, [rows, classes]

    @property
    def targets(self) -> np.ndarray:
        return np.array([key.target for key in self.keys], dtype=int)


def read_held_out_predictions(systems: Sequence[Sequence[Run]]) -> HeldOutPredictions:
    """Return the rows that every system held out, with each system's mean over the runs that did not fit them."""
    tables = []
    for runs in systems:
        table = defaultdict(list)
        for path in (run.path / FILES["val"] for run in runs):
            if path.exists():
                predictions = Predictions.read(path)
                targets = predictions.targets.tolist()
                for index in np.flatnonzero(~predictions.seen):
                    row = predictions.rows[index]
                    table[RowKey(row.id, row.text, targets[index])].append(predictions.probabilities[index])
        tables.append(table)
    keys = [key for key in tables[0] if all(key in table for table in tables)]
    return HeldOutPredictions(keys, [np.array([np.mean(table[key], axis=0) for key in keys]) for table in tables])


def read_common_tests(runs: Sequence[Run]) -> list[tuple[str | None, list[Predictions]]]:
    """Return the name and the members' predictions of each test set that all runs have, the current one first."""
    tests_by_run = list(map(_read_tests, runs))
    return [
        (name, [tests[texts][1] for tests in tests_by_run])
        for texts, (name, _) in tests_by_run[0].items()
        if all(texts in tests for tests in tests_by_run)
    ]


def _read_tests(run: Run) -> dict[tuple[str, ...], tuple[str | None, Predictions]]:
    """Return the name and the latest predictions of each of the run's test sets, by its texts."""
    path, name = run.path / FILES["test"], run.record.get("split_names", {}).get("test")
    tests = [(name, Predictions.read(path))] if path.exists() else []
    tests += [(file.name, predictions) for file, predictions in read_archived_predictions(run).items()]
    tests_by_texts = group_by(tests, lambda test: tuple(row.text for row in test[1].rows))
    return {texts: versions[0] for texts, versions in tests_by_texts.items()}
