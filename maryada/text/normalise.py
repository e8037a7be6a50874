"""Text normalisation, and the key that identifies near-duplicate texts."""

import html
import re
import unicodedata
from dataclasses import dataclass, replace
from typing import Literal

import regex

from maryada.errors import MaryadaError

_ENTITY = re.compile(r"&(?:amp;)*(#?\w{1,10};)", re.ASCII)
_TAG = re.compile(r"</?(?:br|b|i|p|a)\s*/?>|<a href=[^<>]*>", re.IGNORECASE)
_LINK = re.compile(r"(?:https?://|\bwww\.|\bpic\.twitter\.com/)[!-~]*", re.IGNORECASE)
# Not after a letter, where @ is part of an address or a disguised swear word.
_ASCII_HANDLE = re.compile(r"(?<!\w)(?:@\w+(?:-\w+)*)+", re.ASCII)
# An Indic letter directly after an ASCII letter or digit starts a word: tweets often omit the space after a handle.
_HANDLE_NAME = r"[\p{L}\p{N}_](?:(?!(?<=[A-Za-z0-9])[\u0900-\u0dff])[\p{L}\p{M}\p{N}_\u200d])*"
_HANDLE = regex.compile(
    r"(?:(?<![A-Za-z0-9_])(?=@[A-Za-z0-9_])|(?<![\p{L}\p{M}--\p{ASCII}])(?=@\P{ASCII}))"
    # A full stop between an ASCII name and another script ends a sentence.
    rf"(?:@{_HANDLE_NAME}(?:(?:[\-·]|\.(?=\p{{ASCII}})|(?<=\P{{ASCII}})\.){_HANDLE_NAME})*)+",
    regex.VERSION1,
)
# Controls, surrogates and direction marks.
_INVISIBLE = re.compile(
    "[\x00-\x08\x0e-\x1b\x7f-\x84\x86-\x9f\xad\u200b\u200e\u200f\u202a-\u202e\u2060-\u2069\ud800-\udfff\ufeff]"
)
_EMOJI = regex.compile(
    r"[\p{Extended_Pictographic}\p{Emoji_Modifier}\p{Regional_Indicator}]"
    r"[\p{Extended_Pictographic}\p{Emoji_Modifier}\p{Regional_Indicator}\u200d\ufe0f]*"
)
CHILLUS = {"ണ": "ൺ", "ന": "ൻ", "ര": "ർ", "ല": "ൽ", "ള": "ൾ", "ക": "ൿ"}
_DECOMPOSED_CHILLU = re.compile(f"([{''.join(CHILLUS)}])\u0d4d\u200d")
_IGNORED_IN_KEY = regex.compile(r"[\p{P}\s\u200c\u200d\ufe0f|~^`+=<>]+")

# Characters with no glyph. Group 1 matches those that are spelling or part of an emoji.
_IGNORABLE = regex.compile(
    r"(?=\p{Default_Ignorable_Code_Point})(?:("
    r"(?<=\u0930\u094d)\u200d(?=\p{Default_Ignorable_Code_Point}{0,8}[\u092f\u0939])"  # Marathi's eyelash ra
    r"|(?<=[\p{Extended_Pictographic}\p{Emoji_Modifier}]\ufe0f?)\u200d(?=\p{Extended_Pictographic})"
    r"|(?<=\p{Extended_Pictographic})\ufe0f|(?<=[0-9#*])\ufe0f(?=\u20e3)"
    r")|.)"
)
# Full-width, mathematical, circled and squared forms of ASCII, and Latin ligatures. U+2139 is an emoji.
_STYLED = regex.compile(
    r"[\uff01-\uff5e\p{Decomposition_Type=Font}\u24b6-\u24e9\U0001f130-\U0001f149\ufb00-\ufb06](?<!\u2139)(?!\ufe0f)"
)

# A saved model names its version, and is normalised by that version's rules. Never change a released version's output.
BEHAVIOR_VERSION = 2

Treatment = Literal["keep", "drop"]


