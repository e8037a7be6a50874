"""The member directories and the mixture weights of an ensemble."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np

from maryada.models.manifest import MEMBERS

_MAX_ITERATIONS, _WEIGHT_TOLERANCE = 5000, 1e-8


def get_member_directory(directory: Path, index: int) -> Path:
    return directory / MEMBERS / str(index)


def blend_probabilities(probabilities: Sequence[np.ndarray], weights: Sequence[float]) -> np.ndarray:
    """Return the weighted mean [rows, classes] of the members' `probabilities`."""
    mean: np.ndarray = np.average(probabilities, axis=0, weights=weights)
    return mean


def fit_weights(probabilities: Sequence[np.ndarray], targets: np.ndarray) -> np.ndarray:
    """Return the mixture weights [members] that minimise log loss, by expectation-maximisation.

    These vary less between samples than weights that maximise macro-F1.
    """
    row_indices = np.arange(len(targets))
    likelihoods = np.maximum([member[row_indices, targets] for member in probabilities], 1e-12)  # [members, rows]
    weights = np.full(len(likelihoods), 1 / len(likelihoods))
    for _ in range(_MAX_ITERATIONS):
        previous_weights, weights = weights, weights * (likelihoods / (weights @ likelihoods)).mean(1)
        if np.abs(weights - previous_weights).max() < _WEIGHT_TOLERANCE:
            break
    return weights
