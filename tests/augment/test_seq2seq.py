import pytest
from helpers import get_sample_rows, read_csv, write_csv
from tiny_generators import save_paraphraser, save_translator

from maryada.augment.drafts import Draft
from maryada.augment.paraphrase import Paraphrase, from_devanagari, to_devanagari
from maryada.augment.translation import BackTranslation
from maryada.corpus.readers import sample
from maryada.errors import MaryadaError
from maryada.text.normalise import DEFAULT_NORMALISER

ORIGINAL, REWRITTEN = "നീ ഒരു മണ്ടൻ ആണ്", "നീ ഒരു വിഡ്ഢി ആണ്"
ROUND_TRIPS = [(ORIGINAL, "you are a fool", REWRITTEN), ("മണ്ടൻ", "fool", "പൊട്ടൻ")]


@pytest.fixture(
    scope="module", params=[("m2m100", "ml", "en"), ("nllb", "mal_Mlym", "eng_Latn")], ids=lambda case: case[0]
)
def translator(request, tmp_path_factory):
    architecture, language, pivot = request.param
    pairs = [
        pair
        for original, pivot_text, rewritten in ROUND_TRIPS
        for pair in ((language, original, pivot, pivot_text), (pivot, pivot_text, language, rewritten))
    ]
    return str(save_translator(architecture, tmp_path_factory.mktemp("translators") / architecture, pairs))


@pytest.fixture(scope="module")
def paraphraser(tmp_path_factory):
    pairs = [("ml", "नी ऒरु मण्टन् आण्", "मण्टन् तन्नॆ अवन्"), ("ta", "नी ऒरु मुट्टाळ्", "मटैयऩ् नी"), ("hi", "तू मूर्ख है", "बेवकूफ है तू")]
    return str(save_paraphraser(tmp_path_factory.mktemp("paraphrasers") / "mbart", pairs))


def augment_texts(augmenter, *drafts):
    return [rewritten and rewritten.text for rewritten in augmenter(drafts)]


def test_back_translation_follows_the_known_mapping_under_each_guidance(translator):
    augmenter = BackTranslation(translator, "ml", beams=1, context=0)
    drafts = [
        Draft.of(ORIGINAL),
        Draft.of(ORIGINAL, [2], "edit"),
        Draft.of(ORIGINAL, [0], "protect"),
        Draft.of(ORIGINAL, [2], "protect"),
    ]
    assert augment_texts(augmenter, *drafts, Draft.of("nee oru mandan")) == [
        REWRITTEN,
        "നീ ഒരു പൊട്ടൻ ആണ്",
        REWRITTEN,
        None,
        None,
    ]
    assert BackTranslation(translator, "ml").generate_candidates([ORIGINAL])[0][0] == REWRITTEN


def test_an_unknown_language_is_refused(translator):
    with pytest.raises(MaryadaError, match="does not support the language 'xx'"):
        BackTranslation(translator, "ml", pivot="xx")([Draft.of(ORIGINAL)])
    with pytest.raises(MaryadaError, match=r"data\.language="):
        BackTranslation(translator, None)


@pytest.mark.parametrize(
    ("language", "original", "rewritten"),
    [("ml", ORIGINAL, "മണ്ടൻ തന്നെ അവൻ"), ("ta", "நீ ஒரு முட்டாள்", "மடையன் நீ"), ("hi", "तू मूर्ख है", "बेवकूफ है तू")],
)
def test_paraphrase_goes_through_devanagari_and_back(paraphraser, language, original, rewritten):
    assert augment_texts(Paraphrase(paraphraser, language, beams=1), Draft.of(original)) == [rewritten]


@pytest.mark.parametrize(("name", "language"), [("tamil", "ta"), ("malayalam", "ml")])
def test_transliteration_outputs_devanagari_and_round_trips(name, language):
    for text in (DEFAULT_NORMALISER(row.text) for row in sample(name).train):
        devanagari_text = to_devanagari(text, language)
        assert not any("\u0b80" <= letter <= "\u0d7f" for letter in devanagari_text)
        assert from_devanagari(devanagari_text, language, text) == text
    assert from_devanagari("डॉक्टर", "ml") == "ഡോക്ടര"


def test_a_chain_from_the_command_line(cli, translator, make_tiny_encoder):
    write_csv(
        "a.csv",
        [
            [ORIGINAL, "abusive"],
            [ORIGINAL + "!", "abusive"],
            *(row for row in get_sample_rows("malayalam") if row[1] != "abusive"),
        ],
    )
    options = ["data.train=a.csv", "data.val=none", "data.test=none", "data.language=ml", "augment.balance=0.04"]
    options += [f"augment.methods.back_translation.{override}" for override in (f"name={translator}", "beams=1")]
    options += [
        f"augment.filters.encoder={make_tiny_encoder()}",
        "augment.filters.min_similarity=0.05",
        "augment=[back_translation,edits]",
    ]
    cli("augment", *options, "augment.methods.edits.operations=[delete_word]", "-o", "new.csv")
    (row,) = read_csv("new.csv")
    assert row["method"] == "back_translation+edits" and set(row["text"].split()) < set(REWRITTEN.split())
