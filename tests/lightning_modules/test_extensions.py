"""Users' modules, heads, adapters and callbacks in the training loop."""

import sys
from pathlib import Path

import pytest
import torch
from helpers import read_result_bytes
from jobs import Job, before_batch
from safetensors.torch import load_file

from maryada.datamodules import SampleDataModule
from maryada.errors import MaryadaError
from maryada.lightning_modules import ClassifierModule
from maryada.models.adapters import Frozen, Full
from maryada.models.encoders import Pretrained
from maryada.models.heads import Mean, Standardised
from maryada.models.network import Network

EXTENSIONS = """
import torch
from torch import nn

from maryada.lightning_modules import ClassifierModule
from maryada.models.adapters import Lora
from maryada.models.heads import Mean


class Auxiliary(ClassifierModule):
    def __init__(self, network, **options):
        super().__init__(network, **options)
        self.encoder = network.encoder
        self.head = nn.Sequential(nn.Linear(2, 2), nn.BatchNorm1d(2))
        self.average = nn.Parameter(torch.zeros(2), requires_grad=False)
        self.register_buffer("queue", None)

    def training_step(self, batch, batch_idx):
        logits = self(batch["inputs"])
        self.average.lerp_(logits.detach().mean(0), 0.5)
        self.queue = logits.detach() if self.queue is None else torch.cat([self.queue, logits.detach()])
        auxiliary = self.loss(self.head(logits) + self.average + self.queue[0], batch["targets"]).mean()
        self.log("train/auxiliary", auxiliary)
        return super().training_step(batch, batch_idx) + auxiliary


class Logging(ClassifierModule):
    def training_step(self, batch, batch_idx):
        self.log("train/kl", float(self.global_step))
        self.log("positive_fraction", batch["targets"].float().mean(), on_step=False, on_epoch=True)
        self.log("hidden", 1.0, logger=False)
        return super().training_step(batch, batch_idx)

    def validation_step(self, batch, batch_idx):
        self.log("auc", 0.5)
        super().validation_step(batch, batch_idx)

    def on_train_batch_end(self, *_):
        self.log("after_step", float(self.global_step))


class RunningMean(Lora):
    def apply(self, encoder):
        super().apply(encoder)
        encoder.embeddings.register_buffer("average", torch.zeros(()))
        encoder.embeddings.register_forward_hook(subtract_average)


def subtract_average(module, inputs, output):
    if module.training:
        module.average.lerp_(output.detach().abs().mean(), 0.1)
    return output * (1 - module.average.clone())


class Attention(Mean):
    def __init__(self, hidden_size, classes, max_length, dropout=0.1):
        super().__init__(hidden_size, classes, max_length, dropout)
        self.query = nn.Parameter(torch.zeros(hidden_size))

    def pool(self, states, batch, encoder):
        return super().pool(states * (states @ self.query).sigmoid()[..., None], batch, encoder)
"""
LIGHTNING = "+callbacks.x._target_=pytorch_lightning.callbacks."


@pytest.fixture(autouse=True)
def extensions(monkeypatch, tmp_path):
    (tmp_path / "extensions.py").write_text(EXTENSIONS)
    monkeypatch.syspath_prepend(tmp_path)
    yield
    sys.modules.pop("extensions", None)


def get_curve(run, name):
    return {point["step"]: point[name] for point in run.curves if name in point}


def test_a_module_and_an_adapter_with_their_own_state_resume_bit_identical(train, fast_overrides):
    command = [*fast_overrides, "module._target_=extensions.Auxiliary", "adapter._target_=extensions.RunningMean"]
    command += ["optimizer.lr=0.01", "trainer.precision=32", "checkpoint.every_n_steps=1", "curves.every_n_steps=1"]
    Job(*command, fault=before_batch(5)).wait(-9)
    state = torch.load(max(Path("outputs").rglob("*.ckpt")), weights_only=True)["state_dict"]
    assert not any("word_embeddings" in name for name in state)
    resumed, uninterrupted = train(*command), train(*command, "output_dir=uninterrupted")
    assert resumed.record["resumed_at"] == [4]
    assert read_result_bytes(resumed) == read_result_bytes(uninterrupted) and resumed.curves == uninterrupted.curves
    assert list(get_curve(resumed, "train/auxiliary")) == list(range(1, 9))


