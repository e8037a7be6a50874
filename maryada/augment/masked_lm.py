"""Sampling replacement and inserted words from a masked language model."""

from collections.abc import Sequence

import torch
import transformers

from maryada.augment.drafts import Draft, Word, join_words
from maryada.errors import MaryadaError
from maryada.models.encoders import Pretrained
from maryada.models.precision import choose_device
from maryada.text.aksharas import is_well_formed, split_aksharas
from maryada.text.scripts import detect_main_script

Gap = tuple[Draft, int, bool]  # (draft, word index, whether to insert before the word instead of replacing it)

_CONTEXT_WORD_COUNT = 12  # on each side of the gap
_MAX_TOKENS = 256
_TOP_TOKEN_COUNT = 200
_CANDIDATE_COUNT = 10
_BATCH_SIZE = 16


class MaskedLanguageModel:
    def __init__(self, name: str, device: str = "auto") -> None:
        pretrained = Pretrained(name)
        self.tokenizer = pretrained.load_tokenizer()
        unsupported_error = MaryadaError(
            f"masked_lm={name} was not published as a masked language model. Use XLM-R or mBERT."
        )
        try:
            model, loading_info = transformers.AutoModelForMaskedLM.from_pretrained(
                pretrained.directory, dtype=torch.float32, output_loading_info=True
            )
        except ValueError as error:
            raise unsupported_error from error
        if loading_info["missing_keys"] or self.tokenizer.mask_token is None:
            raise unsupported_error
        self.model = model.to(choose_device(device)).eval()
        self._marks_word_starts = self.tokenizer.tokenize("a")[0].startswith("▁")

    def fill(self, gaps: Sequence[Gap]) -> list[str | None]:
        """Sample for each gap a complete word in the same script as the indexed word, or None if there is none."""
        return [
            word
            for start in range(0, len(gaps), _BATCH_SIZE)
            for word in self._fill_batch(gaps[start : start + _BATCH_SIZE])
        ]

    @torch.no_grad()
    def _fill_batch(self, gaps: Sequence[Gap]) -> list[str | None]:
        texts = [self._build_masked_text(*gap) for gap in gaps]
        batch = self.tokenizer(texts, padding=True, truncation=True, max_length=_MAX_TOKENS, return_tensors="pt")
        batch = batch.to(self.model.device)
        masks = batch["input_ids"] == self.tokenizer.mask_token_id
        row_indices, mask_indices = torch.arange(len(gaps), device=masks.device), masks.int().argmax(1)
        # Scoring the whole vocabulary at every position would cost more than the encoder does.
        with self.model.get_output_embeddings().register_forward_pre_hook(
            lambda _, states: states[0][row_indices, mask_indices]
        ):
            top_tokens = self.model(**batch).logits.softmax(-1).topk(min(_TOP_TOKEN_COUNT, len(self.tokenizer)))
        return [
            self._sample_word(gap, token_ids, probabilities) if has_mask else None
            for gap, token_ids, probabilities, has_mask in zip(
                gaps, top_tokens.indices.tolist(), top_tokens.values.tolist(), masks.any(1), strict=True
            )
        ]

    def _build_masked_text(self, draft: Draft, word_index: int, is_insertion: bool) -> str:
        right_context = draft.words[word_index + (not is_insertion) :][:_CONTEXT_WORD_COUNT]
        next_words = [word._replace(space=" ") if is_insertion else word for word in right_context[:1]]
        return join_words(
            [
                *draft.words[:word_index][-_CONTEXT_WORD_COUNT:],
                Word(self.tokenizer.mask_token),
                *next_words,
                *right_context[1:],
            ]
        )

    def _sample_word(self, gap: Gap, token_ids: list[int], probabilities: list[float]) -> str | None:
        draft, word_index, _ = gap
        original_word, weight_by_word = draft.words[word_index].text, {}
        for token, probability in zip(self.tokenizer.convert_ids_to_tokens(token_ids), probabilities, strict=True):
            word = (token or "").removeprefix("▁")
            # WordPiece marks continuations instead, and `is_well_formed` rejects their ## prefix.
            is_word_start = word != token or not self._marks_word_starts
            if (
                is_word_start
                and word != original_word
                and is_well_formed(word)
                and detect_main_script(word) == detect_main_script(original_word)
            ):
                # A single akshara is nearly always the start of a longer word.
                weight_by_word[word] = probability * (1 if len(split_aksharas(word)) > 1 else 0.01) + 1e-30
        candidates = sorted(weight_by_word, key=weight_by_word.__getitem__, reverse=True)[:_CANDIDATE_COUNT]
        return (
            draft.random.choices(candidates, [weight_by_word[word] for word in candidates])[0] if candidates else None
        )
