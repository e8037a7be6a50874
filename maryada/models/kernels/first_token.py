"""Run the last layer's feed-forward block on the first token of each text only.

No token attends to another after the last attention, so the other tokens cannot affect the first one's state.
"""

from typing import Any

import transformers
from torch import Tensor


def supports_first_token_shortcut(encoder: Any) -> bool:
    return type(encoder) in (transformers.BertModel, transformers.XLMRobertaModel)


def compute_first_states(encoder: Any, inputs: dict[str, Tensor], first_indices: Tensor) -> Tensor:
    """Return the final states [B, 1, H] of the tokens at `first_indices` in the flattened rows."""

    def select_first(states: Tensor) -> Tensor:
        return states.flatten(0, 1)[first_indices, None]

    last_layer = encoder.encoder.layer[-1]
    if encoder.training and last_layer.gradient_checkpointing:  # the backward pass would rerun it without the hook
        return select_first(encoder(**inputs).last_hidden_state)
    with last_layer.attention.output.register_forward_pre_hook(lambda _, args: tuple(map(select_first, args))):
        return encoder(**inputs).last_hidden_state
