from collections import Counter

import pytest
import torch

from maryada.corpus import readers
from maryada.corpus.rows import Row
from maryada.corpus.samplers import Resampler, WeightedSampler
from maryada.datamodules.order import BatchOrder

TRAINING_COUNTS = {
    "None-of-the-above": 5011, "Misandry": 1276, "Counter-speech": 497, "Xenophobia": 392,
    "Misogyny": 336, "Hope-Speech": 299, "Homophobia": 207, "Transphobic": 163,
}  # fmt: skip
TABLE_2 = TRAINING_COUNTS | {
    "None-of-the-above": 3007,
    "Misogyny": 586,
    "Hope-Speech": 549,
    "Homophobia": 457,
    "Transphobic": 413,
}
ROWS = [Row(f"{label}{index}", "", label) for label, count in TRAINING_COUNTS.items() for index in range(count)]


def test_resampling_gives_the_papers_table():
    rows, weights = Resampler()(ROWS, seed=0)
    assert (Counter(row.label for row in rows), weights) == (TABLE_2, None)
    assert rows == Resampler()(ROWS, seed=0)[0] != Resampler()(ROWS, seed=1)[0]


def test_resampling_the_real_corpus_gives_the_papers_table(corpora):
    assert Counter(row.label for row in Resampler()(readers.tamil_categories(corpora).train, 0)[0]) == TABLE_2


def test_the_weighted_sampler_matches_torch():
    rows, weights = WeightedSampler()(ROWS, seed=0)
    epochs = [BatchOrder(len(rows), 16, seed=0, weights=weights, epoch=epoch) for epoch in range(5)]
    actual = Counter(rows[index].label for order in epochs for batch in order for index in batch.rows)
    inverse_frequencies = [1 / TRAINING_COUNTS[row.label] for row in rows]
    sampler = torch.utils.data.WeightedRandomSampler(
        inverse_frequencies, actual.total(), generator=torch.Generator().manual_seed(0)
    )
    expected = Counter(rows[index].label for index in sampler)
    for label in TRAINING_COUNTS:
        assert actual[label] / actual.total() == pytest.approx(1 / 8, abs=0.007)
        assert actual[label] / actual.total() == pytest.approx(expected[label] / expected.total(), abs=0.01)
