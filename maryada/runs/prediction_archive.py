"""A run's archived predictions, of another test file or of an earlier model.

Each is stored beside the current file as `predictions-ID.csv` or `val_predictions-ID.csv`, with its scores in
`metrics-ID.json`. `run.json` lists them, oldest first, under `archived_predictions`.
"""

import logging
import shutil
from pathlib import Path
from typing import NamedTuple

import numpy as np

from maryada.errors import MaryadaError
from maryada.files import hash_file, write_atomically, write_json
from maryada.runs.predictions import FILES, Predictions
from maryada.runs.record import RunRecord
from maryada.runs.run_directory import Run

log = logging.getLogger(__name__)

_ID_LENGTH = 8
_PROBABILITY_TOLERANCE = 1e-6


class PredictionFile(NamedTuple):
    """`name` is that of the corpus or of the split's file. Format 1 recorded neither it nor `sha256`."""

    path: Path
    name: str | None
    sha256: str | None = None

    def read(self) -> Predictions:
        if self.sha256 and hash_file(self.path) != self.sha256:
            raise MaryadaError(f"{self.path} has changed since it was written.")
        return Predictions.read(self.path)


def list_archived_files(run: Run, record: RunRecord, split: str = "test") -> list[PredictionFile]:
    """Return the archived files of `split` that still exist, newest first."""
    entries = record.get("archived_predictions", {})
    ages = {file_name: age for age, file_name in enumerate(reversed(entries))}
    paths = run.path.glob(f"{Path(FILES[split]).stem}-{'[0-9a-f]' * _ID_LENGTH}.csv")
    return [
        PredictionFile(path, **entries.get(path.name, {"name": None}))
        for path in sorted(paths, key=lambda path: (ages.get(path.name, len(ages)), path))
    ]


def read_archived_predictions(run: Run, split: str = "test") -> dict[PredictionFile, Predictions]:
    """Read the archived files of `split`, newest first, skipping any that is damaged."""
    predictions = {}
    for file in list_archived_files(run, run.record, split):
        try:
            predictions[file] = file.read()
        except MaryadaError as error:
            log.warning("%s It is ignored.", error)
    return predictions


def archive_predictions(run: Run, split: str, name: str | None, predictions: Predictions) -> Path:
    """Copy the current file of `split`, whose content is `predictions`, to the archive. Return the copy's path."""
    current = run.path / FILES[split]
    sha256 = hash_file(current)
    path = current.with_stem(f"{current.stem}-{sha256[:_ID_LENGTH]}")
    with write_atomically(path) as partial:
        shutil.copyfile(current, partial)
    write_json(
        _get_metrics_path(path), {f"{split}/{key}": value for key, value in predictions.compute_metrics().items()}
    )
    entry = {"name": name, "sha256": sha256}
    run.update(archived_predictions=run.record.get("archived_predictions", {}) | {path.name: entry})
    return path


def remove_redundant_files(run: Run, split: str, current: Predictions) -> None:
    """Delete the archived files of `split` that hold nothing beyond `current`."""
    for file, predictions in read_archived_predictions(run, split).items():
        if is_redundant(predictions, current):
            file.path.unlink()
            _get_metrics_path(file.path).unlink(missing_ok=True)
            entries = run.record.get("archived_predictions", {})
            run.update(archived_predictions={name: entries[name] for name in entries if name != file.path.name})


def list_archive_paths(run: Run) -> list[Path]:
    """Return the paths of all archived predictions and of their metrics."""
    paths = [file.path for split in FILES for file in list_archived_files(run, {}, split)]
    return paths + list(map(_get_metrics_path, paths))


def is_redundant(old: Predictions, new: Predictions) -> bool:
    """Return whether `new` has the same texts, predictions and seen flags as `old`, and every label of `old`."""
    return (
        old.classes == new.classes
        and len(old.rows) == len(new.rows)
        and all(a.text == b.text and a.label in (None, b.label) for a, b in zip(old.rows, new.rows, strict=True))
        and np.array_equal(old.predicted_labels, new.predicted_labels)
        and np.array_equal(old.seen, new.seen)
        and np.allclose(old.probabilities, new.probabilities, rtol=0, atol=_PROBABILITY_TOLERANCE)
    )


def _get_metrics_path(predictions_path: Path) -> Path:
    return predictions_path.with_name(f"metrics-{predictions_path.stem[-_ID_LENGTH:]}.json")
