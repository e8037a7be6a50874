"""TF-IDF over word and character n-grams, stored as plain data."""

__lazy_modules__ = ["maryada.models.subwords", "tokenizers"]

from collections.abc import Mapping, Sequence
from functools import partial
from pathlib import Path
from typing import Any, Self

import numpy as np
from scipy import sparse
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.preprocessing import normalize
from tokenizers import Tokenizer

from maryada.errors import MaryadaError
from maryada.files import read_json, write_json
from maryada.models.subwords import load_subwords
from maryada.text.tokens import split_tokens

_TERMS, _IDF, _SUBWORDS = "terms.json", "idf.npy", "tokenizer.json"


class Tfidf:
    """`settings`: `tokenizer` (indicnlp, or an encoder), the longest `words` and `characters`, `min_df`, `sublinear`.

    With two classes, a term's weight is multiplied by |its naive Bayes weight| to the power `contrast` (after Wang and
    Manning, 2012). The word block and the character block are then each scaled to unit length.
    """

    def __init__(self, settings: Mapping[str, Any], subwords: Any = None) -> None:
        self._subwords, self._contrast = subwords, settings["contrast"]
        options = {"min_df": settings["min_df"], "sublinear_tf": settings["sublinear"], "dtype": np.float32}
        self.blocks = []
        if settings["words"]:
            tokenizer = partial(_split_subwords, subwords) if subwords else split_tokens
            self.blocks.append(
                TfidfVectorizer(tokenizer=tokenizer, token_pattern=None, ngram_range=(1, settings["words"]), **options)
            )
        if settings["characters"]:
            self.blocks.append(TfidfVectorizer(analyzer="char_wb", ngram_range=(1, settings["characters"]), **options))
        if not self.blocks:
            raise MaryadaError("model.features.words or model.features.characters must be above 0; both are 0.")

    @classmethod
    def create(cls, settings: Mapping[str, Any]) -> Self:
        """Return unfitted features, with the encoder's tokenizer if `settings` name one."""
        if settings["tokenizer"] == "indicnlp":
            return cls(settings)
        return cls(settings, load_subwords(settings["tokenizer"]))

    def fit_transform(self, texts: Sequence[str], targets: Sequence[int]) -> sparse.csr_matrix:
        try:
            matrices = [block.fit_transform(texts) for block in self.blocks]
        except ValueError as error:
            raise MaryadaError(f"The training texts give no features: {error}") from error
        if self._contrast and len(set(targets)) == 2:
            for index, block in enumerate(self.blocks):
                factors = abs(_compute_log_ratios(matrices[index], np.array(targets))) ** self._contrast
                block.idf_ = block.idf_ * factors
                matrices[index] = normalize(matrices[index] @ sparse.diags(factors))
        return sparse.hstack(matrices, format="csr")

    def transform(self, texts: Sequence[str]) -> sparse.csr_matrix:
        return sparse.hstack([block.transform(texts) for block in self.blocks], format="csr")

    def select_terms(self, mask: np.ndarray, settings: Mapping[str, Any]) -> tuple[Self, dict[str, Any]]:
        """Return the features with only the columns where `mask` is true, and their settings.

        A block that is left without terms is disabled in the settings.
        """
        settings, selected = dict(settings), []
        for block in self.blocks:
            terms = block.get_feature_names_out()
            block_mask, mask = mask[: len(terms)], mask[len(terms) :]
            if block_mask.any():
                selected.append((terms[block_mask].tolist(), block.idf_[block_mask]))
            else:
                settings["words" if block.analyzer == "word" else "characters"] = 0
        features = type(self)(settings, self._subwords)
        for block, (terms, idf) in zip(features.blocks, selected, strict=True):
            block.set_params(vocabulary=terms)
            block.idf_ = idf
        return features, settings

    def save(self, directory: Path) -> None:
        write_json(directory / _TERMS, [block.get_feature_names_out().tolist() for block in self.blocks])
        np.save(directory / _IDF, np.concatenate([block.idf_ for block in self.blocks]))
        if self._subwords:
            self._subwords.save(str(directory / _SUBWORDS))

    @classmethod
    def load(cls, directory: Path, settings: Mapping[str, Any]) -> Self:
        subwords = None
        if settings["tokenizer"] != "indicnlp":
            subwords = Tokenizer.from_str((directory / _SUBWORDS).read_text(encoding="utf-8"))
        features = cls(settings, subwords)
        idf = np.load(directory / _IDF)
        for block, terms in zip(features.blocks, read_json(directory / _TERMS), strict=True):
            block.set_params(vocabulary=terms)
            block.idf_, idf = idf[: len(terms)], idf[len(terms) :]
        return features


def _split_subwords(tokenizer: Any, text: str) -> list[str]:
    return list(tokenizer.encode(text, add_special_tokens=False).tokens)


def _compute_log_ratios(matrix: sparse.csr_matrix, targets: np.ndarray) -> np.ndarray:
    """Return each term's naive Bayes weight [terms], from its document frequency in each class, plus one."""
    negative_counts, positive_counts = (matrix[targets == label].getnnz(axis=0) + 1.0 for label in np.unique(targets))
    ratios: np.ndarray = np.log(positive_counts / positive_counts.sum()) - np.log(
        negative_counts / negative_counts.sum()
    )
    return ratios.astype(np.float32)
