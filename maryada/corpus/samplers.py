"""Samplers that rebalance the training split. Each returns the rows to fit and their optional sampling weights."""

import random
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass

from maryada.corpus.rows import Row

SampledRows = tuple[list[Row], list[float] | None]


@dataclass(frozen=True)
class IdentitySampler:
    """Uses every row once per epoch."""

    def __call__(self, rows: Sequence[Row], seed: int) -> SampledRows:
        return list(rows), None


@dataclass(frozen=True)
class WeightedSampler:
    """Samples rows with replacement, weighted by inverse class frequency, so that all classes are equally likely."""

    def __call__(self, rows: Sequence[Row], seed: int) -> SampledRows:
        class_counts = Counter(row.label for row in rows)
        return list(rows), [len(rows) / (len(class_counts) * class_counts[row.label]) for row in rows]


@dataclass(frozen=True)
class Resampler:
    """Undersamples the largest class and oversamples the smallest.

    Args:
        drop: The fraction of the largest class to drop.
        add: The number of rows, drawn with replacement, to add to each oversampled class.
        smallest: The number of classes to oversample.
    """

    drop: float = 0.4
    add: int = 250
    smallest: int = 4

    def __call__(self, rows: Sequence[Row], seed: int) -> SampledRows:
        generator = random.Random(seed)
        majority_label, *minority_labels = [label for label, _ in Counter(row.label for row in rows).most_common()]
        majority_indices = [index for index, row in enumerate(rows) if row.label == majority_label]
        dropped_indices = set(generator.sample(majority_indices, int(self.drop * len(majority_indices))))
        sampled_rows = [row for index, row in enumerate(rows) if index not in dropped_indices]
        for label in minority_labels[::-1][: self.smallest]:
            sampled_rows += generator.choices([row for row in rows if row.label == label], k=self.add)
        return sampled_rows, None
