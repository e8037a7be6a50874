"""Character-level and word-level edits, like nlpaug's but valid for Indic scripts."""

__lazy_modules__ = ["maryada.augment.masked_lm"]

from collections import defaultdict
from collections.abc import Sequence
from functools import cached_property
from pathlib import Path

import regex

from maryada.augment.drafts import Draft, Word
from maryada.augment.masked_lm import MaskedLanguageModel
from maryada.augment.spelling import MISSPELLINGS, misspell_word
from maryada.errors import MaryadaError
from maryada.tables.delimited import read_lines
from maryada.text.normalise import DEFAULT_NORMALISER

_CONTEXTUAL_OPERATIONS = ("substitute_word", "insert_word")
OPERATIONS = (*MISSPELLINGS, *_CONTEXTUAL_OPERATIONS, "synonym", "delete_word", "swap_words")

Slots = list[list[Word]]  # the replacement of each original word, so that insertions do not shift indices


class Edits:
    """Applies a random edit operation to a fraction of each text's words.

    Args:
        operations: The operations to draw from, a subset of `OPERATIONS`.
        rate: The fraction of words to edit. At least one word is edited.
        masked_lm: A masked language model's hub name or directory. None disables `substitute_word` and `insert_word`.
        lexicon: A file for `read_lexicon`. None disables `synonym`.
        device: The device for `masked_lm`.
    """

    def __init__(
        self,
        operations: Sequence[str] = OPERATIONS,
        rate: float = 0.2,
        masked_lm: str | None = None,
        lexicon: str | None = None,
        device: str = "auto",
    ) -> None:
        if unknown_operations := set(operations) - set(OPERATIONS):
            raise MaryadaError(f"operations must be among {', '.join(OPERATIONS)}; got {min(unknown_operations)!r}.")
        unavailable_operations = _CONTEXTUAL_OPERATIONS * (masked_lm is None) + ("synonym",) * (lexicon is None)
        self.operations = [operation for operation in operations if operation not in unavailable_operations]
        if not self.operations:
            raise MaryadaError(
                f"None of operations={list(operations)} is available: "
                "substitute_word and insert_word need a masked_lm, and synonym needs a lexicon."
            )
        self.rate, self._masked_lm, self._device = rate, masked_lm, device
        self.synonyms = read_lexicon(Path(lexicon).expanduser()) if lexicon else {}

    @cached_property
    def model(self) -> MaskedLanguageModel:
        return MaskedLanguageModel(str(self._masked_lm), self._device)

    def __call__(self, drafts: Sequence[Draft]) -> list[Draft | None]:
        slots_by_draft = [[[word] for word in draft.words] for draft in drafts]
        contextual_edits = [
            (draft_index, word_index, operation)
            for draft_index, draft in enumerate(drafts)
            for word_index, operation in self._apply_local_edits(draft, slots_by_draft[draft_index])
        ]
        gaps = [
            (drafts[draft_index], word_index, operation == "insert_word")
            for draft_index, word_index, operation in contextual_edits
        ]
        for (draft_index, word_index, operation), text in zip(
            contextual_edits, self.model.fill(gaps) if gaps else [], strict=True
        ):
            word = drafts[draft_index].words[word_index]
            if text and operation == "insert_word":
                slots_by_draft[draft_index][word_index] = [word._replace(text=text), word._replace(space=" ")]
            elif text:
                slots_by_draft[draft_index][word_index] = [word._replace(text=text)]
        results = [
            draft.with_words([word for slot in slots for word in slot])
            for draft, slots in zip(drafts, slots_by_draft, strict=True)
        ]
        return [
            edited if edited.text != original.text else None for edited, original in zip(results, drafts, strict=True)
        ]

    def _apply_local_edits(self, draft: Draft, slots: Slots) -> list[tuple[int, str]]:
        """Apply the edits that need no model to `slots`, and return (word index, operation) for those that do."""
        free_indices = draft.random.sample(draft.free, len(draft.free))
        contextual_edits = []
        for _ in range(max(1, round(self.rate * sum(word.text[:1].isalpha() for word in draft.words)))):
            if not free_indices:
                break
            word_index = free_indices.pop()
            for operation in draft.random.sample(self.operations, len(self.operations)):
                if operation in _CONTEXTUAL_OPERATIONS:
                    contextual_edits.append((word_index, operation))
                if operation in _CONTEXTUAL_OPERATIONS or self._apply_operation(
                    operation, draft, slots, word_index, free_indices
                ):
                    break
        return contextual_edits

    def _apply_operation(
        self, operation: str, draft: Draft, slots: Slots, word_index: int, free_indices: list[int]
    ) -> bool:
        """Apply `operation` to `slots[word_index]`, and return whether it was applicable."""
        word, text = draft.words[word_index], None
        if operation == "delete_word" and sum(bool(slot and slot[0].text[:1].isalpha()) for slot in slots) > 2:
            slots[word_index] = [word._replace(text="")]  # keep the space between the adjacent words
            return True
        if operation == "swap_words" and free_indices:
            free_indices.remove(swap_index := min(free_indices, key=lambda index: abs(index - word_index)))
            slots[swap_index], text = [draft.words[swap_index]._replace(text=word.text)], draft.words[swap_index].text
        elif operation == "synonym" and (synonyms := self.synonyms.get(word.text.casefold())):
            text = draft.random.choice(synonyms)
        elif operation in MISSPELLINGS:
            text = misspell_word(word.text, operation, draft.random)
        if text:
            slots[word_index] = [word._replace(text=text)]
        return text is not None


def read_lexicon(path: Path) -> dict[str, list[str]]:
    """Read a file with one group of synonyms per line, separated by commas, semicolons, tabs or bars."""
    synonyms: dict[str, list[str]] = defaultdict(list)
    with path.open("rb") as stream:
        for line in read_lines(stream, str(path)):
            group = [
                word for cell in regex.split(r"[,;\t|]", line) if (word := DEFAULT_NORMALISER(cell.strip().strip('"')))
            ]
            for word in group:
                synonyms[word.casefold()] += [synonym for synonym in group if synonym != word]
    if not any(synonyms.values()):
        raise MaryadaError(f"{path} lists no synonyms. Write each group of synonyms on one line, separated by commas.")
    return dict(synonyms)
