"""Hashes of the texts that a model has seen, including in its source stage.

A text is seen if its loose key equals that of a training text, which is also how splits group duplicates. Each text is
stored as two hashes, of its normalised form and of its loose key. A format-1 model has only the first.
"""

import hashlib
from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path
from typing import Self

import numpy as np

from maryada.corpus.rows import Row
from maryada.files import write_atomically
from maryada.text.normalise import Normaliser, compute_loose_key

SEEN_FILE = "seen.npz"

# Stored hashes outlive the code, so these versions are pinned, whichever normaliser a run uses.
_EXACT_NORMALISER, _LOOSE_NORMALISER = Normaliser(version=1), Normaliser(version=2)
_LOOSE_PERSON = (
    b"loose"  # BLAKE2's personalisation, which keeps the hashes of loose keys apart from those of whole texts
)


def _hash_texts(texts: Iterable[str], person: bytes = b"") -> np.ndarray:
    encoded = (text.encode(errors="surrogatepass") for text in texts)
    digests = (hashlib.blake2b(text, digest_size=8, person=person).digest() for text in encoded)
    return np.frombuffer(b"".join(digests), dtype="<u8")


def _hash_rows(rows: list[Row]) -> np.ndarray:
    keys = (compute_loose_key(_LOOSE_NORMALISER(row.text)) for row in rows)
    return np.union1d(_hash_texts(_EXACT_NORMALISER(row.text) for row in rows), _hash_texts(keys, _LOOSE_PERSON))


@dataclass(frozen=True)
class SeenTexts:
    """Hashes of the texts that updated weights (`fitted`), and of those used for selection (`validated`).

    Selection covers the best epoch, a threshold and an ensemble's weights.
    """

    fitted: np.ndarray
    validated: np.ndarray

    @classmethod
    def from_rows(cls, train: list[Row], val: list[Row]) -> Self:
        return cls(_hash_rows(train), _hash_rows(val))

    @classmethod
    def read(cls, directory: Path) -> Self:
        with np.load(directory / SEEN_FILE) as arrays:
            return cls(arrays["fitted"], arrays["validated"])

    def write(self, directory: Path) -> None:
        with write_atomically(directory / SEEN_FILE) as partial, partial.open("wb") as file:
            np.savez(file, fitted=self.fitted, validated=self.validated)

    def __or__(self, other: "SeenTexts") -> "SeenTexts":
        return SeenTexts(np.union1d(self.fitted, other.fitted), np.union1d(self.validated, other.validated))

    def compute_seen_mask(self, texts: Iterable[str], split: str = "test", exact: bool = False) -> np.ndarray:
        """Return a boolean mask of the seen `texts`. For `split='val'`, only fitted texts count.

        With `exact`, near copies do not count: only texts that are equal once normalised.
        """
        seen_hashes = self.fitted if split == "val" else np.union1d(self.fitted, self.validated)
        texts = list(texts)
        candidates = [_hash_texts(map(_EXACT_NORMALISER, texts))]
        if not exact:
            normalised = list(map(_LOOSE_NORMALISER, texts))
            keys = list(map(compute_loose_key, normalised))
            # The last two find the near copies that a format-1 model's exact hashes can still show.
            candidates += [_hash_texts(keys, _LOOSE_PERSON), _hash_texts(normalised), _hash_texts(keys)]
        return np.asarray(np.isin(np.stack(candidates), seen_hashes).any(0))
