"""The function that Hydra calls for each job, in this process or on a cluster node."""

__lazy_modules__ = ["maryada.stages.planner", "maryada.stages.protocol", "maryada.stages.runner"]

import logging
import traceback
from dataclasses import dataclass, field
from pathlib import Path

from hydra.core.hydra_config import HydraConfig
from omegaconf import DictConfig

from maryada import signals
from maryada.config.compose import Composer
from maryada.config.request import create_request, get_choices
from maryada.errors import MaryadaError, describe_error
from maryada.runs import environment
from maryada.runs.metrics import get_selection_score
from maryada.runs.outcomes import Outcome
from maryada.runs.run_directory import Run
from maryada.stages.planner import create_plan, list_unused_overrides
from maryada.stages.protocol import Plan
from maryada.stages.runner import ensure_run
from maryada.terminal import configure_logging, is_debugging

log = logging.getLogger(__name__)

NO_DDP_SWEEP = (
    "DDP is refused in a sweep that runs in one process. Run the jobs one at a time, or use hydra/launcher=slurm."
)
_NO_SCORE = 0.0  # the objective of a job that failed or has no validation split; NaN would crash Optuna's sweeper


@dataclass
class Job:
    """Returns the run's validation score, for sweepers. In a sweep, a failure is recorded and the next job starts."""

    composer: Composer
    is_sweep: bool
    run: Run | None = None
    error: Exception | None = None
    metrics: dict[str, float] = field(default_factory=dict)
    first_job_by_error: dict[str, int] = field(default_factory=dict)

    def __call__(self, cfg: DictConfig) -> float:
        self.run, self.metrics = None, {}
        with signals.handle_signals():
            configure_logging()
            if self.is_sweep:
                return self._run_in_sweep(cfg)
            try:
                return self._run(cfg)
            except Exception as error:  # the caller raises it, because Hydra would print a message of its own
                self.error = error
                return _NO_SCORE

    def create_plan(self, cfg: DictConfig) -> "Plan":
        hydra_config = HydraConfig.get()
        if self.is_sweep and cfg.trainer.devices != 1 and hydra_config.runtime.choices["hydra/launcher"] == "basic":
            raise MaryadaError(NO_DDP_SWEEP)
        self.composer.extend_import_path()
        plan = create_plan(create_request(self.composer, cfg, hydra_config.overrides.task, get_choices(hydra_config)))
        if unused_keys := list_unused_overrides(plan):
            log.info("Not used by this run: %s.", ", ".join(unused_keys))
        return plan

    def needs_model(self, plan: "Plan") -> bool:
        return plan.config.ensemble is not None

    def _run_in_sweep(self, cfg: DictConfig) -> float:
        hydra_config = HydraConfig.get()
        number, overrides = hydra_config.job.num, list(hydra_config.overrides.task)
        log.info("\n[job %d] %s", number + 1, " ".join(overrides))
        score, message = _NO_SCORE, None
        try:
            score = self._run(cfg)
        except Exception as error:  # not stored: its traceback would keep the model alive
            signals.raise_if_signalled()
            message = describe_error(error)
            if (first_number := self.first_job_by_error.setdefault(message, number)) == number:
                log.error(traceback.format_exc() if is_debugging() else message)
            else:
                log.info("Failed like job %d.", first_number + 1)
        run_path = str(self.run.path.resolve()) if self.run else None
        Outcome(number, overrides, run_path, message, self.metrics).write(Path(hydra_config.runtime.output_dir))
        environment.free_memory()
        signals.raise_if_signalled()
        return score

    def _run(self, cfg: DictConfig) -> float:
        plan = self.create_plan(cfg)
        self.run = plan.find_run()
        signals.raise_if_signalled()
        try:
            self.run = ensure_run(plan, self.needs_model(plan))
        except Exception:
            signals.raise_if_signalled()  # a signal that broke an import or a helper process is still a signal
            raise
        is_tested = "test" in plan.splits_to_score
        self.metrics = {key: value for key, value in self.run.metrics.items() if is_tested or key.startswith("val/")}
        return get_selection_score(self.metrics, plan.identity.settings) or _NO_SCORE
