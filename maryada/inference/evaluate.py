"""Score a saved model on a labelled file, overall and by slice."""

import json
from collections.abc import Sequence
from dataclasses import asdict, replace
from pathlib import Path
from typing import Any

import numpy as np

from maryada.corpus.labels import Classes, apply_positive
from maryada.corpus.rows import Corpus, read_labelled_file
from maryada.errors import MaryadaError
from maryada.inference.classifier import Classifier
from maryada.inference.input_counts import InputCounts
from maryada.inference.scores import predict_rows
from maryada.models.manifest import LoadOptions, Manifest, register_model
from maryada.runs.metrics import compute_metrics
from maryada.runs.score_summary import describe_scores
from maryada.runs.text_hashes import SEEN_FILE, SeenTexts
from maryada.tables.formats import format_cell
from maryada.tables.layout import ColumnSpec, find_column
from maryada.terminal import escape_controls, print_table

_HATECHECK_SLICES = ("functionality", "target_ident")
_UNKNOWN_OVERLAP = (
    "Overlap with training is unknown, because an export holds no record of its training texts. "
    "Any row that it was trained on inflates these scores. Evaluate its run to score unseen rows separately."
)


def evaluate_model(
    model: Path,
    file: Path,
    column_spec: ColumnSpec,
    load_options: LoadOptions,
    by: Sequence[str] = (),
    positive: Sequence[str] = (),
) -> dict[str, Any]:
    """Return the model's metrics on `file`, overall and for each value of each column in `by`.

    Synonymous labels, such as `HOF` and `offensive`, map to the same class. `positive` names the file's abusive labels
    if they are not recognised. With no `by`, a HateCheck file is sliced by functionality and by target group.
    """
    directory = register_model(model)
    classes = Manifest.read(directory).classes
    labelled = read_labelled_file(file, replace(column_spec, labels=[*classes.spellings, *positive]), keep_cells=True)
    labelled.require_labels()
    if not by and set(_HATECHECK_SLICES) <= set(labelled.columns):
        by = _HATECHECK_SLICES
    columns = {name: find_column(labelled.columns, name) for name in by}
    if missing := [name for name, index in columns.items() if index is None]:
        raise MaryadaError(f"{file} has no column {missing[0]!r}. Its columns: {', '.join(labelled.columns)}.")
    corpus = Corpus(apply_positive(classes, (row.label for row in labelled.rows if row.label), positive, str(file)))
    indexed_rows = [row._replace(id=str(index)) for index, row in enumerate(labelled.rows)]  # to look up their cells
    try:
        corpus.add("val", replace(labelled, rows=indexed_rows))
    except MaryadaError as error:
        hint = " Name the abusive one with --positive." if classes.binary else ""
        raise MaryadaError(f"{error}{hint}") from None
    if not corpus.val:
        raise MaryadaError(f"{file} has no row with both a text and a label.")

    is_overlap_known = (directory / SEEN_FILE).exists()  # an export omits this file
    classifier, counts = Classifier.open(directory, load_options), InputCounts()
    seen = SeenTexts.read(directory) if is_overlap_known else SeenTexts.from_rows([], [])
    predictions = predict_rows(classifier, corpus.val, seen)
    counts.update(classifier, [row.text for row in predictions.rows])
    slices: dict[str, dict[str, Any]] = {}
    for name, index in columns.items():
        cells = (labelled.cells[int(row.id)][index or 0] for row in predictions.rows)
        values = np.array([format_cell(cell).strip() for cell in cells], dtype=object)
        slices[name] = {
            value: _score_slice(predictions.compute_confusion(values == value), classes)
            for value in sorted(set(values))
        }
    warnings = [] if is_overlap_known else [_UNKNOWN_OVERLAP]
    return {
        "classes": list(classes.names),
        "metrics": {
            key: value
            for key, value in predictions.compute_metrics().items()
            if is_overlap_known or "unseen" not in key
        },
        "confusion": predictions.compute_confusion().tolist(),
        "dropped": {reason: count for (_, reason), count in corpus.dropped.items()},
        "slices": slices,
        "training_overlap_known": is_overlap_known,
        "input_counts": asdict(counts),
        "warnings": warnings + list(counts.describe(classifier.manifest)),
    }


def _score_slice(matrix: np.ndarray, classes: Classes) -> dict[str, Any]:
    """Return the scores of a confusion `matrix`. Per-class accuracy exposes a model that flags any group mention."""
    by_class = zip(classes.names, np.diag(matrix).tolist(), matrix.sum(1).tolist(), strict=True)
    return {
        "rows": int(matrix.sum()),
        "accuracy": compute_metrics(matrix)["accuracy"],
        "accuracy_by_class": {name: correct_count / count for name, correct_count, count in by_class if count},
    }


def print_evaluation(result: dict[str, Any], as_json: bool) -> None:
    if as_json:
        print(json.dumps(result, indent=2))
        return
    metrics, classes = result["metrics"], result["classes"]
    print(describe_scores(metrics, "All"))
    for warning in result["warnings"]:
        print(warning)
    for reason, count in result["dropped"].items():
        print(escape_controls(f"Left out {count:,} row(s): {reason}."))
    rows = (
        [name, sum(counts), *(metrics[f"{metric}/{name}"] for metric in ("precision", "recall", "f1")), *counts]
        for name, counts in zip(classes, result["confusion"], strict=True)
    )
    print_table(["class", "rows", "precision", "recall", "F1", *(f"as {name}" for name in classes)], rows, "By class")
    for column, slices in result["slices"].items():
        lines = (
            [value or "(empty)", scores["rows"], scores["accuracy"], *map(scores["accuracy_by_class"].get, classes)]
            for value, scores in slices.items()
        )
        print_table([column, "rows", "accuracy", *(f"on {name}" for name in classes)], lines, f"By {column}")
