"""Loss scaling for fp16, and the count of optimiser steps that it skips."""

import logging
from typing import Any

import torch
from pytorch_lightning import Callback, LightningModule, Trainer
from pytorch_lightning.plugins import MixedPrecision, Precision
from torch import Tensor

from maryada.errors import MaryadaError

log = logging.getLogger(__name__)

# torch starts at 65,536 and skips a step for each halving, which can be most of a few-shot fit.
INITIAL_LOSS_SCALE = 1024.0


def create_precision_plugin(dtype: torch.dtype, device_type: str) -> Precision:
    """Return the plugin for `dtype`. With `precision="16-mixed"` instead, Lightning would use bf16 on a CPU."""
    if dtype == torch.float16:
        return MixedPrecision("16-mixed", device_type, torch.amp.GradScaler(device_type, INITIAL_LOSS_SCALE))
    return MixedPrecision("bf16-mixed", device_type) if dtype == torch.bfloat16 else Precision()


class SkippedStepCounter(Callback):
    """Counts the steps whose gradients overflowed, which are those that lower the loss scale.

    The count stays on the device until a checkpoint or the end of the fit, so no step synchronises with the host.
    """

    def __init__(self) -> None:
        self._skipped_count: Tensor | int = 0
        self._previous_scale: Tensor | None = None

    def on_train_start(self, trainer: Trainer, pl_module: LightningModule) -> None:
        self._previous_scale = _get_loss_scale(trainer)

    def on_train_batch_end(self, trainer: Trainer, pl_module: LightningModule, *args: Any) -> None:
        scale = _get_loss_scale(trainer)
        if scale is not None and self._previous_scale is not None:
            self._skipped_count = self._skipped_count + (scale < self._previous_scale).long()
        self._previous_scale = scale

    def on_fit_end(self, trainer: Trainer, pl_module: LightningModule) -> None:
        if not (skipped_count := int(self._skipped_count)):
            return
        message = f"{skipped_count} of {trainer.global_step} steps were skipped because gradients overflowed in fp16."
        if skipped_count == trainer.global_step:
            raise MaryadaError(f"{message} The model is untrained. Set trainer.precision=32.")
        log.info(message)

    def get_summary(self) -> dict[str, Any]:
        return {"skipped_steps": int(self._skipped_count)}

    def state_dict(self) -> dict[str, Any]:
        return self.get_summary()

    def load_state_dict(self, state_dict: dict[str, Any]) -> None:
        self._skipped_count = state_dict["skipped_steps"]


def _get_loss_scale(trainer: Trainer) -> Tensor | None:
    """Return the scale as a tensor on the device, or None without fp16. `GradScaler.get_scale` would synchronise."""
    scaler = trainer.scaler
    return None if scaler is None else scaler.scale(torch.ones((), device=trainer.strategy.root_device))