@dataclass(frozen=True)
class Normaliser:
    """Normalises a text without changing its spelling: vowel signs, viramas and nuktas are preserved.

    It always decodes HTML entities, removes line-break tags and invisible characters, writes Malayalam's chillu letters
    as single code points, applies NFC and collapses white space.

    Args:
        handles: Whether to keep or drop @handles.
        links: Whether to keep or drop URLs.
        emoji: Whether to keep or drop emoji.
        version: The rule set. Version 1 keeps U+200C, U+200D and styled letters, and matches only ASCII handles without
            dots.
    """

    handles: Treatment = "drop"
    links: Treatment = "drop"
    emoji: Treatment = "keep"
    version: int = BEHAVIOR_VERSION

    def __post_init__(self) -> None:
        for name in ("handles", "links", "emoji"):
            if (value := getattr(self, name)) not in ("keep", "drop"):
                raise MaryadaError(f"data.normalise.{name} must be keep or drop; got {value!r}.")
        if self.version not in range(1, BEHAVIOR_VERSION + 1):
            raise MaryadaError(
                f"Normaliser version {self.version!r} is unknown: this Maryada has versions 1 to {BEHAVIOR_VERSION}. "
                "Upgrade to load a model from a later Maryada."
            )

    def describe_steps(self) -> list[str]:
        """Return a description of each step of `__call__`, for a model card."""
        chillu_step = "Write Malayalam's chillu letters (consonant, virama, U+200D) as U+0D7A to U+0D7F."
        folding_steps = [
            "Remove U+200C, U+200D and other default-ignorable characters, except within emoji and in Marathi's "
            "eyelash ra (U+0930 U+094D U+200D before U+092F or U+0939).",
            "Write full-width, mathematical, circled and squared letters, and Latin ligatures, in their NFKC form.",
        ]
        handle_step = "Remove ASCII @handles." if self.version == 1 else "Remove @handles in any script, dots included."
        return [
            "Decode HTML entities, remove control characters and direction marks, and replace `<br>` with a space.",
            chillu_step,
            *folding_steps * (self.version > 1),
            *["Remove links."] * (self.links == "drop"),
            *[handle_step] * (self.handles == "drop"),
            "Put spaces round each run of emoji." if self.emoji == "keep" else "Remove emoji.",
            "Apply Unicode NFC, and collapse white space. Keep every vowel sign, virama and nukta.",
        ]

    def is_blank(self, text: str) -> bool:
        """Return whether normalising `text` would leave nothing but handles and links."""
        if text[:1].isalpha() and "\u0900" <= text[0] <= "\u0dff":  # the common case: no step removes this letter
            return False
        return not replace(self, handles="drop", links="drop")(text)

    def __call__(self, text: str) -> str:
        clean_characters = _remove_invisible if self.version == 1 else _fold_characters
        if "&" in text:
            text = text if self.version == 1 else _fold_characters(text)  # a joiner may be inside an entity
            text = _ENTITY.sub(lambda match: html.unescape("&" + match[1]), text)
        text = _TAG.sub(" ", clean_characters(text))
        if self.links == "drop":
            text = _LINK.sub(" ", text)
        if self.handles == "drop" and "@" in text:
            text = (_ASCII_HANDLE if self.version == 1 else _HANDLE).sub(" ", text)
        # WordPiece turns a whole word into [UNK] when an unknown emoji is adjacent to it.
        text = _EMOJI.sub(r" \g<0> " if self.emoji == "keep" else " ", text)
        return " ".join(unicodedata.normalize("NFC", _compose_chillus(text)).split())


def _remove_invisible(text: str) -> str:
    return _INVISIBLE.sub("", text)


def _compose_chillus(text: str) -> str:
    return _DECOMPOSED_CHILLU.sub(lambda match: CHILLUS[match[1]], text) if "\u200d" in text else text


def _fold_characters(text: str) -> str:
    """Remove ignorable characters, compose chillus, and replace styled letters with their NFKC form."""
    text = _IGNORABLE.sub(lambda match: match[1] or "", _compose_chillus(_remove_invisible(text)))
    return _STYLED.sub(lambda match: unicodedata.normalize("NFKC", match[0]), text)


DEFAULT_NORMALISER = Normaliser()


def compute_loose_key(normalised_text: str) -> str:
    """Return a key that is equal for near copies: the text without handles, links, case, spaces and punctuation."""
    text = _LINK.sub("", normalised_text)
    return _IGNORED_IN_KEY.sub("", _HANDLE.sub("", text) if "@" in text else text).casefold() or normalised_text
