"""The length of a fit in batches, optimiser steps and epochs, and its learning rate schedule."""

import math
from dataclasses import dataclass

SHAPES = {
    "constant": lambda progress: 1.0,
    "linear": lambda progress: 1 - progress,
    "cosine": lambda progress: (1 + math.cos(math.pi * progress)) / 2,
}


@dataclass(frozen=True)
class TrainingSchedule:
    """The fit ends at `max_epochs` or `max_steps`, whichever comes first. None is no limit."""

    row_count: int
    batch_size: int
    accumulation: int = 1
    max_epochs: int | None = None
    max_steps: int | None = None

    @property
    def batches_per_epoch(self) -> int:
        return math.ceil(self.row_count / self.batch_size)

    @property
    def steps_per_epoch(self) -> int:
        return math.ceil(self.batches_per_epoch / self.accumulation)

    @property
    def steps(self) -> int:
        epoch_limit = self.max_epochs and self.max_epochs * self.steps_per_epoch
        return min(limit for limit in (epoch_limit, self.max_steps) if limit)

    @property
    def epoch_count(self) -> int:
        return math.ceil(self.steps / self.steps_per_epoch)

    def count_completed_batches(self, step: int) -> int:
        epoch_count, step_count = divmod(step, self.steps_per_epoch)
        return epoch_count * self.batches_per_epoch + step_count * self.accumulation

    def count_completed_epochs(self, step: int) -> int:
        return self.epoch_count if step == self.steps else step // self.steps_per_epoch

    def is_epoch_end(self, step: int) -> bool:
        return step == self.steps or (step > 0 and step % self.steps_per_epoch == 0)

    def compute_lr_factor(self, step: int, shape: str, warmup: float) -> float:
        """Return the learning rate's multiplier, never 0: linear over the `warmup` fraction of steps, then `shape`."""
        warmup_step_count = math.ceil(warmup * self.steps)
        if step < warmup_step_count:
            return (step + 1) / warmup_step_count
        return SHAPES[shape]((step - warmup_step_count) / max(self.steps - warmup_step_count, 1))
