"""The commands that work on run directories."""

__lazy_modules__ = [
    "maryada.cli.ranking_tables",
    "maryada.cli.run_tables",
    "maryada.config.overrides",
    "maryada.models.decision",
    "maryada.sweeps",
    "maryada.runs.run_directory",
    "maryada.stages.ensemble_planner",
    "maryada.stages.runner",
    "maryada.sweeps.resume",
]

from pathlib import Path
from typing import Annotated

import typer

from maryada.cli.ranking_tables import print_ranking
from maryada.cli.run_tables import print_runs
from maryada.config.overrides import normalise_override
from maryada.errors import MaryadaError
from maryada.models.decision import DecisionConfig
from maryada.runs.run_directory import find_runs
from maryada.stages.ensemble_planner import plan_ensemble
from maryada.stages.runner import ensure_run
from maryada.sweeps import ranking
from maryada.sweeps.resume import resume_runs

Directory = Annotated[Path, typer.Argument(help="Searched for runs at any depth.")]


def runs(
    directory: Directory = Path("outputs"),
    best: Annotated[bool, typer.Option("--best", help="Rank the settings by validation score.")] = False,
    prune: Annotated[bool, typer.Option("--prune", help="Delete the weights of all but the best settings.")] = False,
    keep: Annotated[int, typer.Option(min=1, help="How many settings of each task --prune keeps.")] = 1,
    dry_run: Annotated[bool, typer.Option("--dry-run", help="Only list what --prune would delete.")] = False,
) -> None:
    """Show each run's state and scores, or the best settings."""
    if dry_run and not prune:
        raise MaryadaError("--dry-run goes with --prune.")
    all_runs = find_runs(directory)
    if best:
        print_ranking(all_runs)
    if prune:
        for run in ranking.prune_runs(all_runs, keep, dry_run):
            print(run.path)
    if not best and not prune:
        print_runs(all_runs, directory)


def resume(
    arguments: Annotated[
        list[str] | None,
        typer.Argument(
            metavar="[DIRECTORY]... [KEY=VALUE]...",
            help="Runs, or directories in which every unfinished run is resumed (default: outputs). Then overrides "
            "that do not change a run, such as data_dir=, trainer=ddp or hydra/launcher=slurm.",
        ),
    ] = None,
    config_dir: Annotated[Path | None, typer.Option(help="Your config directory, if it has moved.")] = None,
    trust_code: Annotated[bool, typer.Option("--trust-code", help="Allow code that is not Maryada's own.")] = False,
) -> None:
    """Finish interrupted or failed runs, without the commands that started them."""
    paths = [Path(argument) for argument in arguments or [] if "=" not in argument or Path(argument).is_dir()]
    overrides = [normalise_override(argument) for argument in arguments or [] if Path(argument) not in paths]
    trust_code |= "trust_code=true" in overrides
    resume_runs(paths or [Path("outputs")], overrides, str(config_dir.resolve()) if config_dir else None, trust_code)


def ensemble(
    runs: Annotated[list[Path], typer.Argument(help="Finished runs of one task.")],
    output: Annotated[Path, typer.Option("--output", "-o", help="The new run's directory.")],
    equal: Annotated[bool, typer.Option("--equal", help="Weight the systems alike, without held-out rows.")] = False,
    calibrate: Annotated[bool, typer.Option("--calibrate", help="Fit a temperature on the held-out rows.")] = False,
    aim: Annotated[str | None, typer.Option(help="Select a threshold for macro_f1, recall or precision.")] = None,
    level: Annotated[float | None, typer.Option("--at", min=0, max=1, help="The recall or precision to reach.")] = None,
    threshold: Annotated[float | None, typer.Option(min=0, max=1, help="A fixed threshold.")] = None,
) -> None:
    """Combine runs into one, weighted on their held-out predictions."""
    ensure_run(plan_ensemble(runs, output, DecisionConfig(calibrate, aim, level, threshold=threshold), equal))
