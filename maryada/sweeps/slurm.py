"""What Hydra's Slurm launcher omits: a check for Slurm, Slurm's own error text, and waiting for every job."""

import logging
import shutil
import subprocess
import time
from pathlib import Path

from maryada.errors import MaryadaError

log = logging.getLogger(__name__)

_POLL_SECONDS = 5


def require_slurm() -> None:
    for program in ("sbatch", "srun"):
        if not shutil.which(program):
            raise MaryadaError(
                f"hydra/launcher=slurm needs Slurm, and {program} is not on PATH. Run it on a login node."
            )


def describe_submitit_error(error: Exception, sweep_directory: Path) -> str:
    message = str(error).strip() or str(error.__cause__ or type(error).__name__)
    if not _list_job_ids(sweep_directory):
        return f"The jobs could not be submitted:\n{message}"
    return f"{message}\nThe logs are in {sweep_directory}. The same command runs only what is missing."


def wait_for_jobs(sweep_directory: Path) -> None:
    """Block until no job of the sweep is in the queue. `squeue` works on clusters that have no accounting."""
    if not (job_ids := _list_job_ids(sweep_directory)):
        return
    command = ["squeue", "--noheader", "--array", "--format=%i", f"--jobs={','.join(job_ids)}"]
    reported_count = 0
    while queued_count := len(subprocess.run(command, capture_output=True, check=False).stdout.split()):
        if queued_count != reported_count:
            log.info("A job failed. Waiting for the %d that are still queued or running.", queued_count)
        reported_count = queued_count
        time.sleep(_POLL_SECONDS)


def _list_job_ids(sweep_directory: Path) -> list[str]:
    """Return the ids of the submitted jobs or job arrays."""
    ids = {path.name.partition("_")[0] for path in sweep_directory.rglob("*_submitted.pkl")}
    return sorted(filter(str.isdecimal, ids))
