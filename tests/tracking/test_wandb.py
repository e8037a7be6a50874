"""These read the real client's offline records. Nothing here reaches the W&B service."""

import json
import signal
import sys
from pathlib import Path
from unittest.mock import Mock

import pytest
import wandb
from helpers import get_sample_rows, read_csv, run_python, serve_http, write_csv
from jobs import Job, before_batch

from maryada.errors import MaryadaError
from maryada.lightning_modules import ClassifierModule
from maryada.runs.run_directory import find_runs
from maryada.tracking.wandb_tracker import truncate_name

SVM = ["data=sample_tamil", "model=svm", "logger=wandb"]


@pytest.fixture(autouse=True)
def isolate_wandb(monkeypatch, tmp_path):
    for name in ("WANDB_API_KEY", "WANDB_IDENTITY_TOKEN_FILE"):
        monkeypatch.delenv(name, raising=False)
    for name in ("NETRC", "WANDB_DATA_DIR", "WANDB_CACHE_DIR", "WANDB_CONFIG_DIR"):
        monkeypatch.setenv(name, str(tmp_path / "home" / name))
    yield
    wandb.teardown()


def list_offline_directories(run):
    return sorted((run.path / "wandb").glob("offline-run-*"))


def read_summary(directory):
    return json.loads(run_python("-m", "wandb", "leet", "summary", directory).stdout)


def read_records(directory, record_type):
    lines = run_python("-m", "wandb", "leet", "inspect", "--json", directory).stdout.splitlines()
    return [record[record_type] for record in map(json.loads, lines) if record_type in record]


def read_all_wandb_bytes():
    files = [path for directory in ("outputs", "home") for path in Path(directory).rglob("*") if path.is_file()]
    return b"".join(path.read_bytes() for path in files if "wandb" in str(path).lower())


def test_a_sweep_leaves_one_finished_run_for_each_job(train):
    with pytest.raises(MaryadaError, match="2 of 4"):
        train(*SVM, "-m", "seed=0,1", "+model.estimator.tol=0.1,-1")
    runs = find_runs(Path("outputs"))
    assert [len(list_offline_directories(run)) for run in runs] == [1] * 4
    run_records = [read_records(list_offline_directories(run)[0], "run")[0] for run in runs]
    assert (
        len({record["run_id"] for record in run_records}) == 4
        and len({record["run_group"] for record in run_records}) == 2
    )
    for run in runs:
        summary = read_summary(list_offline_directories(run)[0])
        assert {key: summary["config"][key] for key in ("data", "model", "k", "seed")} == {
            "data": "sample_tamil", "model": "svm", "k": "all", "seed": run.record["settings"]["seed"],
        }  # fmt: skip
        assert summary["exit_code"] == (run.state == "failed")
        if run.state == "finished":
            assert summary["summary"]["final/test/macro_f1"] == pytest.approx(run.metrics["test/macro_f1"])
            assert summary["summary"]["cost/texts_per_second"] > 0 and summary["summary"]["cost/peak_memory_gb"] > 0
            assert list(list_offline_directories(run)[0].rglob("confusion_table*"))


def test_the_id_survives_a_resume(fast_overrides):
    command = [*fast_overrides, "logger=wandb", "curves.every_n_steps=1"]
    Job(*command, fault=before_batch(3, signal.SIGTERM)).wait(143)
    Job(*command).wait()
    (run,) = find_runs(Path("outputs"))
    assert [read_records(directory, "run")[0]["run_id"] for directory in list_offline_directories(run)] == [
        run.record["wandb"]["id"]
    ] * 2
    summary = read_summary(list_offline_directories(run)[1])
    assert (summary["config"]["adapter"], summary["config"]["encoder"]) == ("lora", "bert")
    assert summary["summary"]["train/loss"] == pytest.approx(run.curves[-2]["train/loss"])


def test_a_finished_run_is_sent_once_without_training(train, fast_overrides):
    run = train(*fast_overrides)
    for _ in range(2):
        train(*fast_overrides, "logger=wandb")
    assert (
        len(list_offline_directories(run)) == 1
        and "train/loss" in read_summary(list_offline_directories(run)[0])["summary"]
    )


def test_names_stay_within_the_servers_limits(train):
    path = write_csv("a" * 200 + ".csv", get_sample_rows())
    run = train(
        *SVM, "data=custom", f"data.train={path}", "source=sample_malayalam", "k=50", f"logger.tags=[{'t' * 99}]"
    )
    run_record = read_records(list_offline_directories(run)[0], "run")[0]
    assert (
        max(len(run_record["display_name"]), len(run_record["run_group"])) <= 128 and len(run_record["tags"][0]) == 64
    )
    assert truncate_name("x" * 300 + "1", 128) != truncate_name("x" * 300 + "2", 128)


