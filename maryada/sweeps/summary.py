"""The table that ends a sweep."""

from collections.abc import Mapping, Sequence
from pathlib import Path

from maryada.config.overrides import get_override_key, get_override_value
from maryada.config.settings import find_varying_keys
from maryada.runs.metrics import UNSEEN, get_missing_classes
from maryada.runs.outcomes import Outcome
from maryada.runs.record import RunRecord
from maryada.runs.run_directory import Run
from maryada.terminal import print_table

SCORE_COLUMNS = {
    "val/macro_f1": "val macro-F1",
    "val/macro_f1_unseen": "val unseen",
    "test/macro_f1": "test macro-F1",
    "test/macro_f1_unseen": "unseen",
}
_SWEEP_COLUMNS = SCORE_COLUMNS | {"test/weighted_f1": "weighted F1", "test/accuracy": "accuracy"}


def print_sweep_summary(outcomes: Sequence[Outcome]) -> None:
    """Print one line for each job: the overrides that vary, and the scores."""
    if not outcomes:
        return
    overrides = [{get_override_key(text): get_override_value(text) for text in job.overrides} for job in outcomes]
    keys = [key for key in find_varying_keys(overrides) if key != "run"]
    records = [Run(Path(job.run)).record if job.run and not job.error else RunRecord() for job in outcomes]
    metric_keys = [key for key in _SWEEP_COLUMNS if any(key in job.metrics for job in outcomes)]
    notes = [
        _describe_failure(job, outcomes) or describe_run(record, job.metrics)
        for job, record in zip(outcomes, records, strict=True)
    ]
    rows = (
        [*map(values.get, keys), *map(job.metrics.get, metric_keys), record.get("hash"), *[note] * any(notes)]
        for job, values, record, note in zip(outcomes, overrides, records, notes, strict=True)
    )
    print_table([*keys, *map(_SWEEP_COLUMNS.__getitem__, metric_keys), "run", *["note"] * any(notes)], rows, "Results")


def describe_run(record: RunRecord, metrics: Mapping[str, float]) -> str:
    """Return what a reader of a run's scores must know."""
    if error := record.get("error"):
        return error
    notes = ["predicts one class"] * bool(record.get("warnings"))
    for split in ("val", "test"):
        subsets = {f"{split} rows": "", f"unseen {split} rows": UNSEEN}
        missing = {subset: get_missing_classes(metrics, f"{split}/", suffix) for subset, suffix in subsets.items()}
        notes += [f"no {' or '.join(names)} among the {subset}" for subset, names in missing.items() if names][:1]
    notes += ["no weights"] * (record.get("state") == "finished" and "model" not in record["checksums"])
    return ", ".join(notes)


def _describe_failure(outcome: Outcome, outcomes: Sequence[Outcome]) -> str | None:
    if outcome.error is None:
        return None
    first = next(job for job in outcomes if job.error == outcome.error)
    return f"failed: {outcome.error}" if first is outcome else f"failed like job {first.number + 1}"
