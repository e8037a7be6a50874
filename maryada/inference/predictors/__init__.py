"""One `Predictor` class for each kind of saved model."""

from pathlib import Path
from pkgutil import resolve_name

from maryada.errors import MaryadaError
from maryada.inference.predictors.protocol import Predictor

# By `Manifest.kind`. These are import paths, so that a classical model imports no torch and a transformer no sklearn.
PREDICTORS = {
    "transformer": "maryada.inference.predictors.transformer.TransformerPredictor",
    "classical": "maryada.inference.predictors.classical.ClassicalPredictor",
    "ensemble": "maryada.inference.predictors.ensemble.EnsemblePredictor",
    "self_trained": "maryada.inference.predictors.self_trained.SelfTrainedPredictor",
}


def get_predictor_class(kind: str, directory: Path) -> type[Predictor]:
    """Return the class that loads and exports the model in `directory`, whose manifest has this `kind`."""
    if kind not in PREDICTORS:
        raise MaryadaError(
            f"{directory} holds a model of an unknown kind, {kind!r}. Expected: {', '.join(PREDICTORS)}."
        )
    predictor_class: type[Predictor] = resolve_name(PREDICTORS[kind])
    return predictor_class
