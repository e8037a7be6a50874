"""Train and evaluate a `Network`, for any number of classes."""

import logging
from collections.abc import Callable, Mapping
from functools import partial
from itertools import chain
from typing import Any

import torch
from pytorch_lightning import LightningModule
from torch import Tensor, nn
from torchmetrics import MeanMetric, MetricCollection
from torchmetrics.classification import MulticlassAccuracy, MulticlassF1Score

from maryada.errors import MaryadaError
from maryada.models.network import Network
from maryada.models.packing import Collator, Packed
from maryada.models.probe import CachedFeatures

log = logging.getLogger(__name__)

_ADAMW = partial(torch.optim.AdamW, lr=2e-4)
_LOSS_PREFIX, _MODULE_PREFIX = "loss.", "module."


class ClassifierModule(LightningModule):
    """The training and validation steps of a classifier.

    Its state omits the network's frozen weights, so a LoRA checkpoint does not contain the encoder. It includes the
    loss's state, and every parameter and buffer that a subclass adds.

    Args:
        network: Maps a batch's `inputs` to logits [B, class_count].
        loss: Maps logits and targets [B] to a loss for each row, or to their mean. The default is cross-entropy.
        optimizer: Called with the parameter groups to create the optimiser.
        schedule: Maps a step to the multiplier of the learning rate.
    """

    def __init__(
        self,
        network: Network,
        loss: nn.Module | None = None,
        optimizer: Callable[..., torch.optim.Optimizer] = _ADAMW,
        schedule: Callable[[int], float] = lambda step: 1.0,
    ) -> None:
        super().__init__()
        self.network = network
        self.loss = loss or nn.CrossEntropyLoss()
        self._optimizer, self._schedule = optimizer, schedule
        options: dict[str, Any] = {"num_classes": network.classes, "validate_args": False}
        self.scores = MetricCollection(
            {
                "macro_f1": MulticlassF1Score(average="macro", **options),
                "weighted_f1": MulticlassF1Score(average="weighted", **options),
                "accuracy": MulticlassAccuracy(average="micro", **options),
            },
            compute_groups=False,
        )
        self.mean_loss = MeanMetric(nan_strategy="disable")

    @property
    def inputs(self) -> Collator | CachedFeatures:
        """The object with which a data module encodes and collates its texts."""
        return CachedFeatures(self.network) if self.network.has_constant_features() else self.network.collator

    def forward(self, inputs: Packed | Tensor) -> Tensor:
        return self.network(inputs)

    def on_train_batch_start(self, batch: dict[str, Any], batch_idx: int) -> None:
        # Each batch has a seed, so the global step determines both the batch order and the dropout masks.
        torch.default_generator.manual_seed(batch["seed"])
        if self.device.type == "cuda":
            torch.cuda.manual_seed(batch["seed"])

    def training_step(self, batch: dict[str, Any], batch_idx: int) -> Tensor:
        """Return the scalar loss.

        Args:
            batch: `inputs` for `forward`, `targets` [B], and `share`, by which this rank's mean loss is multiplied.
            batch_idx: The index of the batch in the epoch.
        """
        return self.loss(self(batch["inputs"]), batch["targets"]).mean() * batch["share"]

    def validation_step(self, batch: dict[str, Any], batch_idx: int) -> None:
        if batch["share"]:
            logits, targets = self(batch["inputs"]), batch["targets"]
            self.scores.update(logits.argmax(1), targets)
            self.mean_loss.update(nn.functional.cross_entropy(logits, targets, reduction="none"))

    def test_step(self, batch: dict[str, Any], batch_idx: int) -> None:
        self.validation_step(batch, batch_idx)

    def on_validation_epoch_end(self) -> None:
        self._log_scores("val")

    def on_test_epoch_end(self) -> None:
        self._log_scores("test")

    def _log_scores(self, split: str) -> None:
        scores = {**self.scores.compute(), "loss": self.mean_loss.compute()}
        self.log_dict({f"{split}/{name}": value for name, value in scores.items()})
        self.scores.reset()
        self.mean_loss.reset()

    def configure_optimizers(self) -> Any:
        trainable_weights = [weight for weight in self.parameters() if weight.requires_grad]
        parameter_groups = [
            {"params": [weight for weight in trainable_weights if weight.ndim > 1]},
            {"params": [weight for weight in trainable_weights if weight.ndim <= 1], "weight_decay": 0.0},
        ]
        # Only a fused step can skip an fp16 overflow without synchronising with the host.
        supports_fused = getattr(self._optimizer, "func", None) in (torch.optim.AdamW, torch.optim.Adam)
        optimizer = (
            self._optimizer(parameter_groups, fused=True) if supports_fused else self._optimizer(parameter_groups)
        )
        scheduler = torch.optim.lr_scheduler.LambdaLR(optimizer, lambda step: self._schedule(step))
        return {"optimizer": optimizer, "lr_scheduler": {"scheduler": scheduler, "interval": "step"}}

    def configure_gradient_clipping(
        self, optimizer: Any, gradient_clip_val: float | None = None, gradient_clip_algorithm: str | None = None
    ) -> None:
        """Unscale and clip the gradients. Lightning's implementation rejects a fused optimiser in fp16."""
        if gradient_clip_val:
            scaler = getattr(self.trainer.precision_plugin, "scaler", None)
            if scaler and getattr(optimizer, "_step_supports_amp_scaling", False):
                scaler.unscale_(optimizer)
            clip_gradients = (
                nn.utils.clip_grad_value_ if gradient_clip_algorithm == "value" else nn.utils.clip_grad_norm_
            )
            clip_gradients(
                [weight for group in optimizer.param_groups for weight in group["params"]], gradient_clip_val
            )

    def state_dict(self, *args: Any, **kwargs: Any) -> dict[str, Tensor]:  # type: ignore[override]
        subclass_state = {_MODULE_PREFIX + name: value for name, value in self._get_subclass_state().items()}
        return self.network.get_trainable_state() | self.loss.state_dict(prefix=_LOSS_PREFIX) | subclass_state

    def load_state_dict(self, state_dict: Mapping[str, Any], strict: bool = True, assign: bool = False) -> None:
        self.loss.load_state_dict(_select_by_prefix(state_dict, _LOSS_PREFIX))
        self.network.load_trainable_state(
            {name: value for name, value in state_dict.items() if not name.startswith((_LOSS_PREFIX, _MODULE_PREFIX))}
        )
        self._load_subclass_state(_select_by_prefix(state_dict, _MODULE_PREFIX))

    def _get_subclass_state(self) -> dict[str, Any]:
        """Return the state outside `network` and `loss`, without aliases of their tensors such as `self.encoder`."""
        aliased_ids = {
            id(tensor) for part in (self.network, self.loss) for tensor in chain(part.parameters(), part.buffers())
        }
        return {
            name: value.detach() if isinstance(value, Tensor) else value
            for name, value in super().state_dict(keep_vars=True).items()
            if not name.startswith(("network.", _LOSS_PREFIX)) and id(value) not in aliased_ids
        }

    def _load_subclass_state(self, state: dict[str, Any]) -> None:
        if missing_names := self._get_subclass_state().keys() - state.keys():
            # Format-1 checkpoints may hold no subclass state.
            log.warning("The checkpoint lacks %s, which keep their initial values.", ", ".join(sorted(missing_names)))
        submodules = dict(self.named_modules())
        for name, value in state.items():
            parent_name, _, buffer_name = name.rpartition(".")
            parent = submodules.get(parent_name)
            # A buffer may start as None or change its shape, and `load_state_dict` only copies into equal shapes.
            if parent is not None and buffer_name in parent._buffers:
                buffer = parent._buffers[buffer_name]
                if buffer is None or buffer.shape != value.shape:
                    setattr(parent, buffer_name, value.to(self.device, copy=True))
        if state and (unexpected_names := super().load_state_dict(state, strict=False).unexpected_keys):
            raise MaryadaError(f"The checkpoint holds {min(unexpected_names)}, which {type(self).__name__} lacks.")


def _select_by_prefix(state: Mapping[str, Any], prefix: str) -> dict[str, Any]:
    return {name.removeprefix(prefix): value for name, value in state.items() if name.startswith(prefix)}
