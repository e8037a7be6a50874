"""The public interface to a saved model of any kind."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path
from typing import Any, Self

import numpy as np

from maryada.errors import MaryadaError
from maryada.explain.explanation import Attribution, AttributionOptions, AttributionRequest, Explanation, explain_texts
from maryada.inference.integrity import verify_model
from maryada.inference.predictors import get_predictor_class
from maryada.inference.predictors.protocol import Predictor
from maryada.models.manifest import LoadOptions, Manifest, find_model_directory

# Texts are deduplicated and sorted by length within chunks of this size, so that memory use is constant.
CHUNK_SIZE = 8192


@dataclass(frozen=True)
class Classifier:
    """A transformer, a classical model or an ensemble. It takes raw texts, and normalises them as in training."""

    manifest: Manifest
    scorer: Predictor
    directory: Path
    load_options: LoadOptions

    @classmethod
    def load(
        cls,
        path: str | Path,
        *,
        device: str = "auto",
        precision: str | None = None,
        encoder: str | None = None,
        trust_code: bool = False,
    ) -> Self:
        """Load a saved model.

        Args:
            path: A run directory or an export directory.
            device: auto, cpu or gpu.
            precision: "32-true" is slower than the default, and avoids the rounding error of half precision.
            encoder: The base encoder's directory, if it has moved.
            trust_code: Whether the model may use components that are not part of Maryada.
        """
        directory = find_model_directory(Path(path).expanduser())
        return cls.open(directory, LoadOptions(device, precision, encoder, trust_code))

    @classmethod
    def open(cls, directory: Path, load_options: LoadOptions) -> Self:
        """Verify and load the model whose `model.json` is in `directory`."""
        manifest = Manifest.read(directory)
        verify_model(directory)
        predictor = get_predictor_class(manifest.kind, directory).load(directory, manifest, load_options, cls.open)
        return cls(manifest, predictor, directory, load_options)

    @property
    def classes(self) -> list[str]:
        """The labels, in the order of `predict_proba`'s columns."""
        return list(self.manifest.classes.names)

    def predict(self, texts: str | Iterable[str]) -> list[str]:
        """Return one label for each text."""
        return self.decide(self.predict_proba(texts))

    def predict_proba(
        self, texts: str | Iterable[str], on_progress: Callable[[int], None] = lambda _: None
    ) -> np.ndarray:
        """Return probabilities [texts, classes]. `on_progress` receives the number of texts newly completed.

        A blank text (see `find_blank`) has probability 1 of not being abusive, if the model has such a class.
        """
        texts = _validate_texts(texts)
        probabilities = self.compute_probabilities(texts, on_progress)
        if (harmless_index := self.manifest.harmless_index) is not None:
            probabilities[self.find_blank(texts)] = np.arange(len(self.classes)) == harmless_index
        return probabilities

    def compute_probabilities(
        self, texts: Sequence[str], on_progress: Callable[[int], None] = lambda _: None
    ) -> np.ndarray:
        """Return probabilities as `predict_proba` does, but with the model's own output for a blank text."""
        probabilities = np.empty((len(texts), len(self.classes)))
        for start in range(0, len(texts), CHUNK_SIZE):
            chunk = texts[start : start + CHUNK_SIZE]
            index_by_text: dict[str, int] = {}
            indices = [index_by_text.setdefault(self.manifest.normaliser(text), len(index_by_text)) for text in chunk]
            on_progress(len(chunk) - len(index_by_text))
            unique_probabilities = self.scorer.predict_proba(list(index_by_text), on_progress)
            probabilities[start : start + CHUNK_SIZE] = unique_probabilities[indices]
        if not np.isfinite(probabilities).all():
            raise MaryadaError("The model's outputs are not finite. If it ran in fp16, try 32-true precision.")
        return self.manifest.decision.calibrate(probabilities)

    def decide(self, probabilities: np.ndarray) -> list[str]:
        """Return the labels for `predict_proba`'s output, by the model's threshold if it has one."""
        names = self.manifest.classes.names
        indices = self.manifest.decision.choose(probabilities)
        if self.manifest.classes.binary:
            indices = indices * (probabilities[:, 1] > 0)  # a blank text stays unflagged at a threshold of 0
        return [names[index] for index in indices]

    def find_blank(self, texts: Sequence[str]) -> np.ndarray:
        """Return a mask [texts]: true where a normalised text holds nothing but handles and links."""
        return np.fromiter(map(self.manifest.normaliser.is_blank, texts), bool, len(texts))

    def find_cut(self, texts: Sequence[str]) -> np.ndarray:
        """Return a mask [texts]: true where the model, or a member of it, truncates the text."""
        return self.scorer.find_cut(list(map(self.manifest.normaliser, texts)))

    def explain(self, texts: str | Iterable[str], label: str | None = None, **options: Any) -> list[Explanation]:
        """Return each word's contribution to the margin of `label`.

        Args:
            texts: Raw texts.
            label: By default the abusive class or, in a task without one, the predicted class.
            options: `steps`, `max_steps`, `tolerance` and `baseline`, for a transformer's integrated gradients.
        """
        texts = _validate_texts(texts)
        return explain_texts(self._explained_classifier, texts, [label] * len(texts), AttributionOptions(**options))

    def compute_attributions(self, request: AttributionRequest) -> list[Attribution]:
        """Attribute normalised texts by the method of this kind of model, at the loaded precision."""
        return self.scorer.explain(request)

    @cached_property
    def _explained_classifier(self) -> Self:
        """This classifier, reloaded in fp32 if its predictor's explanations require that."""
        if not self.scorer.explains_in_fp32 or self.load_options.precision == "32-true":
            return self
        return self.open(self.directory, replace(self.load_options, precision="32-true"))


def _validate_texts(texts: str | Iterable[str]) -> list[str]:
    # Iterating over a table yields its column names, and a set has no order to match the results to.
    if (
        isinstance(texts, Mapping | set | frozenset)
        or hasattr(type(texts), "columns")
        or getattr(texts, "ndim", 1) != 1
    ):
        raise MaryadaError(
            f"texts must be a string or a sequence of strings, not a {type(texts).__name__}. "
            "For a table, pass its text column, as in table['text']."
        )
    texts = [texts] if isinstance(texts, str) else list(texts)
    for index, text in enumerate(texts):
        if not isinstance(text, str):
            raise MaryadaError(f"Text {index} is {text!r}, not a string.")
    return texts
