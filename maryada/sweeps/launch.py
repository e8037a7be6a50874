"""Starting one run or a sweep, for the command line and for Python callers."""

__lazy_modules__ = ["maryada.stages.ensemble_planner", "maryada.stages.runner"]

import logging
import os
import shlex
import signal
from collections.abc import Sequence
from pathlib import Path

from hydra.core.override_parser.overrides_parser import OverridesParser
from hydra.types import RunMode
from omegaconf import DictConfig

from maryada import signals
from maryada.config.compose import Composer
from maryada.config.overrides import get_override_key, normalise_override, quote_value
from maryada.errors import MaryadaError
from maryada.runs.outcomes import read_outcomes
from maryada.runs.run_directory import Run
from maryada.stages.ensemble_planner import plan_sweep_ensembles
from maryada.stages.runner import ensure_run
from maryada.sweeps.job import NO_DDP_SWEEP, Job
from maryada.sweeps.slurm import describe_submitit_error, require_slurm, wait_for_jobs
from maryada.sweeps.summary import print_sweep_summary
from maryada.terminal import configure_logging

log = logging.getLogger(__name__)

_MULTIRUN_FLAGS = {"-m", "--multirun"}


def train(
    overrides: str | Sequence[str] = (), *, multirun: bool = False, config_dir: str | Path | None = None
) -> Run | list[Run]:
    """Do what `maryada train` does. Return the run, or a list of a sweep's runs followed by its ensembles."""
    arguments = shlex.split(overrides) if isinstance(overrides, str) else list(overrides)
    composer = Composer(str(Path(config_dir).resolve()) if config_dir else None)
    normalised = [normalise_override(argument) for argument in arguments if argument not in _MULTIRUN_FLAGS]
    try:
        with signals.handle_signals():
            return launch(composer, normalised, multirun or bool(_MULTIRUN_FLAGS & set(arguments)))
    except signals.Interrupted as interruption:
        if interruption.signal == signal.SIGINT:
            raise KeyboardInterrupt from None
        raise


def launch(composer: Composer, overrides: list[str], multirun: bool) -> Run | list[Run]:
    """An experiment that lists its own jobs, or a launcher, makes the command a sweep even without `multirun`."""
    configure_logging()
    cfg = composer.compose(overrides, RunMode.MULTIRUN)
    multirun |= bool(cfg.hydra.sweeper.get("params")) or not is_local(cfg) or cfg.hydra.mode == RunMode.MULTIRUN
    try:
        with composer.translate_errors():
            return _launch_sweep(composer, cfg, overrides) if multirun else _launch_single(composer, cfg, overrides)
    except OSError as error:
        raise MaryadaError(f"Cannot use {error.filename or 'the disk'}: {error.strerror or error}.") from error


def run_sweep(job: Job, cfg: DictConfig, overrides: list[str]) -> list[Run]:
    """Call `job` for each cell through the config's sweeper and launcher, print a summary, and return the runs."""
    directory = Path(cfg.hydra.sweep.dir).expanduser()
    if "hydra.sweep.dir" not in map(get_override_key, overrides):
        directory = directory.with_name(f"{directory.name}-{os.getpid()}")  # two sweeps may start at once
    overrides = [*overrides, f"hydra.sweep.dir={quote_value(str(directory))}", "hydra.mode=MULTIRUN"]
    is_slurm = cfg.hydra.launcher._target_.endswith("SlurmLauncher")
    if is_slurm:
        require_slurm()
    if not is_local(cfg):
        log.info("Submitting the jobs. Their logs will be in %s. They continue if this command ends.", directory)
    launcher_error = None
    try:
        job.composer.create_hydra().multirun(job.composer.config_name, job, overrides)
    except Exception as error:
        if not type(error).__module__.startswith("submitit"):
            raise
        launcher_error = describe_submitit_error(error, directory)
        if is_slurm:
            wait_for_jobs(directory)  # Hydra stops waiting at the first job that fails
    outcomes = read_outcomes(directory)
    print_sweep_summary(outcomes)
    if launcher_error:
        raise MaryadaError(launcher_error)
    if failure_count := sum(outcome.error is not None for outcome in outcomes):
        raise MaryadaError(
            f"{failure_count} of {len(outcomes)} jobs failed. The same command runs only what is missing."
        )
    return [Run(Path(outcome.run)) for outcome in outcomes if outcome.run]


def is_local(cfg: DictConfig) -> bool:
    """Whether jobs run in this process."""
    return bool(cfg.hydra.runtime.choices["hydra/launcher"] == "basic")


def _launch_single(composer: Composer, cfg: DictConfig, overrides: list[str]) -> Run:
    if cfg.ensemble is not None:
        raise MaryadaError("ensemble= combines the runs of a sweep. Add -m, and a list such as seed=0,1,2.")
    job = Job(composer, is_sweep=False)
    composer.create_hydra().run(composer.config_name, job, overrides, with_log_configuration=False)
    if job.error:
        raise job.error
    assert job.run is not None
    return job.run


def _launch_sweep(composer: Composer, cfg: DictConfig, overrides: list[str]) -> list[Run]:
    if is_local(cfg) and cfg.trainer.devices != 1:
        raise MaryadaError(NO_DDP_SWEEP)
    if cfg.ensemble is not None and not cfg.save_model:
        raise MaryadaError("ensemble= needs its members' weights, which save_model=false would delete.")
    _refuse_nested_sweeps(composer, overrides)
    runs = run_sweep(Job(composer, is_sweep=True), cfg, overrides)
    if cfg.ensemble is None:
        return runs
    return runs + list(map(ensure_run, plan_sweep_ensembles(runs, equal=cfg.ensemble == "equal", test=cfg.test)))


def _refuse_nested_sweeps(composer: Composer, overrides: list[str]) -> None:
    """Hydra would silently run only the first cell of each experiment's own sweep."""
    for override in OverridesParser.create(composer.create_hydra().config_loader).parse_overrides(overrides):
        if override.key_or_group == "ensemble" and override.is_sweep_override():
            raise MaryadaError("ensemble= applies to the whole sweep, so it takes one value.")
        if override.key_or_group == "experiment" and override.is_discrete_sweep():
            for name in override.sweep_string_iterator():
                if composer.compose([f"experiment={name}"]).hydra.sweeper.get("params"):
                    raise MaryadaError(
                        f"experiment={name} is a sweep of its own. Give each experiment its own command."
                    )
