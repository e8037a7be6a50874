"""Deleting checkpoints so that their storage is released. This module does not import torch."""

import os
import shutil
import stat
from contextlib import suppress
from pathlib import Path


def delete_checkpoint(path: Path) -> None:
    """Truncate and unlink `path`. Google Drive moves an unlinked file to its bin, where it still uses quota.

    A symbolic or hard link is only unlinked, since its contents also belong to another path.
    """
    with suppress(OSError):
        status = path.lstat()
        if stat.S_ISREG(status.st_mode) and status.st_nlink <= 1:
            os.truncate(path, 0)
    path.unlink(missing_ok=True)


def delete_checkpoints(directory: Path) -> None:
    """Delete `directory` and its files with `delete_checkpoint`. Errors are ignored, and a link is not followed."""
    if directory.is_symlink():
        return
    for parent, _, file_names in directory.walk():
        for file_name in file_names:
            with suppress(OSError):
                delete_checkpoint(parent / file_name)
    shutil.rmtree(directory, ignore_errors=True)
