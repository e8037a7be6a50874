"""The table of `maryada runs`."""

import shlex
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from maryada.errors import MaryadaError
from maryada.runs.outcomes import find_latest_sweep, list_early_failures
from maryada.runs.run_directory import Run
from maryada.runs.stored_scores import read_metrics
from maryada.sweeps.summary import SCORE_COLUMNS, describe_run
from maryada.terminal import escape_controls, print_table


def print_runs(runs: Sequence[Run], directory: Path) -> None:
    """Print each run's state and scores, the latest sweep's early failures, and the commands that resume."""
    rows: list[list[Any]] = []
    no_scores = [None] * len(SCORE_COLUMNS)
    for run in runs:
        try:
            state, record = run.state, run.record
            metrics = read_metrics(run, record) if state == "finished" else {}
            rows.append([run.path, state, *map(metrics.get, SCORE_COLUMNS), describe_run(record, metrics)])
        except (MaryadaError, OSError) as error:
            rows.append([run.path, "unreadable", *no_scores, error])
    try:
        rows += [[" ".join(job.overrides), "failed", *no_scores, job.error] for job in list_early_failures(directory)]
    except MaryadaError as error:
        rows.append([find_latest_sweep(directory), "unreadable", *no_scores, error])
    if not rows:
        raise MaryadaError(f"There are no runs in {directory}.")
    print_table(["run", "state", *SCORE_COLUMNS.values(), "note"], rows)
    if interrupted_paths := [row[0] for row in rows if row[1] == "interrupted"]:
        print("\nTo finish an interrupted run:", *map(_format_resume_command, interrupted_paths), sep="\n")
    if len(interrupted_paths) > 1:
        print("To finish them all:", _format_resume_command(directory), sep="\n")


def _format_resume_command(path: Path) -> str:
    return escape_controls(f"  maryada resume {shlex.quote(str(path))}")
