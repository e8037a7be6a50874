"""Downloading the openly licensed corpora from their authors."""

from pathlib import Path

import httpx

from maryada.corpus.catalogue import CATALOGUE, CatalogueEntry
from maryada.errors import MaryadaError, format_suggestion
from maryada.files import hash_file, write_atomically

_TIMEOUT_SECONDS = 30
_ALIASES = {"mold": "hasoc_marathi", "hatecheck": "hatecheck_hindi"}


def get_catalogue_entry(name: str) -> CatalogueEntry:
    entry = CATALOGUE.get(_ALIASES.get(name.lower(), name.lower()))
    if entry is None:
        raise MaryadaError(f"There is no corpus {name}.{format_suggestion(name, CATALOGUE)} See `maryada data list`.")
    return entry


def fetch_corpus(entry: CatalogueEntry, data_dir: Path) -> list[Path]:
    """Download the missing files of `entry`, and return the paths of all its files. No file is overwritten."""
    if not entry.checksums:
        raise MaryadaError(f"Maryada cannot download {entry.name} for you. {entry.format_instructions(data_dir)}")
    existing_paths = {path.name: path for paths in entry.find_files(data_dir).values() for path in paths}
    paths = []
    for name, expected_checksum in entry.checksums.items():
        path = existing_paths.get(name, data_dir / entry.name / name)
        if not path.exists():
            try:
                _download_file(entry.url + name, path, expected_checksum)
            except httpx.HTTPError as error:
                cause = error.response.status_code if isinstance(error, httpx.HTTPStatusError) else type(error).__name__
                raise MaryadaError(
                    f"Could not download {entry.url + name} ({cause}). "
                    f"Try again, or download it manually and put it below {data_dir}."
                ) from error
        elif hash_file(path) != expected_checksum:
            raise MaryadaError(f"{path} differs from the published file. Move or delete it, and fetch again.")
        paths.append(path)
    return paths


def _download_file(url: str, path: Path, expected_checksum: str) -> None:
    """Stream `url` to `path`, which is created only if the content's SHA-256 is `expected_checksum`."""
    with (
        httpx.stream("GET", url, timeout=_TIMEOUT_SECONDS, follow_redirects=True) as response,
        write_atomically(path) as temporary_path,
    ):
        response.raise_for_status()
        with temporary_path.open("wb") as file:
            file.writelines(response.iter_bytes())
        if (checksum := hash_file(temporary_path)) != expected_checksum:
            raise MaryadaError(
                f"The download of {path.name} has the wrong checksum, and was discarded: "
                f"expected {expected_checksum}; got {checksum}."
            )
