"""A disk cache for chunks of augmentation results, so that a killed job loses at most one chunk."""

from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import Any

from maryada.errors import MaryadaError
from maryada.files import hash_json, read_json, write_json

CHUNK_SIZE = 32


def load_or_compute(directory: Path, key: Any, compute: Callable[[], Any]) -> Any:
    path = directory / f"{hash_json(key)[:24]}.json"
    with suppress(FileNotFoundError, MaryadaError):
        return read_json(path)
    value = compute()
    write_json(path, value)
    return value
