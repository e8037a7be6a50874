import os
from pathlib import Path

import pytest

from maryada.sweeps import slurm

SLURM_SWEEP = ["train", "-m", "data=sample_tamil", "model=svm", "seed=0,1", "hydra/launcher=slurm"]


@pytest.fixture
def install_programs(tmp_path, monkeypatch):
    """Make shell scripts, by name, the only programs on PATH."""

    def install(**scripts):
        directory = tmp_path / "bin"
        directory.mkdir()
        for name, script in scripts.items():
            (directory / name).write_text(f"#!/bin/sh\nPATH={os.defpath}\n{script}\n")
            (directory / name).chmod(0o755)
        monkeypatch.setenv("PATH", str(directory))

    return install


def test_one_cause_is_printed_once(cli):
    result = cli("train", "-m", "data.train=absent.csv", "model=svm", "seed=0,1,2", status=1)
    assert result.err.count("absent.csv.") == 1 and result.err.count("Failed like job 1") == 2
    assert result.out.count("absent.csv") == 1 and "3 of 3 jobs failed" in result.err


def test_a_machine_without_slurm_is_named(cli, install_programs):
    install_programs(sbatch="exit 0")
    assert "srun is not on PATH" in cli(*SLURM_SWEEP, status=1).err


@pytest.mark.parametrize("message", ["", "sbatch: error: QOSMinGRES\nsbatch: error: Job violates accounting policy"])
def test_a_refused_submission_shows_slurms_whole_message(cli, install_programs, message):
    install_programs(sbatch=f"printf '{message}' >&2; exit 1", srun="exit 0")
    errors = cli(*SLURM_SWEEP, status=1).err
    assert "could not be submitted" in errors and (message or "exit status 1") in errors
    assert "same command" not in errors


def test_the_command_waits_for_every_job(install_programs, monkeypatch):
    monkeypatch.setattr(slurm, "_POLL_SECONDS", 0)
    install_programs(squeue='echo "$@" >> calls; [ $(wc -l < calls) -lt 3 ] && echo 7_1; exit 0')
    Path("sweep/7_0").mkdir(parents=True)
    Path("sweep/7_0/7_0_submitted.pkl").touch()
    slurm.wait_for_jobs(Path("sweep"))
    assert [line.split()[-1] for line in Path("calls").read_text().splitlines()] == ["--jobs=7"] * 3
