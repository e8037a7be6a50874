"""`maryada resume` has only the run's directory."""

import os
import shutil
import signal
import sys
from pathlib import Path

import pytest
from helpers import get_sample_rows, read_result_bytes, write_csv
from jobs import Job, before_batch

from maryada import Classifier
from maryada.errors import MaryadaError
from maryada.lightning_modules import ClassifierModule
from maryada.runs.run_directory import Run, find_runs

EVERY_STEP = "checkpoint.every_n_steps=1"
SVM = ["data=sample_tamil", "model=svm"]


@pytest.fixture
def interrupt(train, monkeypatch):
    """Run a command, and stop it as Ctrl-C would before the given training batch."""

    def run(batch_number, *overrides, **options):
        training_step, calls = ClassifierModule.training_step, iter(range(1, 10**6))

        def stop(module, *arguments):
            if next(calls) == batch_number:
                os.kill(os.getpid(), signal.SIGINT)
            return training_step(module, *arguments)

        with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):
            patch.setattr(ClassifierModule, "training_step", stop)
            train(*overrides, **options)

    return run


def test_a_killed_run_resumes_after_a_move_without_its_command_or_its_files(cli, train, fast_overrides, monkeypatch):
    rows = get_sample_rows()
    write_csv("train.csv", rows[:100]), write_csv("extra.csv", rows[100:150])
    command = [*fast_overrides, "data=custom", "data.train=train.csv", "data.extra=[extra.csv]", "adapter.r=4"]
    expected = read_result_bytes(train(*command, "output_dir=uninterrupted"))
    Job(*command, EVERY_STEP, fault=before_batch(4)).wait(-signal.SIGKILL)
    Path("train.csv").unlink(), Path("extra.csv").unlink(), Path("node").mkdir()
    shutil.move(find_runs(Path("outputs"))[0].path, "node/my run")
    monkeypatch.chdir("node")
    assert "maryada resume 'my run'" in cli("runs", ".").out
    cli("resume", "my run", "data.num_workers=1", "trainer=cpu")
    run = Run(Path("my run"))
    assert (run.record["resumed_at"], read_result_bytes(run)) == ([3], expected)
    assert find_runs(Path()) == [run] and not (run.path / "inputs.json").exists()


def test_a_run_interrupted_in_its_source_stage_finishes_with_every_later_stage(cli, train, interrupt, fast_overrides):
    command = [*fast_overrides, "source=sample_tamil", "data=sample_marathi", "k=5", "self_training=svm"]
    command += ["self_training.share=0.4", "decision.threshold=0.4"]
    interrupt(3, *command)
    shutil.move("outputs", "moved")
    assert [run.state for run in find_runs(Path("moved"))] == ["interrupted"] * 4
    cli("resume", "moved")
    train(*command, "output_dir=uninterrupted")
    resumed, expected = (find_runs(Path(directory)) for directory in ("moved", "uninterrupted"))
    assert [run.record["system"] for run in resumed] == [run.record["system"] for run in expected]
    assert list(map(read_result_bytes, resumed)) == list(map(read_result_bytes, expected))
    assert "no unfinished run" in cli("resume", "moved").err
    assert "Making" not in cli("train", *command, "output_dir=moved").err


def test_a_second_stage_that_was_copied_alone_trains_its_source_again(cli, train, interrupt, fast_overrides):
    command = [*fast_overrides, "source=sample_tamil", "data=sample_marathi", "k=20"]
    interrupt(8 + 5, *command)
    (run,) = (run for run in find_runs(Path("outputs")) if run.state == "interrupted")
    copy = Run(shutil.copytree(run.path, Path("elsewhere", run.name)))
    cli("resume", copy.path)
    assert (copy.record["resumed_at"], read_result_bytes(copy)) == ([5], read_result_bytes(train(*command)))


