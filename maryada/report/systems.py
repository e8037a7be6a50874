"""Pooling runs into systems, and systems into one section per evaluation set."""

import re
from collections import Counter
from collections.abc import Hashable, Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from maryada.report import system_names
from maryada.report.predictions import EvaluationSet, PredictionSet
from maryada.report.results import Cost, Omission, Result
from maryada.report.stats import METRICS, Estimate, Reliability, bootstrap_scores, compute_reliability
from maryada.runs.grouping import group_by
from maryada.runs.metrics import compute_confusion_matrix, compute_metrics, get_selection_score
from maryada.runs.record import hash_code_version
from maryada.terminal import format_count

_METRIC_FOR_MISSING_CLASS = "accuracy"  # replaces macro-F1 on rows that lack a class


@dataclass(frozen=True, eq=False)
class SystemResult:
    """The pooled runs that differ only by seed, shot seed or fold.

    `estimate` covers all rows. `unseen_estimate` is None if a run was trained on every row or, for macro-F1, if its
    unseen rows lack a class.
    """

    settings: system_names.Settings
    evaluation_set: EvaluationSet
    prediction_sets: Sequence[PredictionSet]
    estimate: Estimate
    unseen_estimate: Estimate | None
    omissions: Sequence[Omission]

    @property
    def name(self) -> str:
        return system_names.format_name(self.settings)

    @property
    def mark(self) -> str:
        return "†" * bool(self.notes)

    @cached_property
    def results(self) -> list[Result]:
        return [result for predictions in self.prediction_sets for result in predictions.results]

    @cached_property
    def confusions(self) -> np.ndarray:
        """Counts [run, true class, predicted class]."""
        targets, class_count = np.array(self.evaluation_set.targets), len(self.evaluation_set.classes)
        run_labels = (predictions.predicted_labels for predictions in self.prediction_sets)
        return np.array([compute_confusion_matrix(targets, labels, class_count) for labels in run_labels])

    @property
    def confusion(self) -> tuple[np.ndarray, np.ndarray]:
        """The mean confusion matrix over runs, as counts and as fractions of each true class."""
        counts = self.confusions.mean(0)
        return counts, counts / np.maximum(counts.sum(1, keepdims=True), 1)

    @cached_property
    def means(self) -> dict[str, float]:
        """The mean over runs of every metric, including the per-class ones."""
        run_metrics = [compute_metrics(matrix, self.evaluation_set.classes) for matrix in self.confusions]
        return {key: sum(metrics[key] for metrics in run_metrics) / len(run_metrics) for key in run_metrics[0]}

    @cached_property
    def reliability(self) -> Reliability:
        confidence = np.concatenate([predictions.confidence for predictions in self.prediction_sets])
        labels = np.array([predictions.predicted_labels for predictions in self.prediction_sets])  # [run, row]
        return compute_reliability(confidence, (labels == self.evaluation_set.targets).ravel())

    @cached_property
    def cost(self) -> Cost:
        return Cost(*map(_compute_mean, zip(*(result.cost for result in self.results), strict=True)))

    @property
    def unseen_row_count(self) -> int:
        return min(int((~predictions.seen).sum()) for predictions in self.prediction_sets)

    def get_recorded_metric(self, key: str) -> float | None:
        """Return the mean of `key` in `metrics.json`, or None unless every run has it."""
        return _compute_mean([result.metrics.get(key) for result in self.results])

    def get_selection_score(self, metric: str) -> float | None:
        """Return the mean selection score, as in `maryada runs --best`, or None unless every run has one."""
        return _compute_mean(
            [get_selection_score(result.metrics, result.record["settings"], metric) for result in self.results]
        )

    @cached_property
    def notes(self) -> list[str]:
        """Caveats on the mean score."""
        notes = []
        is_one_class = np.array([predictions.predicts_one_class for predictions in self.prediction_sets])
        if is_one_class.all():
            notes.append("predicts one class")
        elif is_one_class.any():
            remaining_mean = self.estimate.run_scores[~is_one_class].mean()
            proportion = f"{is_one_class.sum()} of the {len(is_one_class)}"
            notes.append(f"one class in {proportion} runs averaged; the rest: {remaining_mean:.3f}")
        states = Counter(omission.state for omission in self.omissions)
        notes += [f"{format_count(count, 'run')} left out ({state})" for state, count in states.items()]
        fold_count = self.results[0].record["settings"].get("data.folds")
        finished_count = min(len(predictions.results) for predictions in self.prediction_sets)
        if self.evaluation_set.split == "val" and fold_count and finished_count < fold_count:
            notes.append(f"only {finished_count} of {fold_count} folds")
        if len({hash_code_version(result.record) for result in self.results}) > 1:
            notes.append("its runs were made by different versions of the code")
        return notes


