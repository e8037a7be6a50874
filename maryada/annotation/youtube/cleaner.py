"""Removing personal identifiers from comments, and rejecting spam."""

from dataclasses import dataclass

import regex

from maryada.tables.writer import unescape_formula
from maryada.text.normalise import Normaliser
from maryada.text.scripts import detect_main_script

# The normaliser's handles are ASCII. YouTube's may be in any script, and may hold dots.
_HANDLE = r"[\p{L}\p{M}\p{N}_.·\-\u200c\u200d]+"
_PERSONAL_IDENTIFIER = regex.compile(
    "|".join(
        [
            r"(?<![a-z0-9._+-])[a-z0-9._+-]+@[a-z0-9-]+(?:\.[a-z0-9-]+)*\.(?:com|in|org|net|edu|co)\b",
            # Also without a scheme, and with letters that are not ASCII.
            r"(?:https?://|\bwww\.|(?<![a-z0-9.-])(?:[a-z0-9-]+\.)+(?:com|in|org|net|be|me|ly|gl|gg)/)\S*",
            r"(?-i:@?\bUC[A-Za-z0-9_-]{22})",
            # Between letters of one kind, @ disguises a swear word, unless what follows looks like a handle.
            rf"(?<![\p{{L}}\p{{M}}@])@+{_HANDLE}",
            rf"(?<=[^\x00-\x7f])@+(?=[a-z0-9]){_HANDLE}",
            rf"(?<=[a-z])@+(?=[^\x00-\x7f]|[a-z]*[0-9_]|[a-z]+[.-][a-z0-9]){_HANDLE}",
        ]
    ),
    regex.IGNORECASE,
)
_SPAM = regex.compile(
    "|".join(
        [
            r"(?<!\d)(?:\+?91[ -]?|0)?[6-9]\d{4}[ -]?\d{5}(?!\d)",  # an Indian mobile number
            r"\b(?:wa\.me|t\.me|chat\.whatsapp\.com|bit\.ly)/",
            r"\bsub ?(?:4|for) ?sub\b",
            r"\b(?:my|mer[ae]|ente|en|majh[ae]|majhya) (?:youtube |yt |new )?channel",
            r"\b(?:मेर[ाे] चैनल|माझ(?:े|ा|्या) चॅने?ल|(?:என்|எனது|என்னோட) சேன|(?:എന്റെ|എൻ്റെ|എൻറെ) ചാന)",
        ]
    ),
    regex.IGNORECASE,
)
_MINIMAL_NORMALISER = Normaliser(handles="keep", links="keep")


@dataclass(frozen=True)
class Cleaner:
    """`scripts` are the values of `detect_main_script` to keep. With none, all are kept."""

    emoji: bool = False
    scripts: tuple[str, ...] = ()

    def __call__(self, raw_text: str) -> tuple[str, str | None]:
        """Return (the cleaned text, the reason to drop the comment or None)."""
        # A zero-width space may be all that separates a mention from the word before it.
        full_text = _MINIMAL_NORMALISER(raw_text.replace("\u200b@", " @"))
        text = Normaliser(emoji="keep" if self.emoji else "drop")(_PERSONAL_IDENTIFIER.sub(" ", full_text))
        if unescape_formula(text) != text:  # on reading, this apostrophe would be taken for a formula escape
            text = text.lstrip("' ")
        script = detect_main_script(text)
        if _SPAM.search(full_text):
            return text, "spam"
        if script == "none":
            return text, "no words"
        return text, "another script" if self.scripts and script.lower() not in self.scripts else None
