"""Code-point conversion between Devanagari, Tamil and Malayalam.

Unicode lays these blocks out in parallel, so a letter has the same offset from the start of each block.
"""

from functools import cache

_BLOCK_STARTS = {"hi": 0x0900, "ta": 0x0B80, "ml": 0x0D00}
_PARALLEL_LENGTH = 0x70  # code points from this offset on are specific to a script
_DANDAS = "।॥"  # encoded only in the Devanagari block, and shared by all Indic scripts

# Tamil has no aspirated or voiced stops. The key replaces each Devanagari letter in its value.
_TAMIL_MERGERS = {"क": "खगघ", "च": "छझ", "ट": "ठडढ", "त": "थदध", "प": "फबभ", "ष": "श"}


def transliterate(text: str, source_language: str, target_language: str) -> str:
    """Convert `text` between the scripts of two of `hi`, `ta` and `ml`. Other characters are unchanged."""
    return text.translate(_build_table(source_language, target_language))


@cache
def _build_table(source_language: str, target_language: str) -> dict[int, int]:
    devanagari_start = _BLOCK_STARTS["hi"]
    offsets = {offset: offset for offset in range(_PARALLEL_LENGTH)}
    if target_language == "ta":
        for replacement, letters in _TAMIL_MERGERS.items():
            offsets |= {ord(letter) - devanagari_start: ord(replacement) - devanagari_start for letter in letters}
    source_start, target_start = _BLOCK_STARTS[source_language], _BLOCK_STARTS[target_language]
    return {
        source_start + source_offset: target_start + target_offset
        for source_offset, target_offset in offsets.items()
        if chr(source_start + source_offset) not in _DANDAS
    }
