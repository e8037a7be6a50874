"""Paraphrasing with AI4Bharat's MultiIndicParaphraseGeneration, which reads and writes only Devanagari."""

__lazy_modules__ = ["maryada.models.encoders"]

import unicodedata
from functools import cached_property
from typing import Any

import regex

from maryada.augment.seq2seq import Rewriter
from maryada.errors import MaryadaError
from maryada.models.encoders import Pretrained
from maryada.text.normalise import CHILLUS
from maryada.text.transliterate import transliterate

# Devanagari has no chillu letters: each is written as a consonant and a virama.
_DECOMPOSE_CHILLUS = str.maketrans({chillu: f"{consonant}\u0d4d" for consonant, chillu in CHILLUS.items()})
# Signs with no Tamil or Malayalam counterpart, which would map to unassigned code points.
_NEAREST_SIGNS = str.maketrans(
    {"\u0949": "\u094b", "\u0945": "\u0947", "ऑ": "ओ", "ऍ": "ए", "\u0901": "\u0902", "\u093c": ""}
)
_WORD_FINAL_CHILLU = regex.compile(r"(?<!\u0d4d)([ണനരലള])\u0d4d(?![\p{L}\p{M}])")
_INDIC_WORD = regex.compile(r"[\u0900-\u0963\u0b80-\u0bff\u0d00-\u0d7f\u200c\u200d]+")


def to_devanagari(text: str, language: str) -> str:
    if language in ("hi", "mr"):
        return text
    return transliterate(text.translate(_DECOMPOSE_CHILLUS), language, "hi")


def from_devanagari(text: str, language: str, original: str = "") -> str:
    """Convert `text` to the script of `language`.

    `to_devanagari` loses chillu letters, so a word that occurs in `original` is restored to its spelling there.
    """
    if language in ("hi", "mr"):
        return text
    original_spellings = {to_devanagari(word, language): word for word in _INDIC_WORD.findall(original)}

    def convert_word(word: str) -> str:
        word = transliterate(word.translate(_NEAREST_SIGNS), "hi", language)
        return _WORD_FINAL_CHILLU.sub(lambda match: CHILLUS[match[1]], word)

    return _INDIC_WORD.sub(
        lambda match: original_spellings.get(match[0]) or convert_word(match[0]), unicodedata.normalize("NFC", text)
    )


class Paraphrase(Rewriter):
    """Paraphrases with an IndicBART model, transliterating to Devanagari and back. `Rewriter` lists the arguments."""

    def __init__(self, name: str, language: str | None, beams: int = 4, context: int = 1, device: str = "auto") -> None:
        super().__init__(name, language, beams, context, device)

    @cached_property
    def tokenizer(self) -> Any:
        return Pretrained(self.name, tokenizer={"do_lower_case": False, "keep_accents": True}).load_tokenizer()

    def generate_candidates(self, texts: list[str]) -> list[list[str]]:
        # Look these up by name: the tokenizer's default end and padding tokens are ALBERT's, not the model's.
        special_ids = self.tokenizer.convert_tokens_to_ids(["<s>", "</s>", "<pad>", f"<2{self.language}>"])
        if self.tokenizer.unk_token_id in special_ids:
            raise MaryadaError(f"{self.name} has no <2{self.language}> tag, so it is not an IndicBART model.")
        start_id, end_id, pad_id, language_id = special_ids
        encoded = self.tokenizer([to_devanagari(text, self.language) for text in texts], add_special_tokens=False)
        outputs = self.generate(
            [[*ids[:254], end_id, language_id] for ids in encoded["input_ids"]],
            pad_id,
            self.beams,
            bos_token_id=start_id,
            eos_token_id=end_id,
            forced_eos_token_id=end_id,
            decoder_start_token_id=language_id,
            no_repeat_ngram_size=3,
            encoder_no_repeat_ngram_size=3,
        )
        skipped_ids = {*special_ids, *self.tokenizer.all_special_ids}
        return [
            [
                from_devanagari(
                    self.tokenizer.decode([token_id for token_id in ids if token_id not in skipped_ids]),
                    self.language,
                    text,
                )
                for ids in sequences
            ]
            for text, sequences in zip(texts, outputs, strict=True)
        ]
