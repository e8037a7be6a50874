"""Save checkpoints at step intervals, at time intervals, and on a signal."""

import logging
import time
from pathlib import Path
from typing import Any

import torch
from pytorch_lightning import Callback, LightningModule, Trainer

from maryada import signals
from maryada.training.checkpoint_files import get_checkpoint_path

log = logging.getLogger(__name__)

_MAX_SAVE_TIME_FRACTION = 0.02


class Checkpoints(Callback):
    """Saves only between optimiser steps, when no gradient is partially accumulated.

    Args:
        directory: The run's checkpoint directory.
        every_n_steps: The interval in optimiser steps, or None.
        every_seconds: The interval in seconds, or None. It is extended so that saving takes at most 2% of the time.
    """

    def __init__(self, directory: Path, every_n_steps: int | None = None, every_seconds: float | None = 60) -> None:
        self.directory, self.every_n_steps, self.every_seconds = directory, every_n_steps, every_seconds
        self._last_save_time, self._save_seconds, self._step = time.monotonic(), 0.0, 0

    def on_sanity_check_start(self, trainer: Trainer, pl_module: LightningModule) -> None:
        self.on_train_start(trainer, pl_module)

    def on_train_start(self, trainer: Trainer, pl_module: LightningModule) -> None:
        # Lightning has just installed its SIGTERM handler, which would exit with status 0 and save nothing.
        signals.defer_signals()
        self._step = trainer.global_step

    def on_train_batch_end(self, trainer: Trainer, pl_module: LightningModule, *args: Any) -> None:
        if trainer.global_step == self._step:
            return
        self._step = trainer.global_step
        interval = max(self.every_seconds or 0, self._save_seconds / _MAX_SAVE_TIME_FRACTION)
        is_due_by_time = bool(self.every_seconds) and time.monotonic() - self._last_save_time >= interval
        is_due_by_steps = bool(self.every_n_steps and self._step % self.every_n_steps == 0)
        self._save_if_due(trainer, is_due_by_time or is_due_by_steps)

    def on_validation_batch_end(self, trainer: Trainer, pl_module: LightningModule, *args: Any) -> None:
        self._save_if_due(trainer, is_due=False)

    def _save_if_due(self, trainer: Trainer, is_due: bool) -> None:
        signum = signals.get_received_signal()
        if trainer.world_size > 1:  # all ranks must take the same branch
            flags = torch.tensor([signum, is_due], device=trainer.strategy.root_device)
            torch.distributed.all_reduce(flags, torch.distributed.ReduceOp.MAX)
            signum, is_due = flags.tolist()
        if is_due or signum:
            start_time = time.monotonic()
            trainer.save_checkpoint(get_checkpoint_path(self.directory, trainer.global_step), weights_only=False)
            self._last_save_time = time.monotonic()
            self._save_seconds = self._last_save_time - start_time
        if signum:
            log.info("Saved a checkpoint at step %d.", trainer.global_step)
            raise signals.Interrupted(signum)
