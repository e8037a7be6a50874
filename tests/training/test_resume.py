"""A job that is killed or signalled at an exact point, and restarted, must equal an uninterrupted one."""

import itertools
import os
import shutil
import signal
from pathlib import Path

import pytest
import torch
from helpers import read_result_bytes
from jobs import Fault, FullDisk, Job, before_batch, before_validation_batch

from maryada.lightning_modules import ClassifierModule
from maryada.models import transformer
from maryada.runs.run_directory import find_runs

# 97 training rows make 9 batches and 5 steps in each of 3 epochs, and 33 validation rows make 2 batches.
SCHEDULE = ["data.val_share=0.25", "data.batch_size=12", "trainer.accumulate_grad_batches=2", "trainer.max_epochs=3"]
EVERY_STEP = "checkpoint.every_n_steps=1"
SHOTS = ["source=sample_tamil", "data=sample_marathi", "k=20", "shots.steps=6", "trainer.max_epochs=1"]

# The fault, additional overrides, and the steps at which the runs must resume.
FAULT_POINTS = {
    "mid-epoch": (before_batch(13), [], [[6]]),
    "mid-accumulation": (before_batch(4), [], [[1]]),
    "last batch of an epoch": (before_batch(18), [], [[9]]),
    "first batch of an epoch": (before_batch(10), [], [[5]]),
    "validation": (before_validation_batch(4), [], [[10]]),
    "last validation": (before_validation_batch(6), [], [[15]]),
    "a save": (Fault("torch:save", 8), [], [[7]]),
    "saving the model": (Fault("maryada.models.transformer:save_file", 1), [], [[15]]),
    "source stage": (before_batch(6), SHOTS, [[], [2]]),
    "k-shot stage": (before_batch(10 + 8), SHOTS, [[3], []]),
}
GRID = list(itertools.product(FAULT_POINTS, ["lora", "qlora", "full"], [0, 2], ["auto", "16-mixed"]))
# One case for each point. Together they cover every value, and emulated fp16, which is slow, only twice.
DEFAULT_CASES = [
    (point, ("lora", "full", "qlora")[index % 3], 2 * (index % 2), "16-mixed" if index in (0, 1) else "auto")
    for index, point in enumerate(FAULT_POINTS)
]


def list_runs(name):
    return find_runs(Path(name))


def train_uninterrupted(*overrides):
    Job(*overrides, "output_dir=uninterrupted").wait()
    return [(read_result_bytes(run), run.curves) for run in list_runs("uninterrupted")]


def read_results(directory="outputs"):
    return [(read_result_bytes(run), run.curves) for run in list_runs(directory)]


def read_resume_steps(directory="outputs"):
    return [run.record["resumed_at"] for run in list_runs(directory)]


@pytest.mark.parametrize(
    ("point", "adapter", "worker_count", "precision"),
    [pytest.param(*case, marks=[] if case in DEFAULT_CASES else [pytest.mark.exhaustive]) for case in GRID],
)
def test_a_killed_run_ends_bit_identical(fast_overrides, point, adapter, worker_count, precision):
    fault, extra_overrides, steps = FAULT_POINTS[point]
    command = [*fast_overrides, *SCHEDULE, *extra_overrides, f"adapter={adapter}", f"trainer.precision={precision}"]
    interrupted_command = [*command, EVERY_STEP, f"data.num_workers={worker_count}"]
    Job(*interrupted_command, fault=fault).wait(-signal.SIGKILL)
    assert "interrupted" in [run.state for run in list_runs("outputs")]
    Job(*interrupted_command).wait()
    assert sorted(read_resume_steps()) == sorted(steps)
    assert read_results() == train_uninterrupted(*command)
    assert not list(Path("outputs").rglob("*.ckpt")) + list(Path("outputs").rglob("*.partial"))


def test_the_default_cases_cover_every_setting():
    assert [len(set(values)) for values in zip(*DEFAULT_CASES, strict=True)] == [len(FAULT_POINTS), 3, 2, 2]


