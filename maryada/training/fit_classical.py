"""Fit a scikit-learn model on TF-IDF features, without importing torch."""

import logging
import time
import warnings
from itertools import compress
from pathlib import Path

import numpy as np
from sklearn.exceptions import ConvergenceWarning

from maryada.config.schema.model import ModelSettings
from maryada.config.targets import bind_target
from maryada.corpus.rows import Corpus
from maryada.errors import MaryadaError
from maryada.models.classical.estimator import convert_to_arrays, save_classical
from maryada.models.classical.rare_terms import SHARED_TERMS, find_shared_terms
from maryada.models.classical.tfidf import Tfidf
from maryada.training.fit_context import FitContext, FitResult, Publish

log = logging.getLogger(__name__)

# Fixed, so that thresholds are comparable between fits. decision.calibrate fits an additional temperature.
_MARGIN_TEMPERATURE = 0.25
_AUGMENTED_ID_PREFIX = "new:"


def fit(context: FitContext, publish: Publish) -> FitResult:
    log.info("Device: cpu. Precision: float32.")
    context.run.update(device="cpu", precision="float32")
    return fit_and_save(context.run.model, context.config.model, context.corpus, context.config.seed, context.weights)


def fit_and_save(
    directory: Path, model: ModelSettings, corpus: Corpus, seed: int, weights: list[float] | None = None
) -> FitResult:
    estimator = bind_target(model.estimator, random_state=seed)()
    start_time = time.perf_counter()
    features = Tfidf.create(model.features.model_dump())
    targets = corpus.targets(corpus.train)
    matrix = features.fit_transform([row.clean for row in corpus.train], targets)
    with warnings.catch_warnings(record=True) as caught_warnings:
        warnings.simplefilter("always", ConvergenceWarning)
        try:
            estimator.fit(matrix, targets, sample_weight=weights)
        except ValueError as error:
            raise MaryadaError(f"model.estimator: {error}") from error
    if any(issubclass(warning.category, ConvergenceWarning) for warning in caught_warnings):
        log.warning("The solver stopped before it converged. Raise model.estimator.max_iter.")
    arrays = convert_to_arrays(estimator, len(corpus.classes.names))
    seconds = time.perf_counter() - start_time

    temperature = 1.0 if hasattr(estimator, "predict_proba") else _MARGIN_TEMPERATURE
    save_classical(features, arrays, directory)
    # An augmented row repeats its source's terms, so it does not count as a second occurrence.
    is_original = np.array([not row.id.startswith(_AUGMENTED_ID_PREFIX) for row in corpus.train])
    texts = [row.clean for row in compress(corpus.train, is_original)]
    np.save(directory / SHARED_TERMS, find_shared_terms(matrix[is_original], texts))
    cost = {
        "trainable_parameters": int(arrays["weights" if "weights" in arrays else "value"].size),
        "train_seconds": seconds,
        "texts_per_second": len(corpus.train) / seconds,
    }
    return FitResult({"features": model.features.model_dump(), "temperature": temperature}, cost)
