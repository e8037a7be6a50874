"""Aksharas, the written syllables of Indic scripts, by Unicode's syllabic categories."""

import regex

_CONSONANT = r"(?:\p{InSC=Consonant}\p{InSC=Nukta}?)"
_VIRAMA = r"(?:[\p{InSC=Virama}\p{InSC=Pure_Killer}][\u200c\u200d]?)"
_CONJUNCT_VIRAMA = r"(?:[\u094d\u0d4d]\u200d?)"  # Tamil's pulli does not form conjuncts
_FINAL_SIGNS = r"[\p{InSC=Bindu}\p{InSC=Visarga}]{0,2}"
_INDIC = r"[\u0900-\u0dff]"
_AKSHARA = regex.compile(
    rf"(?:\u0d7b\u0d4d)?(?:{_CONSONANT}{_CONJUNCT_VIRAMA})*{_CONSONANT}"
    rf"(?:{_VIRAMA}|(?:\u0d41\u0d4d|\p{{InSC=Vowel_Dependent}})?{_FINAL_SIGNS})"
    rf"|\p{{InSC=Vowel_Independent}}{_FINAL_SIGNS}"
    r"|[\p{InSC=Consonant_Dead}\p{InSC=Modifying_Letter}\p{InSC=Avagraha}\p{N}]"
    rf"|(?!{_INDIC})\p{{L}}[\u0300-\u036f]*"
)
_INVALID_INITIAL = regex.compile(r"\p{InSC=Consonant_Dead}")
_SINGLE_SCRIPT = regex.compile(r"[^\u0b80-\u0dff]*|[^\u0900-\u0b7f\u0c00-\u0dff]*|[^\u0900-\u0cff]*")


def split_aksharas(word: str) -> list[str]:
    """Return the aksharas of `word`, or an empty list if it is ill-formed. A Latin letter is one akshara."""
    aksharas = _AKSHARA.findall(word)
    return aksharas if sum(map(len, aksharas)) == len(word) else []


def is_well_formed(word: str) -> bool:
    """Return whether `word` consists of valid aksharas.

    It must have no unattached vowel sign or virama, no unassigned code point, no initial chillu, and at most one Indic
    script.
    """
    return bool(split_aksharas(word) and not _INVALID_INITIAL.match(word) and _SINGLE_SCRIPT.fullmatch(word))
