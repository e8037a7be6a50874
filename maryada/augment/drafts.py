"""The `Augmenter` protocol, and the `Draft` that it transforms."""

import random
from collections.abc import Collection, Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple, Protocol, Self

from maryada.text.words import find_word_spans


class Word(NamedTuple):
    """A word, emoji or punctuation mark.

    Args:
        text: The word's characters.
        top: Whether it is among the `augment.top_k` words with the highest attribution from the guide model.
        space: The white space before it: ' ' or ''.
    """

    text: str
    top: bool = False
    space: str = " "


@dataclass(frozen=True)
class Draft:
    """An immutable text under augmentation.

    Args:
        words: The text's words.
        guidance: Which words may change: all under 'none', the top words under 'edit', the others under 'protect'.
        random: The draft's seeded generator, which must be an augmenter's only source of randomness.
    """

    words: tuple[Word, ...]
    guidance: str
    random: random.Random

    @classmethod
    def of(cls, text: str, top: Collection[int] = (), guidance: str = "none", seed: str | int = 0) -> Self:
        """Create a draft from `text`. `top` holds the indices of its top words."""
        return cls(parse_words(text, top), guidance, random.Random(seed))

    @property
    def text(self) -> str:
        return join_words(self.words)

    @property
    def free(self) -> list[int]:
        """The indices of the words that `guidance` allows to change. Only words that start with a letter qualify."""
        allowed_top_flags = {"none": (True, False), "edit": (True,), "protect": (False,)}[self.guidance]
        return [
            index for index, word in enumerate(self.words) if word.top in allowed_top_flags and word.text[:1].isalpha()
        ]

    def with_words(self, words: Sequence[Word]) -> Self:
        """Return a copy with `words` replaced, which shares this draft's random generator."""
        return replace(self, words=tuple(words))


class Augmenter(Protocol):
    """A text transformation, configured under `augment.methods.<name>`."""

    def __call__(self, drafts: Sequence[Draft]) -> list[Draft | None]:
        """Transform a batch of drafts.

        Args:
            drafts: The inputs. Change only the words in `draft.free`, and draw random numbers only from `draft.random`.

        Returns:
            For each input, in order, the result of `draft.with_words`, or None if no change applies.
        """


class Duplicate:
    """Returns its inputs unchanged: a control that changes only the class balance."""

    def __call__(self, drafts: Sequence[Draft]) -> list[Draft | None]:
        return list(drafts)


def parse_words(text: str, top_indices: Collection[int] = ()) -> tuple[Word, ...]:
    spans = find_word_spans(text)
    return tuple(
        Word(text[start:end], index in top_indices, " " * (index == 0 or start > spans[index - 1][1]))
        for index, (start, end) in enumerate(spans)
    )


def join_words(words: Sequence[Word]) -> str:
    return " ".join("".join(word.space + word.text for word in words).split())
