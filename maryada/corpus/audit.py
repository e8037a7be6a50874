"""Corpus statistics: duplicates, label conflicts, overlap between splits, scripts and token lengths."""

from collections import Counter, defaultdict
from collections.abc import Callable, Sequence
from functools import cache
from typing import Any

import numpy as np

from maryada.corpus.near_copies import find_near_copies, get_trigrams
from maryada.corpus.rows import SPLITS, Corpus, Row
from maryada.text.normalise import compute_loose_key
from maryada.text.scripts import detect_main_script

OVERLAP_KINDS = ("exact", "loose", "templated")

_EXAMPLE_COUNT, _CHUNK_SIZE = 5, 10_000
_OVERLAPS = (("test", ("train", "val")), ("test", ("train",)), ("test", ("val",)), ("val", ("train",)))


def audit_corpus(corpus: Corpus, source: Corpus | None = None) -> dict[str, Any]:
    """Return the statistics of `corpus`, and its overlap with the training and validation rows of `source`.

    Texts are `exact` copies if equal once normalised, and `loose` copies if `compute_loose_key` is equal. An overlap's
    `templated` count adds the texts that `find_near_copies` finds to the loose copies.
    """
    splits = {split: corpus.rows(split) for split in SPLITS if corpus.rows(split)}
    rows_by_name = splits | ({"source": source.train + source.val} if source else {})
    texts_by_name = {name: [row.clean for row in rows] for name, rows in rows_by_name.items()}
    keys = {
        "exact": texts_by_name,
        "loose": {name: list(map(compute_loose_key, texts)) for name, texts in texts_by_name.items()},
    }
    pairs = [*_OVERLAPS, *((split, ("source",)) for split in splits)]
    pairs = [(split, other_splits) for split, other_splits in pairs if {split, *other_splits} <= rows_by_name.keys()]
    trigrams = {name: list(map(get_trigrams, texts)) for name, texts in texts_by_name.items()} if pairs else {}

    @cache
    def compute_copy_mask(split: str, other_split: str) -> np.ndarray:
        """Return a [len(OVERLAP_KINDS), row_count] mask of the rows of `split` that have a copy in `other_split`."""
        is_exact, is_loose = (
            _compute_membership_mask(keys_by_name[split], keys_by_name[other_split]) for keys_by_name in keys.values()
        )
        return np.array(
            [is_exact, is_loose, np.logical_or(is_loose, find_near_copies(trigrams[split], trigrams[other_split]))]
        )

    overlap = {}
    for split, other_splits in pairs:
        counts = np.any([compute_copy_mask(split, other_split) for other_split in other_splits], axis=0).sum(1).tolist()
        overlap[f"{split} in {' or '.join(other_splits)}"] = {
            "rows": len(rows_by_name[split]),
            **dict(zip(OVERLAP_KINDS, counts, strict=True)),
        }
    all_rows = [row for rows in splits.values() for row in rows]
    return {
        "classes": list(corpus.classes.names),
        "rows": {split: len(rows) for split, rows in splits.items()},
        "labels": {split: dict(Counter(row.label or "no label" for row in rows)) for split, rows in splits.items()},
        "dropped": [
            {"from": split, "reason": reason, "rows": count} for (split, reason), count in corpus.dropped.items()
        ],
        "duplicates": {
            split: {
                kind: len(keys_by_name[split]) - len(set(keys_by_name[split])) for kind, keys_by_name in keys.items()
            }
            for split in splits
        },
        "conflicts": _find_conflicts(all_rows, [key for split in splits for key in keys["loose"][split]]),
        "overlap": overlap,
        "scripts": {
            split: dict(Counter(map(detect_main_script, texts_by_name[split])).most_common()) for split in splits
        },
    }


def audit_tokens(
    rows: Sequence[Row], encode: Callable[[list[str]], list[list[int]]], unknown_id: int | None, max_length: int
) -> dict[str, float]:
    """Return token length and unknown-token statistics. Lengths include special tokens, as `max_length` does."""
    lengths, unknown_counts = np.zeros(len(rows), int), np.zeros(len(rows), int)
    for start in range(0, len(rows), _CHUNK_SIZE):
        encoded_texts = encode([row.clean for row in rows[start : start + _CHUNK_SIZE]])
        lengths[start : start + _CHUNK_SIZE] = [len(token_ids) for token_ids in encoded_texts]
        unknown_counts[start : start + _CHUNK_SIZE] = [
            0 if unknown_id is None else token_ids.count(unknown_id) for token_ids in encoded_texts
        ]
    return {
        "mean": float(lengths.mean()),
        "median": int(np.median(lengths)),
        "p95": int(np.percentile(lengths, 95)),
        "max": int(lengths.max()),
        "cut_off": float((lengths > max_length).mean()),
        "unknown_rate": float(unknown_counts.sum() / max(lengths.sum(), 1)),
        "texts_with_unknown": float((unknown_counts > 0).mean()),
    }


def _compute_membership_mask(keys: list[str], other_keys: list[str]) -> list[bool]:
    other_key_set = set(other_keys)
    return [key in other_key_set for key in keys]


def _find_conflicts(rows: Sequence[Row], keys: Sequence[str]) -> dict[str, Any]:
    """Summarise the groups of rows that have equal `keys` and different labels."""
    first_label_by_key: dict[str, str] = {}
    conflicting_keys = {
        key
        for row, key in zip(rows, keys, strict=True)
        if row.label and first_label_by_key.setdefault(key, row.label) != row.label
    }
    groups = defaultdict(list)
    for row, key in zip(rows, keys, strict=True):
        if key in conflicting_keys and row.label:
            groups[key].append(row)
    examples = [
        {
            "text": group[0].text,
            "labels": dict(Counter(row.label for row in group)),
            "ids": [row.id for row in group[:10]],
        }
        for group in sorted(groups.values(), key=len, reverse=True)[:_EXAMPLE_COUNT]
    ]
    return {"texts": len(groups), "rows": sum(map(len, groups.values())), "examples": examples}
