"""The `model`, `encoder`, `adapter`, `head` and `loss` groups."""

from typing import Any, Literal

from pydantic import Field

from maryada.config.schema.fields import (
    CountOrFraction,
    Fraction,
    FractionBelowOne,
    Node,
    NonNegativeFloat,
    NonNegativeInt,
    Part,
    PositiveFloat,
    PositiveInt,
    Scalar,
    Text,
)


class FeatureSettings(Node):
    tokenizer: Text = "indicnlp"
    """`indicnlp` splits at spaces and punctuation. An encoder's hub name or directory gives its subwords."""
    words: NonNegativeInt = 2
    """The longest word n-gram. 0: no word features."""
    characters: NonNegativeInt = 5
    """The longest character n-gram. 0: no character features."""
    min_df: CountOrFraction = 1
    """The count or fraction of training texts that must contain a term."""
    sublinear: bool = True
    """Whether a term frequency is replaced by 1 + its logarithm."""
    contrast: NonNegativeFloat = 0
    """With two classes, the exponent of each term's naive Bayes weight. `model=svm` sets 0.5."""


class EstimatorSettings(Part):
    C: PositiveFloat = 0.1
    """`svm` and `logreg`: the inverse strength of the penalty. `logreg` sets 5."""
    class_weight: Literal["balanced"] | dict[Scalar, NonNegativeFloat] | None = "balanced"
    """`svm` and `logreg`: the weight of each class."""
    max_iter: PositiveInt = 2000
    """`svm` and `logreg`: the solver's iteration limit. `logreg` sets 100."""
    solver: str = "newton-cg"
    """`logreg`: scikit-learn's solver."""
    learning_rate: NonNegativeFloat = 0.1
    """`gradient_boosting`: the weight of each tree."""
    n_estimators: PositiveInt = 100
    """`gradient_boosting`: the number of trees."""
    max_depth: PositiveInt | None = 3
    """`gradient_boosting`: the depth of each tree."""
    max_features: CountOrFraction | Literal["sqrt", "log2"] | None = 0.1
    """`gradient_boosting`: the count or fraction of features tried at each split."""


class ModelSettings(Part):
    name: Text = "transformer"
    """The model's name in run directories and reports."""
    kind: Literal["transformer", "classical", "ensemble", "self_trained"] = "transformer"
    """The saved model's kind. The last two come only from a `source_run`."""
    features: FeatureSettings = Field(default_factory=FeatureSettings)
    estimator: EstimatorSettings = Field(default_factory=EstimatorSettings)


class EncoderSettings(Part):
    name: str = "FacebookAI/xlm-roberta-base"
    """A Hugging Face hub name, or a directory."""
    revision: Text | None = None
    """A branch, tag or commit. null: the cached or newest commit, which the run records."""
    config: dict[str, Any] = Field(default_factory=dict)
    """Overrides of the encoder's published config."""
    tokenizer: dict[str, Any] = Field(default_factory=dict)
    """Overrides of the tokenizer's published settings."""
    trust_remote_code: bool = False
    """Whether code that ships with the encoder may run."""


class AdapterSettings(Part):
    name: Text | None = "lora"
    """The adapter's name in reports, and its key in `rates`."""
    r: PositiveInt = 16
    """`lora` and `qlora`: the rank."""
    alpha: PositiveFloat = 32
    """`lora` and `qlora`: the update is scaled by alpha / r."""
    dropout: FractionBelowOne = 0.1
    """`lora` and `qlora`: dropout on the adapter's input."""
    targets: list[str] | None = None
    """`lora` and `qlora`: suffixes of layer names, such as `[query,value]`. null: every linear layer."""
    C: PositiveFloat = 1.0
    """`frozen`: the inverse strength of a linear head's penalty."""


class HeadSettings(Part):
    dropout: FractionBelowOne = 0.1
    """Dropout before the output layer. `head=conv` sets 0.2."""
    kernel_size: PositiveInt = 1
    """`conv`: the width of the convolution, in tokens."""


class LossSettings(Part):
    reduction: Literal["none", "mean", "sum"] = "none"
    """`cross_entropy`: PyTorch's reduction. `none` lets rows be weighted."""
    label_smoothing: Fraction = 0.0
    """`cross_entropy`: the probability mass that is spread over all classes."""
    gamma: NonNegativeFloat = 2.0
    """`focal`: the focusing exponent. `loss=weighted` sets 0."""
    weighted: bool = True
    """`focal` and `weighted`: whether a class has the weight rows / (classes × its rows)."""
