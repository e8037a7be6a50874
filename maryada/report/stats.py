"""Bootstrap intervals over test rows, paired significance tests, and calibration."""

from collections.abc import Hashable, Mapping, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from scipy import sparse, special

from maryada.runs.metrics import compute_metric

RESAMPLE_COUNT = 2000
ALPHA = 0.05
METRICS = {"macro_f1": "macro-F1", "weighted_f1": "weighted F1", "accuracy": "accuracy"}
_MAX_BLOCK_ELEMENTS = 2**21


class Interval(NamedTuple):
    low: float
    high: float


def bootstrap_scores(
    targets: np.ndarray, predicted_labels: np.ndarray, seen: np.ndarray, class_count: int, metric: str, seed: int = 0
) -> np.ndarray:
    """Return `metric` for each run on `RESAMPLE_COUNT` bootstrap resamples of the rows.

    `targets` is [row]; `predicted_labels` and `seen` are [run, row]. The result is [subset, run, resample], where
    subset 0 is all rows and subset 1 the unseen rows. All runs share the same resamples, so their scores are paired.
    Resample 0 is the original test set. A resample that lacks a class gets one row of it, unseen if there is one:
    otherwise its macro-F1 would average over fewer classes.
    """
    run_count, row_count = predicted_labels.shape
    cells = (seen * class_count + targets) * class_count + predicted_labels
    ones, starts = np.ones(row_count, np.float32), np.arange(row_count + 1)
    indicators = [
        sparse.csc_array((ones, run_cells, starts), shape=(2 * class_count**2, row_count)) for run_cells in cells
    ]
    is_unseen = ~seen.any(0)
    rows_by_class = [
        np.flatnonzero(is_member & is_unseen if (is_member & is_unseen).any() else is_member)
        for is_member in targets == np.unique(targets)[:, None]
    ]
    generator = np.random.default_rng(seed)
    block_size = max(_MAX_BLOCK_ELEMENTS // max(row_count, 2 * class_count**2), 1)
    scores = np.empty((2, run_count, 1 + RESAMPLE_COUNT))
    for start in range(0, 1 + RESAMPLE_COUNT, block_size):
        size = min(block_size, 1 + RESAMPLE_COUNT - start)
        sampled_indices = generator.integers(row_count, size=(size, row_count)) * size + np.arange(size)[:, None]
        flat_counts = np.bincount(sampled_indices.ravel(), minlength=row_count * size)
        counts = flat_counts.reshape(row_count, size).astype(np.float32)
        if start == 0:
            counts[:, 0] = 1
        for rows in rows_by_class:
            lacking_resamples = np.flatnonzero(counts[rows].sum(0) == 0)
            counts[generator.choice(rows, len(lacking_resamples)), lacking_resamples] = 1
        for run_index, indicator in enumerate(indicators):
            unseen_matrices, seen_matrices = (
                (indicator @ counts).reshape(2, class_count, class_count, size).astype(float)
            )
            scores[0, run_index, start : start + size] = compute_metric(unseen_matrices + seen_matrices, metric)
            scores[1, run_index, start : start + size] = compute_metric(unseen_matrices, metric)
    return scores


@dataclass(frozen=True)
class Estimate:
    """One system's `scores` [run, resample], from `bootstrap_scores`.

    `levels` maps each repeat factor, such as the seed, to its value in each run.
    """

    scores: np.ndarray
    levels: Mapping[str, Sequence[Hashable]]

    @property
    def run_scores(self) -> np.ndarray:
        return self.scores[:, 0]

    @property
    def mean(self) -> float:
        return float(self.run_scores.mean())

    @property
    def standard_deviation(self) -> float | None:
        """The sample standard deviation over runs."""
        return float(self.run_scores.std(ddof=1)) if len(self.run_scores) > 1 else None

    @property
    def interval(self) -> Interval:
        """The percentile interval of the mean over these runs."""
        return Interval(*np.nanquantile(self.scores[:, 1:].mean(0), [ALPHA / 2, 1 - ALPHA / 2]).tolist())

    def average_by_level(self, factor: str) -> dict[Hashable, np.ndarray]:
        levels = self.levels.get(factor, ())
        return {
            level: self.scores[[run_level == level for run_level in levels]].mean(0) for level in dict.fromkeys(levels)
        }


class Difference(NamedTuple):
    mean: float
    interval: Interval
    p: float


def run_paired_test(first: Estimate, second: Estimate, row_count: int, disagreement_count: int) -> Difference:
    """Run a two-sided t test of `first` - `second` that includes the variance from both rows and runs.

    The variance is the paired bootstrap's plus, for each repeat factor, the variance between its levels beyond what the
    rows explain: the Obuchowski-Rockette model, with Satterthwaite's degrees of freedom.
    p is at least 2^(1 - disagreement_count), the minimum of a sign test on the rows where the predictions disagree.
    """
    differences = first.scores.mean(0) - second.scores.mean(0)
    variance = float(differences[1:].var(ddof=1))
    satterthwaite_sum = variance**2 / max(row_count - 1, 1)
    for level_scores in _collect_level_scores(first, second):
        level_count = len(level_scores)
        level_variance = level_scores[:, 0].var(ddof=1)
        row_variance = (level_scores[:, 1:] - level_scores[:, 1:].mean(1, keepdims=True)).var(0, ddof=1).mean()
        variance += max(level_variance - row_variance, 0) / level_count
        satterthwaite_sum += (level_variance / level_count) ** 2 / (level_count - 1)
    difference, min_p = float(differences[0]), min(2.0 ** (1 - disagreement_count), 1.0)
    if variance < 1e-20:
        return Difference(difference, Interval(difference, difference), 1.0 if abs(difference) < 1e-10 else min_p)
    standard_error, degrees_of_freedom = variance**0.5, variance**2 / satterthwaite_sum
    half_width = float(special.stdtrit(degrees_of_freedom, 1 - ALPHA / 2) * standard_error)
    p = float(2 * special.stdtr(degrees_of_freedom, -abs(difference) / standard_error))
    return Difference(difference, Interval(difference - half_width, difference + half_width), max(p, min_p))


def _collect_level_scores(first: Estimate, second: Estimate) -> list[np.ndarray]:
    """Return scores [level, resample] per source of variance. Equal levels in both systems are paired."""
    level_scores = []
    for factor in {**first.levels, **second.levels}:
        first_means, second_means = first.average_by_level(factor), second.average_by_level(factor)
        if first_means.keys() == second_means.keys():
            level_scores.append([first_means[level] - second_means[level] for level in first_means])
        else:
            level_scores += [list(first_means.values()), list(second_means.values())]
    return [np.array(levels) for levels in level_scores if len(levels) > 1]


def adjust_holm(p_values: Sequence[float]) -> list[float]:
    """Return Holm-adjusted `p_values`, which control the family-wise error rate."""
    order = np.argsort(p_values)
    adjusted = np.empty(len(order))
    adjusted[order] = np.maximum.accumulate(np.array(p_values)[order] * np.arange(len(order), 0, -1))
    return [min(p, 1.0) for p in adjusted.tolist()]


class Reliability(NamedTuple):
    """The mean confidence, the accuracy and the row count of each non-empty confidence bin."""

    confidence: np.ndarray
    accuracy: np.ndarray
    row_counts: np.ndarray

    @property
    def error(self) -> float:
        """The expected calibration error."""
        return float(np.average(abs(self.confidence - self.accuracy), weights=self.row_counts))


def compute_reliability(confidence: np.ndarray, is_correct: np.ndarray, bin_count: int = 10) -> Reliability:
    bin_indices = np.searchsorted(np.linspace(0, 1, bin_count + 1)[1:-1], confidence)
    row_counts, confidence_sums, correct_counts = (
        np.bincount(bin_indices, weights, bin_count) for weights in (None, confidence, is_correct)
    )
    non_empty = row_counts > 0
    return Reliability(
        confidence_sums[non_empty] / row_counts[non_empty],
        correct_counts[non_empty] / row_counts[non_empty],
        row_counts[non_empty],
    )
