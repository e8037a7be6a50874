"""The groups that control the training loop, and its logging."""

from typing import Literal

from pydantic import Field

from maryada.config.schema.fields import Fraction, Node, NonNegativeFloat, Part, PositiveFloat, PositiveInt, Text


class TrainerSettings(Node):
    """Lightning's other keys would change the batch count, on which exact resumption depends."""

    accelerator: Literal["auto", "cpu", "gpu", "cuda"] = "auto"
    """The device type. `auto` uses a GPU if there is one."""
    devices: PositiveInt | Literal["auto"] = 1
    """The number of DDP processes on this node. `auto`: one for each GPU."""
    precision: Literal["auto", 32, "32-true", "16-mixed", "bf16-mixed"] = "auto"
    """`auto` is bf16 where the hardware has it, fp16 with loss scaling on other GPUs, and otherwise fp32."""
    max_epochs: PositiveInt | Literal[-1] | None = 4
    """The epoch limit. null or -1: none."""
    max_steps: PositiveInt | Literal[-1] | None = None
    """The limit on optimiser steps. Training ends at the first limit that it reaches."""
    accumulate_grad_batches: PositiveInt = 1
    """Batches in each optimiser step."""
    gradient_clip_val: NonNegativeFloat | None = 1.0
    """The gradient clipping threshold."""
    gradient_clip_algorithm: Literal["norm", "value"] | None = None
    """What is clipped. null: the norm."""
    activation_checkpointing: bool = False
    """Whether activations are recomputed in the backward pass, to save memory."""
    fast_kernels: bool = True
    """Whether Maryada's speed-ups are used. `false` runs only stock transformers and peft layers."""
    deterministic: bool | Literal["warn"] | None = None
    """Passed to Lightning's `Trainer`."""
    detect_anomaly: bool = False
    """Passed to Lightning's `Trainer`."""
    profiler: Literal["simple", "advanced", "pytorch"] | None = None
    """Passed to Lightning's `Trainer`."""


class OptimizerSettings(Part):
    lr: PositiveFloat = 2e-4
    """The peak learning rate. By default it is the adapter's entry in `rates`."""
    weight_decay: NonNegativeFloat = 0.01
    """Weight decay. Biases and norms have none."""


class ScheduleSettings(Node):
    shape: Literal["linear", "cosine", "constant"] = "linear"
    """The learning rate's decay after the warm-up."""
    warmup: Fraction = 0.1
    """The fraction of the steps over which the learning rate rises."""


class ShotSettings(Node):
    lr: PositiveFloat | None = None
    """The learning rate of the second stage. null: `optimizer.lr`, times `shots.lr_factor` with k shots."""
    steps: PositiveInt | None = None
    """The optimiser steps of the second stage. null: `shots.epochs` with k shots, otherwise the trainer's limits."""
    lr_factor: PositiveFloat = 1.0
    """The factor on `optimizer.lr` for k shots after a source. `encoder=minilm` sets 0.4."""
    epochs: PositiveInt = 5
    """The epochs over k shots after a source."""


class EarlyStoppingSettings(Part):
    patience: PositiveInt | None = 3
    """Stop after this many validations without a better macro-F1. null: never."""
    restore_best: bool = True
    """Whether the model ends with the weights of its best epoch."""


class CheckpointSettings(Part):
    every_n_steps: PositiveInt | None = None
    """Save a checkpoint at this interval of optimiser steps."""
    every_seconds: PositiveFloat | None = 60
    """Save a checkpoint at this interval, or less often if saving would take over 2% of the time."""


class CurveSettings(Part):
    every_n_steps: PositiveInt = 10
    """Log the training loss at this interval of optimiser steps."""


class LoggerSettings(Part):
    project: Text = "maryada"
    """`wandb`: the project."""
    entity: Text | None = None
    """`wandb`: the user or team. null: the login's default."""
    tags: list[Text] = Field(default_factory=list)
    """`wandb`: the run's tags."""
    mode: Literal["auto", "online", "offline"] = "auto"
    """`wandb`: `auto` is online if there is a login and a network."""
    upload_texts: bool = False
    """`wandb`: whether validation and test texts are uploaded with their predictions."""
