import hashlib
import json
import random
import string

import pytest

from maryada.text.tokens import split_tokens


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("कुत्ते, நாய்\tമലയാളം।", ["कुत्ते", ",", "நாய்", "മലയാളം", "।"]),
        ("on 15/8/47 at 1 : 30pm.", ["on", "15/8/47", "at", "1:30pm", "."]),
        ("1,000 or 2,000", ["1", ",", "000", "or", "2,000"]),
        ("a\\b_c", ["a\\b", "_", "c"]),
        (" ", []),
    ],
)
def test_known_cases(text, expected):
    assert split_tokens(text) == expected


def hash_outputs(tokenize):
    generator = random.Random(0)
    alphabets = ["0123456789,.:/,.:/  \t\na\\क।१\xa0", string.printable + "\u0965\u1c7e\u1c7f\uaaf0\uaaf1\uabeb\uabef"]
    texts = ["".join(generator.choices(alphabet, k=12)) for alphabet in alphabets for _ in range(5000)]
    return hashlib.sha256(json.dumps(list(map(tokenize, texts))).encode()).hexdigest()[:16]


def test_the_output_is_that_of_the_indic_nlp_library():
    """The digest is of `trivial_tokenize_indic` in indic-nlp-library 0.92, with empty tokens removed."""
    assert hash_outputs(split_tokens) == "a95cbab0aa0e85d6"
