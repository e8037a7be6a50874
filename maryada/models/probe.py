"""Train only the head, on features that the frozen encoder computes once for each text."""

from collections.abc import Callable, Sequence

import torch
from torch import Tensor, nn

from maryada.models.network import Network
from maryada.terminal import ProgressBar

# Tuned on validation rows: docs/transfer.md has the measurements.
_FULL_STRENGTH_ROW_COUNT, _STRENGTH_EXPONENT, _BIAS_VARIANCE_RATIO = 1000, 2, 400


class CachedFeatures:
    """A replacement for `Collator` whose batches hold the head's input features instead of token ids."""

    def __init__(self, network: Network) -> None:
        self._network = network

    def encode(self, texts: Sequence[str]) -> list[Tensor]:
        unique_texts = list(dict.fromkeys(texts))
        with ProgressBar("Encoding", len(unique_texts)) as progress_bar:
            features = dict(
                zip(
                    unique_texts,
                    self._network.map_texts(self._network.compute_features, unique_texts, progress_bar.update),
                    strict=True,
                )
            )
        return [features[text] for text in texts]

    def collate(self, features: Sequence[Tensor]) -> Tensor:
        return torch.stack(list(features))


def compute_update_strength(row_count: int) -> float:
    """Return the `strength` with which `row_count` labelled target rows update a source model's head."""
    return float(min(row_count / _FULL_STRENGTH_ROW_COUNT, 1) ** _STRENGTH_EXPONENT)


def solve_linear_head(
    linear: nn.Linear,
    features: Tensor,
    targets: Tensor,
    loss: Callable[[Tensor, Tensor], Tensor],
    row_weights: Tensor,
    C: float,
    strength: float = 1.0,
) -> None:
    """Update `linear` to minimise C · Σ row_weight · loss + ½ |weight_delta|², by L-BFGS on standardised features.

    From zero weights and with cross-entropy, this is logistic regression. From a source model's weights, the penalty
    regularises towards those weights.

    Args:
        linear: The layer to update in place.
        features: [row_count, H].
        targets: Class indices, [row_count].
        loss: Maps logits and targets to a loss for each row.
        row_weights: [row_count].
        C: The inverse regularisation strength.
        strength: Below 1, it multiplies `C`, penalises the bias update too, and shrinks each feature's variance towards
            the mean variance. A few rows are linearly separable, so at full strength they would overwrite the head.
    """
    with torch.no_grad():
        initial_logits = linear(features.float()).double()
    features = features.double()
    mean, std_dev = features.mean(0), features.std(0, correction=0)
    if strength < 1:
        std_dev = (strength * std_dev.square() + (1 - strength) * std_dev.square().mean()).sqrt()
    std_dev[std_dev < 1e-8] = 1
    standardised = (features - mean) / std_dev
    weight_delta = standardised.new_zeros(linear.weight.shape, requires_grad=True)
    bias_delta = standardised.new_zeros(linear.bias.shape, requires_grad=True)
    solver = torch.optim.LBFGS(
        [weight_delta, bias_delta], max_iter=2000, tolerance_grad=1e-5, line_search_fn="strong_wolfe"
    )
    # With two classes scikit-learn penalises one vector, the difference of these two, which doubles the penalty.
    penalty = (1.0 if linear.out_features == 2 else 0.5) / (C * strength * len(features))
    bias_penalty = penalty * (1 - strength) / _BIAS_VARIANCE_RATIO

    def compute_objective() -> Tensor:
        solver.zero_grad()
        value = (row_weights * loss(initial_logits + standardised @ weight_delta.T + bias_delta, targets)).mean()
        value = value + penalty * weight_delta.square().sum() + bias_penalty * bias_delta.square().sum()
        value.backward()
        return value.detach()

    solver.step(compute_objective)
    with torch.no_grad():
        linear.weight.add_(weight_delta / std_dev)
        linear.bias.add_(bias_delta - (weight_delta / std_dev) @ mean)
