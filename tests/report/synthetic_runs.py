"""Run directories with synthetic predictions, written by the same code as real runs."""

import csv
from pathlib import Path

import numpy as np

from maryada.corpus.rows import Row
from maryada.files import hash_json
from maryada.runs.predictions import Predictions
from maryada.runs.run_directory import Run
from maryada.stages.scores import write_scores

CLASSES = ("not_abusive", "abusive")


def make_rows(row_count=60, classes=CLASSES, prefix="comment", texts=()):
    """Return labelled rows, among which the first of `classes` is the most frequent."""
    labels = [*classes, classes[0]]
    texts = [*texts, *(f"{prefix} {index}" for index in range(len(texts), row_count))]
    return [Row(str(index), text, labels[index % len(labels)]) for index, text in enumerate(texts)]


def make_predictions(rows, accuracy=0.8, seed=0, classes=CLASSES, seen_count=0, constant_class=None):
    """Predict with about this `accuracy`, or always `constant_class`. The first `seen_count` rows are marked seen."""
    generator = np.random.default_rng(seed)
    targets = np.array([classes.index(row.label or classes[0]) for row in rows])
    wrong_labels = (targets + generator.integers(1, len(classes), len(rows))) % len(classes)
    predicted_labels = (
        np.where(generator.random(len(rows)) < accuracy, targets, wrong_labels)
        if constant_class is None
        else np.full(len(rows), constant_class)
    )
    confidence = generator.uniform(0.51, 1, (len(rows), 1))
    probabilities = np.where(np.eye(len(classes))[predicted_labels], confidence, (1 - confidence) / (len(classes) - 1))
    return Predictions(list(classes), rows, probabilities, predicted_labels, np.arange(len(rows)) < seen_count)


def make_run(test=None, val=None, directory="outputs", settings=None, record=None, **columns):
    """Write a run with these predictions. With neither `test` nor `val`, it is left interrupted."""
    defaults = {
        "data": "corpus",
        "source": None,
        "model": "transformer",
        "encoder": "xlmr",
        "adapter": "lora",
        "k": "all",
    }
    defaults |= {"augment": None, "guidance": None}
    system = defaults | {key: columns.pop(key) for key in defaults if key in columns}
    repeats = {"seed": 0, "shot_seed": None, "fold": None} | columns
    run_hash = hash_json([system, settings, repeats])[:12]
    run = Run(Path(directory) / "runs" / f"run-{run_hash}")
    fields = {
        "state": "running",
        "hash": run_hash,
        "system": f"system-{hash_json([system, settings])[:12]}",
        "columns": system | repeats,
        "settings": settings or {},
        "data": {},
        "cost": {"trainable_parameters": 1000, "train_seconds": 1 + int(run_hash[:3], 16), "peak_memory_gb": 2.0},
    }
    run.update(**fields | (record or {}))
    if splits := {split: predictions for split, predictions in (("val", val), ("test", test)) if predictions}:
        write_scores(run, splits)
    return run


def read_report_csv(directory="outputs/report", name="summary.csv"):
    with (Path(directory) / name).open(newline="", encoding="utf-8") as file:
        return list(csv.DictReader(file))
