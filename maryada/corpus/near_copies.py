"""Templated near copies: texts that share most of their word trigrams."""

import math
from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence
from fractions import Fraction

from maryada.text.words import split_words

MIN_JACCARD = Fraction(3, 5)

Shingles = frozenset[tuple[str, ...]]


def get_trigrams(text: str) -> Shingles:
    """Return the word trigrams of `text`, without case, punctuation or emoji. A shorter text is one shingle."""
    tokens = [word for word in split_words(text.casefold()) if word[0].isalnum()] or [text]
    return frozenset(tuple(tokens[start : start + 3]) for start in range(max(len(tokens) - 2, 1)))


def find_near_copies(queries: Sequence[Shingles], references: Iterable[Shingles]) -> list[bool]:
    """For each of `queries`, whether its Jaccard similarity to one of `references` is at least `MIN_JACCARD`.

    The result is exact. With shingles ordered from rare to common, two such sets share one within their prefixes, so
    only prefixes are indexed. The position of the first shared shingle bounds the overlap, so entries are bucketed by
    position and set size, and a template that many texts share is rejected once for each bucket.
    """
    unique_references = set(references)
    counts = Counter(shingle for shingles in unique_references for shingle in shingles)

    def get_prefix(shingles: Shingles) -> list[tuple[str, ...]]:
        length = len(shingles) - math.ceil(MIN_JACCARD * len(shingles)) + 1
        return sorted(shingles, key=lambda shingle: (counts[shingle], shingle))[:length]

    index: dict[tuple[str, ...], dict[tuple[int, int], list[Shingles]]] = defaultdict(lambda: defaultdict(list))
    for reference in unique_references:
        for position, shingle in enumerate(get_prefix(reference)):
            index[shingle][position, len(reference)].append(reference)

    def has_near_copy(query: Shingles) -> bool:
        return any(
            _is_similar(len(query & reference), len(query), size)
            for query_position, shingle in enumerate(get_prefix(query))
            for (position, size), bucket in index.get(shingle, {}).items()
            if _is_similar(min(len(query) - query_position, size - position), len(query), size)
            for reference in bucket
        )

    results = {query: query in unique_references or has_near_copy(query) for query in set(queries)}
    return [results[query] for query in queries]


def _is_similar(overlap: int, first_size: int, second_size: int) -> bool:
    return overlap * MIN_JACCARD.denominator >= (first_size + second_size - overlap) * MIN_JACCARD.numerator
