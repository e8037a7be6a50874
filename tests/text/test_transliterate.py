import hashlib

import pytest

from maryada.text.transliterate import transliterate


@pytest.mark.parametrize(
    ("text", "source_language", "target_language", "expected"),
    [
        ("நீ ok", "ta", "hi", "नी ok"),
        ("മരം ൻ", "ml", "hi", "मरं ൻ"),
        ("भारत।", "hi", "ml", "ഭാരത।"),
        ("भगत जश॥", "hi", "ta", "பகத ஜஷ॥"),
    ],
)
def test_known_cases(text, source_language, target_language, expected):
    assert transliterate(text, source_language, target_language) == expected


@pytest.mark.parametrize(
    ("source_language", "target_language", "expected_digest"),
    [
        ("ta", "hi", "f2f602dec448eae0"),
        ("ml", "hi", "4d6bdb0b56cb5fc1"),
        ("hi", "ta", "2c88e4cb7afec927"),
        ("hi", "ml", "a4e8ccb7f1047964"),
    ],
)
def test_output_matches_indic_nlp_library(source_language, target_language, expected_digest):
    """The digests are of `UnicodeIndicTransliterator.transliterate` in indic-nlp-library 0.92."""
    output = transliterate("".join(map(chr, range(0x2100))), source_language, target_language)
    assert hashlib.sha256(output.encode()).hexdigest()[:16] == expected_digest
