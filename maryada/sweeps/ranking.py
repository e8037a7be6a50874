"""Ranking settings by validation score, and deleting the weights of the worse ones. Test scores are never read."""

import json
import logging
import shlex
import statistics
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

from hydra.types import RunMode
from omegaconf import OmegaConf

from maryada.config.compose import Composer
from maryada.config.overrides import get_override_key, get_override_value
from maryada.config.settings import REPEAT_KEYS
from maryada.errors import MaryadaError, describe_error
from maryada.runs.grouping import get_system_key, get_validation_key, get_validation_settings, group_by
from maryada.runs.metrics import get_missing_classes, get_selection_score, get_selection_suffix
from maryada.runs.record import RunRecord
from maryada.runs.run_directory import Run
from maryada.runs.stored_scores import read_metrics
from maryada.training.schedule import TrainingSchedule

log = logging.getLogger(__name__)

_REQUIRED_KEYS = ("state", "system", "columns", "settings", "data")
_SEARCH_ONLY_KEYS = (*REPEAT_KEYS, "data.folds", "test", "save_model", "search", "ensemble")
_NO_DECISION_TUNING = {"decision.calibrate": False, "decision.aim": None, "decision.at": None}
# `train` refuses other values: for an ensemble of one setting, and for a fit with no validation rows.
_SINGLE_RUN_VALUES = {"ensemble": None}
_FINAL_FIT_VALUES = _SINGLE_RUN_VALUES | {"data.folds": None, "data.fold": 0} | _NO_DECISION_TUNING


class Candidate(NamedTuple):
    """A finished run with a selection score. `missing_classes` have no row among those behind `score`."""

    run: Run
    record: RunRecord
    score: float
    missing_classes: list[str]


@dataclass(frozen=True)
class RunGroup:
    """The finished runs of one setting, which differ only by seed, draw or fold."""

    candidates: list[Candidate]

    @property
    def records(self) -> list[RunRecord]:
        return [candidate.record for candidate in self.candidates]

    @property
    def scores(self) -> list[float]:
        return [candidate.score for candidate in self.candidates]

    @property
    def mean(self) -> float:
        return statistics.mean(self.scores)

    @property
    def missing_fold_count(self) -> int:
        fold_count = self.records[0]["settings"].get("data.folds", 1)
        return int(fold_count) - len({record["columns"]["fold"] for record in self.records})

    @property
    def display_settings(self) -> dict[str, Any]:
        """The model's main settings, and the other overrides that affect the result."""
        record = self.records[0]
        columns = {key: record["columns"][key] for key in ("source", "model", "encoder", "adapter")}
        overrides = {get_override_key(override): get_override_value(override) for override in record["overrides"]}
        hidden_keys = (*_SEARCH_ONLY_KEYS, *columns, "data_dir", "output_dir", "reuse", "logger")
        return columns | {key: value for key, value in overrides.items() if key not in hidden_keys}


def rank_runs(runs: Sequence[Run]) -> dict[str, list[RunGroup]]:
    """Return each validation split's run groups from best to worst. Groups with missing folds come last.

    A run that is unreadable, or whose validation rows give no selection score, is skipped with a warning.
    """
    candidates = [candidate for run in runs if (candidate := _read_candidate(run))]
    if not candidates:
        raise MaryadaError("No finished run has a validation score to select by, so there is nothing to rank.")
    rankings = {}
    for competitors in group_by(candidates, lambda candidate: get_validation_key(candidate.record)).values():
        record = competitors[0].record
        split = ", ".join(f"{key}={value}" for key, value in get_validation_settings(record).items())
        title = f"{record['columns']['data']} ({split}; rows {record['data']['checksum'][:8]})"
        groups = map(RunGroup, group_by(competitors, lambda candidate: get_system_key(candidate.record)).values())
        rankings[title] = sorted(groups, key=lambda group: (group.missing_fold_count > 0, -group.mean))
    return rankings


def _read_candidate(run: Run) -> Candidate | None:
    try:
        record = run.record
        if record.get("state") != "finished" or "overrides" not in record:  # an ensemble has no command
            return None
        if missing_keys := [key for key in _REQUIRED_KEYS if key not in record]:
            raise MaryadaError(f"Its run.json has no {missing_keys[0]}.")
        metrics = read_metrics(run, record)
    except (MaryadaError, OSError) as error:
        log.warning("%s is unreadable, so it is neither ranked nor pruned. %s", run.name, describe_error(error))
        return None
    suffix = get_selection_suffix(record["settings"])
    missing_classes = get_missing_classes(metrics, "val/", suffix)
    if (score := get_selection_score(metrics, record["settings"])) is not None:
        return Candidate(run, record, score, missing_classes)
    if "val/rows" in metrics:
        rows = "unseen validation rows" if suffix else "validation rows"
        reason = f"Its {rows} have no row of class {', '.join(missing_classes)}"
        reason = reason if missing_classes else "All its validation rows are in training"
        log.warning("%s is neither ranked nor pruned. %s.", run.name, reason)
    return None


