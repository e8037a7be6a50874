"""Resets a run's timer after the same warm-up as the baseline's."""

from typing import Any

from pytorch_lightning import Trainer

from benchmarks import WARMUP_STEPS
from maryada.callbacks import Curves


class WarmCurves(Curves):
    def on_train_batch_end(self, trainer: Trainer, *arguments: Any) -> None:
        super().on_train_batch_end(trainer, *arguments)
        if trainer.global_step == WARMUP_STEPS:
            self.texts = self.seconds = 0.0
