"""Load an encoder's tokenizer without torch, and check that it preserves Indic spelling."""

from collections.abc import Callable, Sequence
from itertools import chain

from tokenizers import BertWordPieceTokenizer, Tokenizer

from maryada.errors import MaryadaError
from maryada.files import read_json
from maryada.models.hub import locate_encoder

# Words that differ only by a vowel sign or a virama.
_MINIMAL_PAIRS = (("कुल", "कल"), ("केला", "कला"), ("நாய்", "நாய"), ("പുല", "പല"), ("കാല്", "കാല"))


def require_vowel_signs(encode: Callable[[str], Sequence[int]], unknown_id: int | None, name: str) -> None:
    """Raise if the tokenizer maps both words of a minimal pair to the same ids. Unsupported scripts are ignored.

    Also raise if it supports no script, which happens when the vocabulary file is of another architecture.
    """
    if len({tuple(encode(word)) for word in ("a", "1", *chain(*_MINIMAL_PAIRS))}) == 1:
        raise MaryadaError(
            f"The tokenizer of {name} maps every word to the unknown token. Its tokenizer files are missing or empty."
        )
    for first_word, second_word in _MINIMAL_PAIRS:
        ids = list(encode(first_word))
        if ids == list(encode(second_word)) and unknown_id not in ids:
            raise MaryadaError(
                f"The tokenizer of {name} drops vowel signs: {first_word} and {second_word} get the same ids. "
                "Use a cased encoder, or disable accent stripping: +encoder.tokenizer.keep_accents=true for ALBERT, "
                "+encoder.tokenizer.strip_accents=false for BERT."
            )


def load_subwords(name: str, revision: str | None = None) -> Tokenizer:
    """Load the published tokenizer, without truncation or padding. The loader in transformers imports torch."""
    directory = locate_encoder(name, revision, weights=False)
    if (directory / "tokenizer.json").exists():
        tokenizer = Tokenizer.from_file(str(directory / "tokenizer.json"))
    elif (directory / "vocab.txt").exists():
        config_path = directory / "tokenizer_config.json"
        settings = read_json(config_path) if config_path.exists() else {}
        wordpiece = BertWordPieceTokenizer(
            str(directory / "vocab.txt"),
            lowercase=settings.get("do_lower_case", True),
            strip_accents=settings.get("strip_accents"),
        )
        tokenizer = Tokenizer.from_str(wordpiece.to_str())
    else:
        raise MaryadaError(f"{name} has neither tokenizer.json nor vocab.txt.")
    tokenizer.no_truncation()
    tokenizer.no_padding()
    require_vowel_signs(lambda word: tokenizer.encode(word).ids, get_unknown_id(tokenizer), name)
    return tokenizer


def get_unknown_id(tokenizer: Tokenizer) -> int | None:
    return next((token_id for token_id in map(tokenizer.token_to_id, ("[UNK]", "<unk>")) if token_id is not None), None)
