import pytest

from maryada.errors import MaryadaError
from maryada.lightning_modules import ClassifierModule
from maryada.training import loss_scale

FP16 = ["trainer.precision=16-mixed", "trainer.max_steps=5"]


def multiply_loss(monkeypatch, get_factor):
    training_step = ClassifierModule.training_step
    monkeypatch.setattr(
        ClassifierModule, "training_step", lambda module, *batch: training_step(module, *batch) * get_factor(module)
    )


def test_a_short_fit_runs_the_steps_that_torchs_initial_scale_skips(train, fast_overrides, monkeypatch):
    multiply_loss(monkeypatch, lambda module: 3000)
    command = [*fast_overrides, *FP16, "head=mean"]
    assert train(*command).record["cost"]["skipped_steps"] == 0
    monkeypatch.setattr(loss_scale, "INITIAL_LOSS_SCALE", 65536.0)
    assert train(*command, "output_dir=other").record["cost"]["skipped_steps"] > 0


@pytest.mark.parametrize("optimizer", ["AdamW", "RAdam"])
def test_skipped_steps_are_counted_across_a_resume(train, fast_overrides, monkeypatch, optimizer):
    def get_factor(module):
        if module.global_step == 3:
            raise MaryadaError("stopped")
        return 1e9 if module.global_step in (0, 2) else 1

    command = [
        *fast_overrides,
        *FP16,
        "head=mean",
        f"optimizer._target_=torch.optim.{optimizer}",
        "checkpoint.every_n_steps=1",
    ]
    command += ["data.batch_size=8", "trainer.accumulate_grad_batches=2"]
    with monkeypatch.context() as patched, pytest.raises(MaryadaError, match="stopped"):
        multiply_loss(patched, get_factor)
        train(*command)
    record = train(*command).record
    assert (record["resumed_at"], record["cost"]["skipped_steps"]) == ([3], 2)


def test_a_fit_that_skips_every_step_fails(train, fast_overrides, monkeypatch):
    multiply_loss(monkeypatch, lambda module: 1e9)
    with pytest.raises(MaryadaError, match="5 of 5 steps were skipped"):
        train(*fast_overrides, *FP16, "head=mean")
