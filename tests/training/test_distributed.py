import os
import signal
import subprocess
import sys
import threading
from pathlib import Path

import pytest
import torch
from helpers import read_csv, read_result_bytes
from jobs import Job, before_batch
from safetensors.torch import load_file

from maryada.corpus.readers import sample
from maryada.runs.run_directory import find_runs
from maryada.training import distributed

# 97 training and 33 validation rows: the last batch of each has one row, and none for the second process.
UNEVEN_BATCHES = ["data.val_share=0.25", "trainer.max_epochs=2", "trainer.precision=32"]
NO_DROPOUT = [
    *("adapter.dropout=0", "head.dropout=0"),
    *("+encoder.config.hidden_dropout_prob=0.0", "+encoder.config.attention_probs_dropout_prob=0.0"),
]


RANK_PROBE = """
import os
from pathlib import Path

import torch
from pytorch_lightning import Callback


class RecordShutdown(Callback):
    def on_train_start(self, trainer, module):
        destroy, rank = torch.distributed.destroy_process_group, trainer.global_rank

        def destroy_and_record():
            destroy()
            Path(f"destroyed-{rank}").touch()

        torch.distributed.destroy_process_group = destroy_and_record

    def on_train_batch_end(self, trainer, *_):
        if os.environ.get("FAILING_RANK") == str(trainer.global_rank):
            raise OSError(28, "No space left on device")
"""
RECORD_SHUTDOWN = "+callbacks.x._target_=rank_probe.RecordShutdown"


def pop_destroyed_ranks():
    paths = sorted(Path().glob("destroyed-*"))
    for path in paths:
        path.unlink()
    return [int(path.name[-1]) for path in paths]


def test_two_processes_train_resume_and_score_like_one_process(fast_overrides, train):
    Path("rank_probe.py").write_text(RANK_PROBE)
    Path("scontrol").write_text('#!/bin/sh\necho "$@" destroyed-* >> requeued\n')
    Path("scontrol").chmod(0o755)
    slurm = {"SLURM_JOB_ID": "7", "PATH": f"{Path.cwd()}{os.pathsep}{os.environ['PATH']}"}
    command = [*fast_overrides, *UNEVEN_BATCHES, *NO_DROPOUT, RECORD_SHUTDOWN]
    Job(*command, "trainer=ddp", fault=before_batch(9, signal.SIGUSR1), environment=slurm).wait(128 + signal.SIGUSR1)
    assert Path("requeued").read_text() == "requeue 7 destroyed-0 destroyed-1\n"
    assert pop_destroyed_ranks() == [0, 1]
    Job(*command, "trainer=ddp").wait()
    assert pop_destroyed_ranks() == [0, 1]
    (run,), single_process_run = find_runs(Path("outputs")), train(*command, "output_dir=single")
    assert run.record["resumed_at"] == [9] and run.name == single_process_run.name
    assert [row["id"] for row in read_csv(run.path / "predictions.csv")] == [row.id for row in sample("tamil").test]
    weights = [load_file(member.model / "weights.safetensors") for member in (run, single_process_run)]
    torch.testing.assert_close(*weights, atol=5e-5, rtol=0)
    for point, expected in zip(run.curves, single_process_run.curves, strict=True):
        assert point == pytest.approx(expected, abs=1e-4)


def test_a_shutdown_that_hangs_times_out_and_kills_the_other_ranks(monkeypatch):
    released = threading.Event()
    monkeypatch.setattr(distributed, "_SHUTDOWN_TIMEOUT_SECONDS", 0.05)
    monkeypatch.setattr(torch.distributed, "is_initialized", lambda: True)
    monkeypatch.setattr(torch.distributed, "destroy_process_group", released.wait)
    worker = subprocess.Popen([sys.executable, "-c", "import signal; signal.pause()"], stdin=subprocess.PIPE)
    distributed._shut_down_ranks([worker])
    released.set()
    assert worker.returncode == -signal.SIGKILL


@pytest.mark.exhaustive
def test_all_ranks_shut_down_when_only_rank_zero_fails(fast_overrides):
    Path("rank_probe.py").write_text(RANK_PROBE)
    job = Job(*fast_overrides, "trainer=ddp", RECORD_SHUTDOWN, environment={"FAILING_RANK": "0"}).wait(1)
    assert pop_destroyed_ranks() == [0, 1]
    assert "No space left" in job.output and "Traceback" not in job.output


@pytest.mark.exhaustive
@pytest.mark.parametrize("adapter", ["lora", "full"])
def test_a_killed_ddp_transfer_ends_bit_identical(fast_overrides, adapter):
    command = [
        *fast_overrides,
        *UNEVEN_BATCHES,
        "trainer=ddp",
        "source=sample_hindi",
        "k=20",
        "checkpoint.every_n_steps=1",
    ]
    command.append(f"adapter={adapter}")
    Job(*command, fault=before_batch(20)).wait(-signal.SIGKILL)
    Job(*command).wait()
    Job(*command, "output_dir=uninterrupted").wait()
    resumed, uninterrupted = (find_runs(Path(directory)) for directory in ("outputs", "uninterrupted"))
    assert sorted(run.record["resumed_at"] for run in resumed) == [[], [19]]
    assert list(map(read_result_bytes, resumed)) == list(map(read_result_bytes, uninterrupted))
