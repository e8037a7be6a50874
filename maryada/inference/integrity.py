"""Detect a saved model's missing, truncated and corrupt files."""

import json
import zipfile
from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path

import numpy as np
from safetensors import safe_open

from maryada.errors import MaryadaError
from maryada.files import read_json
from maryada.models.manifest import (
    FULL_HASH_BYTES,
    MANIFEST,
    MEMBERS,
    RUN_RECORD,
    SEEN_TEXTS,
    create_damage_error,
    hash_sampled,
    list_model_files,
    read_manifest_fields,
)


def verify_model(directory: Path) -> None:
    """Raise an error that names the first damaged file of the model in `directory`, excluding its members."""
    if (directory / SEEN_TEXTS).exists():
        _verify_structure(directory / SEEN_TEXTS)
    if (hashes := read_manifest_fields(directory).get("files")) is not None:
        _verify_hashes(directory, hashes, sampled=True)
        return
    # In format 1, only a run's record has hashes, and an export has none.
    _verify_hashes(directory, _read_run_hashes(directory), sampled=False)
    for path in list_model_files(directory):
        _verify_structure(path)


def _read_run_hashes(directory: Path) -> dict[str, str]:
    """Return the hashes that the enclosing run has recorded for the files of a model or of a member."""
    directory = root = directory.resolve()
    while root.parent.name == MEMBERS:
        root = root.parent.parent
    with suppress(OSError, MaryadaError, KeyError, TypeError):
        hashes = read_json(root.parent / RUN_RECORD)["checksums"]["model"]
        paths = {root.parent / name: value for name, value in hashes.items()}
        return {
            path.relative_to(directory).as_posix(): value
            for path, value in paths.items()
            if directory in (path.parent, path.parent.parent) and path.name != MANIFEST
        }
    return {}


def _verify_hashes(directory: Path, hashes: Mapping[str, str], sampled: bool) -> None:
    """Compare files with `hashes`, which come from `hash_sampled` or, without `sampled`, are plain SHA-256.

    A plain hash of a file above `FULL_HASH_BYTES` is not compared.
    """
    for name, expected in hashes.items():
        path = directory / name
        if not path.is_file():
            raise create_damage_error(path, "it is missing")
        if (sampled or path.stat().st_size <= FULL_HASH_BYTES) and hash_sampled(path) != expected:
            raise create_damage_error(path, "its checksum differs from the saved one")


def _verify_structure(path: Path) -> None:
    """Check that a file with no saved hash parses as the format of its suffix."""
    try:
        if path.suffix == ".npz":
            with zipfile.ZipFile(path) as archive:
                if name := archive.testzip():
                    raise ValueError(f"{name} has a wrong CRC")
        elif path.suffix == ".npy":
            np.load(path)
        elif path.suffix == ".json":
            json.loads(path.read_bytes())
        elif path.suffix == ".safetensors":
            with safe_open(path, "numpy") as file:
                file.keys()
    except Exception as error:  # each parser has several exception types of its own
        raise create_damage_error(path, str(error).rstrip(".")) from error
