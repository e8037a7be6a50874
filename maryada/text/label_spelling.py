"""Parsing and comparing the spellings of labels and column names."""

from collections.abc import Iterable
from functools import lru_cache
from typing import Any

import regex

from maryada.errors import MaryadaError

ABUSIVE_SPELLINGS = {
    *("hof", "off", "offn", "offensive", "offensivelanguage", "abusive", "abuse", "hate", "hateful", "hatespeech"),
    *("toxic", "hostile", "prfn", "profane"),
}
NOT_ABUSIVE_SPELLINGS = {"not", "none", "neither", "normal", "normalspeech", "clean"}
NOT_ABUSIVE_SPELLINGS |= {prefix + word for prefix in ("not", "non", "no") for word in ABUSIVE_SPELLINGS}
# Missing values as R, pandas, SPSS and Excel write them, and annotators' markers for undecided. Matched when folded.
_GAP = regex.compile(r"na|n/a|n\.a\.?|#n/a|#(value|ref|num|div/0)!|#name\?|<na>|nan|null|[?？.,;|–—−]*")
_LABEL_DELIMITER = regex.compile(r"[,;|\n]|(?<=\w)#(?=\w)")  # doccano's CSV export joins labels with '#'
_QUOTED_ITEM = regex.compile(r"""'([^']*)'|"([^"]*)"|([^,'"\s][^,]*)""")
_LIST_LITERAL = regex.compile(r"""(?:\{\s*["']choices["']\s*:\s*)?\[([^\[\]]*)\]\s*\}?""")
_SEPARATORS = regex.compile(r"(?!^-\d)[\s_\-\u200b\ufeff]")
_INTEGER = regex.compile(r"^(-?\d+)(?:[.,]0+|(?:[.,]0+)?[eE]\+?0+)$")


@lru_cache(maxsize=4096)
def fold_name(name: str) -> str:
    """Return a label or column name without case, spaces, hyphens and underscores. `1.0` becomes `1`."""
    return _INTEGER.sub(r"\1", _SEPARATORS.sub("", name.strip()).casefold())


def is_abusive(label: str) -> bool | None:
    """Return whether `label` is a known spelling of abusive, or None if it has no known meaning, as `1` has none."""
    return (
        True if fold_name(label) in ABUSIVE_SPELLINGS else False if fold_name(label) in NOT_ABUSIVE_SPELLINGS else None
    )


def is_gap(label: str) -> bool:
    """Return whether `label` marks a missing label: an empty cell, `-`, `?`, `NA`, `null` and the like."""
    return _GAP.fullmatch(fold_name(label)) is not None


def parse_label(cell: Any) -> str | None:
    """Return the label in a cell, or None for a gap. The items of a list, or of its text form, are joined by commas.

    Annotation tools export a list even for one label: `["hate"]` (doccano), `{"choices": ["hate"]}` (Label Studio).
    """
    if isinstance(cell, dict):
        cell = cell.get("choices", [cell])
    if isinstance(cell, str) and (literal := _LIST_LITERAL.fullmatch(cell.strip())):
        cell = ["".join(groups) for groups in _QUOTED_ITEM.findall(literal[1])]
    items = cell if isinstance(cell, list) else [cell]
    if any(isinstance(item, list | dict) for item in items):
        raise MaryadaError(f"the label {str(cell)[:60]} is nested. Expected a label or a flat list of labels.")
    labels = (
        str(int(item) if isinstance(item, float) and item.is_integer() else item) for item in items if item is not None
    )
    return ",".join(dict.fromkeys(_strip_delimiters(label) for label in labels if not is_gap(label))) or None


def _strip_delimiters(label: str) -> str:
    """Remove the delimiters around a single label: `hate,` becomes `hate`."""
    parts = split_labels(label)
    return parts[0] if len(parts) == 1 else label.strip()


def split_labels(cell: str) -> list[str]:
    """Return the labels in a multi-label cell such as `hate,offensive`. `1,0` is the number 1."""
    parts = [] if _INTEGER.match(cell.strip()) else _LABEL_DELIMITER.split(cell)
    return [part.strip() for part in parts if not is_gap(part)] or [cell.strip()]


def format_labels(labels: Iterable[str], limit: int = 20) -> str:
    """Join the first `limit` labels for an error message."""
    names = [label[:60] for label in labels]
    return ", ".join(names[:limit]) + (f" and {len(names) - limit:,} more" if len(names) > limit else "")
