"""The predictor of a linear model or boosted trees on TF-IDF features. It imports no torch."""

__lazy_modules__ = ["maryada.models.classical.rare_terms", "maryada.models.hub"]

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import ClassVar, Self

import numpy as np
from scipy.special import softmax

from maryada.errors import MaryadaError
from maryada.explain.deletion import attribute_by_deletion
from maryada.explain.explanation import Attribution, AttributionRequest
from maryada.explain.linear import attribute_by_weights
from maryada.inference.predictors.protocol import ExportContext, ExportResult, OpenMember, Predictor
from maryada.models.classical.estimator import (
    compute_class_scores,
    is_linear,
    load_classical,
    save_classical,
    select_columns,
)
from maryada.models.classical.rare_terms import SHARED_TERMS, find_shared_terms
from maryada.models.classical.tfidf import Tfidf
from maryada.models.hub import is_local_directory
from maryada.models.manifest import LoadOptions, Manifest


@dataclass(frozen=True, eq=False)
class ClassicalPredictor(Predictor):
    """Probabilities are softmax(scores / temperature), so the highest score always has the highest probability."""

    explains_in_fp32: ClassVar[bool] = False

    features: Tfidf
    arrays: dict[str, np.ndarray]
    temperature: float

    @classmethod
    def load(cls, directory: Path, manifest: Manifest, load_options: LoadOptions, open_member: OpenMember) -> Self:
        features, arrays = load_classical(directory, manifest.spec["features"])
        return cls(features, arrays, manifest.spec["temperature"])

    def predict_proba(self, texts: Sequence[str], on_progress: Callable[[int], None]) -> np.ndarray:
        scores = compute_class_scores(self.arrays, self.features.transform(texts))
        on_progress(len(texts))
        return softmax(scores / self.temperature, axis=1)

    def find_cut(self, texts: Sequence[str]) -> np.ndarray:
        return np.zeros(len(texts), bool)

    def explain(self, request: AttributionRequest) -> list[Attribution]:
        if is_linear(self.arrays):
            return attribute_by_weights(request, self.features, self.arrays, self.temperature)
        return attribute_by_deletion(request)

    @classmethod
    def export(cls, source: Path, target: Path, manifest: Manifest, context: ExportContext) -> ExportResult:
        """Omit the terms that would identify a training row, unless `context.keep_rare_terms` is set."""
        features, arrays = load_classical(source, manifest.spec["features"])
        mask = _select_exported_terms(source, manifest, features, context)
        if not mask.any():
            raise MaryadaError(
                f"Every term of {source} occurs in only one training row, so an export would reveal the rows. "
                "Train on more rows or, if they are public, add --keep-rare-terms."
            )
        features, settings = features.select_terms(mask, manifest.spec["features"])
        save_classical(features, select_columns(arrays, mask), target)
        if settings["tokenizer"] != "indicnlp" and is_local_directory(settings["tokenizer"]):
            settings["tokenizer"] = f"./{Path(settings['tokenizer']).name}"  # omits the author's path
        term_count, removed_count = int(mask.sum()), int((~mask).sum())
        return ExportResult(
            replace(manifest, spec={**manifest.spec, "features": settings}),
            contents=[_describe_terms(term_count, removed_count, context.keep_rare_terms)],
            removed_term_count=removed_count,
        )


def _select_exported_terms(source: Path, manifest: Manifest, features: Tfidf, context: ExportContext) -> np.ndarray:
    """Return a mask [terms]: true where a term is exported."""
    if context.keep_rare_terms:
        return np.ones(sum(len(block.idf_) for block in features.blocks), bool)
    if (source / SHARED_TERMS).exists():
        return np.asarray(np.load(source / SHARED_TERMS))
    texts = list(map(manifest.normaliser, context.read_training_texts()))  # format 1 stores no mask
    return find_shared_terms(features.transform(texts), texts)


def _describe_terms(term_count: int, removed_count: int, keep_rare_terms: bool) -> str:
    terms = f"{term_count:,} TF-IDF terms (word and character n-grams of the training texts), as plain text"
    if keep_rare_terms:
        return f"{terms}. **Terms that occur in one training row are included, and can reveal its text.**"
    return (
        f"{terms}. Each occurs in at least two training rows that are not copies or near copies of each "
        f"other, and {removed_count:,} rarer terms were removed. A name that several rows mention is kept."
    )
