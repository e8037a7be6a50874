"""The batch order. It depends only on the seed and the batch number, so a run can resume at any step."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np


class BatchIndices(NamedTuple):
    rows: list[int]  # the indices of this rank's rows
    loss_weight: float  # makes the mean over ranks equal the full batch's loss; 0 for a placeholder row
    seed: int  # for this batch's dropout


@dataclass
class BatchOrder:
    """One rank's part of each batch of an epoch.

    Args:
        row_count: The number of rows in the split.
        batch_size: The number of rows in a batch, over all ranks.
        seed: The shuffling seed. None keeps the row order.
        weights: If set, rows are sampled with replacement, in proportion to these.
        span: The batch numbers to yield, counted over all epochs.
    """

    row_count: int
    batch_size: int
    seed: int | None = None
    weights: Sequence[float] | None = None
    span: range = range(2**62)
    rank: int = 0
    process_count: int = 1
    epoch: int = 0

    def set_epoch(self, epoch: int) -> None:
        self.epoch = epoch

    def __len__(self) -> int:
        return len(self._get_batch_numbers())

    def __iter__(self) -> Iterator[BatchIndices]:
        order = self._get_row_order()
        for batch_number in self._get_batch_numbers():
            start = batch_number % self._batches_per_epoch * self.batch_size
            batch = order[start : start + self.batch_size].tolist()
            rank_indices = batch[self.rank :: self.process_count]
            seed = np.random.SeedSequence([self.seed or 0, batch_number, self.rank, 1]).generate_state(1)[0]
            # Every rank runs every step, even if the last batch has fewer rows than there are ranks.
            yield BatchIndices(
                rank_indices or batch[:1], len(rank_indices) * self.process_count / len(batch), int(seed)
            )

    @property
    def _batches_per_epoch(self) -> int:
        return -(-self.row_count // self.batch_size)

    def _get_batch_numbers(self) -> range:
        first_number = self.epoch * self._batches_per_epoch
        return range(max(first_number, self.span.start), min(first_number + self._batches_per_epoch, self.span.stop))

    def _get_row_order(self) -> np.ndarray:
        if self.seed is None:
            return np.arange(self.row_count)
        generator = np.random.default_rng([self.seed, self.epoch])
        if self.weights is None:
            return generator.permutation(self.row_count)
        return generator.choice(self.row_count, self.row_count, p=np.divide(self.weights, sum(self.weights)))
