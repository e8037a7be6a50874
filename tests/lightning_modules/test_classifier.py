import re
from unittest.mock import Mock

import pytest
import torch
from safetensors.torch import load_file

from maryada.errors import MaryadaError
from maryada.lightning_modules import ClassifierModule
from maryada.training.schedule import TrainingSchedule

NO_DROPOUT = [
    *("adapter.dropout=0", "head.dropout=0", "trainer.precision=32"),
    *("+encoder.config.hidden_dropout_prob=0.0", "+encoder.config.attention_probs_dropout_prob=0.0"),
]


def record_after_calls(monkeypatch, method, get_value):
    """Collect `get_value(module)` after each call of one of the module's methods."""
    values, original = [], getattr(ClassifierModule, method)

    def wrapper(self, *args, **kwargs):
        result = original(self, *args, **kwargs)
        values.append(get_value(self))
        return result

    monkeypatch.setattr(ClassifierModule, method, wrapper)
    return values


def load_weights(run):
    return load_file(run.model / "weights.safetensors")


def compute_gradient_norm(module):
    return float(torch.nn.utils.get_total_norm([p.grad for p in module.parameters() if p.grad is not None]))


def test_dropout_is_on_in_training_and_off_in_validation(train, fast_overrides, monkeypatch):
    def get_training_modes(module):
        return frozenset(submodule.training for submodule in module.network.modules())

    training, validating = (
        record_after_calls(monkeypatch, method, get_training_modes) for method in ("training_step", "validation_step")
    )
    train(*fast_overrides, "trainer.max_epochs=2")
    assert (set(training), set(validating)) == ({frozenset({True})}, {frozenset({False})})


@pytest.mark.parametrize("optimizer", ["AdamW", "RAdam"])
def test_fp16_scales_the_loss_and_clips_the_unscaled_gradients(train, fast_overrides, monkeypatch, optimizer):
    scaled = record_after_calls(
        monkeypatch,
        "on_after_backward",
        lambda module: (compute_gradient_norm(module), module.trainer.scaler.get_scale()),
    )
    clipped = record_after_calls(monkeypatch, "configure_gradient_clipping", compute_gradient_norm)
    fused = record_after_calls(
        monkeypatch, "on_train_start", lambda module: module.trainer.optimizers[0].defaults.get("fused", False)
    )
    overrides = [
        *fast_overrides,
        "trainer=t4",
        "trainer.precision=16-mixed",
        f"optimizer._target_=torch.optim.{optimizer}",
    ]
    for limit in (0.01, 1000):
        assert train(*overrides, f"trainer.gradient_clip_val={limit}").record["precision"] == "float16"
        steps = [
            (*scaled_norm, clipped_norm)
            for scaled_norm, clipped_norm in zip(scaled, clipped, strict=True)
            if scaled_norm[0] < float("inf")
        ]
        assert len(steps) >= 4 and fused.pop() == (optimizer == "AdamW")
        for scaled_norm, scale, clipped_norm in steps:
            assert scale >= 1024 and 0.01 < scaled_norm / scale < 1000
            assert clipped_norm == pytest.approx(min(limit, scaled_norm / scale), rel=1e-3)
        scaled.clear(), clipped.clear()


@pytest.mark.parametrize("key", ["optimizer.lrr", "loss.gama", "early_stopping.patients", "head.size"])
def test_an_unknown_keyword_is_named_in_the_error(train, fast_overrides, key):
    with pytest.raises(MaryadaError, match=f"unexpected keyword argument '{key.partition('.')[2]}'"):
        train(*fast_overrides, f"+{key}=1")


def test_running_out_of_memory_suggests_valid_overrides(train, fast_overrides, monkeypatch):
    with monkeypatch.context() as patched:
        patched.setattr(ClassifierModule, "forward", Mock(side_effect=torch.OutOfMemoryError))
        with pytest.raises(MaryadaError, match="ran out of memory") as caught:
            train(*fast_overrides)
    advice = re.findall(r"[\w.]+=\w+", str(caught.value))
    assert len(advice) == 4 and train(*fast_overrides, *advice).state == "finished"


def test_accumulation_equals_a_larger_batch(train, fast_overrides):
    command = [*fast_overrides, *NO_DROPOUT, "trainer.max_steps=3"]
    large_batch_run, accumulated_run = (
        train(*command),
        train(*command, "data.batch_size=4", "trainer.accumulate_grad_batches=4"),
    )
    torch.testing.assert_close(load_weights(large_batch_run), load_weights(accumulated_run), atol=2e-5, rtol=0)


def test_activation_checkpointing_changes_nothing(train, fast_overrides):
    default_run, checkpointed_run = (
        train(*fast_overrides),
        train(*fast_overrides, "trainer.activation_checkpointing=true", "output_dir=other"),
    )
    torch.testing.assert_close(load_weights(default_run), load_weights(checkpointed_run), atol=0, rtol=0)


def test_early_stopping_restores_the_best_epoch(train, fast_overrides):
    run = train(
        *fast_overrides,
        "data=sample_hindi",
        "trainer.max_epochs=40",
        "early_stopping.patience=2",
        "optimizer.lr=0.01",
        "trainer.precision=32",
    )
    curve = [point["val/macro_f1"] for point in run.curves if "val/macro_f1" in point]
    best_epoch = run.record["cost"]["best_epoch"]
    assert len(curve) == best_epoch + 2 < 40
    assert run.metrics["val/macro_f1"] == pytest.approx(max(curve)) == pytest.approx(curve[best_epoch - 1])


def test_training_learns(train, fast_overrides):
    run = train(
        *fast_overrides,
        "adapter=full",
        "optimizer.lr=2e-3",
        "trainer.max_epochs=18",
        "data.fit_on=train+val",
        "loss=focal",
        "sampling=weighted",
    )
    assert run.curves[-1]["train/loss"] < run.curves[0]["train/loss"] / 2


def test_a_loss_that_is_not_finite_stops_the_run(train, fast_overrides, cli):
    with pytest.raises(MaryadaError, match="not finite"):
        train(*fast_overrides, "adapter=full", "optimizer.lr=1e30")
    assert "not finite" in cli("runs").out


def test_the_schedule_warms_up_and_decays():
    schedule = TrainingSchedule(row_count=100, batch_size=10, max_epochs=2)
    assert [schedule.compute_lr_factor(step, "linear", 0.1) for step in (0, 1, 2, 11, 19)] == pytest.approx(
        [0.5, 1, 1, 0.5, 1 / 18]
    )
    assert [
        schedule.compute_lr_factor(19, "constant", 0.1),
        schedule.compute_lr_factor(10, "cosine", 0),
    ] == pytest.approx([1, 0.5])
