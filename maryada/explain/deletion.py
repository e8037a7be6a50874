"""Leave-one-word-out attribution, for models without gradients: trees and ensembles."""

import numpy as np

from maryada.explain.explanation import Attribution, AttributionRequest
from maryada.text.words import find_word_spans


def attribute_by_deletion(request: AttributionRequest) -> list[Attribution]:
    """Score each word by the decrease in the margin when that word is deleted."""
    attributions = []
    for text, margin_weights in zip(request.texts, request.margin_weights, strict=True):
        variants = [text, *(text[:start] + text[end:] for start, end in find_word_spans(text))]
        margins = np.log(np.maximum(request.compute_probabilities(variants), 1e-12)) @ margin_weights
        attributions.append(Attribution("deleting words", margins[0] - margins[1:], change=None))
        request.on_progress(1)
    return attributions
