"""Each class's quota of augmented rows, and the rows that may be their sources."""

from collections import Counter
from collections.abc import Sequence

from maryada.corpus.rows import Corpus, Row
from maryada.errors import MaryadaError
from maryada.text.normalise import compute_loose_key


def compute_quotas(train: Sequence[Row], rows: str, balance: float, copies: int) -> dict[str, int]:
    """Return the number of rows to generate for each class.

    If `rows` is 'all', it is `copies` per training row. Otherwise it raises each class to `balance` times the largest.
    """
    class_counts = Counter(row.label or "" for row in train)
    if rows == "all":
        return {label: copies * row_count for label, row_count in class_counts.items()}
    deficits = {
        label: round(balance * max(class_counts.values())) - row_count for label, row_count in class_counts.items()
    }
    if max(deficits.values()) <= 0:
        raise MaryadaError(
            f"The classes are already in balance at augment.balance={balance}, so no row would be added. "
            "Set augment.rows=all."
        )
    return {label: count for label, count in deficits.items() if count > 0}


def select_source_rows(corpus: Corpus) -> list[Row]:
    """Return the training rows that are not near copies of a validation or test text."""
    held_out_keys = {compute_loose_key(row.clean) for row in corpus.val + corpus.test}
    return [row for row in corpus.train if compute_loose_key(row.clean) not in held_out_keys]
