"""Seeded, stratified splits that keep all near copies of a text in the same split."""

import math
import random
from collections import Counter, defaultdict
from collections.abc import Sequence

from maryada.corpus.rows import Row
from maryada.errors import MaryadaError
from maryada.text.normalise import compute_loose_key


def split_holdout(
    rows: Sequence[Row], fraction: float, seed: int, group_copies: bool = True
) -> tuple[list[Row], list[Row]]:
    """Return (remaining rows, the held-out `fraction` of rows), each in file order.

    Every class keeps a remaining row, and a class with two or more groups of copies also has a held-out row.
    `group_copies=False` gives the papers' plain split, which can separate copies.
    """
    strata = _build_strata(rows, seed, group_copies)
    sizes = {label: sum(map(len, groups)) for label, groups in strata.items()}
    held_out_indices: set[int] = set()
    for label, quota in _allocate_quotas(sizes, math.ceil(round(fraction * len(rows), 6))).items():
        for group in strata[label][:-1]:
            if len(group) <= quota:
                held_out_indices.update(group)
                quota -= len(group)
    held_out_labels = {rows[index].label or "" for index in held_out_indices}
    for label, groups in strata.items():
        if label not in held_out_labels and len(groups) > 1:
            smallest_group = min(groups, key=len)
            held_out_indices.update(smallest_group)
    return _partition_rows(rows, held_out_indices)


def split_fold(rows: Sequence[Row], fold_count: int, fold_index: int, seed: int) -> tuple[list[Row], list[Row]]:
    """Return (the other folds, the fold at `fold_index`). Each row is in exactly one fold."""
    fold_members: list[set[int]] = [set() for _ in range(fold_count)]
    for groups in _build_strata(rows, seed, group_copies=True).values():
        class_counts = [0] * fold_count
        for group in sorted(groups, key=len, reverse=True):
            smallest_fold = min(range(fold_count), key=lambda index: (class_counts[index], len(fold_members[index])))
            fold_members[smallest_fold].update(group)
            class_counts[smallest_fold] += len(group)
    return _partition_rows(rows, fold_members[fold_index])


def draw_shots(rows: Sequence[Row], classes: Sequence[str], k: int, seed: int) -> list[Row]:
    """Draw `k` distinct texts per class. For a fixed `seed`, a smaller draw is a subset of every larger one."""
    strata = _build_strata(rows, seed, group_copies=True)
    shots = []
    for label in classes:
        groups = strata.get(label, [])
        if len(groups) < k:
            raise MaryadaError(f"k={k} is more than the {len(groups):,} different training texts of class {label}.")
        shots += [next(rows[index] for index in group if rows[index].label == label) for group in groups[:k]]
    return shots


def _build_strata(rows: Sequence[Row], seed: int, group_copies: bool) -> dict[str, list[list[int]]]:
    """Return shuffled groups of row indices, keyed by each group's most frequent label."""
    groups: dict[object, list[int]] = defaultdict(list)
    for index, row in enumerate(rows):
        groups[compute_loose_key(row.clean or row.text) if group_copies else index].append(index)
    # random() is the one method whose sequence is stable across Python versions.
    get_random = random.Random(seed).random
    strata = defaultdict(list)
    for group in sorted(groups.values(), key=lambda _: get_random()):
        majority_index = group[0] if len(group) < 3 else _find_majority_index(rows, group)
        strata[rows[majority_index].label or ""].append(group)
    return dict(strata)


def _find_majority_index(rows: Sequence[Row], group: list[int]) -> int:
    counts = Counter(rows[index].label for index in group)
    return max(group, key=lambda index: counts[rows[index].label])


def _allocate_quotas(sizes: dict[str, int], total: int) -> dict[str, int]:
    """Divide `total` in proportion to `sizes`, by the largest remainder method."""
    exact_quotas = {label: total * size / sum(sizes.values()) for label, size in sizes.items()}
    quotas = {label: int(exact_quota) for label, exact_quota in exact_quotas.items()}
    for label in sorted(exact_quotas, key=lambda label: quotas[label] - exact_quotas[label])[
        : total - sum(quotas.values())
    ]:
        quotas[label] += 1
    return quotas


def _partition_rows(rows: Sequence[Row], held_out_indices: set[int]) -> tuple[list[Row], list[Row]]:
    return [row for index, row in enumerate(rows) if index not in held_out_indices], [
        rows[index] for index in sorted(held_out_indices)
    ]
