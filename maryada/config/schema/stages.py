"""The `augment`, `self_training` and `decision` groups."""

from typing import Annotated, Literal

from pydantic import Field

from maryada.config.schema.fields import (
    Fraction,
    Node,
    NonNegativeInt,
    OpenFraction,
    Part,
    PositiveFloat,
    PositiveInt,
    Text,
)
from maryada.config.schema.model import ModelSettings


class AugmenterSettings(Part):
    operations: list[str] = Field(default_factory=list)
    """`edits`: the operations to draw from. `augment=edits` lists all ten."""
    rate: Fraction = 0.2
    """`edits`: the fraction of a text's words to change."""
    masked_lm: Text | None = "FacebookAI/xlm-roberta-base"
    """`edits`: the masked language model. null: no contextual edits."""
    lexicon: Text | None = None
    """`edits`: a file of synonyms."""
    name: Text | None = None
    """`back_translation` and `paraphrase`: the generator's hub name or directory, which each choice sets."""
    language: Text | None = None
    """`back_translation` and `paraphrase`: the texts' language, which each choice takes from `data.language`."""
    pivot: Text = "en"
    """`back_translation`: the intermediate language."""
    beams: PositiveInt = 4
    """`back_translation` and `paraphrase`: the beam width."""
    context: NonNegativeInt = 1
    """With `guidance=edit`, the words on each side of a top word that are rewritten with it."""


class FilterSettings(Node):
    min_similarity: Fraction | None = 0.95
    """Keep a new row if it is more similar to its source than this fraction of unrelated pairs. null: keep all."""
    encoder: Text | None = None
    """The encoder that measures similarity. null: character n-grams."""
    min_belief: Fraction | None = None
    """The least probability that the guide model must give a new row's label."""


class AugmentSettings(Node):
    methods: dict[str, AugmenterSettings] = Field(default_factory=dict)
    rows: Literal["minority", "all"] = "minority"
    """The rows to augment."""
    balance: PositiveFloat = 1.0
    """`rows=minority`: each smaller class grows to this fraction of the largest."""
    copies: PositiveInt = 1
    """`rows=all`: new rows for each training row."""
    guidance: Literal["none", "edit", "protect"] = "none"
    """Whether the words that a guide model relies on most are the ones changed, or the ones kept."""
    top_k: PositiveInt = 3
    """The number of such words in each text."""
    steps: PositiveInt = 8
    """The initial steps of integrated gradients."""
    max_steps: PositiveInt = 32
    """The most steps of integrated gradients."""
    baseline: Literal["pad", "mask", "zero", "mean"] = "pad"
    """The baseline embedding of integrated gradients."""
    filters: FilterSettings | None = Field(default_factory=FilterSettings)


class SelfTrainingSettings(Node):
    share: OpenFraction | None = None
    """The fraction of unlabelled texts to label abusive. null, with shots only: those that the teacher flags."""
    keep: Annotated[float, Field(gt=0, le=1)] = 0.6
    """The most confident fraction of each class, on which the student trains."""
    student: ModelSettings
    """The student, with the keys of `model`. `self_training=svm` sets it."""


class DecisionSettings(Node):
    calibrate: bool = False
    """Whether a temperature is fitted on the validation rows."""
    aim: Literal["macro_f1", "recall", "precision"] | None = None
    """The objective for which a threshold is selected on the validation rows."""
    at: Fraction | None = None
    """The recall or precision that the threshold must reach."""
    temperature: PositiveFloat = 1.0
    """A fixed temperature."""
    threshold: Fraction | None = None
    """A fixed threshold on the abusive class's probability."""


# Every key is set, because the keys of a config are part of its run's hash.
NO_DECISION = DecisionSettings(calibrate=False, aim=None, at=None, temperature=1.0, threshold=None)
