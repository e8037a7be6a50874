"""The inputs and outputs of the attribution methods, and the assembly of explanations from them."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import NamedTuple, Protocol

import numpy as np

from maryada.errors import MaryadaError
from maryada.models.manifest import Manifest
from maryada.text.words import split_words

BASELINES = ("pad", "mask", "zero", "mean")


@dataclass(frozen=True)
class AttributionOptions:
    """Integrated gradients start with `steps`, and add more until the error is within `tolerance` or at `max_steps`."""

    steps: int = 16
    max_steps: int = 512
    tolerance: float = 0.05
    baseline: str = "pad"  # the embedding that replaces each non-special token

    def __post_init__(self) -> None:
        if self.steps < 1:
            raise MaryadaError(f"steps must be at least 1; got {self.steps}.")
        if self.baseline not in BASELINES:
            raise MaryadaError(f"baseline must be one of {', '.join(BASELINES)}; got {self.baseline!r}.")


@dataclass(frozen=True)
class AttributionRequest:
    """The input of an attribution method."""

    texts: Sequence[str]  # normalised
    margin_weights: Sequence[np.ndarray]  # [classes] for each text: its margin is the logits times these
    options: AttributionOptions
    temperature: float  # of the model's `Decision`
    compute_probabilities: Callable[[Sequence[str]], np.ndarray]  # calibrated, [texts, classes]
    on_progress: Callable[[int], None]


class Attribution(NamedTuple):
    """The output of an attribution method for one text."""

    method: str
    scores: np.ndarray  # [words]
    change: float | None  # in the margin, from the baseline to the text
    step_count: int | None = None
    window_count: int = 1


@dataclass(frozen=True)
class Explanation:
    """Each word's contribution to the margin of `label`: its logit minus the mean of the other logits.

    The scores should sum to `change`, the margin's increase over a text with no words, and `error` is their relative
    difference from it. Both are None for the deletion method. A word that the model did not read scores 0.
    """

    text: str  # normalised
    prediction: str
    label: str
    probability: float  # of `label`
    words: list[str]
    scores: list[float]
    method: str
    change: float | None
    error: float | None
    steps: int | None
    note: str | None = None  # set if the text is blank, truncated or read in windows

    def get_top_indices(self, count: int) -> list[int]:
        """Return the indices of the `count` highest-scoring words, excluding punctuation and emoji."""
        indices = [index for index, word in enumerate(self.words) if word[0].isalpha()]
        return sorted(indices, key=lambda index: -self.scores[index])[:count]


class ExplainableModel(Protocol):
    """The part of `Classifier` that explanations use."""

    @property
    def manifest(self) -> Manifest: ...

    def predict_proba(self, texts: Sequence[str]) -> np.ndarray: ...

    def compute_probabilities(self, texts: Sequence[str]) -> np.ndarray: ...

    def decide(self, probabilities: np.ndarray) -> list[str]: ...

    def find_blank(self, texts: Sequence[str]) -> np.ndarray: ...

    def find_cut(self, texts: Sequence[str]) -> np.ndarray: ...

    def compute_attributions(self, request: AttributionRequest) -> list[Attribution]: ...


def explain_texts(
    model: ExplainableModel,
    texts: Sequence[str],
    labels: Sequence[str | None],
    options: AttributionOptions,
    on_progress: Callable[[int], None] = lambda _: None,
) -> list[Explanation]:
    """Explain each raw text's label. None selects the abusive class or, in a task without one, the predicted class."""
    manifest, classes = model.manifest, model.manifest.classes
    probabilities = model.predict_proba(texts)
    predictions = model.decide(probabilities)
    target_labels = [
        (label and classes.read(label)) or classes.positive or prediction
        for label, prediction in zip(labels, predictions, strict=True)
    ]
    targets = [classes.names.index(label) for label in target_labels]
    request = AttributionRequest(
        texts=[manifest.normaliser(text) for text in texts],
        margin_weights=[_compute_margin_weights(target, len(classes.names)) for target in targets],
        options=options,
        temperature=manifest.decision.temperature,
        compute_probabilities=model.compute_probabilities,
        on_progress=on_progress,
    )
    attributions = model.compute_attributions(request)
    is_blank, is_cut = model.find_blank(texts) & (manifest.harmless_index is not None), model.find_cut(texts)
    return [
        Explanation(
            text=request.texts[index],
            prediction=predictions[index],
            label=target_labels[index],
            probability=float(probabilities[index, targets[index]]),
            words=split_words(request.texts[index]),
            scores=scores.tolist(),
            method=method,
            change=change,
            error=None if change is None else compute_relative_error(float(scores.sum()), change),
            steps=step_count,
            note=_describe_input(is_blank[index], is_cut[index], window_count),
        )
        for index, (method, scores, change, step_count, window_count) in enumerate(attributions)
    ]


def compute_relative_error(total: float, change: float) -> float:
    """Return the completeness error of scores that sum to `total`, where the margin changed by `change`."""
    return abs(total - change) / max(abs(change), 1e-4)


def _compute_margin_weights(target: int, class_count: int) -> np.ndarray:
    """Return the weights [classes] whose product with logits is the margin of `target`: its log-odds, for 2 classes."""
    return np.where(np.arange(class_count) == target, 1.0, -1 / (class_count - 1))


def _describe_input(is_blank: bool, is_cut: bool, window_count: int) -> str | None:
    if is_blank:
        return "A blank text is never flagged, whatever the model's output."
    if is_cut:
        return "The text exceeds a transformer's max_length, and its end was not read."
    if window_count > 1:
        return f"The most abusive of {window_count} overlapping windows decides, and words outside it score 0."
    return None
