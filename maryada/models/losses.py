"""Losses. A loss that has a `counts` parameter receives the number of training rows of each class."""

from collections.abc import Sequence

import torch
from torch import Tensor, nn


class Focal(nn.Module):
    """Focal loss, -w_y (1 - p_y)^gamma log p_y (Lin et al., 2017).

    Args:
        counts: The number of training rows of each class.
        gamma: The focusing exponent. 0 gives cross-entropy.
        weighted: Whether w_y = row_count / (class_count · counts[y]), whose mean over rows is 1. Otherwise w_y = 1.
    """

    weights: Tensor

    def __init__(self, counts: Sequence[int], gamma: float = 2.0, weighted: bool = True) -> None:
        super().__init__()
        self.gamma = gamma
        class_sizes = torch.tensor(counts, dtype=torch.float32)
        weights = (
            class_sizes.sum() / (len(class_sizes) * class_sizes.clamp(min=1))
            if weighted
            else torch.ones_like(class_sizes)
        )
        self.register_buffer("weights", weights, persistent=False)

    def forward(self, logits: Tensor, targets: Tensor) -> Tensor:
        """Return the loss of each row, [B], for `logits` [B, class_count] and `targets` [B]."""
        losses = nn.functional.cross_entropy(logits, targets, reduction="none")
        if self.gamma:
            # Without the clamp, a gamma below 1 has an infinite gradient once p_y rounds to 1.
            losses = losses * (-torch.expm1(-losses)).clamp(min=1e-12) ** self.gamma
        return self.weights[targets] * losses