def test_early_stopping_and_the_weighted_sampler_resume_after_repeated_kills(fast_overrides):
    command = [
        *fast_overrides,
        *SCHEDULE,
        "trainer.max_epochs=30",
        "early_stopping.patience=2",
        "sampling=weighted",
        "optimizer.lr=0.02",
    ]
    expected = train_uninterrupted(*command)
    last_step = list_runs("uninterrupted")[0].record["cost"]["steps"]
    assert last_step < 150
    for fault in (before_batch(12), before_batch(4), Fault("maryada.models.transformer:save_file", 1)):
        Job(*command, EVERY_STEP, fault=fault).wait(-signal.SIGKILL)
    Job(*command).wait()
    assert (read_results(), read_resume_steps()) == (expected, [[6, 7, last_step]])


@pytest.mark.parametrize(
    ("name", "create_fault", "batch_number", "step"),
    [("SIGTERM", before_batch, 12, 7), ("SIGINT", before_batch, 9, 5), ("SIGUSR1", before_validation_batch, 3, 10)],
)
def test_a_signal_saves_at_the_next_step(fast_overrides, name, create_fault, batch_number, step):
    signum, command = getattr(signal, name), [*fast_overrides, *SCHEDULE, "data.num_workers=2"]
    output = Job(*command, fault=create_fault(batch_number, signum)).wait(128 + signum).output
    assert f"Stopped by {name}" in output and "Traceback" not in output
    Job(*command).wait()
    assert (read_resume_steps(), read_results()) == ([[step]], train_uninterrupted(*command))


@pytest.mark.parametrize("function", ["maryada.stages.planner:load_corpus", "maryada.inference.scores:ProgressBar"])
def test_a_signal_is_honoured_while_starting_and_scoring(fast_overrides, function):
    Job(*fast_overrides, fault=Fault(function, 1, signal.SIGTERM)).wait(143)
    assert all(run.state == "interrupted" for run in list_runs("outputs"))
    assert ("Epoch" in Job(*fast_overrides).wait().output) == ("load_corpus" in function)


def test_slurms_warning_requeues_the_one_array_task_and_a_cancel_does_not(fast_overrides, tmp_path):
    Path("scontrol").write_text('#!/bin/sh\necho "$@" >> requests\n')
    Path("scontrol").chmod(0o755)
    slurm = {"SLURM_JOB_ID": "9", "SLURM_ARRAY_JOB_ID": "7", "SLURM_ARRAY_TASK_ID": "2", "SLURM_NTASKS": "1"}
    for signum in (signal.SIGUSR1, signal.SIGTERM):
        Job(
            *fast_overrides, fault=before_batch(2, signum), environment={**slurm, "PATH": f"{tmp_path}:{os.defpath}"}
        ).wait(128 + signum)
    assert Path("requests").read_text() == "requeue 7_2\n"


def test_checkpoints_are_saved_at_a_time_interval(fast_overrides):
    Job(*fast_overrides, "checkpoint.every_seconds=1e-6", fault=before_batch(3)).wait(-signal.SIGKILL)
    assert list(Path("outputs").rglob("*.ckpt"))


def test_a_moved_run_resumes_with_other_paths_and_workers(fast_overrides, make_tiny_encoder, train):
    Job(*fast_overrides, *SCHEDULE, EVERY_STEP, "data.num_workers=2", fault=before_batch(13)).wait(-signal.SIGKILL)
    shutil.move("outputs", "other-node")
    shutil.copytree(make_tiny_encoder(), "other-encoder")
    run = train(
        *fast_overrides, *SCHEDULE, "output_dir=other-node", "encoder.name=other-encoder", "trainer.accelerator=auto"
    )
    assert run.record["resumed_at"] == [6]
    assert read_results("other-node") == train_uninterrupted(*fast_overrides, *SCHEDULE)


