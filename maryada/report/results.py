"""Reading the results of a directory's finished runs, and the reason for omitting each other run."""

from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any, NamedTuple

from maryada.errors import MaryadaError, describe_error
from maryada.runs.grouping import get_system_key
from maryada.runs.outcomes import find_latest_sweep, list_early_failures
from maryada.runs.record import RunRecord
from maryada.runs.run_directory import Run, find_runs
from maryada.runs.stored_scores import read_metrics

_REQUIRED_KEYS = ("hash", "system", "columns", "settings", "data")


class Cost(NamedTuple):
    """The cost of all training behind a model, including its source stage. None means unknown."""

    trainable_parameters: float | None = None
    train_seconds: float | None = None
    peak_memory_gb: float | None = None
    peak_gpu_memory_gb: float | None = None


class Omission(NamedTuple):
    """A run that is omitted from every table."""

    name: str
    state: str
    reason: str = ""
    system: str | None = None
    error: str = ""  # separate from `reason`, because it may quote the corpus


@dataclass(frozen=True, eq=False)
class Result:
    """A finished run, read once. `parent` is also None if the parent run is outside the report's directory."""

    run: Run
    record: RunRecord
    metrics: Mapping[str, float]
    parent: "Result | None" = None

    @property
    def system(self) -> str:
        return get_system_key(self.record)

    @property
    def columns(self) -> Mapping[str, Any]:
        """The record's columns, with `k` set to None for an ensemble."""
        columns: dict[str, Any] = {**self.record["columns"]}
        return columns | {"k": None} if "members" in self.record else columns

    @property
    def cost(self) -> Cost:
        """The cumulative cost. A run that trained nothing stores a copy of its parent's, which is counted once."""
        recorded_cost = self.record.get("cost", {})
        stage_cost = Cost(*map(recorded_cost.get, Cost._fields))
        if self.parent and recorded_cost == self.parent.record.get("cost"):
            return self.parent.cost
        settings = self.record["settings"]
        is_refitted = settings.get("model.kind") == "classical"  # on both corpora
        continues_source = self.columns["source"] and self.columns["k"] != 0 and not is_refitted
        if not continues_source and self.record.get("stage", "fit") in ("fit", "decision", "ensemble"):
            return stage_cost
        parent_cost = self.parent.cost if self.parent else Cost()
        if stage_cost.train_seconds is None or parent_cost.train_seconds is None:
            return Cost(stage_cost.trainable_parameters)
        peaks = (max(filter(None, pair), default=None) for pair in zip(stage_cost[2:], parent_cost[2:], strict=True))
        return Cost(stage_cost.trainable_parameters, stage_cost.train_seconds + parent_cost.train_seconds, *peaks)

    def to_omission(self, state: str, reason: str) -> Omission:
        return Omission(self.run.name, state, reason, self.system)


def read_results(directory: Path) -> tuple[list[Result], list[Omission]]:
    results_by_hash: dict[str, Result] = {}
    omissions = []
    for run in find_runs(directory):
        result = _read_result(run)
        if isinstance(result, Omission):
            omissions.append(result)
        elif (original := results_by_hash.setdefault(result.record["hash"], result)) is not result:
            reason = f"The same run is in {original.run.path.relative_to(directory)}, and counts once."
            omissions.append(Omission(str(run.path.relative_to(directory)), "copy", reason))
    omissions += _list_early_failures(directory)
    if not results_by_hash and not omissions:
        raise MaryadaError(f"There are no runs in {directory}. Create one with `maryada train`.")
    return [_attach_parent(result, results_by_hash) for result in results_by_hash.values()], omissions


def _read_result(run: Run) -> Result | Omission:
    try:
        record = run.record
        if (state := run.state) != "finished":
            return Omission(run.name, state, "", record.get("system"), record.get("error") or "")
        if missing_keys := [key for key in _REQUIRED_KEYS if key not in record]:
            return Omission(run.name, "unreadable", f"Its run.json has no {missing_keys[0]}.")
        if corrupt_files := run.find_corrupt_files("scores"):
            reason = f"{corrupt_files[0]} is missing or changed. Run its command again."
            return Omission(run.name, "damaged", reason, record["system"])
        return Result(run, record, read_metrics(run, record))
    except (MaryadaError, OSError) as error:
        return Omission(run.name, "unreadable", describe_error(error))


def _attach_parent(result: Result, results_by_hash: Mapping[str, Result]) -> Result:
    parent = results_by_hash.get(str(result.record.get("parent")).rpartition("-")[2])
    return Result(result.run, result.record, result.metrics, parent and _attach_parent(parent, results_by_hash))


def _list_early_failures(directory: Path) -> list[Omission]:
    try:
        failures = list_early_failures(directory)
    except (MaryadaError, OSError, TypeError):
        reason = "Jobs of this sweep that failed before creating a run cannot be listed."
        return [Omission(str(find_latest_sweep(directory).relative_to(directory)), "unreadable", reason)]
    return [Omission(" ".join(outcome.overrides), "failed", error=outcome.error or "") for outcome in failures]
