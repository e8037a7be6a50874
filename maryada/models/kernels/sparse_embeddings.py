"""Full fine-tuning that updates only the embedding rows of a corpus's tokens, with the same result as a dense update.

The embedding table is two thirds of a multilingual encoder, and a corpus uses a few percent of it. A row without a
gradient is changed only by AdamW's weight decay, which multiplies all such rows by the same factor.
"""

import copy
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from typing import Any

import torch
from torch import Tensor, nn


class _SparseEmbedding(nn.Module):
    """`used` trains the rows in `row_ids`. `decay` starts at 1 with zero gradients, so it tracks the decay factor.

    Both names are keys in checkpoints.
    """

    row_indices: Tensor

    def __init__(self, table: nn.Embedding, row_ids: Tensor) -> None:
        super().__init__()
        weight = table.weight.detach()
        indices = torch.full((len(weight),), -1, device=weight.device)
        indices[row_ids] = torch.arange(len(row_ids), device=weight.device)
        self.register_buffer("row_indices", indices, persistent=False)
        self.used = copy.deepcopy(table, {id(table.weight): nn.Parameter(weight[row_ids])})
        self.used.padding_idx = None if table.padding_idx is None else int(indices[table.padding_idx])
        self.full_table = table.requires_grad_(False)
        self.decay = nn.Parameter(weight.new_ones(1, 1))

    def forward(self, ids: Tensor) -> Tensor:
        indices = self.row_indices[ids]
        return torch.where(indices[..., None] < 0, self.full_table(ids) * self.decay, self.used(indices.clamp(min=0)))


@contextmanager
def restrict_embeddings(encoder: Any, token_ids: Iterable[int]) -> Iterator[None]:
    """Train only the rows of `token_ids`. In the block, only evaluation batches may contain other tokens."""
    table = encoder.get_input_embeddings()
    row_ids = torch.tensor(sorted({*token_ids, table.padding_idx or 0}), device=table.weight.device)
    sparse_embedding = _SparseEmbedding(table, row_ids)
    encoder.set_input_embeddings(sparse_embedding)
    yield
    encoder.set_input_embeddings(table)
    table.weight.mul_(sparse_embedding.decay.detach())
    table.weight[row_ids.to(table.weight.device)] = sparse_embedding.used.weight.detach()
    table.requires_grad_(True)
