"""The base class of the augmenters that use a sequence-to-sequence model."""

__lazy_modules__ = ["maryada.models.encoders", "maryada.models.precision", "torch", "transformers"]

from collections.abc import Sequence
from functools import cached_property
from typing import Any

import torch
import transformers

from maryada.augment.drafts import Draft, Word, join_words, parse_words
from maryada.errors import MaryadaError
from maryada.models.encoders import Pretrained
from maryada.models.precision import choose_device
from maryada.text.normalise import DEFAULT_NORMALISER, compute_loose_key
from maryada.text.scripts import detect_main_script

SCRIPTS = {"hi": "Devanagari", "mr": "Devanagari", "ta": "Tamil", "ml": "Malayalam"}
_BATCH_SIZE, _MAX_TOKENS = 16, 200


class Rewriter:
    """Rewrites texts with beam search. Romanised texts are skipped.

    Under `edit` guidance only the spans around top words are rewritten. Under `protect`, a candidate must contain every
    top word.

    Args:
        name: The model's hub name or directory.
        language: The texts' language code, a key of `SCRIPTS`.
        beams: The beam width, and the number of candidates per text.
        context: Under `edit` guidance, the number of words to rewrite on each side of a top word.
        device: The device for the model.
    """

    def __init__(self, name: str, language: str | None, beams: int, context: int, device: str) -> None:
        if language not in SCRIPTS:
            raise MaryadaError(f"This augmenter requires data.language={' or '.join(SCRIPTS)}; got {language!r}.")
        self.name, self.language, self.beams, self.context, self._device = name, str(language), beams, context, device

    def generate_candidates(self, texts: list[str]) -> list[list[str]]:
        """Return the candidate rewrites of each of `texts`."""
        raise NotImplementedError

    def __call__(self, drafts: Sequence[Draft]) -> list[Draft | None]:
        spans_by_draft = [self._select_spans(draft) for draft in drafts]
        span_texts = [
            join_words(draft.words[span]) for draft, spans in zip(drafts, spans_by_draft, strict=True) for span in spans
        ]
        unique_texts = sorted(dict.fromkeys(span_texts), key=len)
        batches = (unique_texts[start : start + _BATCH_SIZE] for start in range(0, len(unique_texts), _BATCH_SIZE))
        rewrites_by_text = dict(
            zip(
                unique_texts,
                (rewrites for batch in batches for rewrites in self.generate_candidates(batch)),
                strict=True,
            )
        )
        return [
            self._rewrite_spans(draft, spans, rewrites_by_text)
            for draft, spans in zip(drafts, spans_by_draft, strict=True)
        ]

    @cached_property
    def model(self) -> Any:
        try:
            model = transformers.AutoModelForSeq2SeqLM.from_pretrained(
                Pretrained(self.name).directory, dtype=torch.float32
            )
        except ValueError as error:
            raise MaryadaError(f"{self.name} is not a sequence-to-sequence model.") from error
        return model.to(choose_device(self._device)).eval()

    def generate(
        self, input_ids: Sequence[list[int]], pad_id: int, sequence_count: int, **generate_options: Any
    ) -> list[list[list[int]]]:
        """Return the token ids of the `sequence_count` best beam search outputs for each input."""
        padded_length = max(map(len, input_ids))
        inputs = torch.tensor(
            [row + [pad_id] * (padded_length - len(row)) for row in input_ids], device=self.model.device
        )
        outputs = self.model.generate(
            input_ids=inputs,
            attention_mask=(inputs != pad_id).long(),
            do_sample=False,
            num_beams=self.beams,
            num_return_sequences=sequence_count,
            max_length=min(2 * padded_length + 10, _MAX_TOKENS + 50),
            pad_token_id=pad_id,
            **generate_options,
        )
        return list(outputs.view(len(input_ids), sequence_count, -1).tolist())

    def _select_spans(self, draft: Draft) -> list[slice]:
        # Longer texts are skipped, because the output would be truncated.
        if (
            detect_main_script(draft.text) not in (SCRIPTS[self.language], "mixed")
            or len(draft.words) > _MAX_TOKENS // 3
        ):
            return []
        if draft.guidance != "edit":
            return [slice(0, len(draft.words))]
        spans: list[slice] = []
        for index in draft.free:
            start = (
                spans.pop().start if spans and spans[-1].stop >= index - self.context else max(index - self.context, 0)
            )
            spans.append(slice(start, index + self.context + 1))
        return spans

    def _rewrite_spans(self, draft: Draft, spans: list[slice], rewrites_by_text: dict[str, list[str]]) -> Draft | None:
        words = list(draft.words)
        for span in reversed(spans):
            original_text = join_words(draft.words[span])
            protected_words = {word.text for word in draft.words[span] if word.top and draft.guidance == "protect"}
            rewrites = [
                parse_words(text)
                for text in map(DEFAULT_NORMALISER, rewrites_by_text[original_text])
                if text and compute_loose_key(text) != compute_loose_key(original_text)
            ]
            rewrites = [rewrite for rewrite in rewrites if protected_words <= {word.text for word in rewrite}]
            if rewrites:
                new_words = [
                    word._replace(top=draft.guidance == "edit" or word.text in protected_words)
                    for word in draft.random.choice(rewrites)
                ]
                # The span may have ended in punctuation that separated it from the next word.
                words[span] = new_words + [Word("")] * any(word.text[:1].isalnum() for word in words[span.stop :][:1])
        return draft.with_words(words) if join_words(words) != draft.text else None