def build_train_command(group: RunGroup, final: bool = False) -> str:
    """Return the `maryada train` command for the settings of `group`.

    A `final` fit has no validation rows, so it gets the epoch count and the threshold that validation selected.
    """
    record = group.records[0]
    new_values = _get_final_fit_values(group) if final else {}
    dropped_keys = {*_SEARCH_ONLY_KEYS, *new_values}
    if final and _has_decision_tuning(record):
        dropped_keys.update(_NO_DECISION_TUNING)
    overrides = [override for override in record["overrides"] if get_override_key(override) not in dropped_keys]
    overrides += [f"{key}={value}" for key, value in new_values.items()]
    overrides += _revert_experiment_values(record, overrides, _FINAL_FIT_VALUES if final else _SINGLE_RUN_VALUES)
    options = ["--config-dir", str(record["config_dir"])] if record["config_dir"] else []
    return shlex.join(["maryada", "train", *options, *overrides])


def _get_final_fit_values(group: RunGroup) -> dict[str, Any]:
    """Return the config values of a final fit, with the medians of what validation selected in `group`."""
    first_record = group.records[0]
    values: dict[str, Any] = {"data.fit_on": "train+val"}
    if best_epochs := [epoch for record in group.records if (epoch := record["cost"].get("best_epoch"))]:
        values |= _get_length_overrides(first_record, statistics.median_high(best_epochs))
    if _has_decision_tuning(first_record):
        for key in ("temperature", "threshold"):
            if first_record["decision"][key] is not None:
                median = statistics.median(record["decision"][key] for record in group.records)
                values[f"decision.{key}"] = f"{median:.5g}"
    return values


def _has_decision_tuning(record: RunRecord) -> bool:
    return bool(record["settings"]["decision.calibrate"]) or "decision.aim" in record["settings"]


def _revert_experiment_values(record: RunRecord, overrides: list[str], required_values: dict[str, Any]) -> list[str]:
    """Return overrides for the `required_values` that the run's experiment changes or sweeps."""
    if "experiment" not in record["choices"]:
        return []
    try:
        config = Composer(record["config_dir"]).compose(overrides, RunMode.MULTIRUN)
    except MaryadaError:  # the experiment's file has moved, so the command cannot be checked here
        return []
    swept_values = config.hydra.sweeper.get("params") or {}
    return [
        f"{key}={json.dumps(value)}"
        for key, value in required_values.items()
        if key in swept_values or OmegaConf.select(config, key) != value
    ]


def _get_length_overrides(record: RunRecord, epoch_count: int) -> dict[str, int]:
    """Return overrides that train for `epoch_count` epochs.

    A run with a source gets a step count, because trainer.max_epochs would also retrain the source.
    """
    if record["columns"]["source"] is None:
        return {"trainer.max_epochs": epoch_count}
    row_counts, settings = record["data"]["rows"], record["settings"]
    sizes = settings["data.batch_size"], settings["trainer.accumulate_grad_batches"]
    schedule = TrainingSchedule(row_counts["train"] + row_counts["val"], *sizes, max_epochs=epoch_count)
    return {"shots.steps": schedule.steps}


def prune_runs(runs: Sequence[Run], keep_count: int, dry_run: bool = False) -> list[Run]:
    """Delete the weights of all but the `keep_count` best settings of each task, and return the pruned runs.

    Runs with no selection score keep their weights, and so do the dependencies of any retained run.
    """
    outranked_runs = {
        candidate.run
        for groups in rank_runs(runs).values()
        for group in groups[keep_count:]
        for candidate in group.candidates
    }
    runs_by_hash = {run.name.rpartition("-")[2]: run for run in runs}
    retained_runs = [run for run in runs if run not in outranked_runs]
    for run in retained_runs:
        dependencies = (runs_by_hash.get(name.rpartition("-")[2]) for name in _read_dependency_names(run))
        retained_runs += [dependency for dependency in dependencies if dependency and dependency not in retained_runs]
    pruned_runs = [run for run in runs if run not in retained_runs and run.has_files("model")]
    byte_count = sum(path.stat().st_size for run in pruned_runs for path in run.model.rglob("*") if path.is_file())
    for run in [] if dry_run else pruned_runs:
        with run.lock():
            run.update(pruned=True)
            run.delete_model()
    action = "Would delete" if dry_run else "Deleted"
    log.info("%s the weights of %d run(s), %.0f MB.", action, len(pruned_runs), byte_count / 1e6)
    return pruned_runs


def _read_dependency_names(run: Run) -> list[str]:
    """Return the names of the run's parent and guide. `rank_runs` has already reported an unreadable record."""
    try:
        return [name for name in (run.record.get("parent"), run.record.get("guide")) if name]
    except (MaryadaError, OSError):
        return []
