import pytest

from maryada.corpus.readers import sample
from maryada.text.aksharas import is_well_formed, split_aksharas
from maryada.text.normalise import DEFAULT_NORMALISER
from maryada.text.words import split_words


@pytest.mark.parametrize("parts", ["कु त्ते", "ज़ि न्द गी", "आँ खें", "நா ய் க ள்", "പെ ണ്ണു ങ്ങ ൾ", "എ ന്റെ", "അ ത്", "f o o l"])
def test_words_split_into_aksharas(parts):
    assert split_aksharas(parts.replace(" ", "")) == parts.split()


@pytest.mark.parametrize("word", ["िक", "काे", "क््", "अा", "நாா", "ൻഅ", "ക\u0d49", "कമ", "##क", ""])
def test_ill_formed_words(word):
    assert not is_well_formed(word)


@pytest.mark.parametrize("language", ["hindi", "marathi", "tamil", "malayalam"])
def test_ordinary_words_are_well_formed(language):
    words = {
        word
        for row in sample(language).train
        for word in split_words(DEFAULT_NORMALISER(row.text))
        if word[0].isalpha()
    }
    assert [word for word in words if not is_well_formed(word)] == []


def test_words_keep_their_signs_and_emoji_stay_whole():
    assert split_words("कुत्ते,நாய்... 👨\u200d👩\u200d👧 ❤\ufe0f") == [
        "कुत्ते",
        ",",
        "நாய்",
        ".",
        ".",
        ".",
        "👨\u200d👩\u200d👧",
        "❤\ufe0f",
    ]
