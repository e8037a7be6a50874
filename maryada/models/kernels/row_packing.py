"""Assign several texts to each row of a batch, so that little of it is padding."""

import heapq
from collections.abc import Sequence

# Attention makes a token in a row of this width twice as costly as one in a very narrow row.
_WIDTH_THAT_DOUBLES_COST = 1500


def round_up_width(width: int) -> int:
    """Round up to a multiple of 8, which GPU attention requires. On a CPU, fewer shapes compile fewer kernels."""
    return width + -width % 8


def assign_rows(lengths: Sequence[int]) -> list[list[int]]:
    """Return the text indices of each row: longest text first into the shortest row, at the cheapest row count."""
    order = sorted(range(len(lengths)), key=lambda index: -lengths[index])

    def fill_rows(row_count: int) -> tuple[float, list[list[int]]]:
        rows: list[list[int]] = [[] for _ in range(row_count)]
        row_lengths = [(0, row_index) for row_index in range(row_count)]
        for index in order:
            row_length, row_index = row_lengths[0]
            rows[row_index].append(index)
            heapq.heapreplace(row_lengths, (row_length + lengths[index], row_index))
        width = round_up_width(max(row_lengths)[0])
        return row_count * width * (1 + width / _WIDTH_THAT_DOUBLES_COST), rows

    full_row_count = -(-sum(lengths) // max(lengths))  # if each row were as wide as the longest text
    row_counts = {*range(max(1, full_row_count - 4), full_row_count + 1), len(lengths)}
    return min(map(fill_rows, sorted(row_counts)))[1]
