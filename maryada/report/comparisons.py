"""Selecting pairs of systems, independently of their test scores, and running a paired test on each."""

from collections import defaultdict
from dataclasses import dataclass
from itertools import combinations
from typing import NamedTuple

import numpy as np

from maryada.errors import MaryadaError, format_suggestion
from maryada.report.stats import ALPHA, Difference, adjust_holm, run_paired_test
from maryada.report.systems import Section, SystemResult

_MAX_EXHAUSTIVE_PAIRS, _MAX_PAIRS = 10, 120  # each additional test reduces the power of the others

Pair = tuple[SystemResult, SystemResult]


class Comparison(NamedTuple):
    first: SystemResult
    second: SystemResult
    difference: Difference  # first - second
    adjusted_p: float  # after Holm's correction

    @property
    def is_significant(self) -> bool:
        return self.adjusted_p < ALPHA

    @property
    def verdict(self) -> str:
        if not self.is_significant:
            return "no detectable difference"
        return f"{'A' if self.difference.mean > 0 else 'B'} is better"


@dataclass(frozen=True)
class ComparisonFamily:
    """The tests that share one Holm correction. `rule` describes how their pairs were selected."""

    rule: str
    comparisons: list[Comparison]


def compare_systems(section: Section, baseline: str | None = None) -> ComparisonFamily:
    rule, pairs = _select_pairs(section, baseline)
    row_count = len(section.evaluation_set.targets)
    differences = [run_paired_test(a.estimate, b.estimate, row_count, _count_disagreements(a, b)) for a, b in pairs]
    adjusted_p_values = adjust_holm([difference.p for difference in differences])
    tests = zip(pairs, differences, adjusted_p_values, strict=True)
    return ComparisonFamily(rule, [Comparison(*pair, difference, p) for pair, difference, p in tests])


def require_baseline(sections: list[Section], baseline: str) -> None:
    if not any(_find_system(section, baseline) for section in sections):
        names = [system.name for section in sections for system in section.systems]
        hint = format_suggestion(baseline, names) or f" An example name is {names[0]!r}."
        raise MaryadaError(f"--baseline: no system is called {baseline!r}.{hint}")


def _find_system(section: Section, name: str | None) -> SystemResult | None:
    return next((system for system in section.systems if name in (system.name, system.results[0].system)), None)


def _select_pairs(section: Section, baseline: str | None) -> tuple[str, list[Pair]]:
    """Return a description of the selection rule, and the pairs to test."""
    reference, reason = _find_system(section, baseline), "the baseline"
    if reference is None:
        pairs = [(later, earlier) for earlier, later in combinations(section.systems, 2)]
        contrasts = _find_contrasts(section, pairs) if len(pairs) > _MAX_EXHAUSTIVE_PAIRS else []
        if len(contrasts) <= _MAX_PAIRS and len({*sum(contrasts, ())}) == len(section.systems):
            return "the pairs that differ in one setting", contrasts
        if len(pairs) <= _MAX_PAIRS:
            return "every pair of systems", pairs
        reference = section.sort_by_validation()[0]
        has_selection_score = reference.get_selection_score(section.selection_metric) is not None
        reason = "the best on validation" if has_selection_score else "the first with the most shots"
    other_systems = [system for system in section.systems if system is not reference]
    return f"each system against {reason} ({reference.name})", [(system, reference) for system in other_systems]


def _find_contrasts(section: Section, pairs: list[Pair]) -> list[Pair]:
    """Return the `pairs` that differ in one setting, ignoring settings that it makes inapplicable.

    For example, model=svm makes `adapter` inapplicable.
    """
    setting_reprs = {system: {key: repr(value) for key, value in system.settings.items()} for system in section.systems}
    applicable_keys: dict[tuple[str, str], set[str]] = defaultdict(set)
    for system, settings in setting_reprs.items():
        for choice in settings.items():
            applicable_keys[choice] |= {"source", *(key for key, value in system.settings.items() if value is not None)}

    def is_contrast(a: dict[str, str], b: dict[str, str]) -> bool:
        differing_keys = {key for key in a if a[key] != b[key]}
        return any(
            differing_keys & applicable_keys[key, a[key]] & applicable_keys[key, b[key]] <= {key}
            for key in differing_keys
        )

    return [(a, b) for a, b in pairs if is_contrast(setting_reprs[a], setting_reprs[b])]


def _count_disagreements(first: SystemResult, second: SystemResult) -> int:
    """Count the rows on which the runs of both systems do not all predict the same class."""
    labels = np.array(
        [predictions.predicted_labels for predictions in (*first.prediction_sets, *second.prediction_sets)]
    )
    return int((labels != labels[0]).any(0).sum())
