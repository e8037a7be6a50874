"""Split a text that is longer than `max_length` into overlapping windows of tokens."""

import math
from collections.abc import Sequence
from typing import Any

import numpy as np
from scipy.special import softmax


def split_windows(special_mask: Sequence[int], max_length: int) -> list[list[int]]:
    """Return each window's token positions, given `special_mask` [tokens], which is 1 for special tokens.

    Every window has `max_length` tokens, including the special ones, and overlaps the next by at least half.
    """
    length = len(special_mask)
    if length <= max_length:
        return [list(range(length))]
    start, stop = special_mask.index(0), length - list(special_mask)[::-1].index(0)
    width = max(max_length - start - (length - stop), 1)
    step_count = math.ceil((stop - start - width) / max(width // 2, 1))
    offsets = np.linspace(start, stop - width, step_count + 1).round().astype(int).tolist()
    return [[*range(start), *range(offset, offset + width), *range(stop, length)] for offset in offsets]


def encode_untruncated(tokenizer: Any, texts: Sequence[str], **options: bool) -> Any:
    """Tokenise `texts` at their full length, with their special-token masks."""
    return tokenizer(
        list(texts), return_special_tokens_mask=True, return_attention_mask=False, verbose=False, **options
    )


def select_window(logits: np.ndarray, harmless_index: int) -> int:
    """Return the index of the window that determines the prediction, given `logits` [windows, classes].

    A text is abusive if any part is, so this is the window with the lowest probability of class `harmless_index`.
    """
    return int(softmax(logits, axis=1)[:, harmless_index].argmin())
