"""The archive of files that release 42b31d5 stored."""

import json
import tarfile
from pathlib import Path

_ARCHIVE = Path(__file__).parent / "fixtures" / "format1.tar.xz"

with tarfile.open(_ARCHIVE) as _archive:
    EXPECTED = json.load(_archive.extractfile("expected.json"))


def extract_format1(directory, prefix=""):
    with tarfile.open(_ARCHIVE) as archive:
        archive.extractall(directory, [member for member in archive if member.name.startswith(prefix)], filter="data")