@pytest.mark.parametrize("initial_precision", ["16-mixed", "bf16-mixed"])
def test_a_run_resumes_on_a_device_with_another_precision(fast_overrides, train, monkeypatch, initial_precision):
    training_step = ClassifierModule.training_step
    with monkeypatch.context() as patch, pytest.raises(ZeroDivisionError):
        patch.setattr(transformer, "choose_precision", lambda *arguments: initial_precision)
        patch.setattr(
            ClassifierModule,
            "training_step",
            lambda self, *arguments: training_step(self, *arguments) if self.global_step < 5 else 1 / 0,
        )
        train(*fast_overrides, EVERY_STEP)
    monkeypatch.setattr(
        transformer,
        "choose_precision",
        lambda *arguments: "bf16-mixed" if initial_precision == "16-mixed" else "16-mixed",
    )
    assert train(*fast_overrides).record["resumed_at"] == [5]


def test_checkpoints_are_plain_data_and_hold_only_trainable_weights(fast_overrides):
    Job(*fast_overrides, "trainer.precision=16-mixed", "trainer.max_epochs=2", EVERY_STEP, fault=before_batch(11)).wait(
        -signal.SIGKILL
    )
    paths = sorted(Path("outputs").rglob("*.ckpt"))
    assert [path.name for path in paths] == ["step-00000009.ckpt", "step-00000010.ckpt"]
    state = torch.load(paths[-1], weights_only=True)
    assert all("lora_" in name or name.startswith("head.") for name in state["state_dict"])
    assert state["format"] == 1 and state["MixedPrecision"]["scale"] > 1
    assert state["callbacks"]["BestWeights"]["weights"].keys() == state["state_dict"].keys()


@pytest.mark.real_weights
@pytest.mark.exhaustive
def test_a_lora_checkpoint_of_xlmr_is_under_50_mb():
    command = ["data=sample_tamil", "k=all", "head=cls", "data.max_length=4", "data.batch_size=128", EVERY_STEP]
    Job(*command, fault=before_batch(3)).wait(-signal.SIGKILL)  # the checkpoint now includes the best weights
    assert 40e6 < max(path.stat().st_size for path in Path("outputs").rglob("*.ckpt")) < 50e6


@pytest.mark.parametrize(
    "corrupt", [lambda data: data[: len(data) // 2], lambda data: data[:9000] + bytes(9000) + data[18000:]]
)
def test_a_corrupt_checkpoint_falls_back_to_the_previous_one(fast_overrides, corrupt):
    Job(*fast_overrides, *SCHEDULE, EVERY_STEP, fault=before_batch(13)).wait(-signal.SIGKILL)
    newest = max(Path("outputs").rglob("*.ckpt"))
    newest.write_bytes(corrupt(newest.read_bytes()))
    assert "Falling back to the previous checkpoint" in Job(*fast_overrides, *SCHEDULE).wait().output
    assert (read_resume_steps(), read_results()) == ([[5]], train_uninterrupted(*fast_overrides, *SCHEDULE))


@pytest.mark.parametrize(
    "checkpoint_override", [EVERY_STEP, "checkpoint.every_n_steps=null"], ids=["checkpoint", "model"]
)
def test_a_full_disk_gives_one_message_and_loses_nothing(fast_overrides, checkpoint_override):
    Job(*fast_overrides, *SCHEDULE, EVERY_STEP, fault=before_batch(13)).wait(-signal.SIGKILL)
    checkpoint_bytes = {path: path.read_bytes() for path in Path("outputs").rglob("*.ckpt")}
    output = Job(*fast_overrides, *SCHEDULE, checkpoint_override, fault=FullDisk(50_000)).wait(1).output
    assert output.count("Error: Cannot") == 1 and "File too large" in output and "Traceback" not in output
    assert checkpoint_bytes == {path: path.read_bytes() for path in Path("outputs").rglob("*.ckpt*")}
    Job(*fast_overrides, *SCHEDULE).wait()
    assert (read_resume_steps(), read_results()) == ([[6, 6]], train_uninterrupted(*fast_overrides, *SCHEDULE))


def test_a_read_only_disk_gives_one_message(cli, monkeypatch):
    def raise_read_only(*args, **kwargs):
        raise OSError(30, "Read-only file system")

    cli("train", "data=sample_tamil", "model=svm")
    monkeypatch.setattr(Path, "replace", raise_read_only)
    assert "Already finished" in cli("train", "data=sample_tamil", "model=svm").err
    assert "Read-only file system" in cli("train", "data=sample_tamil", "model=logreg", status=1).err
