"""Scores from confusion matrices, as scikit-learn defines them, and the score by which runs are selected.

A class with no true row has no recall or F1, so a set of rows that lacks a class has no macro average.
"""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

UNSEEN = "_unseen"  # the suffix of the metrics on rows that are not in training

_RATIOS = ("f1", "precision", "recall")
_PRESENT_CLASS_F1 = "present_class_f1"
_UNSEEN_METRICS = ("macro_f1", "weighted_f1", "accuracy", _PRESENT_CLASS_F1)


def compute_confusion_matrix(targets: np.ndarray, predictions: np.ndarray, class_count: int) -> np.ndarray:
    """Return counts [true class, predicted class]."""
    return np.bincount(targets * class_count + predictions, minlength=class_count**2).reshape(class_count, class_count)


def compute_metric(matrices: np.ndarray, metric: str) -> np.ndarray:
    """Return `metric`, such as 'accuracy' or 'macro_f1', for each of `matrices` [true, predicted, ...].

    A macro average excludes a class that is neither present nor predicted. An empty matrix gives NaN. This is the bare
    formula, for resampling; reported scores come from `compute_metrics`.
    """
    support = matrices.sum(1)
    average, _, ratio = ("weighted_recall" if metric == "accuracy" else metric).partition("_")
    weights = support if average == "weighted" else support + matrices.sum(0) > 0
    with np.errstate(invalid="ignore"):
        return np.asarray((_compute_class_ratios(matrices, ratio) * weights).sum(0) / weights.sum(0))


def compute_metrics(matrix: np.ndarray, class_names: Sequence[str] = ()) -> dict[str, float]:
    """Return accuracy, and precision, recall and F1: macro, weighted, and per class of `class_names` with a true row.

    If a class has no true row, the macro averages are omitted. With two or more classes left, `present_class_f1` is
    their mean F1, which compares models on these rows but is not comparable with a macro-F1.
    """
    is_present = matrix.sum(1) > 0
    averages = ("macro", "weighted") if is_present.all() else ("weighted",)
    metric_names = ["accuracy", *(f"{average}_{ratio}" for ratio in _RATIOS for average in averages)]
    metrics = {metric: float(compute_metric(matrix, metric)) for metric in metric_names}
    if 2 <= is_present.sum() < len(is_present):
        metrics[_PRESENT_CLASS_F1] = float(_compute_class_ratios(matrix, "f1")[is_present].mean())
    for ratio in _RATIOS if class_names else ():
        values = _compute_class_ratios(matrix, ratio).tolist()
        metrics |= {f"{ratio}/{name}": values[index] for index, name in enumerate(class_names) if is_present[index]}
    return metrics


def compute_split_metrics(
    matrix: np.ndarray, unseen_matrix: np.ndarray, class_names: Sequence[str]
) -> dict[str, float]:
    """Return a split's entries of `metrics.json`, without the split's prefix. Empty if no row has a label.

    `missing_class/NAME` and `missing_class_unseen/NAME` are 1 for each class that those rows lack.
    """
    if not matrix.any():
        return {}
    metrics = compute_metrics(matrix, class_names) | {
        "rows": int(matrix.sum()),
        f"rows{UNSEEN}": int(unseen_matrix.sum()),
    }
    metrics |= {f"missing_class/{name}": 1 for name in find_missing_classes(matrix.sum(1), class_names)}
    if unseen_matrix.any():
        metrics |= {
            key + UNSEEN: value for key, value in compute_metrics(unseen_matrix).items() if key in _UNSEEN_METRICS
        }
        metrics |= {
            f"missing_class{UNSEEN}/{name}": 1 for name in find_missing_classes(unseen_matrix.sum(1), class_names)
        }
    return metrics


def find_missing_classes(row_counts: np.ndarray, class_names: Sequence[str]) -> list[str]:
    """Return the `class_names` whose entry in `row_counts` is 0."""
    return [name for name, row_count in zip(class_names, row_counts, strict=True) if not row_count]


def get_missing_classes(metrics: Mapping[str, float], prefix: str = "", suffix: str = "") -> list[str]:
    """Return the classes that `metrics` lists as missing, for a `prefix` such as 'val/' and a `suffix` of `UNSEEN`."""
    key_prefix = f"{prefix}missing_class{suffix}/"
    return [key.removeprefix(key_prefix) for key in metrics if key.startswith(key_prefix)]


def get_selection_suffix(settings: Mapping[str, Any]) -> str:
    """Return the suffix of the validation metrics that select runs: `UNSEEN`, unless `data.select_on` is 'all'."""
    return "" if settings.get("data.select_on") == "all" else UNSEEN


def get_selection_score(
    metrics: Mapping[str, float], settings: Mapping[str, Any], metric: str = "macro_f1"
) -> float | None:
    """Return the score that ranks a run: `metric` on its unseen validation rows, or on all for `data.select_on=all`.

    If those rows lack a class, `present_class_f1` replaces the macro-F1. None if they hold fewer than two classes.
    """
    suffix = get_selection_suffix(settings)
    mean_f1 = metrics.get(f"val/macro_f1{suffix}", metrics.get(f"val/{_PRESENT_CLASS_F1}{suffix}"))
    return mean_f1 if mean_f1 is None or metric == "macro_f1" else metrics[f"val/{metric}{suffix}"]


def _compute_class_ratios(matrices: np.ndarray, ratio: str) -> np.ndarray:
    """Return `ratio` ('f1', 'precision' or 'recall') for each class. 0/0 is 0."""
    true_positives, support, predicted_counts = np.einsum("ii...->i...", matrices), matrices.sum(1), matrices.sum(0)
    doubled_denominator = {"f1": support + predicted_counts, "precision": 2 * predicted_counts, "recall": 2 * support}[
        ratio
    ]
    return np.asarray(2 * true_positives / np.maximum(doubled_denominator, 1))
