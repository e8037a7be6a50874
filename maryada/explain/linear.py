"""Exact attribution for a linear model: each feature's value times its weight, divided among its source words."""

from collections import defaultdict
from collections.abc import Iterator, Mapping
from typing import Any

import numpy as np

from maryada.explain.explanation import Attribution, AttributionRequest
from maryada.models.classical.tfidf import Tfidf
from maryada.text.words import split_words


def attribute_by_weights(
    request: AttributionRequest, features: Tfidf, arrays: Mapping[str, np.ndarray], temperature: float
) -> list[Attribution]:
    """`arrays` are the linear estimator's, and `temperature` divides its scores before calibration."""
    weights, attributions = arrays["weights"], []  # [terms, outputs]
    for text, margin_weights in zip(request.texts, request.margin_weights, strict=True):
        output_weights = margin_weights[arrays["classes"]]
        if weights.shape[1] == 1:  # a binary estimator's one output s gives the logits (-s/2, s/2)
            output_weights = (output_weights[1:] - output_weights[:1]) / 2
        output_weights = output_weights / (temperature * request.temperature)
        attributions.append(_attribute_text(text, features, weights, output_weights))
        request.on_progress(1)
    return attributions


def _attribute_text(text: str, features: Tfidf, weights: np.ndarray, output_weights: np.ndarray) -> Attribution:
    chunks = text.split()
    chunk_scores, change, offset = np.zeros(len(chunks)), 0.0, 0
    for block in features.blocks:
        row = block.transform([text])
        contributions = row.data * (weights[offset + row.indices] @ output_weights)
        chunks_by_feature = defaultdict(list)
        for term, chunk_indices in _iterate_ngrams(block, [chunk.lower() for chunk in chunks]):
            chunks_by_feature[block.vocabulary_.get(term)].extend(chunk_indices)
        for feature, contribution in zip(row.indices, contributions, strict=True):
            chunk_indices = chunks_by_feature[feature]
            np.add.at(chunk_scores, chunk_indices, contribution / max(len(chunk_indices), 1))
        change, offset = change + float(contributions.sum()), offset + len(block.vocabulary_)
    # Character n-grams span punctuation, so a chunk's score is divided among its words in proportion to their length.
    scores = [
        score * len(word) / len(chunk)
        for chunk, score in zip(chunks, chunk_scores, strict=True)
        for word in split_words(chunk)
    ]
    return Attribution("weights", np.array(scores), change)


def _iterate_ngrams(block: Any, chunks: list[str]) -> Iterator[tuple[str, list[int]]]:
    """Yield each n-gram of a text, with the indices of the whitespace-separated `chunks` that it spans."""
    if block.analyzer == "char_wb":
        analyse = block.build_analyzer()
        yield from ((term, [index]) for index, chunk in enumerate(chunks) for term in analyse(chunk))
        return
    tokens = [(token, index) for index, chunk in enumerate(chunks) for token in block.tokenizer(chunk)]
    for length in range(1, block.ngram_range[1] + 1):
        for start in range(len(tokens) - length + 1):
            ngram = tokens[start : start + length]
            yield " ".join(token for token, _ in ngram), [index for _, index in ngram]
