"""Word splitting that preserves vowel signs, at which Python's `\\w` and scikit-learn's tokenizer both split."""

import regex

_WORD = regex.compile(r"[\p{L}\p{N}][\p{L}\p{M}\p{N}\u200c\u200d]*|\X(?<!\s)")


def find_word_spans(text: str) -> list[tuple[int, int]]:
    """Return (start, end) of each run of letters, marks and digits, and of each emoji and punctuation mark."""
    return [match.span() for match in _WORD.finditer(text)]


def split_words(text: str) -> list[str]:
    return [text[start:end] for start, end in find_word_spans(text)]
