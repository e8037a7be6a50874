"""Every use of Lightning's private or undocumented API. Check this module when upgrading Lightning."""

import atexit
from collections.abc import Mapping
from typing import Any

from lightning_fabric.utilities.distributed import _destroy_dist_connection
from pytorch_lightning import Trainer


def remove_loop_state(checkpoint: Mapping[str, Any]) -> dict[str, Any]:
    """Return `checkpoint` without the loop counters, which repeat or skip batches when resumed near an epoch's end."""
    return {key: value for key, value in checkpoint.items() if key != "loops"}


def set_loop_progress(trainer: Trainer, step: int, epoch: int) -> None:
    """Set `trainer.global_step` and `trainer.current_epoch`, for a checkpoint that has no loop state."""
    trainer.fit_loop.epoch_loop.automatic_optimization.optim_progress.optimizer.step.total.completed = step
    progress: Any = trainer.fit_loop.epoch_progress.current
    progress.ready = progress.started = progress.processed = progress.completed = epoch


def shut_down_data_workers(trainer: Trainer) -> None:
    """Stop the training loader's workers, which Lightning leaves running after an exception in validation."""
    trainer.fit_loop.teardown()


def set_step_logging(trainer: Trainer, enabled: bool) -> None:
    """Enable or disable logging of step metrics by Lightning and its callbacks, from the current step onwards."""
    trainer.log_every_n_steps = int(enabled)  # type: ignore[attr-defined]


def get_logged_metrics(trainer: Trainer) -> Mapping[str, Any]:
    """Return the current values of `self.log(logger=True)`, before Lightning passes them to the logger."""
    return trainer._logger_connector.metrics["log"]


def unregister_exit_handler() -> None:
    """Prevent Lightning from destroying the process group at exit, where the call has no timeout."""
    atexit.unregister(_destroy_dist_connection)
