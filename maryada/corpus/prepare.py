"""Normalising, filtering and splitting a reader's rows."""

import logging
import random
from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace

from maryada.corpus.rows import SPLITS, Corpus, Row
from maryada.corpus.splits import draw_shots, split_fold, split_holdout
from maryada.errors import MaryadaError
from maryada.text.normalise import Normaliser, compute_loose_key
from maryada.text.scripts import compute_code_mixing_ratio

log = logging.getLogger(__name__)

_DEFAULT_VAL_FRACTION = 0.1


@dataclass(frozen=True)
class PreparationConfig:
    """The `data.*` keys common to all corpora. `val_share=None` means 0.1 if `Corpus.hold_out` contains 'val'."""

    split_seed: int = 0
    val_share: float | None = None
    test_share: float = 0.1
    test_on: str | None = None
    folds: int | None = None
    fold: int = 0
    fit_on: str = "train"
    drop_duplicates: bool = False
    max_code_mixing: float | None = None
    thin: float | None = None
    thin_class: str | None = None
    normalise: Mapping[str, str] = field(default_factory=dict)


def prepare_corpus(raw_corpus: Corpus, config: PreparationConfig, k: int | None = None, shot_seed: int = 0) -> Corpus:
    """Normalise, filter and split. With `k`, training is `k` rows of each class and there is no validation split."""
    normaliser = Normaliser(**config.normalise)  # type: ignore[arg-type]
    corpus = replace(
        raw_corpus, normaliser=normaliser, dropped=raw_corpus.dropped.copy(), files=dict(raw_corpus.files), hold_out=()
    )
    for split in SPLITS:
        setattr(
            corpus, split, [Row(row.id, row.text, row.label, normaliser(row.text)) for row in raw_corpus.rows(split)]
        )
    corpus.keep("train", (row for row in corpus.train if row.clean), "empty once normalised")
    if "test" in raw_corpus.hold_out:
        corpus.train, corpus.test = split_holdout(corpus.train, config.test_share, config.split_seed)
        _require_rows(corpus, "test")
    if config.test_on == "val":
        _split_off_validation(corpus, config.val_share or _DEFAULT_VAL_FRACTION, config.split_seed)
        corpus.val, corpus.test = [], corpus.val
        _require_rows(corpus, "test")
    if k is None:
        _create_validation_split(corpus, config, is_requested="val" in raw_corpus.hold_out)
    _filter_training_rows(corpus, config)
    if k is not None:
        shots = draw_shots(corpus.train, corpus.classes.names, k, shot_seed)
        shot_texts = {row.clean for row in shots}
        corpus.unlabelled = [row._replace(label=None) for row in corpus.train if row.clean not in shot_texts]
        corpus.train, corpus.val = shots, []
    if k != 0:
        _require_rows(corpus, "train")
        if len({row.label for row in corpus.train}) < 2:
            raise MaryadaError(f"Every training row has the label {corpus.train[0].label}. Training needs 2 classes.")
        labels = {row.label for row in corpus.train}
        if missing_classes := [name for name in corpus.classes.names if name not in labels]:
            log.warning("The train split has no row of class %s.", ", ".join(missing_classes))
    return corpus


def add_extra_rows(corpus: Corpus, name: str, rows: Sequence[Row]) -> None:
    """Append `rows` to the training split, except near copies of a validation or test text."""
    held_out_keys = {compute_loose_key(row.clean) for row in corpus.val + corpus.test}
    normalised_rows = [row._replace(id=f"{name}:{row.id}", clean=corpus.normaliser(row.text)) for row in rows]
    nonempty_rows = [row for row in normalised_rows if row.clean]
    new_rows = [row for row in nonempty_rows if compute_loose_key(row.clean) not in held_out_keys]
    corpus.train = corpus.train + new_rows
    corpus.dropped += Counter(
        {
            (name, "empty once normalised"): len(normalised_rows) - len(nonempty_rows),
            (name, "among the validation or test texts"): len(nonempty_rows) - len(new_rows),
        }
    )


def _create_validation_split(corpus: Corpus, config: PreparationConfig, is_requested: bool) -> None:
    if config.fit_on == "train+val":
        corpus.train, corpus.val = corpus.train + corpus.val, []
    elif config.folds:
        pooled_rows = corpus.train + corpus.val
        corpus.train, corpus.val = split_fold(pooled_rows, config.folds, config.fold, config.split_seed)
        _require_rows(corpus, "val")
    else:
        fraction = _DEFAULT_VAL_FRACTION * is_requested if config.val_share is None else config.val_share
        _split_off_validation(corpus, fraction, config.split_seed)


def _split_off_validation(corpus: Corpus, fraction: float, seed: int) -> None:
    if fraction and corpus.train and not corpus.val:
        corpus.train, corpus.val = split_holdout(corpus.train, fraction, seed)
        _require_rows(corpus, "val")


def _filter_training_rows(corpus: Corpus, config: PreparationConfig) -> None:
    if config.drop_duplicates:
        corpus.drop_duplicates(lambda row: row.clean)
    if (max_ratio := config.max_code_mixing) is not None:
        corpus.keep(
            "train", (row for row in corpus.train if compute_code_mixing_ratio(row.clean) <= max_ratio), "code-mixed"
        )
    if config.thin is not None:
        _downsample_class(corpus, config.thin, config.thin_class, config.split_seed)


def _downsample_class(corpus: Corpus, fraction: float, label: str | None, seed: int) -> None:
    """Drop training rows of one class until it is `fraction` of the split."""
    class_name = corpus.classes.positive if label is None else corpus.classes.read(str(label))
    if class_name is None:
        raise MaryadaError(f"data.thin={fraction} requires data.thin_class to name a class; got {label!r}.")
    class_indices = [index for index, row in enumerate(corpus.train) if row.label == class_name]
    surplus_count = len(class_indices) - round(fraction / (1 - fraction) * (len(corpus.train) - len(class_indices)))
    if surplus_count < 0:
        raise MaryadaError(
            f"data.thin={fraction}: {class_name} is only {len(class_indices) / len(corpus.train):.1%} of the rows."
        )
    get_random = random.Random(seed).random
    dropped_indices = set(sorted(class_indices, key=lambda _: get_random())[:surplus_count])
    corpus.keep("train", (row for index, row in enumerate(corpus.train) if index not in dropped_indices), "thinned")


def _require_rows(corpus: Corpus, split: str) -> None:
    if not corpus.rows(split):
        reasons = "".join(f" {count:,} dropped: {reason}." for (_, reason), count in corpus.dropped.items())
        raise MaryadaError(f"The {split} split is empty: there are too few distinct, usable rows.{reasons}")
