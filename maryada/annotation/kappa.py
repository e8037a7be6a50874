"""Chance-corrected agreement statistics. A label of None is missing."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from statistics import fmean


@dataclass(frozen=True)
class Agreement:
    """Observed and chance agreement, over the `rows` that have two labels or more."""

    rows: int = 0
    observed: float | None = None
    expected: float | None = None

    @property
    def kappa(self) -> float | None:
        """(observed - expected) / (1 - expected). Undefined with no rows, or if only one label was ever used."""
        if self.observed is None or self.expected is None or self.expected == 1:
            return None
        return (self.observed - self.expected) / (1 - self.expected)


def count_labels(labels: Iterable[str | None]) -> Counter[str]:
    return Counter(label for label in labels if label is not None)


def compute_cohen_kappa(first_labels: Sequence[str | None], second_labels: Sequence[str | None]) -> Agreement:
    """Compute Cohen's (1960) kappa over the rows that have both labels.

    Expected agreement is the sum, over labels, of the product of the two labellers' label frequencies.
    """
    pairs = [pair for pair in zip(first_labels, second_labels, strict=True) if None not in pair]
    if not pairs:
        return Agreement()
    first_counts, second_counts = map(count_labels, zip(*pairs, strict=True))
    expected = sum(count * second_counts[label] for label, count in first_counts.items()) / len(pairs) ** 2
    return Agreement(len(pairs), fmean(first == second for first, second in pairs), expected)


def compute_fleiss_kappa(rows: Iterable[Sequence[str | None]]) -> Agreement:
    """Compute Fleiss' (1971) kappa over the rows that have two labels or more.

    Observed agreement is the mean fraction of a row's label pairs that agree. Expected agreement is the sum of the
    squares of each label's mean fraction of a row.
    """
    votes_by_row = _count_pairable_votes(rows)
    if not votes_by_row:
        return Agreement()
    fractions: defaultdict[str, float] = defaultdict(float)
    for votes in votes_by_row:
        for label, count in votes.items():
            fractions[label] += count / votes.total()
    expected = sum((fraction / len(votes_by_row)) ** 2 for fraction in fractions.values())
    return Agreement(len(votes_by_row), fmean(map(_compute_pair_agreement, votes_by_row)), expected)


def compute_krippendorff_alpha(rows: Iterable[Sequence[str | None]]) -> Agreement:
    """Krippendorff's alpha for nominal labels, which is the result's `kappa`.

    It weights each row by its number of labels, and draws chance pairs from all pairable labels without replacement.
    """
    votes_by_row = _count_pairable_votes(rows)
    if not votes_by_row:
        return Agreement()
    pooled_votes = count_labels(label for votes in votes_by_row for label in votes.elements())
    observed = fmean(map(_compute_pair_agreement, votes_by_row), [votes.total() for votes in votes_by_row])
    return Agreement(len(votes_by_row), observed, _compute_pair_agreement(pooled_votes))


def _count_pairable_votes(rows: Iterable[Sequence[str | None]]) -> list[Counter[str]]:
    return [votes for votes in map(count_labels, rows) if votes.total() > 1]


def _compute_pair_agreement(votes: Counter[str]) -> float:
    return sum(count * (count - 1) for count in votes.values()) / (votes.total() * (votes.total() - 1))
