"""The predictor of a teacher and its TF-IDF student."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np
from scipy.special import softmax

from maryada.inference.predictors.ensemble import EnsemblePredictor
from maryada.inference.predictors.protocol import ExportContext, ExportResult
from maryada.models.decision import compute_log_odds
from maryada.models.manifest import Manifest


@dataclass(frozen=True)
class SelfTrainedPredictor(EnsemblePredictor):
    """A weighted sum of the members' log-odds, plus `offset`."""

    offset: float

    def blend(self, member_probabilities: Sequence[np.ndarray]) -> np.ndarray:
        log_odds = np.dot(self.weights, list(map(compute_log_odds, member_probabilities))) + self.offset
        return softmax(np.stack([np.zeros_like(log_odds), log_odds], 1), axis=1)

    @classmethod
    def export(cls, source: Path, target: Path, manifest: Manifest, context: ExportContext) -> ExportResult:
        result = super().export(source, target, manifest, context)
        return replace(result, description_suffix=", with a TF-IDF student fitted on model-labelled texts")
