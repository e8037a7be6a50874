"""The `data` and `sampling` groups."""

from typing import Annotated, Literal

from pydantic import Field

from maryada.config.schema.fields import (
    Fraction,
    FractionBelowOne,
    Node,
    NonNegativeInt,
    OpenFraction,
    Part,
    PositiveInt,
    Scalar,
    Text,
)
from maryada.text.normalise import BEHAVIOR_VERSION


class NormaliseSettings(Node):
    handles: Literal["keep", "drop"] = "drop"
    """Whether @handles are removed from texts."""
    links: Literal["keep", "drop"] = "drop"
    """Whether links are removed from texts."""
    emoji: Literal["keep", "drop"] = "keep"
    """Whether emoji are removed from texts."""
    version: Annotated[int, Field(ge=1, le=BEHAVIOR_VERSION)] = BEHAVIOR_VERSION
    """The version of the normaliser's rules. A saved model keeps the one that it was trained with."""


class ExtraFile(Node):
    path: Text
    """The file."""
    positive: Scalar | list[Scalar] | None = None
    """Its abusive labels, if their spelling does not say so."""
    labels: dict[Scalar, Scalar] | None = None
    """A map from each of its labels to a class of the run."""
    text_column: Scalar | None = None
    """Its text column. null: as in the training file, or else found by name."""
    label_column: Scalar | None = None
    """Its label column. null: as in the training file, or else found by name."""


class DataSettings(Part):
    name: Text = "custom"
    """The corpus's name in run directories and reports."""
    reader: Part = Field(default_factory=Part)
    """The function that reads the corpus, and its arguments."""
    train: Text | None = None
    """Your training file, with `data=custom`."""
    val: Text | None = None
    """Your validation file. null: held out from the training file. `none`: no validation."""
    test: Text | None = None
    """Your test file, with or without labels. null: held out from the training file. `none`: no test."""
    text_column: Scalar | None = None
    """The text column's name, or its number from 1. null: found by name."""
    label_column: Scalar | None = None
    """The label column's name, or its number from 1. null: found by name."""
    positive: Scalar | list[Scalar] | None = None
    """The abusive labels of your files. Setting it makes the task binary."""
    labels: Text = "binary"
    """The label set of `data=malayalam_youtube`: `binary` or `five`."""
    language: Text | None = None
    """`hi`, `mr`, `ta` or `ml`, for translation and paraphrasing."""
    split: Literal["official", "paper"] = "official"
    """The organisers' splits, or those of the paper that used the corpus."""
    has_paper_split: bool = False
    """Whether the corpus supports `data.split=paper`."""
    split_seed: NonNegativeInt = 0
    """The seed of the held-out splits and the folds."""
    val_share: FractionBelowOne | None = None
    """The fraction of training rows held out for validation. null: 0.1, if the corpus has no validation split."""
    test_share: FractionBelowOne = 0.1
    """The fraction of your training file held out as a test, if there is no test file."""
    test_on: Literal["val"] | None = None
    """`val` scores the validation rows in place of the test split."""
    select_on: Literal["unseen", "all"] = "unseen"
    """The validation rows that select epochs and settings: those that are not in training, or all."""
    folds: Annotated[int, Field(ge=2)] | None = None
    """The number of cross-validation folds."""
    fold: NonNegativeInt = 0
    """The fold that this run validates on, counted from 0."""
    fit_on: Literal["train", "train+val"] = "train"
    """The splits to train on."""
    extra: list[Text | ExtraFile] = Field(default_factory=list)
    """More training data: corpus names, files, or mappings such as `{path:b.csv,positive:1}`."""
    drop_duplicates: bool = False
    """Whether only the first training row of each text is kept."""
    max_code_mixing: Fraction | None = None
    """Drop training rows with a larger fraction of Latin-script words."""
    thin: OpenFraction | None = None
    """Drop training rows of one class until it is this fraction of the split."""
    thin_class: Scalar | None = None
    """The class that `data.thin` reduces. null: the abusive one."""
    normalise: NormaliseSettings = Field(default_factory=NormaliseSettings)
    batch_size: PositiveInt = 16
    """Texts in each batch, over all devices."""
    max_length: Annotated[int, Field(ge=4)] = 128
    """The most tokens that the encoder reads at once."""
    long_texts: Literal["windows", "cut"] = "windows"
    """Whether prediction reads a longer text in overlapping windows, or only its start."""
    num_workers: NonNegativeInt = 0
    """Processes that prepare training batches."""


class SamplingSettings(Part):
    drop: FractionBelowOne = 0.4
    """`resample`: the fraction of the largest class to drop."""
    add: NonNegativeInt = 250
    """`resample`: the copies added to each small class."""
    smallest: NonNegativeInt = 4
    """`resample`: the number of classes that count as small."""
