"""Generating augmented rows until each class reaches its quota."""

import difflib
import logging
from collections import Counter
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path
from typing import NamedTuple

from maryada.augment.cache import CHUNK_SIZE, load_or_compute
from maryada.augment.drafts import Augmenter, Draft, Duplicate
from maryada.augment.filters import Filters
from maryada.augment.guidance import GuidedRow
from maryada.corpus.rows import Corpus
from maryada.terminal import ProgressBar
from maryada.text.normalise import compute_loose_key
from maryada.text.words import split_words

log = logging.getLogger(__name__)

_ATTEMPTS_PER_ROW = 4


class AugmentedRow(NamedTuple):
    id: str
    text: str
    label: str
    source_id: str
    source_text: str
    method: str
    changed: str
    top_words: str


@dataclass
class RowGenerator:
    """Applies each of `methods` in order, then `filters`. Results are cached in `cache_directory`, in chunks."""

    corpus: Corpus
    methods: Mapping[str, Augmenter]
    filters: Filters
    guidance: str
    seed: int
    cache_directory: Path
    dropped: Counter[str] = field(default_factory=Counter)

    def __post_init__(self) -> None:
        self._existing_keys = {
            compute_loose_key(row.clean) for row in self.corpus.train + self.corpus.val + self.corpus.test
        }
        self._is_duplicating = all(isinstance(method, Duplicate) for method in self.methods.values())

    def generate(self, quotas: Mapping[str, int], order_rows: Callable[[str], list[GuidedRow]]) -> list[AugmentedRow]:
        """Return up to `quotas[label]` new rows per class, from the sources `order_rows(label)` in order."""
        rows: list[AugmentedRow] = []
        for label, quota in quotas.items():
            sources, target_count = order_rows(label), len(rows) + quota
            with ProgressBar(f"Augmenting {label}", quota) as progress_bar:
                for source, text in self._iter_accepted_texts(sources, _ATTEMPTS_PER_ROW * quota + CHUNK_SIZE):
                    rows.append(self._build_row(len(rows) + 1, source, text))
                    progress_bar.update()
                    if len(rows) == target_count:
                        break
            if len(rows) < target_count:
                log.warning(
                    "Class %s is %d rows short of its quota of %d new rows.", label, target_count - len(rows), quota
                )
        return rows

    def _iter_accepted_texts(self, sources: Sequence[GuidedRow], attempt_count: int) -> Iterator[tuple[GuidedRow, str]]:
        for start in range(0, attempt_count if sources else 0, CHUNK_SIZE):
            chunk = [
                (sources[index % len(sources)], index // len(sources)) for index in range(start, start + CHUNK_SIZE)
            ]
            key = [(source.row.clean, source.row.label, source.top_indices, use_count) for source, use_count in chunk]
            results = (
                [(source.row.clean, None) for source, _ in chunk]
                if self._is_duplicating
                else load_or_compute(self.cache_directory, key, partial(self._augment_chunk, chunk))
            )
            for (source, _), (text, reason) in zip(chunk, results, strict=True):
                if not reason and not self._is_duplicating and compute_loose_key(text) in self._existing_keys:
                    reason = "a copy"
                if reason:
                    self.dropped[reason] += 1
                else:
                    self._existing_keys.add(compute_loose_key(text))
                    yield source, text

    def _augment_chunk(self, chunk: Sequence[tuple[GuidedRow, int]]) -> list[tuple[str, str | None]]:
        """Return (text, rejection reason) for each (source, number of earlier uses of that source) in `chunk`."""
        rows = [source.row for source, _ in chunk]
        drafts = [
            Draft.of(row.clean, source.top_indices, self.guidance, f"{self.seed} {use_count} {row.clean}")
            for row, (source, use_count) in zip(rows, chunk, strict=True)
        ]
        for method in self.methods.values():
            drafts = [edited or original for edited, original in zip(method(drafts), drafts, strict=True)]
        texts = [self.corpus.normaliser(draft.text) for draft in drafts]
        reasons = self.filters(rows, texts)
        return [
            (text, "unchanged" if text in (row.clean, "") else reason)
            for row, text, reason in zip(rows, texts, reasons, strict=True)
        ]

    def _build_row(self, row_number: int, source: GuidedRow, text: str) -> AugmentedRow:
        row, old_words, new_words = source.row, split_words(source.row.clean), split_words(text)
        opcodes = difflib.SequenceMatcher(None, old_words, new_words, autojunk=False).get_opcodes()
        changes = [
            f"{' '.join(old_words[old_start:old_end]) or '∅'} → {' '.join(new_words[new_start:new_end]) or '∅'}"
            for opcode, old_start, old_end, new_start, new_end in opcodes
            if opcode != "equal"
        ]
        top_words = " ".join(old_words[index] for index in source.top_indices)
        return AugmentedRow(
            f"new:{row_number}",
            text,
            row.label or "",
            row.id,
            row.clean,
            "+".join(self.methods),
            "; ".join(changes),
            top_words,
        )
