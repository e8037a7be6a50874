"""Find the TF-IDF terms that would identify a training row, so that an export can omit them."""

from collections.abc import Iterable, Sequence

import numpy as np
from scipy import sparse
from scipy.sparse.csgraph import connected_components

from maryada.text.normalise import compute_loose_key

SHARED_TERMS = "shared_terms.npy"  # in a run's model: the result of `find_shared_terms`

_MIN_DICE = 0.5  # of two texts' word trigrams: reached by a text of eight words with one word replaced
_MAX_TRIGRAM_ROWS = 100  # a trigram in more rows is a stock phrase. The limit keeps the pair count linear


def find_shared_terms(matrix: sparse.csr_matrix, texts: Sequence[str]) -> np.ndarray:
    """Return a mask [terms]: true where a term occurs in two `texts` that are not copies or near copies.

    `matrix` is [texts, terms], and `texts` are normalised.
    """
    if not texts:
        return np.zeros(matrix.shape[1], bool)
    groups = _group_near_copies(texts)
    membership = sparse.csr_matrix((np.ones(len(texts), bool), (groups, np.arange(len(texts)))))
    return np.asarray((membership @ matrix.astype(bool)).getnnz(axis=0) >= 2)


def _group_near_copies(texts: Sequence[str]) -> np.ndarray:
    """Return each text's group index. Texts are linked by an equal loose key, or by sharing word trigrams."""
    keys = list(map(compute_loose_key, texts))
    text_by_key = dict(zip(keys, texts, strict=True))
    trigrams = _encode_sets(map(_list_trigrams, text_by_key.values()))
    trigrams = trigrams[:, trigrams.getnnz(axis=0) <= _MAX_TRIGRAM_ROWS]
    sizes, overlaps = trigrams.getnnz(axis=1), (trigrams @ trigrams.T).tocoo()
    overlaps.data = 2 * overlaps.data >= _MIN_DICE * (sizes[overlaps.row] + sizes[overlaps.col])
    overlaps.eliminate_zeros()
    group_by_key = dict(zip(text_by_key, connected_components(overlaps, directed=False)[1], strict=True))
    return np.array([group_by_key[key] for key in keys])


def _list_trigrams(text: str) -> Iterable[tuple[str, ...]]:
    words = ["", *text.casefold().split(), ""]  # padded, so that short texts have trigrams
    return zip(words, words[1:], words[2:], strict=False)


def _encode_sets(sets: Iterable[Iterable[tuple[str, ...]]]) -> sparse.csr_matrix:
    """Return the 0/1 matrix [sets, distinct items]."""
    columns: dict[tuple[str, ...], int] = {}
    indices: list[int] = []
    offsets = [0]
    for items in sets:
        indices += {columns.setdefault(item, len(columns)) for item in items}
        offsets.append(len(indices))
    return sparse.csr_matrix((np.ones(len(indices), np.int32), indices, offsets), (len(offsets) - 1, len(columns)))
