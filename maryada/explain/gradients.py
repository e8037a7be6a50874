"""Integrated gradients (Sundararajan et al., 2017) on a transformer's word embeddings."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
import torch
from torch import Tensor

from maryada.errors import MaryadaError
from maryada.explain.explanation import Attribution, AttributionRequest
from maryada.explain.quadrature import AdaptiveQuadrature
from maryada.models.network import Network
from maryada.text.words import find_word_spans


class TokenWindow(NamedTuple):
    """The tokens that determine a text's prediction: all of them, unless the text exceeds `max_length`."""

    ids: list[int]
    offsets: list[tuple[int, int]]  # each token's character span in the text
    text_mask: np.ndarray  # [tokens]: true for non-special tokens, which the baseline replaces
    window_count: int  # of the whole text


class _Integral(NamedTuple):
    """One text's path integral, from the baseline (alpha = 0) to the text (alpha = 1)."""

    window: TokenWindow
    margin_weights: np.ndarray  # [classes]
    quadrature: AdaptiveQuadrature


def attribute_by_gradients(
    request: AttributionRequest, network: Network, windows: Sequence[TokenWindow]
) -> list[Attribution]:
    """Attribute one window for each text. A batch packs points of several texts, until each is within tolerance."""
    collator, baseline = network.collator, _compute_baseline_embedding(network, request.options.baseline)
    integrals = [
        _Integral(window, margin_weights, AdaptiveQuadrature(request.options))
        for window, margin_weights in zip(windows, request.margin_weights, strict=True)
    ]
    attributions = {}
    for text_indices in collator.group_by_length([window.ids for window in windows], network.token_budget):
        group = [integrals[index] for index in text_indices]
        while points := [(integral, alpha) for integral in group for alpha in integral.quadrature.select_alphas()]:
            point_ids = [integral.window.ids for integral, _ in points]
            for point_indices in collator.group_by_length(point_ids, network.token_budget):
                _evaluate_points(network, baseline, [points[index] for index in point_indices])
        for index, (window, _, quadrature) in zip(text_indices, group, strict=True):
            scores = _sum_by_word(request.texts[index], window.offsets, quadrature.compute_integral())
            attributions[index] = Attribution(
                "integrated gradients", scores, quadrature.change, quadrature.step_count, window.window_count
            )
            quadrature.points.clear()
        request.on_progress(len(group))
    return [attributions[index] for index in range(len(windows))]


def _evaluate_points(network: Network, baseline: Tensor, points: Sequence[tuple[_Integral, float]]) -> None:
    """For each (integral, alpha), record the margin and its derivative [tokens] with respect to alpha."""
    sequences = [integral.window.ids for integral, _ in points]
    batch = network.collator.collate(sequences)
    spans = [slice(first, first + len(ids)) for first, ids in zip(batch.first.tolist(), sequences, strict=True)]
    token_alphas = np.ones(batch.owner.numel(), np.float32)
    for span, (integral, alpha) in zip(spans, points, strict=True):
        token_alphas[span][integral.window.text_mask] = alpha
    batch = batch.to(network.device)
    margin_weights = np.array([integral.margin_weights for integral, _ in points], np.float32)  # [points, classes]
    alphas = torch.tensor(token_alphas, device=network.device, requires_grad=True)

    def blend_embeddings(_module: Any, _inputs: Any, embeddings: Tensor) -> Tensor:
        return torch.lerp(baseline, embeddings.float(), alphas.view(*batch.owner.shape, 1)).to(embeddings.dtype)

    with torch.enable_grad():
        with network.encoder.get_input_embeddings().register_forward_hook(blend_embeddings), network.autocast():
            margins = (network(batch) * torch.tensor(margin_weights, device=network.device)).sum(1)
        # No text attends to another, so one backward pass gives the gradients of all of them.
        slopes = torch.autograd.grad(margins.sum(), alphas)[0].double().cpu().numpy()
    for span, margin, (integral, alpha) in zip(spans, margins.tolist(), points, strict=True):
        integral.quadrature.points[alpha] = margin, slopes[span] * integral.window.text_mask


@torch.no_grad()
def _compute_baseline_embedding(network: Network, baseline: str) -> Tensor:
    """Return the vector [embedding_size] that replaces each token at alpha = 0."""
    embedding: Any = network.encoder.get_input_embeddings()
    if baseline in ("zero", "mean"):
        ids = torch.arange(embedding.num_embeddings, device=network.device)
        total = sum(embedding(chunk).float().sum(0) for chunk in ids.split(8192))
        return torch.as_tensor(total) * (baseline == "mean") / len(ids)
    token_id = getattr(network.collator.tokenizer, f"{baseline}_token_id")
    if token_id is None:
        raise MaryadaError(f"baseline={baseline!r} requires a {baseline} token, which this tokenizer lacks.")
    return embedding(torch.tensor(token_id, device=network.device)).float()


def _sum_by_word(text: str, offsets: Sequence[tuple[int, int]], token_scores: np.ndarray) -> np.ndarray:
    """Return scores [words]. A token belongs to the first word that ends after its start, as a lone `▁` must."""
    ends = [end for _, end in find_word_spans(text)]
    if not ends:
        return np.zeros(0)
    word_indices = np.searchsorted(ends, [start for start, _ in offsets], side="right").clip(max=len(ends) - 1)
    return np.bincount(word_indices, token_scores[: len(offsets)], minlength=len(ends))
