import gc
import os
import sys
from dataclasses import dataclass
from functools import cache
from pathlib import Path

import pytest

# No test may reach the W&B service, whoever is logged in on this machine.
os.environ.update(
    WANDB_MODE="offline",
    WANDB_ERROR_REPORTING="false",
    WANDB_X_DISABLE_STATS="true",
    WANDB_X_DISABLE_META="true",
    WANDB_X_DISABLE_MACHINE_INFO="true",
    OMP_NUM_THREADS="1",
    TOKENIZERS_PARALLELISM="false",
)

import maryada
from maryada.cli import main
from maryada.components import COMPONENTS

CORPORA = Path(os.environ.get("MARYADA_CORPORA", Path(__file__).parents[2] / "shared" / "corpora"))


def pytest_collection_finish():
    gc.freeze()  # every fit ends with a collection, which need not go through the libraries each time


def pytest_unconfigure():
    gc.unfreeze()  # otherwise Triton's bindings report their objects as leaked at exit


@pytest.fixture(scope="session")
def corpora():
    if not CORPORA.is_dir():
        pytest.skip("needs the real corpora: set MARYADA_CORPORA")
    return CORPORA


@pytest.fixture(scope="session")
def make_tiny_encoder(tmp_path_factory):
    """Return the directory of a small random encoder, by architecture."""
    from tiny_models import save_encoder

    return cache(lambda kind="bert": save_encoder(kind, tmp_path_factory.mktemp("encoders") / kind))


@pytest.fixture
def fast_overrides(make_tiny_encoder):
    """Overrides for a transformer run of about a second."""
    return [
        "data=sample_tamil",
        f"encoder.name={make_tiny_encoder()}",
        "trainer.max_epochs=1",
        "trainer.accelerator=cpu",
    ]


@pytest.fixture(autouse=True)
def use_empty_directory(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(sys, "path", list(sys.path))


@pytest.fixture
def train():
    return lambda *overrides, **options: maryada.train(list(map(str, overrides)), **options)


@pytest.fixture
def raise_version(monkeypatch):
    """Raise a component's behaviour version, as a change to its results would."""
    return lambda name: monkeypatch.setitem(COMPONENTS, name, COMPONENTS[name]._replace(behavior_version=99))


@dataclass
class Result:
    status: int
    out: str
    err: str


@pytest.fixture
def cli(monkeypatch, capsys):
    """Run the command line in this process."""

    def run(*arguments, status=0):
        capsys.readouterr()
        monkeypatch.setattr(sys, "argv", ["maryada", *map(str, arguments)])
        with pytest.raises(SystemExit) as exit:
            main()
        result = Result(exit.value.code or 0, *capsys.readouterr())
        assert result.status == status, result.err
        return result

    return run


@pytest.fixture(scope="session")
def svm(tmp_path_factory):
    """A finished classical run. Tests must not change it."""
    return maryada.train(["data=sample_hindi", "model=svm", f"output_dir={tmp_path_factory.mktemp('svm')}"])