def test_texts_are_sent_only_with_upload_texts(train):
    run = train(*SVM)
    word = max(read_csv(run.path / "predictions.csv")[0]["text"].split(), key=len)
    encodings = [word.encode(), json.dumps(word)[1:-1].encode()]
    assert not any(encoding in read_all_wandb_bytes() for encoding in encodings)
    train(*SVM, "logger.upload_texts=true")
    assert any(encoding in read_all_wandb_bytes() for encoding in encodings)


@pytest.fixture
def modes(monkeypatch):
    """The modes passed to `wandb.init`. An online start fails without a network request."""
    requested_modes, init = [], wandb.init

    def init_offline_only(mode, **options):
        requested_modes.append(mode)
        if mode != "offline":
            raise wandb.errors.CommError("timed out")
        return init(mode=mode, **options)

    monkeypatch.setattr(wandb, "init", init_offline_only)
    return requested_modes


def test_no_login_goes_offline_and_prints_the_sync_command(cli, modes):
    message = cli("train", *SVM, "logger.mode=online").err
    assert modes == ["offline"] and "no W&B login" in message and "wandb sync" in message


def test_no_network_goes_offline(cli, modes, monkeypatch):
    monkeypatch.setenv("WANDB_API_KEY", "0" * 40)
    assert "did not respond" in cli("train", *SVM, "logger.mode=online").err
    assert modes == ["online", "offline"]


@pytest.mark.parametrize(
    ("host", "expected"),
    [("api.wandb.ai", ["online", "offline"]), ("example.org", ["offline"])],
)
def test_a_login_stored_for_the_previous_default_host_is_used(cli, modes, tmp_path, host, expected):
    netrc_path = tmp_path / "home" / "NETRC"
    netrc_path.parent.mkdir()
    netrc_path.write_text(f"machine {host}\n  login user\n  password {'0' * 40}\n")
    cli("train", *SVM, "logger.mode=online")
    assert modes == expected and wandb.setup().settings.mode == "offline"


def test_a_timed_out_upload_is_not_recorded_as_sent(cli, monkeypatch):
    settings, finish = [], wandb.Run.finish

    def finish_with_timeout(wandb_run, *arguments):
        settings.append(wandb_run.settings)
        finish(wandb_run, *arguments)
        raise TimeoutError("timed out")

    monkeypatch.setattr(wandb.Run, "finish", finish_with_timeout)
    assert "wandb sync" in cli("train", *SVM).err
    assert settings[0].finish_timeout == 120 and settings[0].finish_timeout_raises
    assert "sent" not in find_runs(Path("outputs"))[0].record["wandb"]


def test_the_record_has_logged_metrics_and_no_absolute_path(train, fast_overrides, monkeypatch, tmp_path):
    monkeypatch.setattr(ClassifierModule, "on_before_backward", lambda module, loss: module.log("train/kl", 0.25))
    monkeypatch.setattr(sys, "argv", [str(tmp_path / "maryada"), f"output_dir={tmp_path}"])
    for name in ("WANDB_X_DISABLE_META", "WANDB_X_DISABLE_MACHINE_INFO"):
        monkeypatch.delenv(name)
    with serve_http(Mock(return_value=(404, {}, b""))) as url:
        for name in ("WANDB_BASE_URL", "WANDB_X_STATS_COREWEAVE_METADATA_BASE_URL"):
            monkeypatch.setenv(name, url)
        run = train(
            *fast_overrides,
            "logger=wandb",
            f"output_dir={tmp_path / 'outputs'}",
            "+callbacks.x._target_=pytorch_lightning.callbacks.ModelCheckpoint",
            f"+callbacks.x.dirpath={tmp_path / 'saved' / 'best'}",
            f"+notes.files=[{tmp_path.parent / 'elsewhere' / 'notes.txt'}]",
        )
    (directory,) = list_offline_directories(run)
    lines = run_python("-m", "wandb", "leet", "inspect", "--json", directory).stdout.splitlines()
    all_records = list(map(json.loads, lines))
    for record in all_records:
        for entry in record.get("artifact", {}).get("manifest", {}).get("contents", []):
            del entry["local_path"]  # the staged file that `wandb sync` reads
    uploaded_files = [path.read_text() for path in (directory / "files").rglob("*") if path.is_file()]
    for prefix in (tmp_path.parent, sys.prefix):
        assert str(prefix) not in json.dumps([all_records, uploaded_files])
    summary = read_summary(directory)
    assert "saved/best" in json.dumps(summary["config"]) and "notes.txt" in json.dumps(summary["config"])
    assert summary["summary"]["train/kl"] == 0.25


def test_a_wandb_error_never_stops_training(cli, fast_overrides, monkeypatch):
    monkeypatch.setattr(wandb.Run, "log", lambda *arguments: 1 / 0)
    assert cli("train", *fast_overrides, "logger=wandb").err.count("W&B failed") == 1
    assert find_runs(Path("outputs"))[0].state == "finished"
