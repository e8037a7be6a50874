"""One progress bar for the whole fit."""

from contextlib import ExitStack
from typing import Any

from pytorch_lightning import Callback, LightningModule, Trainer

from maryada.terminal import ProgressBar
from maryada.training.schedule import TrainingSchedule


class Progress(Callback):
    def __init__(self, schedule: TrainingSchedule) -> None:
        self.schedule = schedule
        self._exit_stack, self._step = ExitStack(), 0

    def on_train_start(self, trainer: Trainer, pl_module: LightningModule) -> None:
        self._step = trainer.global_step
        self._progress_bar = self._exit_stack.enter_context(ProgressBar("Training", self.schedule.steps, self._step))

    def on_train_batch_end(self, trainer: Trainer, pl_module: LightningModule, *args: Any) -> None:
        self._progress_bar.update(
            trainer.global_step - self._step, f"epoch {trainer.current_epoch + 1}/{self.schedule.epoch_count}"
        )
        self._step = trainer.global_step

    def on_train_end(self, trainer: Trainer, pl_module: LightningModule) -> None:
        self._exit_stack.close()

    def on_exception(self, trainer: Trainer, pl_module: LightningModule, exception: BaseException) -> None:
        self._exit_stack.close()