def test_a_format_1_state_loads_into_a_module_with_its_own_weights(make_tiny_encoder):
    from extensions import Auxiliary

    base_module, subclass_module = (
        module(Network(Pretrained(str(make_tiny_encoder())), Frozen(), Mean, 2))
        for module in (ClassifierModule, Auxiliary)
    )
    torch.nn.init.ones_(base_module.network.head.linear.weight)
    subclass_module.load_state_dict(base_module.state_dict())
    assert subclass_module.network.head.linear.weight.eq(1).all()
    with pytest.raises(MaryadaError, match="holds average, which ClassifierModule lacks"):
        base_module.load_state_dict(subclass_module.state_dict())


def test_the_weights_of_a_pool_train_on_a_frozen_encoder(train, fast_overrides):
    run = train(*fast_overrides, "adapter=frozen", "head._target_=extensions.Attention")
    weights = load_file(run.model / "weights.safetensors")
    assert weights["head.query"].abs().min() > 0 and all(name.startswith("head.") for name in weights)


@pytest.mark.parametrize(("batch_size", "accumulation"), [(16, 1), (8, 2)])
def test_logged_metrics_reach_the_curves(train, fast_overrides, batch_size, accumulation):
    run = train(
        *fast_overrides,
        "module._target_=extensions.Logging",
        "trainer.max_epochs=2",
        f"data.batch_size={batch_size}",
        f"trainer.accumulate_grad_batches={accumulation}",
    )
    corpus = SampleDataModule(language="tamil").corpus
    fraction = pytest.approx(sum(corpus.targets(corpus.train)) / len(corpus.train))
    assert get_curve(run, "train/kl") == {8: 7, 10: 9, 16: 15}
    assert get_curve(run, "positive_fraction") == {8: fraction, 16: fraction}
    assert get_curve(run, "auc") == {8: 0.5, 16: 0.5}
    assert get_curve(run, "after_step") == {8: 8, 10: 10, 16: 16}
    assert get_curve(run, "hidden") == {}


def test_learning_rate_monitor(train, fast_overrides):
    run = train(*fast_overrides, LIGHTNING + "LearningRateMonitor", "schedule.shape=constant", "curves.every_n_steps=3")
    assert get_curve(run, "lr-AdamW/pg1") == dict.fromkeys([3, 6, 8], pytest.approx(2e-4))


def test_model_checkpoint_keeps_loadable_files_after_the_run(train, fast_overrides, make_tiny_encoder):
    options = ["+callbacks.x.save_top_k=3", "+callbacks.x.monitor=val/loss", "trainer.max_epochs=4", "adapter=full"]
    run = train(*fast_overrides, LIGHTNING + "ModelCheckpoint", *options, "early_stopping.patience=null")
    paths = sorted((run.path / "lightning" / "checkpoints").glob("*.ckpt"))
    assert len(paths) == 3
    state = torch.load(paths[0], weights_only=True)["state_dict"]
    module = ClassifierModule(Network(Pretrained(str(make_tiny_encoder())), Full(), Standardised, 2))
    module.load_state_dict(state)
    torch.testing.assert_close(module.state_dict(), state)


def test_lightnings_callbacks_resume_and_do_not_change_the_model(cli, train, fast_overrides):
    names = ("LearningRateMonitor", "ModelCheckpoint", "TQDMProgressBar")
    base_command = [*fast_overrides, "trainer.max_epochs=2", "checkpoint.every_n_steps=1"]
    command = [*base_command, *(f"+callbacks.{name}._target_=pytorch_lightning.callbacks.{name}" for name in names)]
    Job(*command, fault=before_batch(11)).wait(-9)
    assert "Epoch 1: 100%" in cli("train", *command).out
    run = train(*command)
    assert run.record["resumed_at"] == [10] and read_result_bytes(run) == read_result_bytes(train(*base_command))
    assert [path.name for path in run.path.rglob("*.ckpt")] == ["epoch=1-step=16.ckpt"]
