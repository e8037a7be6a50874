from collections import Counter

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from maryada.corpus.rows import Row
from maryada.corpus.splits import draw_shots, split_fold, split_holdout
from maryada.errors import MaryadaError
from maryada.text.normalise import compute_loose_key

CORPORA = st.lists(
    st.tuples(st.integers(0, 60), st.sampled_from(["", "!", " ?"]), st.sampled_from("abc")), min_size=1
).map(lambda rows: [Row(str(index), f"text {number}{mark}", label) for index, (number, mark, label) in enumerate(rows)])
UNIQUE_ROWS = [Row(str(index), f"text {index}", "a" if index % 4 else "b") for index in range(1000)]


def get_loose_keys(rows):
    return {compute_loose_key(row.text) for row in rows}


@settings(derandomize=True, max_examples=200)
@given(CORPORA, st.floats(0.05, 0.5), st.integers(0, 9))
def test_a_split_loses_nothing_and_keeps_copies_together(rows, fraction, seed):
    remaining, held_out = split_holdout(rows, fraction, seed)
    assert sorted(remaining + held_out) == sorted(rows)
    assert not get_loose_keys(remaining) & get_loose_keys(held_out)
    assert (remaining, held_out) == split_holdout(rows, fraction, seed)


@settings(derandomize=True, max_examples=100)
@given(CORPORA, st.integers(2, 5), st.integers(0, 9))
def test_folds_hold_each_row_out_once_and_keep_copies_together(rows, fold_count, seed):
    parts = [split_fold(rows, fold_count, fold, seed) for fold in range(fold_count)]
    assert sorted(row for _, held_out in parts for row in held_out) == sorted(rows)
    assert all(
        sorted(remaining + held_out) == sorted(rows) and not get_loose_keys(remaining) & get_loose_keys(held_out)
        for remaining, held_out in parts
    )


def test_splits_are_stratified_and_follow_their_seed():
    for held_out in (split_holdout(UNIQUE_ROWS, 0.2, 0)[1], split_fold(UNIQUE_ROWS, 5, 3, 0)[1]):
        assert Counter(row.label for row in held_out) == {"a": 150, "b": 50}
    assert split_holdout(UNIQUE_ROWS, 0.2, 0) != split_holdout(UNIQUE_ROWS, 0.2, 1)


@pytest.mark.parametrize("copy_count", [1, 30])
def test_a_rare_class_is_on_both_sides(copy_count):
    rare_rows = [Row(f"rare {index}", f"rare {index}", "c") for index in range(4)]
    rows = [*UNIQUE_ROWS[:165], *rare_rows[:2] * copy_count, *rare_rows[2:]]
    for seed in range(10):
        assert all({row.label for row in part} == set("abc") for part in split_holdout(rows, 0.02, seed))


def test_a_split_that_has_every_class_is_pinned():
    assert [row.id for row in split_holdout(UNIQUE_ROWS[:40], 0.1, 0)[1]] == ["15", "25", "32", "35"]


def test_shots_are_balanced_nested_and_distinct():
    five_shots, ten_shots = (draw_shots(UNIQUE_ROWS + UNIQUE_ROWS, ["a", "b"], k, seed=1) for k in (5, 10))
    assert Counter(row.label for row in ten_shots) == {"a": 10, "b": 10}
    assert set(five_shots) < set(ten_shots) and len(get_loose_keys(ten_shots)) == 20
    assert set(ten_shots) != set(draw_shots(UNIQUE_ROWS + UNIQUE_ROWS, ["a", "b"], 10, seed=2))
    with pytest.raises(MaryadaError, match="k=251 is more than the 250 different training texts of class b"):
        draw_shots(UNIQUE_ROWS + UNIQUE_ROWS, ["a", "b"], 251, seed=1)
