"""Tests that need a GPU. `pytest -m gpu` runs them, and downloads nothing."""

import numpy as np
import pytest
import torch
from pytorch_lightning import Callback

from maryada import Classifier
from maryada.corpus.readers import sample
from maryada.errors import MaryadaError
from maryada.lightning_modules import ClassifierModule

pytestmark = [pytest.mark.gpu, pytest.mark.skipif(not torch.cuda.is_available(), reason="needs a GPU")]
TEXTS = [row.text for row in sample("tamil").test]


@pytest.fixture
def gpu_overrides(fast_overrides):
    return [*fast_overrides, "trainer.accelerator=gpu", "trainer.max_epochs=3"]


@pytest.mark.parametrize("precision", ["auto", "16-mixed"])
@pytest.mark.parametrize("adapter", ["lora", "qlora", "frozen", "full"])
def test_a_model_trained_on_the_gpu_predicts_the_same_on_the_cpu(train, gpu_overrides, adapter, precision):
    run = train(*gpu_overrides, f"adapter={adapter}", f"trainer.precision={precision}")
    assert run.record["precision"] in ("float16", "bfloat16") and run.record["cost"]["peak_gpu_memory_gb"] > 0
    gpu_classifier, cpu_classifier = (
        Classifier.load(run, device="gpu"),
        Classifier.load(run, device="cpu", precision="32-true"),
    )
    np.testing.assert_allclose(gpu_classifier.predict_proba(TEXTS), cpu_classifier.predict_proba(TEXTS), atol=0.05)
    assert all(explanation.error <= 0.05 for explanation in gpu_classifier.explain(TEXTS[:4]))


@pytest.mark.parametrize(("first_device", "second_device"), [("gpu", "gpu"), ("gpu", "cpu"), ("cpu", "gpu")])
def test_a_run_resumes_on_either_device(train, gpu_overrides, monkeypatch, first_device, second_device):
    def fail_at_step_12(module, *_):
        if module.global_step == 12:
            raise MaryadaError("stopped")

    with monkeypatch.context() as patched, pytest.raises(MaryadaError, match="stopped"):
        patched.setattr(ClassifierModule, "on_train_batch_start", fail_at_step_12)
        train(*gpu_overrides, "checkpoint.every_n_steps=1", f"trainer.accelerator={first_device}")
    run = train(*gpu_overrides, f"trainer.accelerator={second_device}")
    assert (run.state, run.record["resumed_at"]) == ("finished", [12])


@pytest.mark.parametrize("precision", ["auto", "16-mixed"])
def test_the_host_never_synchronises_within_a_step(train, gpu_overrides, monkeypatch, precision):
    class ForbidSynchronisation(Callback):
        def on_train_batch_end(self, trainer, *_):
            torch.cuda.set_sync_debug_mode("error" if 2 <= trainer.global_step < 6 else "default")

    monkeypatch.setattr(ClassifierModule, "configure_callbacks", lambda _: ForbidSynchronisation())
    try:
        assert train(*gpu_overrides, f"trainer.precision={precision}").record["cost"]["steps"] > 6
    finally:
        torch.cuda.set_sync_debug_mode("default")