def test_an_override_that_would_change_the_run_is_refused(cli, interrupt, fast_overrides):
    interrupt(3, *fast_overrides)
    (run,) = find_runs(Path("outputs"))
    messages = {
        "seed=1": "seed=1 would change the run",
        "adapter=full": "adapter=full would change the run",
        "data.num_workers=1,2": "one value for each key",
        "output_dir=other": "resumed where it is",
        "data_dri=x": "There is no setting data_dri",
    }
    for override, message in messages.items():
        assert message in cli("resume", run.path, override, status=1).err
    assert find_runs(Path("outputs")) == [run] and run.state == "interrupted"


def test_a_stored_config_runs_no_foreign_code_unless_it_is_trusted(cli, interrupt, fast_overrides, monkeypatch):
    Path("mine").mkdir()
    Path("mine/resumed_loss.py").write_text("import torch\nclass Loss(torch.nn.CrossEntropyLoss): pass\n")
    interrupt(3, *fast_overrides, "loss._target_=resumed_loss.Loss", config_dir="mine")
    del sys.modules["resumed_loss"]
    assert "--trust-code" in cli("resume", status=1).err and "resumed_loss" not in sys.modules
    shutil.move("mine", "moved")
    cli("resume", "--trust-code", "--config-dir", "moved")
    assert find_runs(Path("outputs"))[0].record["resumed_at"] == [3]


def test_a_stored_model_runs_no_foreign_code_when_it_is_scored_again(cli, train, fast_overrides):
    run = train(*fast_overrides)
    manifest_path = run.model / "model.json"
    manifest_path.write_text(manifest_path.read_text().replace("maryada.components.standardised_head", "mine.Head"))
    run.record_model_checksums(scored={})
    assert "--trust-code" in cli("resume", run.path, status=1).err


def test_resume_restores_a_pruned_model_from_moved_data_through_a_launcher(cli, train):
    write_csv("a.csv", get_sample_rows())
    runs = train("-m", "data.train=a.csv", "model=svm", "model.estimator.C=1e-4,1")
    expected = [read_result_bytes(run) for run in runs]
    cli("runs", "--prune")
    (pruned,) = (run for run in runs if not run.model.exists())
    with pytest.raises(MaryadaError, match="maryada resume"):
        Classifier.load(pruned)
    write_csv("other.csv", get_sample_rows()[:200])
    Path("moved").mkdir(), shutil.move("a.csv", "moved")
    assert "training rows" in cli("resume", pruned.path, "data.train=other.csv", status=1).err
    assert "Submitting" in cli("resume", pruned.path, "data.train=moved/a.csv", "hydra/launcher=submitit_local").err
    assert Classifier.load(pruned).classes and [read_result_bytes(run) for run in runs] == expected


def test_relative_data_paths_are_those_of_the_original_command(cli, train, monkeypatch):
    write_csv("a.csv", get_sample_rows()[:200]), write_csv("b.csv", get_sample_rows()[200:])
    run = train("data.train=a.csv", "data.extra=[b.csv]", "model=svm", "source=sample_marathi", "save_model=false")
    Path("away").mkdir()
    monkeypatch.chdir("away")
    assert "data.split_seed=1 would change" in cli("resume", ".." / run.path, "data.split_seed=1", status=1).err
    cli("resume", ".." / run.path)
    assert Classifier.load(".." / run.path).classes == ["not_abusive", "abusive"]


def test_a_pruned_run_keeps_its_scores_and_is_trained_again_when_something_needs_it(cli, train):
    sweep = ["-m", *SVM, "model.estimator.C=1e-4,1"]
    runs = train(*sweep)
    expected = [read_result_bytes(run) for run in runs]
    for command in (["ensemble=equal"], ["decision.aim=macro_f1", "test=false"]):
        cli("runs", "--prune")
        assert sum(run.model.exists() for run in runs) == 1
        assert "Making" not in cli("train", *sweep).err
        train(*sweep, *command)
        assert all(run.model.exists() for run in runs) and [read_result_bytes(run) for run in runs] == expected
