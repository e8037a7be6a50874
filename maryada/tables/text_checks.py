"""Detecting an unusable text column: wrongly decoded letters, or ids instead of texts."""

import re
from collections.abc import Sequence

from maryada.errors import MaryadaError

# Two Indic letters whose UTF-8 bytes were decoded as Windows-1252 or Latin-1 (first), or as Mac Roman (second).
_MOJIBAKE = re.compile(r"à[¤-·].?à[¤-·]|‡[§•¶ß®©™´¨≠ÆØ∞±≤≥¥µ].?‡", re.DOTALL)
_INDIC_LETTER = re.compile(r"[\u0900-\u0dff]")
_TWEET_ID = re.compile(r"""['"]?\d{15,}(\.0)?['"]?|\d[.,]\d+[eE]\+1\d""")
_OTHER_ID = re.compile(r"(?=.*\d)[\w.-]{8,}|https?://(www\.)?(twitter|x)\.com/\w+/status/\d+", re.ASCII)


def is_mojibake(text: str) -> bool:
    return _MOJIBAKE.search(text) is not None


def require_usable_texts(sample: Sequence[str], file_name: str) -> None:
    """Raise if a sample of a file's texts shows that the whole column is unusable."""
    texts = [text.strip() for text in sample if text.strip()]
    # Excel's plain "CSV" replaces every Indic letter with a question mark.
    if sum("???" in text and text.count("?") > len(text) / 2 for text in texts) > len(texts) / 3:
        raise MaryadaError(f"{file_name} has question marks instead of letters. Save the original as 'CSV UTF-8'.")
    garbled_texts = list(filter(is_mojibake, texts))
    if len(garbled_texts) > max(len(texts) / 10, sum(bool(_INDIC_LETTER.search(text)) for text in texts)):
        raise MaryadaError(
            f"{file_name} has garbled text (mojibake), such as {garbled_texts[0][:20]!r}: UTF-8 was opened in another "
            "encoding. Import the original as UTF-8, and save it as 'CSV UTF-8' or .xlsx."
        )
    ids = [text for text in texts if _TWEET_ID.fullmatch(text) or (len(texts) >= 5 and _OTHER_ID.fullmatch(text))]
    if len(set(ids)) > len(set(texts)) * 0.9:
        raise MaryadaError(
            f"{file_name} has ids, such as {ids[0][:40]!r}, in place of texts. Fetch the texts for these ids, "
            "or name the text column with data.text_column= or --text-column."
        )
