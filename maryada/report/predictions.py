"""Grouping runs' predictions by evaluation set. Only predictions for the same labelled rows are comparable."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from maryada.errors import MaryadaError
from maryada.report.results import Omission, Result
from maryada.runs.grouping import get_cross_validation_key, group_by
from maryada.runs.metrics import find_missing_classes
from maryada.runs.prediction_archive import PredictionFile, list_archived_files
from maryada.runs.predictions import FILES, Predictions


class EvaluationSet(NamedTuple):
    """Labelled rows in a canonical order, so that a shuffled or renamed file gives an equal set."""

    split: str
    classes: tuple[str, ...]
    texts: tuple[str, ...]
    targets: tuple[int, ...]

    def find_missing_classes(self, mask: np.ndarray | slice = slice(None)) -> list[str]:
        """Return the classes that have no row among those that `mask` selects."""
        return find_missing_classes(
            np.bincount(np.array(self.targets)[mask], minlength=len(self.classes)), self.classes
        )


@dataclass(frozen=True, eq=False)
class PredictionSet:
    """One prediction per row of an `EvaluationSet`, from one run or from all folds of a cross-validation."""

    results: Sequence[Result]
    predicted_labels: np.ndarray  # class indices
    confidence: np.ndarray  # the probability of the predicted class
    seen: np.ndarray
    unlabelled_count: int  # rows of the file that cannot be scored
    name: str | None = None  # of the test set, where the run recorded it

    @property
    def predicts_one_class(self) -> bool:
        return len(self.predicted_labels) > 1 and bool((self.predicted_labels == self.predicted_labels[0]).all())


def group_predictions(results: Sequence[Result]) -> tuple[dict[EvaluationSet, list[PredictionSet]], list[Omission]]:
    """Group the predictions by test set, and list the omissions.

    A validation set is included too if any run that was scored on it has no test score.
    """
    groups: dict[EvaluationSet, list[PredictionSet]] = defaultdict(list)
    untested_results, omissions = [], []
    for result in results:
        test_predictions, file_omissions = _read_test_predictions(result)
        omissions += file_omissions
        for evaluation_set, predictions in test_predictions.items():
            groups[evaluation_set].append(predictions)
        if "test/rows" not in result.metrics and ("val/rows" in result.metrics or not test_predictions):
            untested_results.append(result)

    corpora = {result.columns["data"] for result in untested_results}
    validated_results = [
        result for result in results if "val/rows" in result.metrics and result.columns["data"] in corpora
    ]
    validation_groups: dict[EvaluationSet, list[PredictionSet]] = defaultdict(list)
    for folds in group_by(validated_results, lambda result: get_cross_validation_key(result.record)).values():
        evaluation_set, predictions = _sort_rows(
            folds, "val", [Predictions.read(fold.run.path / FILES["val"]) for fold in folds]
        )
        validation_groups[evaluation_set].append(predictions)
    for evaluation_set, group in validation_groups.items():
        if any("test/rows" not in result.metrics for predictions in group for result in predictions.results):
            groups[evaluation_set] = group

    reason = "It has neither labelled test rows nor validation rows."
    omissions += [
        result.to_omission("no score", reason) for result in untested_results if "val/rows" not in result.metrics
    ]
    return groups, omissions


def _read_test_predictions(result: Result) -> tuple[dict[EvaluationSet, PredictionSet], list[Omission]]:
    """Return the run's latest predictions per labelled test set, and an omission per corrupt archived file."""
    files = list_archived_files(result.run, result.record)
    if "test/rows" in result.metrics:
        name = result.record.get("split_names", {}).get("test")
        files.insert(0, PredictionFile(result.run.path / FILES["test"], name))
    test_predictions: dict[EvaluationSet, PredictionSet] = {}
    omissions = []
    for file in files:
        try:
            evaluation_set, predictions = _sort_rows([result], "test", [file.read()], file.name)
        except MaryadaError:
            omissions.append(
                Omission(f"{result.run.name}/{file.path.name}", "damaged", "The file does not match its checksum.")
            )
            continue
        if evaluation_set.targets:
            test_predictions.setdefault(evaluation_set, predictions)
    return test_predictions, omissions


def _sort_rows(
    results: Sequence[Result], split: str, parts: Sequence[Predictions], name: str | None = None
) -> tuple[EvaluationSet, PredictionSet]:
    """Concatenate `parts`, drop unlabelled rows, and sort by text and then by target."""
    texts = [row.text for part in parts for row in part.rows]
    targets, labels, probabilities, seen = (
        np.concatenate([getattr(part, name) for part in parts])
        for name in ("targets", "predicted_labels", "probabilities", "seen")
    )
    labelled_indices = np.argsort(targets, kind="stable")[(targets < 0).sum() :]
    order = sorted(labelled_indices.tolist(), key=texts.__getitem__)
    evaluation_set = EvaluationSet(
        split, tuple(parts[0].classes), tuple(texts[index] for index in order), tuple(targets[order].tolist())
    )
    confidence = probabilities[order, labels[order]]
    return evaluation_set, PredictionSet(results, labels[order], confidence, seen[order], len(texts) - len(order), name)
