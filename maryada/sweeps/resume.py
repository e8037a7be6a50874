"""Finishing stored runs from their directories."""

import logging
from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path

from hydra.types import RunMode
from omegaconf import DictConfig

from maryada.config.compose import Composer
from maryada.config.overrides import parse_override, quote_value
from maryada.config.targets import escape_interpolations
from maryada.errors import MaryadaError, describe_error
from maryada.runs.run_directory import RECORD, Run, find_runs
from maryada.stages.protocol import Plan
from maryada.stages.restore import restore_plan
from maryada.stages.runner import ensure_run
from maryada.sweeps.job import Job
from maryada.sweeps.launch import is_local, run_sweep

log = logging.getLogger(__name__)


@dataclass
class ResumeJob(Job):
    """A job whose config only names a run directory, so that any launcher can resume that run."""

    overrides: Sequence[str] = field(default_factory=list)
    trust_code: bool = False

    def create_plan(self, cfg: DictConfig) -> Plan:
        return restore_plan(Run(Path(cfg.run)), self.overrides, self.composer.config_dir, self.trust_code)

    def needs_model(self, plan: Plan) -> bool:
        """Naming a finished run asks for its pruned model."""
        return plan.find_run().record.get("state") == "finished"


def resume_runs(
    paths: Sequence[Path], overrides: Sequence[str] = (), config_dir: str | None = None, trust_code: bool = False
) -> list[Run]:
    """Finish each run in `paths`, and every unfinished run below those paths that are not runs."""
    runs = list(dict.fromkeys(run for path in paths for run in _select_runs(path)))
    if not runs:
        log.info("There is no unfinished run in %s.", ", ".join(map(str, paths)))
        return []
    composer = Composer(config_dir)
    with composer.translate_errors():
        hydra_overrides = [override for override in overrides if parse_override(override).is_hydra_override()]
        run_overrides = [override for override in overrides if override not in hydra_overrides]
        job = ResumeJob(composer, is_sweep=True, overrides=run_overrides, trust_code=trust_code)
        hydra_overrides.append(f"output_dir={_quote_path(runs[0].output_directory)}")
        cfg = composer.compose(hydra_overrides, RunMode.MULTIRUN)
        if len(runs) == 1 and is_local(cfg):
            plan = restore_plan(runs[0], run_overrides, config_dir, trust_code)
            return [ensure_run(plan, job.needs_model(plan))]
        return run_sweep(job, cfg, [*hydra_overrides, "+run=" + ",".join(_quote_path(run.path) for run in runs)])


def _select_runs(path: Path) -> list[Run]:
    if (path / RECORD).exists():
        return [Run(path.resolve() if path.name in ("", "..") else path)]
    if not (runs := find_runs(path)):
        raise MaryadaError(f"There are no runs in {path}.")
    unfinished_runs = []
    for run in runs:
        try:
            state = run.state
        except MaryadaError as error:
            log.warning("Skipped: %s", describe_error(error))
            continue
        if state == "running":
            log.info("Skipped %s: another job is working on it.", run.path)
        elif state != "finished":
            unfinished_runs.append(run)
    return unfinished_runs


def _quote_path(path: Path) -> str:
    return quote_value(escape_interpolations(str(path)))
