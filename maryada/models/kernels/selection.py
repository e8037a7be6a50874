"""Decide which speed-ups give the stock result on an encoder, and apply those."""

__lazy_modules__ = ["maryada.models.kernels.fused_lora"]

from enum import Enum, auto
from typing import Any

from torch import nn

from maryada.models.kernels.dropout import replace_attention, replace_dropout_layers
from maryada.models.kernels.first_token import supports_first_token_shortcut
from maryada.models.kernels.fused_lora import fuse_lora_layers
from maryada.models.kernels.matmul import replace_linear_layers


class Shortcut(Enum):
    """The speed-ups that replace no module, and so take effect when a batch is built or run."""

    ROW_PACKING = auto()
    FIRST_TOKEN = auto()
    SPARSE_EMBEDDINGS = auto()


def apply_kernels(encoder: Any, *, can_pack: bool, reads_first_token: bool, has_remote_code: bool) -> set[Shortcut]:
    """Switch the encoder's modules to their fast classes, in place. Parameter names and values do not change.

    Args:
        encoder: A transformers model, with its adapter already applied.
        can_pack: Whether the architecture has absolute positions and unmasked bidirectional attention.
        reads_first_token: Whether the head reads only the first token of each text.
        has_remote_code: Whether the encoder's class comes from its own repository.

    Returns:
        The shortcuts that are exact for this encoder.
    """
    if any(hasattr(module, "lora_A") for module in encoder.modules()):  # other adapters need not import peft
        fuse_lora_layers(encoder)
    replace_linear_layers(encoder)
    replace_dropout_layers(encoder)
    shortcuts = set()
    if can_pack:
        replace_attention(encoder)
        shortcuts.add(Shortcut.ROW_PACKING)
    if reads_first_token and supports_first_token_shortcut(encoder):
        shortcuts.add(Shortcut.FIRST_TOKEN)
    embeddings = encoder.get_input_embeddings()
    if isinstance(embeddings, nn.Embedding) and embeddings.weight.requires_grad and not has_remote_code:
        shortcuts.add(Shortcut.SPARSE_EMBEDDINGS)
    return shortcuts
