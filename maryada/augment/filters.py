"""Filters that reject augmented rows."""

__lazy_modules__ = [
    "maryada.models.adapters",
    "maryada.models.encoders",
    "maryada.models.heads",
    "maryada.models.network",
    "maryada.models.precision",
    "sklearn.feature_extraction.text",
    "sklearn.metrics.pairwise",
]

import random
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
from sklearn.feature_extraction.text import HashingVectorizer
from sklearn.metrics.pairwise import cosine_similarity

from maryada.corpus.rows import Row
from maryada.inference.classifier import Classifier
from maryada.models.adapters import Frozen
from maryada.models.encoders import Pretrained
from maryada.models.heads import Mean
from maryada.models.network import Network
from maryada.models.precision import choose_device
from maryada.text.aksharas import is_well_formed
from maryada.text.scripts import detect_main_script
from maryada.text.words import split_words

_REFERENCE_TEXT_COUNT = 200


@dataclass
class Filters:
    """Rejects augmented texts that are ill-formed, dissimilar to their source, or unlikely to have its label.

    Args:
        train: The training rows, from which pairs of unrelated texts are sampled.
        guide: Returns the guide model. It is called only if `min_belief` is set.
        min_similarity: The quantile of the unrelated pairs' cosine similarities that a text must reach with its source.
            A fixed cosine would not be comparable between encoders. None disables the filter.
        encoder: The encoder whose mean token states embed the texts. None uses character n-grams.
        min_belief: The minimum probability that the guide must assign to the source's label. None disables the filter.
        device: The device for `encoder`.
    """

    train: Sequence[Row]
    guide: Callable[[], Classifier]
    min_similarity: float | None = 0.95
    encoder: str | None = None
    min_belief: float | None = None
    device: str = "auto"

    def __call__(self, sources: Sequence[Row], texts: Sequence[str]) -> list[str | None]:
        """Return the rejection reason for each of `texts`, or None if it is accepted."""
        reasons = [
            None if _has_valid_script(source.clean, text) else "invalid script"
            for source, text in zip(sources, texts, strict=True)
        ]
        if texts and self.min_similarity is not None:
            similarities = _compute_cosines(
                self._embed([source.clean for source in sources]), self._embed(texts)
            ).diagonal()
            reasons = [
                reason or ("drifted meaning" if similarity < self._similarity_threshold else None)
                for reason, similarity in zip(reasons, similarities, strict=True)
            ]
        if texts and self.min_belief is not None:
            guide = self.guide()
            for index, probabilities in enumerate(guide.predict_proba(texts)):
                if probabilities[guide.classes.index(sources[index].label or "")] < self.min_belief:
                    reasons[index] = reasons[index] or "label not believed"
        return reasons

    @cached_property
    def _reference_texts(self) -> list[str]:
        unique_texts = list(dict.fromkeys(row.clean for row in self.train))
        return random.Random(0).sample(unique_texts, min(len(unique_texts), _REFERENCE_TEXT_COUNT))

    @cached_property
    def _similarity_threshold(self) -> float:
        vectors = self._embed(self._reference_texts)
        return float(
            np.quantile(
                _compute_cosines(vectors, vectors)[np.triu_indices(len(self._reference_texts), 1)],
                self.min_similarity or 0,
            )
        )

    @cached_property
    def _embed(self) -> Callable[[Sequence[str]], Any]:
        if self.encoder is None:
            return HashingVectorizer(analyzer="char_wb", ngram_range=(2, 4), alternate_sign=False).transform
        network = Network(
            Pretrained(self.encoder), Frozen(), Mean, 2, device=choose_device(self.device)
        ).move_to_device()

        def compute_features(texts: Sequence[str]) -> np.ndarray:
            return network.map_texts(network.compute_features, texts, lambda _: None).numpy()

        mean_vector = compute_features(self._reference_texts).mean(
            0
        )  # some encoders' vectors all share one dominant direction
        return lambda texts: compute_features(texts) - mean_vector


def _compute_cosines(row_vectors: Any, column_vectors: Any) -> np.ndarray:
    cosines: np.ndarray = cosine_similarity(row_vectors, column_vectors)
    return cosines


def _has_valid_script(source: str, text: str) -> bool:
    """Return whether every word that `text` adds to `source` is well formed and in one of the source's scripts."""
    source_words = set(split_words(source))
    scripts = {"none", "mixed", *map(detect_main_script, source_words)}
    new_words = [
        word
        for word in set(split_words(text)) - source_words
        if any(letter.isalnum() or "\u0900" <= letter <= "\u0dff" for letter in word)
    ]
    return all(is_well_formed(word) and detect_main_script(word) in scripts for word in new_words if word not in "।॥")
