import gc
import os
import signal
import weakref
from pathlib import Path

import pytest
from helpers import read_csv
from jobs import Job, before_batch

from maryada.config.compose import Composer
from maryada.corpus.readers import SAMPLES
from maryada.errors import MaryadaError
from maryada.lightning_modules import ClassifierModule
from maryada.runs.run_directory import find_runs
from maryada.sweeps.job import Job as Task

SVM = ["data=sample_tamil", "model=svm"]


def test_a_sweep_continues_after_a_failure_and_prints_a_table(cli):
    result = cli("train", "-m", *SVM, "k=5,5000,10", status=1)
    assert result.err.index("k=5000 is more than") < result.err.index("[job 3]")
    assert "1 of 3 jobs failed" in result.err
    lines = result.out.splitlines()[-3:]
    assert [line.split()[0] for line in lines] == ["5", "5000", "10"] and "failed" in lines[1]
    assert f"{find_runs(Path('outputs'))[1].metrics['test/macro_f1']:.4f}" in lines[0]
    assert "k=5000 is more than" in cli("runs").out


def test_a_failed_job_frees_its_model_and_a_retry_runs_only_that_job(train, fast_overrides, cli, monkeypatch):
    modules, alive, training_step = [], [], ClassifierModule.training_step

    def fail_first_job(self, batch, index):
        if index == 0:
            alive.append([module() is not None for module in modules])
            modules.append(weakref.ref(self))
        if len(modules) == 1:
            raise RuntimeError("injected failure")
        return training_step(self, batch, index)

    with monkeypatch.context() as patch, pytest.raises(MaryadaError, match="1 of 2"):
        patch.setattr(ClassifierModule, "training_step", fail_first_job)
        gc.disable()
        try:
            train(*fast_overrides, "-m", "seed=0,1")
        finally:
            gc.enable()
    assert alive == [[], [False]]
    assert "RuntimeError: injected failure" in cli("runs").out
    retry_log = cli("train", "-m", *fast_overrides, "seed=0,1").err
    assert (retry_log.count("Making"), retry_log.count("Already finished")) == (1, 1)


def test_an_interrupted_sweep_stops_and_never_exits_zero(fast_overrides):
    Job("-m", *fast_overrides, "seed=0,1,2", fault=before_batch(11, signal.SIGTERM)).wait(143)
    assert [run.state for run in find_runs(Path("outputs"))] == ["finished", "interrupted"]
    Job("-m", *fast_overrides, "seed=0,1,2").wait()
    assert [run.record["resumed_at"] for run in find_runs(Path("outputs"))] == [[], [3], []]


def test_concurrent_jobs_train_their_source_once(fast_overrides):
    transfer = [*fast_overrides, "source=sample_hindi", "k=5"]
    first = Job(*transfer, fault=before_batch(3, signal.SIGSTOP)).wait_for("Rows")
    second = Job(*transfer, "shot_seed=1").wait_for("Waiting")
    third = Job(*transfer, "shot_seed=2").wait_for("Waiting")
    assert [run.state for run in find_runs(Path("outputs"))] == ["running"] * 4
    third.process.terminate()
    third.wait(143)
    while first.process.is_alive():
        os.kill(first.process.pid, signal.SIGCONT)
        first.process.join(0.1)
    assert "Epoch 1/1" in first.wait().output and "Epoch" not in second.wait().output
    assert [run.state for run in find_runs(Path("outputs"))].count("finished") == 3


def test_a_killed_job_releases_its_lock(fast_overrides):
    holder = Job(*fast_overrides, fault=before_batch(1, signal.SIGSTOP)).wait_for("Rows")
    waiter = Job(*fast_overrides).wait_for("Waiting")
    holder.process.kill()
    assert "Epoch 1/1" in waiter.wait().output


def test_a_job_returns_its_validation_score_to_hydra():
    composer = Composer()
    task = Task(composer, is_sweep=False)
    return_value = composer.create_hydra().run("config", task, SVM, with_log_configuration=False).return_value
    assert return_value == task.run.metrics["val/macro_f1_unseen"]


def test_a_launcher_without_m_still_launches(cli):
    result = cli("train", *SVM, "hydra/launcher=submitit_local")
    assert "Submitting" in result.err and "test macro-F1" in result.out


def test_sweeps_that_hydra_cannot_run_are_refused(cli):
    assert "DDP is refused" in cli("train", "-m", *SVM, "trainer=ddp", "seed=0,1", status=1).err
    assert "sweep of its own" in cli("train", "-m", "experiment=quickstart,tamil_focal", status=1).err
    assert not Path("outputs").exists()


def test_a_model_based_search_continues_after_a_failure_and_repeats_its_trials(cli, fast_overrides):
    search = ["train", "search=tpe", *fast_overrides, "trainer.max_steps=1", "data.max_length=choice(16,999)"]
    search += ["hydra.sweeper.n_trials=5", "hydra.sweeper.sampler.n_startup_trials=3"]
    first, second = cli(*search, status=1), cli(*search, status=1)
    assert first.out == second.out and "val macro-F1" in first.out and "test macro-F1" not in first.out
    assert "Epoch" in first.err and "Epoch" not in second.err


def test_a_sweep_over_test_files_prints_and_stores_every_result(cli, train):
    files = [SAMPLES / f"sample_{name}.csv" for name in ("hindi_train", "hindi_test", "tamil_test")]
    overrides = [f"data.train={files[0]}", "model=svm"]
    lines = cli("train", "-m", *overrides, f"data.test={files[1]},{files[2]},none").out.splitlines()[-3:]
    expected_scores = [
        train(*overrides, f"data.test={file}", f"output_dir={file.stem}").metrics["test/macro_f1"] for file in files[1:]
    ]
    assert [line.split()[3] for line in lines] == [*(f"{score:.4f}" for score in expected_scores), "-"]
    assert sorted(len(read_csv(path)) for path in Path("outputs").rglob("predictions*.csv")) == [40, 60]


def test_a_tilde_is_the_home_directory(train, monkeypatch, tmp_path):
    monkeypatch.setenv("HOME", str(tmp_path / "home"))
    assert train(*SVM, "output_dir=~/runs").path.is_relative_to(tmp_path / "home") and not Path("~").exists()