@dataclass(frozen=True)
class Section:
    """The systems that were scored on the same labelled rows. `slug` is the prefix of its file names.

    `selection_metric` is the metric that was requested. `metric` differs if that is macro-F1 and the rows lack a class.
    """

    slug: str
    title: str
    evaluation_set: EvaluationSet
    metric: str
    selection_metric: str
    systems: Sequence[SystemResult]

    @property
    def metric_title(self) -> str:
        return METRICS[self.metric]

    @property
    def keys(self) -> list[str]:
        return list(self.systems[0].settings)

    @property
    def shared_settings(self) -> system_names.Settings:
        return system_names.find_shared_settings(self.systems[0].results, self.systems[0].settings)

    @property
    def has_seen_rows(self) -> bool:
        return any(system.unseen_row_count < len(self.evaluation_set.targets) for system in self.systems)

    @cached_property
    def majority_baseline(self) -> tuple[str, dict[str, float]]:
        """The most frequent class, and the metrics of always predicting it."""
        targets, classes = np.array(self.evaluation_set.targets), self.evaluation_set.classes
        majority_label = int(np.bincount(targets).argmax())
        matrix = compute_confusion_matrix(targets, np.full_like(targets, majority_label), len(classes))
        return classes[majority_label], compute_metrics(matrix)

    def sort_by_validation(self) -> list[SystemResult]:
        """Sort by selection score, descending, and then by k, descending. Test scores are not used."""
        by_shots = sorted(
            self.systems, key=lambda system: system_names.get_sort_key(system.results[0].columns["k"]), reverse=True
        )
        return sorted(by_shots, key=lambda system: -(system.get_selection_score(self.selection_metric) or 0))

    def select_systems(self, max_count: int, candidates: Sequence[SystemResult] | None = None) -> list[SystemResult]:
        """Return the best `max_count` of `candidates` by selection score, in table order."""
        ranked = [system for system in self.sort_by_validation() if candidates is None or system in candidates]
        return [system for system in self.systems if system in ranked[:max_count]]


def make_sections(
    groups: dict[EvaluationSet, list[PredictionSet]], omissions: Sequence[Omission], metric: str
) -> list[Section]:
    """Create one section per evaluation set: test sets first, then by descending run count."""
    sections: list[Section] = []
    slug_counts: Counter[str] = Counter()
    for evaluation_set in sorted(groups, key=lambda key: (key.split != "test", -len(groups[key]))):
        slug, title = _create_slug_and_title(evaluation_set, groups[evaluation_set])
        slug_counts[slug] += 1
        if slug_counts[slug] > 1:
            slug, title = f"{slug}-{slug_counts[slug]}", f"{title} (set {slug_counts[slug]})"
        lacks_class = metric == "macro_f1" and evaluation_set.find_missing_classes()
        section_metric = _METRIC_FOR_MISSING_CLASS if lacks_class else metric
        systems = _pool_systems(evaluation_set, groups[evaluation_set], omissions, section_metric)
        sections.append(Section(slug, title, evaluation_set, section_metric, metric, systems))
    return sections


def _create_slug_and_title(evaluation_set: EvaluationSet, prediction_sets: Sequence[PredictionSet]) -> tuple[str, str]:
    """Name `evaluation_set` by its most frequent test set name or, if it has none, corpus name."""
    results = [predictions.results[0] for predictions in prediction_sets]
    tests_on_validation = any("data.test_on" in result.record["settings"] for result in results)
    names = [predictions.name for predictions in prediction_sets if predictions.name and not tests_on_validation]
    corpus = Counter(names or [str(result.columns["data"]) for result in results]).most_common(1)[0][0]
    split = "validation" if evaluation_set.split == "val" or tests_on_validation else "test"
    slug = re.sub(r"[^a-z0-9_]+", "_", corpus.lower()).strip("_")[:60] or "data"
    return f"{slug}-{split}", f"{corpus}, {format_count(len(evaluation_set.targets), f'{split} row')}"


def _pool_systems(
    evaluation_set: EvaluationSet, prediction_sets: Sequence[PredictionSet], omissions: Sequence[Omission], metric: str
) -> list[SystemResult]:
    targets = np.array(evaluation_set.targets)
    labels = np.array([predictions.predicted_labels for predictions in prediction_sets])
    seen = np.array([predictions.seen for predictions in prediction_sets])
    scores, unseen_scores = bootstrap_scores(targets, labels, seen, len(evaluation_set.classes), metric)
    results = [predictions.results[0] for predictions in prediction_sets]
    groups = group_by(range(len(results)), lambda index: results[index].system)
    system_settings = system_names.find_distinguishing_settings([results[indices[0]] for indices in groups.values()])
    systems = []
    for settings, (system_key, indices) in zip(system_settings, groups.items(), strict=True):
        members = [prediction_sets[index] for index in indices]
        levels = _get_levels([results[index] for index in indices])
        lacks_class = metric == "macro_f1" and any(evaluation_set.find_missing_classes(~mask) for mask in seen[indices])
        has_unseen_score = not lacks_class and not seen[indices].all(1).any()
        estimate = Estimate(scores[indices], levels)
        unseen_estimate = Estimate(unseen_scores[indices], levels) if has_unseen_score else None
        system_omissions = [omission for omission in omissions if omission.system == system_key]
        systems.append(SystemResult(settings, evaluation_set, members, estimate, unseen_estimate, system_omissions))
    return sorted(systems, key=lambda system: [system_names.get_sort_key(value) for value in system.settings.values()])


def _get_levels(results: Sequence[Result]) -> dict[str, list[Hashable]]:
    """Return each run's seed, shot seed and fold, and also its parent if those are not unique."""
    levels = {key: [result.columns[key] for result in results] for key in ("seed", "shot_seed", "fold")}
    if len(set(zip(*levels.values(), strict=True))) < len(results):
        levels["parent"] = [result.record.get("parent") for result in results]
    return levels


def _compute_mean(values: Sequence[float | None]) -> float | None:
    """Return the mean of `values`, or None if any is None."""
    known_values = [value for value in values if value is not None]
    return sum(known_values) / len(known_values) if len(known_values) == len(values) else None
