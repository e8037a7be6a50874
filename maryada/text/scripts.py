"""Detecting the scripts of a text."""

from collections import Counter
from collections.abc import Iterable

import regex

from maryada.text.normalise import DEFAULT_NORMALISER

SCRIPTS = ("Devanagari", "Tamil", "Malayalam", "Latin")
_RUNS = {name: regex.compile(rf"\p{{Script={name}}}+") for name in SCRIPTS}
_LETTERS = regex.compile(r"[\p{L}\p{M}]+")
_OTHER_RUNS = regex.compile(
    r"[\p{L}\p{M}--[" + "".join(rf"\p{{Script={name}}}" for name in (*SCRIPTS, "Common", "Inherited")) + "]]+",
    regex.VERSION1,
)
_HASHTAG = regex.compile(r"#\S+")


def detect_main_script(text: str) -> str:
    """Return the script of at least 80% of the letters; else 'mixed', 'other', or 'none' if there are no letters."""
    counts = {name: sum(map(len, runs.findall(text))) for name, runs in _RUNS.items()}
    letter_count = sum(counts.values())
    if not letter_count:
        return "other" if regex.search(r"\p{L}", text) else "none"
    name = max(counts, key=counts.__getitem__)
    return name if counts[name] >= 0.8 * letter_count else "mixed"


def compute_code_mixing_ratio(text: str) -> float:
    """Return the fraction of words in the Latin script, excluding hashtags."""
    words = _LETTERS.findall(_HASHTAG.sub(" ", text))
    return sum(bool(_RUNS["Latin"].match(word)) for word in words) / max(len(words), 1)


def find_dominant_script(text: str) -> str | None:
    """Return the one of `SCRIPTS`, or 'other', that has the most letters outside hashtags. None if there are none."""
    text = _HASHTAG.sub(" ", text)
    counts = {name: sum(map(len, runs.findall(text))) for name, runs in (*_RUNS.items(), ("other", _OTHER_RUNS))}
    return max(counts, key=counts.__getitem__) if any(counts.values()) else None


def measure_script_shares(texts: Iterable[str]) -> dict[str, float]:
    """Return, by dominant script, its fraction of the `texts` that have letters. Handles and links are ignored."""
    counts = Counter(filter(None, (find_dominant_script(DEFAULT_NORMALISER(text)) for text in texts)))
    return {name: count / counts.total() for name, count in counts.most_common()}
