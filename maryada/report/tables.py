"""The report's tables, with plain text cells that each output format escapes."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

from maryada.report import system_names
from maryada.report.comparisons import ComparisonFamily
from maryada.report.published import Paper, PublishedScore, find_published_score
from maryada.report.results import Omission
from maryada.report.stats import METRICS, Estimate, Interval
from maryada.report.systems import Section, SystemResult
from maryada.runs.metrics import UNSEEN, get_missing_classes
from maryada.runs.record import RunRecord
from maryada.terminal import format_count

BLANK = system_names.format_value(None)


@dataclass(frozen=True)
class Table:
    """The first `text_column_count` columns hold text, and the others hold numbers."""

    name: str
    caption: str
    header: Sequence[str]
    rows: Sequence[Sequence[str]]
    text_column_count: int = 1
    footer: Sequence[str] = ()  # a row below a rule
    notes: Sequence[str] = ()

    @cached_property
    def left_aligned(self) -> list[bool]:
        """Whether each column is left-aligned. Means are, because only some are followed by ± or †."""
        columns = enumerate(zip(*self.rows, strict=True))
        return [index < self.text_column_count or not {"±", "†"}.isdisjoint("".join(cells)) for index, cells in columns]


def build_score_table(section: Section) -> Table:
    cells = [_format_score_cells(section, system) for system in section.systems]
    columns = [key for key in cells[0] if any(row[key] != BLANK for row in cells)]
    majority_class, baseline = section.majority_baseline
    baseline_cells = {title: _format_number(baseline.get(metric)) for metric, title in METRICS.items()}
    footer = ["majority class", *[""] * (len(section.keys) - 1), *(baseline_cells.get(key, "") for key in columns)]
    shared_suffix = f" ({system_names.format_name(section.shared_settings)})" * bool(section.shared_settings)
    caption = (
        f"Scores on {section.title}{shared_suffix}: the mean ± standard deviation over runs, and a 95% bootstrap "
        f"interval over rows. The majority class is {majority_class}."
    )
    if section.has_seen_rows:
        min_unseen_count = min(system.unseen_row_count for system in section.systems)
        caption += f" Unseen is {section.metric_title} on rows absent from training (at least {min_unseen_count:,})."
    rows = [
        [*map(system_names.format_value, system.settings.values()), *(row[key] for key in columns)]
        for system, row in zip(section.systems, cells, strict=True)
    ]
    notes = [f"† {system.name}: {'; '.join(system.notes)}." for system in section.systems if system.notes]
    header = [*section.keys, *(key.replace("unseen 95%", "95%") for key in columns)]
    return Table("scores", caption, header, rows, len(section.keys), footer, [*notes, *_describe_rows(section)])


def _format_score_cells(section: Section, system: SystemResult) -> dict[str, str]:
    unseen = system.unseen_estimate if section.has_seen_rows else None
    validation = system.get_recorded_metric(f"val/{section.metric}") if section.evaluation_set.split == "test" else None
    has_seen_validation_rows = any(
        result.metrics.get("val/rows_unseen") != result.metrics.get("val/rows") for result in system.results
    )
    unseen_validation = system.get_recorded_metric(f"val/{section.metric}_unseen") if validation is not None else None
    return {
        "runs": str(len(system.results)),
        section.metric_title: _format_estimate(system.estimate) + system.mark,
        "95% CI": _format_interval(system.estimate.interval),
        "unseen": _format_estimate(unseen) if unseen else BLANK,
        "unseen 95% CI": _format_interval(unseen.interval) if unseen else BLANK,
        **{
            title: _format_number(system.means.get(metric))
            for metric, title in METRICS.items()
            if metric != section.metric
        },
        f"val {section.metric_title}": _format_number(validation),
        "val unseen": _format_number(unseen_validation if has_seen_validation_rows else None),
        f"published {section.metric_title}": _format_number(find_published_score(section, system), "g"),
    }


def _describe_rows(section: Section) -> list[str]:
    prediction_sets = [predictions for system in section.systems for predictions in system.prediction_sets]
    notes = _describe_missing_classes(section)
    if section.evaluation_set.split == "val":
        notes.append(
            "These are validation scores, shown because some runs have no labelled test rows. A score is "
            "optimistic if the run's epoch, threshold or settings were selected on these rows."
        )
    if any(len(predictions.results) > 1 for predictions in prediction_sets):
        notes.append("The folds of a cross-validation are scored together, as one set of out-of-fold predictions.")
    if unlabelled_count := max(predictions.unlabelled_count for predictions in prediction_sets):
        notes.append(f"Not scored, because they have no label: {format_count(unlabelled_count, 'more row')}.")
    return notes


def _describe_missing_classes(section: Section) -> list[str]:
    """Return a note for each set of rows whose macro-F1 is omitted."""
    evaluation_set = section.evaluation_set
    prediction_sets = [predictions for system in section.systems for predictions in system.prediction_sets]
    seen_masks = {predictions.seen.tobytes(): predictions.seen for predictions in prediction_sets}
    unseen_masks = [~seen for seen in seen_masks.values() if not seen.all()]
    missing = set(evaluation_set.find_missing_classes())
    missing_unseen = {name for mask in unseen_masks for name in evaluation_set.find_missing_classes(mask)}
    results = [result for system in section.systems for result in system.results if evaluation_set.split == "test"]
    missing_by_subset = {
        "These rows": missing,
        "The unseen rows": missing_unseen - missing,
        "The validation rows": {name for result in results for name in get_missing_classes(result.metrics, "val/")},
        "The unseen validation rows": {
            name
            for result in results
            for name in get_missing_classes(result.metrics, "val/", UNSEEN)
            if name not in get_missing_classes(result.metrics, "val/")
        },
    }
    return [
        f"{subset} lack class {', '.join(sorted(names))}, so they have no macro-F1."
        for subset, names in missing_by_subset.items()
        if names
    ]


def build_comparison_table(section: Section, family: ComparisonFamily) -> Table:
    rows = [
        [
            *(f"{system.name}{system.mark}" for system in (comparison.first, comparison.second)),
            comparison.verdict,
            _format_number(comparison.difference.mean, "+z.3f"),
            _format_interval(comparison.difference.interval, "+z.3f"),
            *("<0.001" if p < 0.001 else _format_number(p) for p in (comparison.difference.p, comparison.adjusted_p)),
        ]
        for comparison in family.comparisons
    ]
    caption = (
        f"Paired tests of {section.metric_title} on {section.title}, for {family.rule}. The finding uses p after "
        f"Holm's correction for {format_count(len(rows), 'test')}. The intervals are not corrected."
    )
    notes = ["No detectable difference does not mean equal: the interval shows how large the difference could be."]
    if any(
        len(system.prediction_sets) == 1
        for comparison in family.comparisons
        for system in (comparison.first, comparison.second)
    ):
        notes.append("Where a system has one run, the test excludes the variance between seeds and draws.")
    return Table("tests", caption, ["A", "B", "finding", "A − B", "95% CI", "p", "Holm p"], rows, 3, notes=notes)


def build_class_table(section: Section, systems: Sequence[SystemResult]) -> Table:
    support = systems[0].confusions[0].sum(1)
    rows = [
        [
            system.name + system.mark if index == 0 else "",
            name,
            *(_format_number(system.means.get(f"{metric}/{name}")) for metric in ("precision", "recall", "f1")),
            f"{support[index]:,}",
        ]
        for system in systems
        for index, name in enumerate(section.evaluation_set.classes)
    ]
    caption = f"Scores by class on {section.title}, as means over runs."
    return Table("classes", caption, ["system", "class", "precision", "recall", "F1", "rows"], rows, 2)


def build_cost_table(section: Section) -> Table:
    titles = ("trainable parameters", "training (s)", "peak RAM (GB)", "peak GPU (GB)")
    cost_indices = [
        index for index in range(len(titles)) if any(system.cost[index] is not None for system in section.systems)
    ]
    rows = [
        [
            system.name + system.mark,
            *(_format_number(system.cost[index], ",.1f" if index else ",.0f") for index in cost_indices),
            _format_number(system.estimate.mean),
            _format_number(system.reliability.error),
        ]
        for system in section.systems
    ]
    records = [result.record for system in section.systems for result in system.results]
    devices = sorted({device for record in records if (device := _get_device_name(record))})
    caption = (
        f"Cost, score and expected calibration error (ECE) on {section.title}, as means over runs. Time and memory "
        "include the source stage that a run starts from."
    )
    notes = [f"Trained on: {'; '.join(devices)}."] * bool(devices)
    header = ["system", *(titles[index] for index in cost_indices), section.metric_title, "ECE"]
    return Table("cost", caption, header, rows, notes=notes)


def _get_device_name(record: RunRecord) -> str | None:
    device: str = record.get("device", "cpu")
    return record.get("hardware", {}).get("processor") if device == "cpu" else device


def build_published_table(section: Section, paper: Paper) -> Table:
    """List every published score of `paper` beside the score of each system that reproduces it."""
    rows, systems = [], list(filter(paper.covers_system, section.systems))
    for score in paper.scores:
        first_cells = [", ".join(f"k={value}" if key == "k" else str(value) for key, value in score.when.items())]
        first_cells.append(f"{score.split} {METRICS[score.metric]}")
        reproductions = [
            (system.name + system.mark, _get_reproduced_score(score, system))
            for system in systems
            if score.matches_system(system)
        ]
        rows += [
            [*first_cells, name, f"{score.value:g}", _format_number(mean)]
            for name, mean in reproductions or [("not run", None)]
        ]
    header = ["in the paper", "measure", "system here", "published", "here"]
    return Table("published", f"Published scores, from {paper.source}.", header, rows, 3, notes=[paper.caveat])


def _get_reproduced_score(score: PublishedScore, system: SystemResult) -> float | None:
    if score.split == system.evaluation_set.split:
        return system.means.get(score.metric)
    return system.get_recorded_metric(f"{score.split}/{score.metric}")


def build_omission_table(omissions: Sequence[Omission], include_texts: bool) -> Table:
    rows = [
        [omission.name, omission.state, omission.reason or (omission.error if include_texts else "") or BLANK]
        for omission in omissions
    ]
    return Table("left-out", "Runs that are in no table or figure.", ["run", "state", "reason"], rows, 3)


def _format_number(value: float | None, format_spec: str = ".3f") -> str:
    return BLANK if value is None else format(value, format_spec).replace("-", "−")


def _format_interval(interval: Interval, format_spec: str = ".3f") -> str:
    return f"[{_format_number(interval.low, format_spec)}, {_format_number(interval.high, format_spec)}]"


def _format_estimate(estimate: Estimate) -> str:
    mean = _format_number(estimate.mean)
    return mean if estimate.standard_deviation is None else f"{mean} ± {estimate.standard_deviation:.3f}"
