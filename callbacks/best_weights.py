"""Early stopping on validation macro-F1."""

import logging
from typing import Any

from pytorch_lightning import Callback, LightningModule, Trainer
from torch import Tensor

log = logging.getLogger(__name__)


class BestWeights(Callback):
    """Stop early, and restore the weights of the epoch with the best validation macro-F1.

    Ties are broken by the lower loss, so a model that still predicts one class keeps training while its loss decreases.

    Args:
        patience: The number of validations without improvement after which training stops. None never stops.
        restore_best: Whether to restore the best epoch's weights at the end of the fit.
    """

    def __init__(self, patience: int | None = None, restore_best: bool = True) -> None:
        self.patience, self.restore_best = patience, restore_best
        self.best: list[float] | None = None  # macro-F1, and the negated loss
        self.best_epoch: int | None = None
        self.weights: dict[str, Tensor] = {}
        self.validations = 0
        self.validated_step = 0

    @property
    def should_stop(self) -> bool:
        return bool(self.patience and self.best_epoch and self.validations - self.best_epoch >= self.patience)

    def on_fit_start(self, trainer: Trainer, pl_module: LightningModule) -> None:
        trainer.should_stop = self.should_stop

    def on_validation_end(self, trainer: Trainer, pl_module: LightningModule) -> None:
        # A resumed run repeats an interrupted validation as its sanity check.
        if trainer.global_step <= self.validated_step:
            return
        self.validations, self.validated_step = self.validations + 1, trainer.global_step
        score = [float(trainer.callback_metrics["val/macro_f1"]), -float(trainer.callback_metrics["val/loss"])]
        if self.best is None or score > self.best:
            self.best, self.best_epoch = score, self.validations
            if self.restore_best:
                self.weights = {name: weight.to("cpu", copy=True) for name, weight in pl_module.state_dict().items()}
        if self.should_stop:
            trainer.should_stop = True

    def on_fit_end(self, trainer: Trainer, pl_module: LightningModule) -> None:
        if self.weights and self.best_epoch != self.validations:
            log.info("Keeping the weights of epoch %d, the best on validation.", self.best_epoch)
            pl_module.load_state_dict(self.weights)

    def get_summary(self) -> dict[str, Any]:
        return {"best_epoch": self.best_epoch if self.restore_best else None}

    def state_dict(self) -> dict[str, Any]:
        return {key: getattr(self, key) for key in ("best", "best_epoch", "weights", "validations", "validated_step")}

    def load_state_dict(self, state_dict: dict[str, Any]) -> None:
        vars(self).update(state_dict)
