"""Locate an encoder's files in a local directory or in the hub's cache, and download them on first use."""

__lazy_modules__ = ["huggingface_hub", "huggingface_hub.errors"]

import logging
from functools import cache
from pathlib import Path

from huggingface_hub import hf_hub_download, model_info, snapshot_download
from huggingface_hub.errors import (
    GatedRepoError,
    HFValidationError,
    LocalEntryNotFoundError,
    RepositoryNotFoundError,
    RevisionNotFoundError,
)

from maryada.errors import MaryadaError
from maryada.files import hash_file, hash_json, read_json

log = logging.getLogger(__name__)

SMALL_FILES = (".json", ".txt", ".model", ".py")  # the config, the tokenizer and any custom code
_TOKENIZER_FILES = ("tokenizer.json", "vocab*.txt", "vocab*.json", "*.model")
# A cached snapshot must hold those of these files that the repository has.
_REQUIRED_IN_CACHE = ["config.json", "tokenizer.json", "tokenizer_config.json"]
_TIMEOUT_SECONDS = 30


def is_local_directory(name: str) -> bool:
    return Path(name).expanduser().is_dir()


def locate_encoder(name: str, revision: str | None = None, weights: bool = True) -> Path:
    """Return a local directory with the model's tokenizer and, if `weights`, its config and weights.

    A complete cached snapshot is used without a request, so a node with no network never blocks.
    """
    if is_local_directory(name):
        directory = Path(name).expanduser()
    elif name.startswith(("/", ".", "~")) or name.count("/") > 1:
        raise MaryadaError(f"Encoder directory {name!r} does not exist. Set encoder.name or --encoder.")
    else:
        directory = _find_cached_snapshot(name, revision, weights) or _download_snapshot(name, revision, weights)
    if missing_files := _describe_missing_files(directory, weights):
        raise MaryadaError(f"{name} is not a complete Hugging Face model: it lacks {missing_files}.")
    return directory


def hash_encoder_directory(name: str, weights: bool = True) -> str:
    """Return a hash of a local encoder's files that is independent of its path."""
    suffixes = (*SMALL_FILES, ".safetensors", ".bin") if weights else SMALL_FILES
    files = sorted(path for path in locate_encoder(name, weights=weights).iterdir() if path.suffix in suffixes)
    return hash_json({path.name: _hash_file_cached(path, path.stat().st_mtime_ns) for path in files})


@cache
def _hash_file_cached(path: Path, mtime_ns: int) -> str:
    return hash_file(path)


def _has_weights(directory: Path) -> bool:
    for file_name in ("model.safetensors", "pytorch_model.bin"):
        index_path = directory / f"{file_name}.index.json"
        shards = read_json(index_path)["weight_map"].values() if index_path.exists() else [file_name]
        if all((directory / shard).exists() for shard in shards):
            return True
    return False


def _describe_missing_files(directory: Path, weights: bool) -> str | None:
    if weights and not ((directory / "config.json").exists() and _has_weights(directory)):
        return "config.json or the weights"
    # Without these, transformers builds a tokenizer that maps every word to the unknown token.
    if not any(path.is_file() and path.stat().st_size for name in _TOKENIZER_FILES for path in directory.glob(name)):
        return "tokenizer files (tokenizer.json, vocab.txt or a SentencePiece model)"
    return None


def _find_cached_snapshot(name: str, revision: str | None, weights: bool) -> Path | None:
    try:
        directory = Path(
            snapshot_download(name, revision=revision, allow_patterns=_REQUIRED_IN_CACHE, local_files_only=True)
        )
    except HFValidationError as error:
        raise MaryadaError(f"{name!r} is neither a directory nor a repository name on the Hugging Face hub.") from error
    except LocalEntryNotFoundError:
        return None
    is_complete = (directory / "config.json").exists() and not _describe_missing_files(directory, weights)
    return directory if is_complete else None


def _download_snapshot(name: str, revision: str | None, weights: bool) -> Path:
    """Download file by file: `snapshot_download` and `list_repo_files` list a repository with no timeout."""
    log.info("Downloading %s%s.", "" if weights else "the tokenizer of ", name)
    try:
        siblings = model_info(name, revision=revision, timeout=_TIMEOUT_SECONDS).siblings or []
        files = [sibling.rfilename for sibling in siblings if "/" not in sibling.rfilename]
        selected_files = [file for file in files if file.endswith(SMALL_FILES) and file != "config.json"]
        if weights:
            safetensors_files = [file for file in files if file.endswith(".safetensors")]
            selected_files += safetensors_files or [
                file for file in files if file.startswith("pytorch_model") and file.endswith(".bin")
            ]
        # config.json comes last, so an interrupted first download never looks complete.
        paths = [hf_hub_download(name, file, revision=revision) for file in [*selected_files, "config.json"]]
    except Exception as error:  # huggingface_hub propagates its HTTP library's exceptions
        raise MaryadaError(_describe_download_error(name, revision, error)) from error
    return Path(paths[-1]).parent


def _describe_download_error(name: str, revision: str | None, error: Exception) -> str:
    status = _find_http_status(error)
    login_hint = f"Accept its terms at https://huggingface.co/{name}, then run `hf auth login` or set HF_TOKEN."
    if isinstance(error, GatedRepoError):
        return f"{name} is gated (HTTP {status}). {login_hint}"
    if isinstance(error, RepositoryNotFoundError | RevisionNotFoundError):
        return (
            f"The hub has no {name}{f' at revision {revision}' if revision else ''} that you may read (HTTP {status}). "
            "Check the name. If it is private or gated, accept its terms and run `hf auth login`. A directory works "
            "too: encoder.name=DIRECTORY."
        )
    if status in (401, 403):
        remedy = f"It may be gated. {login_hint}"
    elif status == 429:
        remedy = "The hub is limiting requests. Try again in a few minutes."
    else:
        remedy = "Try again later." if status else "Check the network."
    return (
        f"The cache lacks some or all of the config, tokenizer and weights of {name}, and the download failed "
        f"({f'HTTP {status}' if status else type(error).__name__}). {remedy} If this node has no network, run "
        f"`maryada download {name}` on one that shares its HF_HOME, or copy the model and set encoder.name=DIRECTORY."
    )


def _find_http_status(error: BaseException | None) -> int | None:
    """Return the first HTTP status in the exception chain. huggingface_hub wraps some in a cache miss."""
    if error is None:
        return None
    return getattr(getattr(error, "response", None), "status_code", None) or _find_http_status(error.__cause__)
