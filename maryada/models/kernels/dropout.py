"""Dropout with precomputed masks. On a CPU, torch's dropout takes about half of a LoRA training step."""

from functools import lru_cache
from typing import Any

import torch
from torch import Tensor, nn
from transformers import AttentionInterface, AttentionMaskInterface, PreTrainedModel
from transformers.integrations.sdpa_attention import sdpa_attention_forward
from transformers.masking_utils import sdpa_mask

_ATTENTION_NAME = "maryada"

# A prime, so that a mask longer than the period repeats on different columns.
_PERIOD = 2_097_143


def sample_keep_mask(template: Tensor, p: float, value: float = 1.0) -> Tensor:
    """Return a read-only tensor shaped like `template`, whose elements are 0 with probability `p`, else `value`.

    On a CPU it is a view of a fixed ring buffer of independent samples. torch's generator selects the offset, so the
    seed determines the mask, and activation checkpointing reproduces it.
    """
    if not _is_on_cpu(template):
        mask = torch.empty_like(template).bernoulli_(1 - p)
        return mask if value == 1 else mask.mul_(value)
    start, repeat_count = int(torch.randint(_PERIOD, ())), 1 << (template.numel() // _PERIOD + 1).bit_length()
    return _create_ring_buffer(p, value, template.dtype, repeat_count)[start : start + template.numel()].view(
        template.shape
    )


def _is_on_cpu(tensor: Tensor) -> bool:
    return tensor.is_cpu


@lru_cache(maxsize=16)
def _create_ring_buffer(p: float, value: float, dtype: torch.dtype, repeat_count: int) -> Tensor:
    samples = torch.rand(_PERIOD, generator=torch.Generator().manual_seed(0))
    return ((samples >= p) * value).to(dtype).repeat(repeat_count)


def apply_dropout(inputs: Tensor, p: float) -> Tensor:
    if not _is_on_cpu(inputs) or not 0 < p < 1:
        return nn.functional.dropout(inputs, p)
    return inputs * sample_keep_mask(inputs, p, 1 / (1 - p))


class Dropout(nn.Dropout):
    def forward(self, input: Tensor) -> Tensor:
        return apply_dropout(input, self.p) if self.training else input


def replace_dropout_layers(model: nn.Module) -> None:
    for module in model.modules():
        if type(module) is nn.Dropout:
            module.__class__ = Dropout


def replace_attention(model: nn.Module) -> None:
    """Use `_compute_attention`, which equals stock attention only without a causal mask or a sliding window."""
    if isinstance(model, PreTrainedModel):
        model.set_attn_implementation(_ATTENTION_NAME)


def _compute_attention(
    module: nn.Module, query: Tensor, key: Tensor, value: Tensor, attention_mask: Tensor | None, **options: Any
) -> tuple[Tensor, None]:
    """Compute stock attention, except that dropout on a CPU uses `sample_keep_mask`."""
    p = options.get("dropout", 0.0)
    if not p or not _is_on_cpu(query):
        return sdpa_attention_forward(module, query, key, value, attention_mask, **options)
    query = query * (options.get("scaling") or query.size(-1) ** -0.5)
    scores = query @ key.contiguous().transpose(2, 3)  # [R, heads, W, W]
    if attention_mask is not None and attention_mask.dtype == torch.bool:
        scores.masked_fill_(~attention_mask, -torch.inf)
    elif attention_mask is not None:
        scores.add_(attention_mask)
    return (apply_dropout(scores.softmax(-1), p) @ value).transpose(1, 2).contiguous(), None


AttentionInterface.register(_ATTENTION_NAME, _compute_attention)
AttentionMaskInterface.register(_ATTENTION_NAME, sdpa_mask)
