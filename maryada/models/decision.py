"""The temperature and the threshold that map probabilities to labels, fitted on held-out predictions."""

__lazy_modules__ = ["scipy.optimize", "scipy.special"]

from dataclasses import dataclass

import numpy as np
from scipy.optimize import minimize_scalar
from scipy.special import softmax

from maryada.errors import MaryadaError

AIMS = ("macro_f1", "recall", "precision")


@dataclass(frozen=True)
class Decision:
    """A text is abusive when its calibrated probability reaches `threshold`. With None, the argmax is used."""

    temperature: float = 1.0
    threshold: float | None = None

    def __str__(self) -> str:
        threshold = "" if self.threshold is None else f" decision.threshold={self.threshold:.4f}"
        return f"decision.temperature={self.temperature:.4f}{threshold}"

    def calibrate(self, probabilities: np.ndarray) -> np.ndarray:
        """Return `probabilities` [rows, classes] with the temperature applied."""
        return (
            probabilities if self.temperature == 1 else softmax(_compute_log(probabilities) / self.temperature, axis=1)
        )

    def choose(self, probabilities: np.ndarray) -> np.ndarray:
        """Return class indices [rows] for calibrated `probabilities` [rows, classes]."""
        if self.threshold is None:
            return probabilities.argmax(1)
        return (probabilities[:, 1] >= self.threshold).astype(int)


@dataclass(frozen=True)
class DecisionConfig:
    """Which values to fit on held-out rows, and which are fixed. `at` is the recall or precision to reach."""

    calibrate: bool = False
    aim: str | None = None
    at: float | None = None
    temperature: float = 1.0
    threshold: float | None = None

    @property
    def needs_rows(self) -> bool:
        return self.calibrate or self.aim is not None

    @property
    def fixed_decision(self) -> Decision:
        return Decision(self.temperature, self.threshold)

    def validate(self, binary: bool) -> None:
        """Raise if the fields conflict, or if they require a threshold and the task is not `binary`."""
        if self.aim is not None and self.aim not in AIMS:
            raise MaryadaError(f"decision.aim must be one of {', '.join(AIMS)}; got {self.aim!r}.")
        if (self.aim in ("recall", "precision")) != (self.at is not None):
            raise MaryadaError(
                "An aim of recall or precision and its level (decision.at= or --at) must be set together; "
                f"got aim={self.aim} and at={self.at}."
            )
        if self.aim and self.threshold is not None:
            raise MaryadaError(f"Set decision.aim={self.aim} or decision.threshold={self.threshold}, but not both.")
        if self.calibrate and self.temperature != 1:
            raise MaryadaError(f"Set decision.calibrate=true or decision.temperature={self.temperature}, but not both.")
        if not binary and (self.aim or self.threshold is not None):
            raise MaryadaError("A threshold needs a task that is abusive or not. For your own files: data.positive=.")

    def fit(self, probabilities: np.ndarray, targets: np.ndarray) -> Decision:
        """Fit the requested values on held-out `probabilities` [rows, classes] and class indices `targets` [rows]."""
        if self.needs_rows and (class_count := len(set(targets.tolist()))) < 2:
            raise MaryadaError(
                "decision.calibrate and decision.aim require held-out rows of at least 2 classes; "
                f"got {class_count}. Rows that the model was fitted on do not count."
            )
        temperature = self.temperature
        if self.calibrate:
            is_uncertain = probabilities.max(1) < 1  # no temperature changes a blank text's probability of exactly 1
            if is_uncertain.any():
                temperature = _fit_temperature(_compute_log(probabilities[is_uncertain]), targets[is_uncertain])
        if self.aim is None:
            return Decision(temperature, self.threshold)
        scores = Decision(temperature).calibrate(probabilities)[:, 1]
        return Decision(temperature, _select_threshold(scores, targets, self.aim, self.at or 0.0))


def compute_log_odds(probabilities: np.ndarray) -> np.ndarray:
    """Return the abusive class's log-odds [rows], given a binary task's `probabilities` [rows, 2]."""
    log_odds: np.ndarray = _compute_log(probabilities[:, 1]) - _compute_log(probabilities[:, 0])
    return log_odds


def _fit_temperature(logits: np.ndarray, targets: np.ndarray) -> float:
    """Return the T in [0.05, 20] that minimises the log loss of softmax(logits / T) (Guo et al., 2017)."""

    def compute_log_loss(log_temperature: float) -> float:
        probabilities = softmax(logits / np.exp(log_temperature), axis=1)
        return float(-_compute_log(probabilities[np.arange(len(targets)), targets]).mean())

    return float(np.exp(minimize_scalar(compute_log_loss, bounds=np.log([0.05, 20])).x))


def _compute_log(probabilities: np.ndarray) -> np.ndarray:
    return np.log(np.maximum(probabilities, 1e-300))


def _select_threshold(scores: np.ndarray, targets: np.ndarray, aim: str, level: float) -> float:
    """Return the best threshold for `aim`. The candidates are the midpoints below each distinct score."""
    unique_scores = np.unique(scores)
    thresholds = (unique_scores + np.concatenate([[0.0], unique_scores[:-1]])) / 2
    row_count, positive_count = len(scores), int(targets.sum())
    flagged_counts = row_count - np.searchsorted(np.sort(scores), unique_scores)  # [thresholds]
    true_positives = positive_count - np.searchsorted(np.sort(scores[targets == 1]), unique_scores)
    if aim == "recall":
        return float(thresholds[true_positives / positive_count >= level].max())
    if aim == "precision":
        precisions = true_positives / flagged_counts
        if not (precisions >= level).any():
            raise MaryadaError(f"No threshold has a precision of {level}. The best is {precisions.max():.3f}.")
        return float(thresholds[precisions >= level].min())
    true_negatives = row_count - positive_count - (flagged_counts - true_positives)
    macro_f1 = true_positives / (flagged_counts + positive_count)
    macro_f1 += true_negatives / (2 * row_count - flagged_counts - positive_count)
    ties = thresholds[np.isclose(macro_f1, macro_f1.max(), rtol=0, atol=1e-12)]
    return float(ties[np.abs(ties - 0.5).argmin()])
