"""On a real one-node Slurm: `make test-slurm`."""

import os
import re
import subprocess
import sys
import time
from pathlib import Path

import pytest
from helpers import read_result_bytes

from maryada.runs.run_directory import find_runs

pytestmark = pytest.mark.slurm

SCRIPT = Path(__file__).parents[2] / "docs" / "train.sbatch"
NODE_OVERRIDES = [f"hydra.launcher.{override}" for override in ("gpus_per_node=null", "mem_gb=null", "cpus_per_task=1")]
DELAY_OVERRIDE = "+callbacks.delay._target_=delay.Delay"
DELAY_MODULE = '''
import os, time
from pytorch_lightning import Callback

class Delay(Callback):
    """Makes a job's first attempt outlast its time limit."""

    def on_train_batch_end(self, *arguments):
        if "SLURM_JOB_ID" in os.environ and "SLURM_RESTART_COUNT" not in os.environ:
            time.sleep(1)
'''


@pytest.fixture
def command(fast_overrides):
    Path("delay.py").write_text(DELAY_MODULE)
    sys.modules.pop("delay", None)
    yield [
        *fast_overrides,
        DELAY_OVERRIDE,
        "trainer.max_epochs=25",
        "early_stopping.patience=null",
        "checkpoint.every_seconds=null",
    ]
    for job_id in run_slurm("squeue", "-h", "-o", "%i").split():  # the cluster is this test run's own
        run_slurm("scancel", job_id)


def run_slurm(*arguments):
    environment = {**os.environ, "PATH": f"{Path(sys.executable).parent}:{os.environ['PATH']}"}
    return subprocess.run(arguments, check=True, capture_output=True, text=True, env=environment).stdout.strip()


def wait_until(condition, timeout=300):
    deadline = time.monotonic() + timeout
    while not condition():
        assert time.monotonic() < deadline, run_slurm("squeue", "-t", "all")
        time.sleep(1)


def get_job_field(job_id, field):
    return re.search(rf"\b{field}=(\S+)", run_slurm("scontrol", "show", "job", job_id))[1]


def submit_job(command):
    options = ["--parsable", "--time=2", "--signal=USR1@30", "--gpus-per-node=0", "--mem=0", "--cpus-per-task=1"]
    return run_slurm("sbatch", *options, str(SCRIPT), *command)


def test_a_sweep_that_hits_its_time_limit_is_requeued_and_gives_the_same_result(command, train):
    time_limit = ["hydra.launcher.timeout_min=2", "hydra.launcher.signal_delay_s=30"]
    launcher = [sys.executable, "-m", "maryada", "train", "-m", "hydra/launcher=slurm", *NODE_OVERRIDES, *time_limit]
    process = subprocess.run([*launcher, *command, "seed=0,1"], capture_output=True, text=True, timeout=500)
    assert process.returncode == 0 and "test macro-F1" in process.stdout, process.stderr
    runs = find_runs(Path("outputs"))
    assert len(runs) == 2 and all(0 < run.record["resumed_at"][0] < 200 for run in runs)
    assert list(map(read_result_bytes, runs)) == list(
        map(read_result_bytes, train(*command, "-m", "seed=0,1", "output_dir=uninterrupted"))
    )


def test_a_plain_sbatch_job_is_requeued_and_gives_the_same_result(command, train):
    job_id = submit_job(command)
    wait_until(lambda: get_job_field(job_id, "JobState") == "COMPLETED")
    (run,) = find_runs(Path("outputs"))
    assert get_job_field(job_id, "Restarts") == "1" and 0 < run.record["resumed_at"][0] < 200
    assert read_result_bytes(run) == read_result_bytes(train(*command, "output_dir=uninterrupted"))


@pytest.mark.parametrize(("action", "state"), [(["scancel"], "CANCELLED"), (["scontrol", "requeue"], "COMPLETED")])
def test_scancel_saves_and_does_not_requeue_while_preemption_resumes(command, action, state):
    arguments = [sys.executable, "-m", "maryada", "train", "hydra/launcher=slurm", *NODE_OVERRIDES, *command]
    with subprocess.Popen(arguments) as launcher:
        try:
            wait_until(lambda: list(Path("outputs").rglob("curves.csv")))
            job_id = run_slurm("squeue", "-h", "-t", "running", "-o", "%i")
            run_slurm(*action, job_id)
            wait_until(lambda: get_job_field(job_id, "JobState") == state)
            time.sleep(10)
        finally:
            launcher.terminate()
    (run,) = find_runs(Path("outputs"))
    if state == "CANCELLED":
        assert (get_job_field(job_id, "JobState"), get_job_field(job_id, "Restarts")) == (state, "0")
        assert run.record["state"] == "interrupted"
        assert list(run.checkpoints.glob("*.ckpt"))
    else:
        assert run.state == "finished" and run.record["resumed_at"][0] > 0
