"""Each private API of Lightning still has the effect that Maryada relies on."""

import atexit
import multiprocessing
import re
from pathlib import Path

import pytest
import torch
from lightning_fabric.utilities import distributed
from pytorch_lightning import LightningModule, Trainer
from pytorch_lightning.plugins.environments import LightningEnvironment
from torch.utils.data import DataLoader

from maryada.training import lightning_internals
from maryada.training.metric_buffer import MetricBuffer

pytestmark = pytest.mark.filterwarnings("ignore")
REPOSITORY = Path(__file__).parents[2]


class RecordingModule(LightningModule):
    def __init__(self):
        super().__init__()
        self.weight = torch.nn.Parameter(torch.ones(()))
        self.progress, self.logged_values = [], []

    def training_step(self, batch, batch_idx):
        self.progress.append((self.current_epoch, self.global_step))
        self.log("logged", float(self.global_step))
        self.log("hidden", 1.0, logger=False)
        return self.weight.square()

    def on_train_batch_end(self, *_):
        self.logged_values.append(dict(lightning_internals.get_logged_metrics(self.trainer)))

    def configure_optimizers(self):
        return torch.optim.SGD(self.parameters(), lr=0.1)


def create_trainer(max_epochs=1, **options):
    disabled = dict.fromkeys(("enable_checkpointing", "enable_progress_bar", "enable_model_summary"), False)
    return Trainer(accelerator="cpu", max_epochs=max_epochs, logger=MetricBuffer(Path()), **disabled, **options)


def test_a_checkpoint_without_loop_state_resumes_at_the_progress_that_is_set():
    trainer = create_trainer()
    trainer.fit(RecordingModule(), DataLoader(range(2)))
    trainer.save_checkpoint("full.ckpt")
    checkpoint = torch.load("full.ckpt")
    stripped_checkpoint = lightning_internals.remove_loop_state(checkpoint)
    assert len(stripped_checkpoint) == len(checkpoint) - 1
    torch.save(stripped_checkpoint, "stripped.ckpt")

    trainer, module = create_trainer(max_epochs=4), RecordingModule()
    lightning_internals.set_loop_progress(trainer, step=6, epoch=3)
    trainer.fit(module, DataLoader(range(2)), ckpt_path="stripped.ckpt")
    assert module.progress == [(3, 6), (3, 7)]


@pytest.mark.parametrize("enabled", [True, False])
def test_logged_metrics_are_readable_whether_or_not_step_logging_is_enabled(enabled):
    trainer, module = create_trainer(log_every_n_steps=50 if enabled else 1), RecordingModule()
    lightning_internals.set_step_logging(trainer, enabled)
    trainer.fit(module, DataLoader(range(2)))
    assert module.logged_values == [{"logged": 0}, {"logged": 1}]
    assert ("logged" in trainer.logger.drain_metrics()) == enabled


def test_data_workers_are_shut_down_after_an_exception_in_validation():
    class FailingModule(RecordingModule):
        def validation_step(self, batch, batch_idx):
            raise ZeroDivisionError

    trainer, other_processes = create_trainer(num_sanity_val_steps=0), set(multiprocessing.active_children())
    loader = DataLoader(range(2), num_workers=1, persistent_workers=True, multiprocessing_context="fork")
    with pytest.raises(ZeroDivisionError):
        trainer.fit(FailingModule(), loader, DataLoader(range(1)))
    lightning_internals.shut_down_data_workers(trainer)
    assert set(multiprocessing.active_children()) <= other_processes


def test_the_exit_handler_that_lightning_registers_is_unregistered(monkeypatch):
    registered, unregistered = [], []
    monkeypatch.setattr(atexit, "register", registered.append)
    monkeypatch.setattr(atexit, "unregister", unregistered.append)
    monkeypatch.setattr(torch.distributed, "init_process_group", lambda *args, **kwargs: None)
    monkeypatch.setenv("MASTER_ADDR", "127.0.0.1")
    monkeypatch.setenv("MASTER_PORT", "0")
    distributed._init_dist_connection(LightningEnvironment(), "nccl", global_rank=0, world_size=1)
    lightning_internals.unregister_exit_handler()
    assert len(registered) == 1 and unregistered == registered


def test_no_other_module_uses_a_private_api_of_lightning():
    pattern = re.compile(r"\bfit_loop\b|\btrainer\._|\.log_every_n_steps\b|lightning\S* import .*\b_\w")
    packages = ("maryada", "callbacks", "datamodules", "lightning_modules")
    paths = [path for package in packages for path in (REPOSITORY / package).rglob("*.py")]
    assert [path.name for path in paths if pattern.search(path.read_text())] == ["lightning_internals.py"]
