"""A run's metrics, computed by the current code from its stored predictions.

`run.json` caches each split's confusion counts, so that listing runs parses no prediction file. `metrics.json` is a
copy of the result for other programs.
"""

from collections.abc import Mapping
from contextlib import suppress
from typing import Any

import numpy as np

from maryada.errors import MaryadaError
from maryada.files import read_json, write_json
from maryada.runs.metrics import compute_split_metrics
from maryada.runs.predictions import FILES, Predictions, read_confusion_counts
from maryada.runs.record import RunRecord
from maryada.runs.run_directory import METRICS, Run

Confusions = Mapping[str, Mapping[str, Any]]


def count_confusions(predictions: Mapping[str, Predictions]) -> Confusions:
    """Return the value of `confusions` in `run.json` for each split's predictions."""
    return {split: _encode_counts(value.classes, value.count_confusions()) for split, value in predictions.items()}


def compute_metrics(confusions: Confusions) -> dict[str, float]:
    """Return the content of `metrics.json` for the result of `count_confusions`."""
    metrics: dict[str, float] = {}
    for split, confusion in confusions.items():
        classes, nonzero = confusion["classes"], confusion["counts"]
        counts = np.zeros((2, len(classes), len(classes)), dtype=int)
        counts.flat[list(map(int, nonzero))] = list(nonzero.values())
        split_metrics = compute_split_metrics(counts[0], counts[1], classes)
        metrics |= {f"{split}/{key}": value for key, value in split_metrics.items()}
    return metrics


def read_metrics(run: Run, record: RunRecord | None = None) -> dict[str, float]:
    """Return the run's metrics, which are empty if it was never scored. Writes nothing.

    `record` is `run.record`, if the caller has read it already.
    """
    record = run.record if record is None else record
    return compute_metrics(record["confusions"] if "confusions" in record else _read_confusions(run, record))


def refresh_metrics(run: Run) -> None:
    """Rewrite a finished run's `metrics.json` if it is stale. Takes the run's lock, which the caller must not hold."""
    # A run on a read-only disk keeps its file, and `read_metrics` is still correct.
    with suppress(MaryadaError, OSError):
        record = run.record
        if "confusions" in record and read_json(run.path / METRICS) == read_metrics(run, record):
            return
        with run.lock():
            record = run.record
            if record.get("state") == "finished" and not run.find_corrupt_files("scores"):
                write_metrics(run, _read_confusions(run, record))


def write_metrics(run: Run, confusions: Confusions, **fields: Any) -> None:
    """Write `metrics.json`, and record `fields` and the checksums of that file and of each split's predictions."""
    write_json(run.path / METRICS, compute_metrics(confusions))
    paths = [run.path / name for name in (METRICS, *(FILES[split] for split in confusions))]
    run.record_checksums("scores", paths, confusions=confusions, **fields)


def _read_confusions(run: Run, record: RunRecord) -> Confusions:
    """Count from the prediction files, for a run that has no cached counts."""
    checksums = record.get("checksums", {}).get("scores", {})
    paths = {split: run.path / name for split, name in FILES.items() if name in checksums}
    return {split: _encode_counts(*read_confusion_counts(path)) for split, path in paths.items()}


def _encode_counts(classes: list[str], counts: np.ndarray) -> dict[str, Any]:
    """Keep the non-zero `counts` by flat index, so that many classes do not make a large record."""
    return {"classes": classes, "counts": {str(index): int(counts.flat[index]) for index in np.flatnonzero(counts)}}
