"""Record the training curves and the throughput, and check that the loss is finite."""

import logging
import math
import time
from collections.abc import Callable, Mapping
from itertools import takewhile
from typing import Any

from pytorch_lightning import Callback, LightningModule, Trainer
from torch import Tensor

from maryada.errors import MaryadaError
from maryada.training.lightning_internals import get_logged_metrics, set_step_logging
from maryada.training.metric_buffer import MetricBuffer
from maryada.training.schedule import TrainingSchedule

log = logging.getLogger(__name__)


class Curves(Callback):
    """Adds a point every `every_n_steps` and at each validation, and passes all points so far to `publish`.

    A point includes the metrics that the module passed to `self.log` and that callbacks passed to the logger.
    The points are saved in the checkpoint, so a resumed run's curves have no gaps or duplicates.
    """

    def __init__(
        self, schedule: TrainingSchedule, publish: Callable[[list[dict[str, float]]], None], every_n_steps: int = 10
    ):
        self.schedule, self.publish, self.every_n_steps = schedule, publish, every_n_steps
        self.points: list[dict[str, float]] = []
        self.texts, self.seconds = 0.0, 0.0
        self._loss: Tensor | float = 0.0  # summed on the device, and read only when a point is due
        self._batches, self._step, self._last_time = 0, 0, 0.0

    def on_train_epoch_start(self, trainer: Trainer, pl_module: LightningModule) -> None:
        self._step, self._last_time = trainer.global_step, time.perf_counter()

    def on_train_batch_start(self, trainer: Trainer, pl_module: LightningModule, batch: Any, batch_idx: int) -> None:
        if batch_idx % trainer.accumulate_grad_batches == 0:
            self._add_buffered_metrics(trainer)
        # Logging reads tensors from the device, so Lightning and its callbacks log only at the steps that get a point.
        set_step_logging(trainer, self._is_point_due(trainer.global_step + 1))

    def on_train_batch_end(
        self, trainer: Trainer, pl_module: LightningModule, outputs: Any, batch: Any, *_: Any
    ) -> None:
        now = time.perf_counter()
        self.seconds, self._last_time = self.seconds + now - self._last_time, now
        if batch["share"]:
            self.texts += len(batch["targets"]) * trainer.world_size / batch["share"]
        self._loss = self._loss + trainer.strategy.reduce(outputs["loss"] * trainer.accumulate_grad_batches)
        self._batches += 1
        step, has_stepped = trainer.global_step, trainer.global_step != self._step
        self._step = step
        if has_stepped and self._is_point_due(step):
            loss = self._require_finite(float(self._loss) / self._batches, step)
            self._loss, self._batches = 0.0, 0
            metrics = {"train/loss": loss, "train/lr": trainer.optimizers[0].param_groups[0]["lr"]}
            self._add_point(step, metrics | _drain_metrics(trainer) | _get_module_metrics(trainer))

    def on_validation_start(self, trainer: Trainer, pl_module: LightningModule) -> None:
        self._add_buffered_metrics(trainer)

    def on_train_end(self, trainer: Trainer, pl_module: LightningModule) -> None:
        self._add_buffered_metrics(trainer)

    def on_validation_end(self, trainer: Trainer, pl_module: LightningModule) -> None:
        scores = {name: float(value) for name, value in trainer.callback_metrics.items() if name.startswith("val/")}
        self._require_finite(scores["val/loss"], trainer.global_step)
        self._add_point(trainer.global_step, scores | _drain_metrics(trainer) | _get_module_metrics(trainer))
        epoch = self.schedule.count_completed_epochs(trainer.global_step)
        log.info("Epoch %d/%d: validation macro-F1 %.4f", epoch, self.schedule.epoch_count, scores["val/macro_f1"])

    def get_summary(self) -> dict[str, Any]:
        return {"train_seconds": self.seconds, "texts_per_second": self.texts / max(self.seconds, 1e-9)}

    def state_dict(self) -> dict[str, Any]:
        loss = self._require_finite(float(self._loss), self._step)  # never checkpoint diverged weights
        return {"_loss": loss, **{key: getattr(self, key) for key in ("points", "texts", "seconds", "_batches")}}

    def load_state_dict(self, state_dict: dict[str, Any]) -> None:
        vars(self).update(state_dict)

    def _is_point_due(self, step: int) -> bool:
        return step % self.every_n_steps == 0 or self.schedule.is_epoch_end(step)

    def _add_buffered_metrics(self, trainer: Trainer) -> None:
        """Add a point for the metrics that were logged after this step's points, such as epoch means."""
        step = trainer.global_step
        step_points = takewhile(lambda point: point["step"] == step, reversed(self.points))
        recorded_items = {item for point in step_points for item in point.items()}
        if metrics := dict(item for item in _drain_metrics(trainer).items() if item not in recorded_items):
            self._add_point(step, metrics)

    def _add_point(self, step: int, values: dict[str, float]) -> None:
        self.points.append({"step": step, "epoch": step / self.schedule.steps_per_epoch, **values})
        self.publish(self.points)

    def _require_finite(self, loss: float, step: int) -> float:
        if not math.isfinite(loss):
            raise MaryadaError(
                f"The loss is not finite by step {step}. Lower optimizer.lr or, in fp16, try trainer.precision=32."
            )
        return loss


def _drain_metrics(trainer: Trainer) -> dict[str, float]:
    return _convert_metrics(trainer.logger.drain_metrics()) if isinstance(trainer.logger, MetricBuffer) else {}


def _get_module_metrics(trainer: Trainer) -> dict[str, float]:
    """Return the values of `self.log`. The logger gets them only after the checkpoint, and not in a sanity check."""
    return _convert_metrics(get_logged_metrics(trainer))


def _convert_metrics(metrics: Mapping[str, Any]) -> dict[str, float]:
    return {name: float(value) for name, value in metrics.items() if name not in ("step", "epoch")}
