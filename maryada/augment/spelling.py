"""Misspellings that operate on complete aksharas, so that every vowel sign and virama keeps its base letter."""

import random
from collections.abc import Callable, Iterator

from maryada.text.aksharas import is_well_formed, split_aksharas

# Letters and vowel signs that are commonly confused: Devanagari, Tamil, Malayalam and Latin.
_LOOK_ALIKE = """
घध भम बव पष यथ डङ ढद टठ \u0941\u0942 \u0947\u0948 \u094b\u094c
லவ னள கச மழ ணன எஏ ஒஓ \u0bc6\u0bc7
നസ പവ ഹഫ ധഡ ഗശ ഭദ ഘല \u0d41\u0d42
il mn uv ce
"""
_SOUND_ALIKE = """
सशष नण बव कख गघ चछ जझ टठ डढ तथ दध पफ इई उऊ \u093f\u0940 \u0941\u0942
லளழ னணந ரற சஸ இஈ உஊ எஏ ஒஓ \u0bbf\u0bc0 \u0bc1\u0bc2 \u0bc6\u0bc7 \u0bca\u0bcb
ലള ളഴ രറ നണ സശഷ കഖ തഥ ദധ ബഭ ൻൺ ൽൾ \u0d3f\u0d40 \u0d41\u0d42 \u0d46\u0d47 \u0d4a\u0d4b
vw kc iy jz
"""

Aksharas = list[str]


def _iter_insertions(aksharas: Aksharas) -> Iterator[Aksharas]:
    return (
        [*aksharas[: index + 1], *aksharas[index:]] for index in range(len(aksharas)) if index or len(aksharas) == 1
    )


def _iter_deletions(aksharas: Aksharas) -> Iterator[Aksharas]:
    return (aksharas[:index] + aksharas[index + 1 :] for index in range(1, len(aksharas)) if len(aksharas) > 2)


def _iter_swaps(aksharas: Aksharas) -> Iterator[Aksharas]:
    return (
        [*aksharas[:index], aksharas[index + 1], aksharas[index], *aksharas[index + 2 :]]
        for index in range(1, len(aksharas) - 1)
    )


def _make_substituter(groups: str) -> Callable[[Aksharas], Iterator[Aksharas]]:
    pairs = [
        (letter, replacement)
        for group in groups.split()
        for letter in group
        for replacement in group
        if letter != replacement
    ]

    def iter_substitutions(aksharas: Aksharas) -> Iterator[Aksharas]:
        for index, akshara in enumerate(aksharas):
            yield from (
                [*aksharas[:index], akshara.replace(letter, replacement), *aksharas[index + 1 :]]
                for letter, replacement in pairs
                if letter in akshara
            )

    return iter_substitutions


# The first akshara never moves: it may be an independent vowel, which Tamil and Malayalam write only word-initially.
MISSPELLINGS = {
    "insert": _iter_insertions,
    "delete": _iter_deletions,
    "swap": _iter_swaps,
    "look_alike": _make_substituter(_LOOK_ALIKE),
    "sound_alike": _make_substituter(_SOUND_ALIKE),
}


def misspell_word(word: str, operation: str, generator: random.Random) -> str | None:
    """Return a random well-formed result of applying `operation` to `word`, or None if there is none."""
    aksharas = split_aksharas(word) if len(word) <= 60 else []
    candidates = [
        candidate
        for candidate in map("".join, MISSPELLINGS[operation](aksharas))
        if candidate != word and is_well_formed(candidate)
    ]
    return generator.choice(candidates) if candidates else None
