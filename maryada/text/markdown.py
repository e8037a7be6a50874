"""Escaping user text for Markdown."""

import regex

from maryada.terminal import to_single_line

# An underscore inside a word is not markup. The last three alternatives would start an autolink.
_MARKUP_CHARACTER = regex.compile(r"[\\`*\[\]<>|&~$#]|(?<![^\W_])_|_(?![^\W_])|:(?=//)|(?<=www)\.|@")


def escape_markdown(text: str) -> str:
    return _MARKUP_CHARACTER.sub(r"\\\g<0>", to_single_line(text))
