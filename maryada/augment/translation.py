"""Back-translation with M2M100 or NLLB."""

__lazy_modules__ = ["maryada.models.encoders"]

from functools import cached_property
from typing import Any

from maryada.augment.seq2seq import Rewriter
from maryada.errors import MaryadaError
from maryada.models.encoders import Pretrained

_NLLB_CODES = {"en": "eng_Latn", "hi": "hin_Deva", "mr": "mar_Deva", "ta": "tam_Taml", "ml": "mal_Mlym"}


class BackTranslation(Rewriter):
    """Translates to `pivot` and back. The candidates are the `beams` best back-translations of the best translation.

    With NLLB, `pivot` can also be one of its codes, such as `fra_Latn`. `Rewriter` lists the other arguments.
    """

    def __init__(
        self, name: str, language: str | None, pivot: str = "en", beams: int = 4, context: int = 1, device: str = "auto"
    ) -> None:
        super().__init__(name, language, beams, context, device)
        if pivot == language:
            raise MaryadaError(f"pivot must differ from data.language; both are {language!r}.")
        self.pivot = pivot

    @cached_property
    def tokenizer(self) -> Any:
        return Pretrained(self.name).load_tokenizer()

    def generate_candidates(self, texts: list[str]) -> list[list[str]]:
        pivot_texts = [translation for (translation,) in self._translate(texts, self.language, self.pivot, 1)]
        return self._translate(pivot_texts, self.pivot, self.language, self.beams)

    def _translate(
        self, texts: list[str], source_language: str, target_language: str, sequence_count: int
    ) -> list[list[str]]:
        self.tokenizer.src_lang, _ = self._resolve_language(source_language)
        ids, language_id = (
            self.tokenizer(texts, truncation=True, max_length=256)["input_ids"],
            self._resolve_language(target_language)[1],
        )
        outputs = self.generate(ids, self.tokenizer.pad_token_id, sequence_count, forced_bos_token_id=language_id)
        skipped_ids = {language_id, *self.tokenizer.all_special_ids}
        return [
            [self.tokenizer.decode([token_id for token_id in ids if token_id not in skipped_ids]) for ids in sequences]
            for sequences in outputs
        ]

    def _resolve_language(self, language: str) -> tuple[str, int]:
        """Return the tokenizer's code and token id for `language`. NLLB's tokenizer does not reject unknown codes."""
        if language in getattr(self.tokenizer, "lang_code_to_id", {}):
            return language, self.tokenizer.get_lang_id(language)
        code = _NLLB_CODES.get(language, language)
        token_id = self.tokenizer.convert_tokens_to_ids(code)
        if "_" not in code or token_id in (None, self.tokenizer.unk_token_id):
            raise MaryadaError(f"{self.name} does not support the language {language!r}.")
        return code, token_id
