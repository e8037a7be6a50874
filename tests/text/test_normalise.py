import hashlib
import itertools
import random
import unicodedata

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from maryada.errors import MaryadaError
from maryada.text.normalise import BEHAVIOR_VERSION, DEFAULT_NORMALISER, Normaliser, compute_loose_key
from maryada.text.scripts import compute_code_mixing_ratio, detect_main_script, measure_script_shares

INDIC = st.characters(min_codepoint=0x900, max_codepoint=0xD7F, categories=["L", "M"])
NOISE = st.sampled_from(
    [" ", "\n", "\u200d", "\u200b", "😂", "👍🏽", " @user ", " http://t.co/x ", "<br>", "&#39;", "#", "a"]
)
COMMENTS = st.lists(INDIC | NOISE, max_size=30).map("".join)


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("@a_b @user-x1 तू गधा है https://t.co/AbC #क्रिकेट", "तू गधा है #क्रिकेट"),
        ("देखो:http://x.co/1यह", "देखो: यह"),
        ("b@stard mail@example.org", "b@stard mail@example.org"),
        ("பொண்ணு&#39;னு &amp;quot;சரி&quot;<br>நீ &notme", 'பொண்ணு\'னு "சரி" நீ &notme'),
        ("അവന്\u200d അവള്\u200d അവര്\u200d", "അവൻ അവൾ അവർ"),
        ("सही😂😂है 👨\u200d👩\u200d👧", "सही 😂😂 है 👨\u200d👩\u200d👧"),
        ("\u095bरा \u091c\u093cरा", "\u091c\u093cरा \u091c\u093cरा"),
        ("\ufeffएक\r\n\tदो\u200b", "एक दो"),
    ],
)
def test_known_cases(text, expected):
    assert DEFAULT_NORMALISER(text) == expected


def test_each_treatment_can_be_inverted():
    assert Normaliser("keep", "keep", "drop")("@a 😂 http://b.c") == "@a http://b.c"


@settings(derandomize=True, max_examples=300)
@given(COMMENTS)
def test_normalisation_is_idempotent(text):
    assert DEFAULT_NORMALISER(DEFAULT_NORMALISER(text)) == DEFAULT_NORMALISER(text)


@settings(derandomize=True, max_examples=300)
@given(COMMENTS.filter(lambda text: "\u0d4d" not in text))
def test_every_indic_letter_and_mark_survives(text):
    def list_indic_characters(string):
        return sorted(letter for letter in unicodedata.normalize("NFD", string) if 0x900 <= ord(letter) <= 0xD7F)

    assert list_indic_characters(DEFAULT_NORMALISER(text)) == list_indic_characters(text)


def test_near_copies_share_a_key_and_different_words_do_not():
    assert compute_loose_key("@x Kya, baat है!! http://a.b") == compute_loose_key("kya baat है")
    assert compute_loose_key("कुल") != compute_loose_key("कल")
    assert compute_loose_key("???") != compute_loose_key("...")


def test_scripts():
    texts = ["नमस्ते", "வணக்கம்", "നന്ദി", "hello", "hello नमस्ते", "привет", "123 😂"]
    assert list(map(detect_main_script, texts)) == [
        "Devanagari",
        "Tamil",
        "Malayalam",
        "Latin",
        "mixed",
        "other",
        "none",
    ]
    assert compute_code_mixing_ratio("यह movie बहुत अच्छी #Bollywood") == 0.25


def test_script_shares_ignore_handles_links_and_hashtags():
    texts = ["@someone_long हाँ https://example.org #cricket", "यह movie बहुत अच्छी", "tu pagal hai", "привет a", "😂"]
    assert measure_script_shares(texts) == {"Devanagari": 0.5, "Latin": 0.25, "other": 0.25}
    assert measure_script_shares([]) == {}


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("ask @राहुल_शर्मा now", "ask now"),
        ("@foo.barbaz hi", "hi"),
        ("@user1बेवकूफ है", "बेवकूफ है"),
        ("@குமார்-x1.tv, @അനു.മോൾ@josé hi@राहुल", ", hi"),
        ("@rahul_शर्मा. ठीक @user.तू ＠ｕｓｅｒ", ". ठीक .तू"),
        ("देखो@user बेव@कूफ b@d 5 @ 10", "देखो बेव@कूफ b@d 5 @ 10"),
    ],
)
def test_whole_handles_are_removed_in_any_script(text, expected):
    assert DEFAULT_NORMALISER(text) == expected


@pytest.mark.parametrize("separator", ["\u200c", "\u200d", "\u200d\u200c", "\u034f", "\ufe0f", "\U000e0020", "&zwnj;"])
@pytest.mark.parametrize("text", ["तू मूर्ख है कार्य", "நீ முட்டாள்", "അവന് പൊട്ടൻ", "@user you idiot http://t.co/x"])
def test_invisible_characters_between_letters_are_removed(text, separator):
    assert DEFAULT_NORMALISER(separator.join(text)) == DEFAULT_NORMALISER(text)


@pytest.mark.parametrize("text", ["दुसर्\u200dया तर्\u200dहा", "❤\ufe0f\u200d🔥", "👩🏽\u200d💻", "1\ufe0f\u20e3"])
def test_joiners_that_are_spelling_or_emoji_survive(text):
    assert DEFAULT_NORMALISER(text) == text


@pytest.mark.parametrize("text", ["ｂａｄ１！", "𝐛𝐚𝐝𝟏!", "ⓑⓐⓓ1!"])
def test_styled_letters_become_plain(text):
    assert DEFAULT_NORMALISER(text) == "bad1!"


def test_a_later_version_is_refused():
    with pytest.raises(MaryadaError, match=f"version {BEHAVIOR_VERSION + 1} is unknown"):
        Normaliser(version=BEHAVIOR_VERSION + 1)


GOLDEN_DIGESTS = {1: "b311c3cd3fcf48ba", 2: "15e3783cf9f0f05c"}


def hash_outputs(create_normaliser):
    pieces = [
        *"@@._-#& \n\t\x00\u200b\u200c\u200d\u200d\u202e\ufe0f\u034f\u095b\u093c\u094d\u0d4dयहनിനள்aZ9ｂ＠𝐛ⓑé😂❤🏽",
        *["र्", "ന്", "राहुल", "user", "&amp;", "&#39;", "&zwj;", "<br>", "<a href=x>", "http://t.co/", "www."],
    ]
    generator = random.Random(0)
    texts = ["".join(generator.choices(pieces, k=12)) for _ in range(3000)]
    normalisers = itertools.starmap(create_normaliser, itertools.product(("keep", "drop"), repeat=3))
    outputs = "\n".join(normaliser(text) for normaliser in normalisers for text in texts)
    return hashlib.sha256(outputs.encode()).hexdigest()[:16]


@pytest.mark.parametrize("version", range(1, BEHAVIOR_VERSION + 1))
def test_each_version_keeps_its_output(version):
    """Saved models depend on these digests. To change the output, add a version."""
    assert hash_outputs(lambda *treatments: Normaliser(*treatments, version)) == GOLDEN_DIGESTS[version]
