import unicodedata
from collections import Counter
from itertools import pairwise
from pathlib import Path

import pytest
import transformers
from hypothesis import given, settings
from hypothesis import strategies as st

from maryada.augment.drafts import Draft
from maryada.augment.edits import OPERATIONS, Edits
from maryada.corpus.readers import sample
from maryada.errors import MaryadaError
from maryada.text.aksharas import is_well_formed
from maryada.text.normalise import DEFAULT_NORMALISER
from maryada.text.words import split_words

LANGUAGES = ("hindi", "marathi", "tamil", "malayalam")
TEXTS = st.sampled_from([DEFAULT_NORMALISER(row.text) for language in LANGUAGES for row in sample(language).train])


@pytest.fixture(scope="module")
def edits(make_tiny_encoder):
    return Edits(rate=0.6, masked_lm=str(make_tiny_encoder("bert-mlm")))


def has_base_for_every_mark(word):
    """Check independently of `is_well_formed` that no sign starts a word or follows a vowel sign or virama."""
    names = [unicodedata.name(letter) for letter in word]
    has_stacked_signs = any(
        "VOWEL SIGN" in current and ("VOWEL SIGN" in previous or "VIRAMA" in previous)
        for previous, current in pairwise(names)
    )
    return not has_stacked_signs and not unicodedata.category(word[0]).startswith("M")


@settings(derandomize=True, max_examples=400, deadline=None)
@given(TEXTS, st.integers())
def test_edits_keep_every_script_well_formed(edits, text, seed):
    (edited,) = edits([Draft.of(text, seed=seed)])
    for word in set(split_words(edited.text if edited else text)) - set(split_words(text)):
        assert is_well_formed(word) and has_base_for_every_mark(word)


@settings(derandomize=True, max_examples=400, deadline=None)
@given(TEXTS, st.sets(st.integers(0, 8), min_size=1, max_size=3), st.sampled_from(["edit", "protect"]), st.integers())
def test_guidance_restricts_which_words_change(edits, text, top_indices, guidance, seed):
    draft = Draft.of(text, top_indices, guidance, seed)
    for _ in range(2):  # as in a chain
        draft = edits([draft])[0] or draft
    fixed_words = [
        word for index, word in enumerate(split_words(text)) if (index in top_indices) == (guidance == "protect")
    ]
    assert [word.text for word in draft.words if word.top == (guidance == "protect")] == fixed_words
    remaining = iter(split_words(draft.text))
    assert all(word in remaining for word in fixed_words)


@pytest.mark.parametrize("language", LANGUAGES)
@pytest.mark.parametrize("operation", [name for name in OPERATIONS if name != "synonym"])
def test_each_operation_works_in_each_language_and_follows_its_seed(make_tiny_encoder, language, operation):
    edits = Edits(
        [operation],
        rate=0.4,
        masked_lm=str(make_tiny_encoder("bert-mlm")) if operation.endswith(("te_word", "t_word")) else None,
    )
    texts = [DEFAULT_NORMALISER(row.text) for row in sample(language).train[:12]]
    first_outputs, second_outputs = (
        [edited and edited.text for edited in edits([Draft.of(text, seed=1) for text in texts])] for _ in range(2)
    )
    changed_pairs = [
        (split_words(original), split_words(edited))
        for original, edited in zip(texts, first_outputs, strict=True)
        if edited
    ]
    assert first_outputs == second_outputs and len(changed_pairs) >= 6
    for original, edited in changed_pairs:
        assert (len(edited) > len(original)) - (len(edited) < len(original)) == {
            "insert_word": 1,
            "delete_word": -1,
        }.get(operation, 0)
        assert "swap" not in operation or Counter("".join(original)) == Counter("".join(edited))


def test_synonyms_come_from_the_users_lexicon():
    Path("words.txt").write_text("मूर्ख, बेवकूफ\r\nघर\tमकान\r\n", encoding="utf-16")
    (edited,) = Edits(["synonym"], rate=1, lexicon="words.txt")([Draft.of("बेवकूफ, घर जा")])
    assert edited.text == "मूर्ख, मकान जा"
    with pytest.raises(MaryadaError, match="needs a lexicon"):
        Edits(["synonym"])


def test_an_encoder_without_a_language_model_head_is_refused(make_tiny_encoder):
    with pytest.raises(MaryadaError, match="not published as a masked language model"):
        Edits(["substitute_word"], masked_lm=str(make_tiny_encoder()))([Draft.of("एक दो")])


@pytest.mark.real_weights
@pytest.mark.parametrize("name", ["FacebookAI/xlm-roberta-base", "google-bert/bert-base-multilingual-cased"])
def test_a_pretrained_model_fills_a_gap_with_a_top_word(name):
    edits = Edits(["substitute_word"], masked_lm=name)
    drafts = [Draft.of("भारत एक बहुत बड़ा देश है", [3], "edit", seed) for seed in range(4)]
    reference_pipeline = transformers.pipeline(
        "fill-mask", edits.model.model, tokenizer=edits.model.tokenizer, top_k=40
    )
    top_words = {
        prediction["token_str"].strip()
        for prediction in reference_pipeline(f"भारत एक बहुत {reference_pipeline.tokenizer.mask_token} देश है")
    }
    assert {edited.words[3].text for edited in edits(drafts)} <= top_words
