"""Batches of token ids. A row may hold several texts, each of which attends only to itself."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
import torch
from torch import Tensor

from maryada.models.kernels.row_packing import assign_rows, round_up_width


class Packed(NamedTuple):
    """A batch of B texts in R rows of width W."""

    input_ids: Tensor  # [R, W]
    position_ids: Tensor | None  # [R, W]; None when each row holds one text
    owner: Tensor  # [R, W]: the index of each token's text, or -1 for padding
    first: Tensor  # [B]: the index of each text's first token in the flattened rows

    def to(self, device: torch.device) -> "Packed":
        non_blocking = device.type == "cuda"  # a blocking copy would wait for the previous step
        tensors: list[Any] = [
            None if tensor is None else tensor.to(device, non_blocking=non_blocking) for tensor in self
        ]
        return Packed(*tensors)

    def to_encoder_inputs(self, dtype: torch.dtype) -> dict[str, Tensor]:
        """Return the encoder's keyword arguments. `dtype` is that of the additive mask of packed rows."""
        if self.position_ids is None:
            return {"input_ids": self.input_ids, "attention_mask": (self.owner >= 0).long()}
        # Padding attends to padding, so that no softmax row is fully masked.
        is_masked = self.owner[:, None, :, None] != self.owner[:, None, None, :]  # [R, 1, W, W]
        mask = torch.zeros_like(is_masked, dtype=dtype).masked_fill_(is_masked, -torch.inf)
        return {"input_ids": self.input_ids, "position_ids": self.position_ids, "attention_mask": mask}


@dataclass(frozen=True)
class Collator:
    """Tokenises texts, and collates any subset of them into a batch.

    Args:
        tokenizer: A transformers tokenizer.
        max_length: The token count at which a text is truncated.
        first_position: The position id of a text's first token. None puts each text in a separate row.
        fixed_width: Whether to put each text in a separate row that is padded to `max_length`.
    """

    tokenizer: Any
    max_length: int
    first_position: int | None
    fixed_width: bool = False

    def encode(self, texts: Sequence[str]) -> list[list[int]]:
        if not texts:
            return []
        encoded = self.tokenizer(list(texts), truncation=True, max_length=self.max_length, return_attention_mask=False)
        return [ids or [self._pad_id] for ids in encoded["input_ids"]]

    def collate(self, texts: Sequence[Sequence[int]]) -> Packed:
        lengths = [len(ids) for ids in texts]
        is_packed = self.first_position is not None and not self.fixed_width
        rows = assign_rows(lengths) if is_packed else [[index] for index in range(len(texts))]
        width = self.max_length if self.fixed_width else max(sum(lengths[index] for index in row) for row in rows)
        width = round_up_width(width) if is_packed else width
        input_ids = np.full(len(rows) * width, self._pad_id)
        positions, owner = np.zeros_like(input_ids), np.full_like(input_ids, -1)
        first = [0] * len(texts)
        for row_index, row in enumerate(rows):
            start = row_index * width
            for index in row:
                span = slice(start, start + lengths[index])
                input_ids[span], positions[span], owner[span] = texts[index], np.arange(lengths[index]), index
                first[index], start = start, span.stop
        ids, position_ids, owners = (torch.from_numpy(flat).view(-1, width) for flat in (input_ids, positions, owner))
        return Packed(
            ids, position_ids + (self.first_position or 0) if is_packed else None, owners, torch.tensor(first)
        )

    def group_by_length(self, texts: Sequence[Sequence[int]], token_budget: int) -> Iterator[list[int]]:
        """Yield the indices of texts of similar length, in batches of about `token_budget` tokens."""
        order = sorted(range(len(texts)), key=lambda index: -len(texts[index]))
        start = 0
        while start < len(order):
            batch_size = max(1, token_budget // (self.max_length if self.fixed_width else len(texts[order[start]])))
            yield order[start : start + batch_size]
            start += batch_size

    @property
    def _pad_id(self) -> int:
        return int(self.tokenizer.pad_token_id or 0)
