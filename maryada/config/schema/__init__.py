"""The typed config. `docs/reference.md` is generated from these models."""

from typing import Literal

from pydantic import Field

from maryada.components import PREFIX
from maryada.config.schema.data import DataSettings, SamplingSettings
from maryada.config.schema.fields import NonNegativeInt, OpenNode, Part, PositiveFloat, Text
from maryada.config.schema.model import AdapterSettings, EncoderSettings, HeadSettings, LossSettings, ModelSettings
from maryada.config.schema.stages import NO_DECISION, AugmentSettings, DecisionSettings, SelfTrainingSettings
from maryada.config.schema.training import (
    CheckpointSettings,
    CurveSettings,
    EarlyStoppingSettings,
    LoggerSettings,
    OptimizerSettings,
    ScheduleSettings,
    ShotSettings,
    TrainerSettings,
)


class Rates(OpenNode):
    lora: PositiveFloat = 2e-4
    """LoRA's learning rate. `encoder=minilm` sets 5e-4."""
    qlora: PositiveFloat = 2e-4
    """QLoRA's learning rate, which follows `rates.lora`."""
    full: PositiveFloat = 2e-5
    """The learning rate of full fine-tuning."""
    frozen: PositiveFloat = 1e-3
    """The learning rate of a head that is trained in epochs on a frozen encoder."""


class Config(OpenNode):
    """The resolved config of one run."""

    data_dir: Text = "data"
    """The directory below which the named corpora are found."""
    output_dir: Text = "outputs"
    """The directory that receives `runs/`."""
    seed: NonNegativeInt = 0
    """The seed of initial weights, batch order, dropout, resampling and augmentation."""
    source: Text | None = None
    """A corpus to train on first."""
    source_split: Literal["official", "paper"] | None = None
    """The source's split. null: `data.split`, if the source has it."""
    source_run: Text | None = None
    """A finished run to start from, in place of `source`."""
    k: NonNegativeInt | Literal["all"] = "all"
    """Training examples of each class."""
    shot_seed: NonNegativeInt = 0
    """The seed that draws the k examples."""
    ensemble: Literal["weighted", "equal"] | None = None
    """Combine the runs of a sweep into one more run."""
    test: bool = True
    """Whether the test split is scored."""
    save_model: bool = True
    """Whether the weights are kept after scoring."""
    reuse: bool = False
    """Whether a run is kept although the code that decides its result has changed."""
    trust_code: bool = False
    """Whether a stored run may name classes and functions that are not Maryada's."""
    stages: dict[str, Part] = Field(default_factory=dict)
    """Your own stages, by name. They follow the fit and self-training, in order, and precede the decision."""
    callbacks: dict[str, Part] = Field(default_factory=dict)
    """Your own Lightning callbacks, by name."""
    module: Part = Field(default_factory=Part)
    """The `LightningModule`."""
    progress: Part = Field(default_factory=Part)
    """The callback that draws the progress bar."""
    data: DataSettings = Field(default_factory=DataSettings)
    sampling: SamplingSettings = Field(default_factory=SamplingSettings)
    model: ModelSettings = Field(default_factory=ModelSettings)
    encoder: EncoderSettings = Field(default_factory=EncoderSettings)
    adapter: AdapterSettings = Field(default_factory=AdapterSettings)
    head: HeadSettings = Field(default_factory=HeadSettings)
    loss: LossSettings = Field(default_factory=LossSettings)
    trainer: TrainerSettings = Field(default_factory=TrainerSettings)
    rates: Rates = Field(default_factory=Rates)
    optimizer: OptimizerSettings = Field(default_factory=OptimizerSettings)
    schedule: ScheduleSettings = Field(default_factory=ScheduleSettings)
    shots: ShotSettings = Field(default_factory=ShotSettings)
    early_stopping: EarlyStoppingSettings = Field(default_factory=EarlyStoppingSettings)
    checkpoint: CheckpointSettings = Field(default_factory=CheckpointSettings)
    curves: CurveSettings = Field(default_factory=CurveSettings)
    logger: LoggerSettings = Field(default_factory=LoggerSettings)
    augment: AugmentSettings = Field(default_factory=AugmentSettings)
    self_training: SelfTrainingSettings | None = None
    decision: DecisionSettings = Field(default_factory=DecisionSettings)

    @property
    def is_linear_probe(self) -> bool:
        """Whether the fit is a linear head on a frozen encoder, which is solved and not trained in epochs."""
        linear_heads = [PREFIX + name for name in ("standardised_head", "mean_head", "first_token_head")]
        frozen = self.adapter.target == PREFIX + "frozen_adapter" or self.adapter.target.endswith(".Frozen")
        return self.model.kind == "transformer" and frozen and self.head.target in linear_heads

    @property
    def has_decision(self) -> bool:
        """Whether a threshold or a temperature is set or requested."""
        return self.decision.model_dump() != NO_DECISION.model_dump()

    @property
    def is_few_shot_transfer(self) -> bool:
        return self.k != "all" and self.source is not None

    @property
    def uses_shot_settings(self) -> bool:
        return self.k != 0 and (self.k != "all" or self.source is not None)

    def get_fit_limits(self) -> tuple[int | None, int | None]:
        """Return this fit's (max_epochs, max_steps), where None is no limit."""
        if self.uses_shot_settings and self.shots.steps:
            return None, self.shots.steps
        if self.is_few_shot_transfer:
            return self.shots.epochs, None
        epochs, steps = self.trainer.max_epochs, self.trainer.max_steps
        return None if epochs == -1 else epochs, None if steps == -1 else steps

    def get_learning_rate(self) -> float:
        if self.uses_shot_settings and self.shots.lr:
            return self.shots.lr
        return self.optimizer.lr * (self.shots.lr_factor if self.is_few_shot_transfer else 1)
