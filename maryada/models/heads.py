"""Heads, which map token states to logits. With a frozen encoder, the output of a weightless `pool` is cached."""

from typing import Any

import torch
from torch import Tensor, nn

from maryada.models.packing import Packed


class Head(nn.Module):
    """The base class. A head is created with `hidden_size`, `classes`, `max_length` and the keys of its config."""

    uses_pooler = False  # whether the encoder keeps its pretrained pooling layer
    fixed_width = False  # whether each text has a separate row, padded to max_length

    def pool(self, states: Tensor, batch: Packed, encoder: Any) -> Tensor:
        """Return the features of each of the batch's B texts, [B, ...].

        Args:
            states: The encoder's last hidden states, [R, W, H]. A row may hold several texts.
            batch: `batch.owner` [R, W] is the index of each token's text, or -1 for padding. `batch.first` [B] is the
                index of each text's first token in `states.flatten(0, 1)`.
            encoder: The encoder, for its pooler.
        """
        raise NotImplementedError

    def forward(self, features: Tensor) -> Tensor:
        """Return the logits, [B, classes].

        Args:
            features: The output of `pool` in fp32, [B, ...].
        """
        raise NotImplementedError


class LinearHead(Head):
    """Dropout and a linear layer on features [B, H]. Subclasses define `pool`."""

    def __init__(self, hidden_size: int, classes: int, max_length: int, dropout: float = 0.1) -> None:
        super().__init__()
        self.dropout = nn.Dropout(dropout)
        self.linear = nn.Linear(hidden_size, classes)
        nn.init.normal_(self.linear.weight, std=0.02)
        nn.init.zeros_(self.linear.bias)

    def forward(self, features: Tensor) -> Tensor:
        return self.linear(self.dropout(features))


class FirstToken(LinearHead):
    """BERT's classifier: the first token's state, passed through the encoder's pooler if it has one."""

    uses_pooler = True

    def pool(self, states: Tensor, batch: Packed, encoder: Any) -> Tensor:
        first = states.flatten(0, 1)[batch.first]  # [B, H]
        if getattr(encoder, "pooler", None) is None:
            return first
        if hasattr(encoder, "pooler_activation"):  # ALBERT's pooler is a linear layer with a separate activation
            return encoder.pooler_activation(encoder.pooler(first))
        return encoder.pooler(first[:, None])


class Mean(LinearHead):
    """The mean of a text's token states."""

    def pool(self, states: Tensor, batch: Packed, encoder: Any) -> Tensor:
        text_indices = torch.arange(len(batch.first), device=states.device)
        token_mask = (batch.owner.flatten() == text_indices[:, None]).float()  # [B, R * W]
        with torch.autocast(states.device.type, enabled=False):
            return token_mask @ states.flatten(0, 1).float() / token_mask.sum(1, keepdim=True)


class Standardised(Mean):
    """The mean of a text's token states, standardised by statistics that are measured before training.

    A masked language model gives all texts nearly the same mean. Without standardisation the head needs large weights
    to separate them, and a small corpus has too few steps to reach those.
    """

    centre: Tensor
    spread: Tensor

    def __init__(self, hidden_size: int, classes: int, max_length: int, dropout: float = 0.1) -> None:
        super().__init__(hidden_size, classes, max_length, dropout)
        nn.init.zeros_(self.linear.weight)  # at this scale, a short fit cannot correct a random initialisation
        self.register_buffer("centre", torch.zeros(hidden_size))
        self.register_buffer("spread", torch.ones(hidden_size))

    def measure_statistics(self, features: Tensor) -> None:
        """Set `centre` and `spread` from `features` [B, H]. Each variance is averaged with the median."""
        variance = features.float().var(0, correction=0)
        self.centre.copy_(features.float().mean(0))
        self.spread.copy_(((variance + variance.median()) / 2 + 1e-6).sqrt())

    def forward(self, features: Tensor) -> Tensor:
        return super().forward((features - self.centre) / self.spread)


class Convolution(Head):
    """A convolution from the hidden size to one channel, then a dense layer over all `max_length` positions."""

    fixed_width = True

    def __init__(
        self, hidden_size: int, classes: int, max_length: int, dropout: float = 0.2, kernel_size: int = 1
    ) -> None:
        super().__init__()
        self.convolution = nn.Conv1d(hidden_size, 1, kernel_size, padding="same")
        self.dropout = nn.Dropout(dropout)
        self.dense = nn.Linear(max_length, classes)

    def pool(self, states: Tensor, batch: Packed, encoder: Any) -> Tensor:
        return states

    def forward(self, features: Tensor) -> Tensor:
        return self.dense(self.dropout(self.convolution(features.transpose(1, 2)).flatten(1)))
