"""Checkpoint files. The newest two are kept, and a corrupt one is never resumed."""

import logging
import zipfile
from pathlib import Path
from typing import Any

import torch
from pytorch_lightning.plugins.io import CheckpointIO

from maryada.files import require_format, write_atomically
from maryada.runs.checkpoint_deletion import delete_checkpoint
from maryada.training.lightning_internals import remove_loop_state

log = logging.getLogger(__name__)

FORMAT = 1


def get_checkpoint_path(directory: Path, step: int) -> Path:
    return directory / f"step-{step:08d}.ckpt"


def load_newest_checkpoint(directory: Path) -> tuple[Path, dict[str, Any]] | None:
    """Return the path and the memory-mapped state of the newest intact checkpoint. Delete newer, corrupt ones."""
    paths = sorted(directory.glob("step-*.ckpt"), reverse=True)
    for path in paths:
        if _is_intact(path):
            state = torch.load(path, map_location="cpu", weights_only=True, mmap=True)
            require_format(state, FORMAT, path)
            return path, state
        fallback = "Restarting from step 0" if path == paths[-1] else "Falling back to the previous checkpoint"
        log.warning("The checkpoint %s is truncated or corrupt. %s.", path.name, fallback)
        delete_checkpoint(path)
    return None


def _is_intact(path: Path) -> bool:
    try:
        with zipfile.ZipFile(path) as archive:
            return archive.testzip() is None
    except (zipfile.BadZipFile, EOFError):
        return False


class CheckpointFiles(CheckpointIO):
    """Writes checkpoints atomically. Lightning's writer copies across file systems and ignores a permission error.

    Only the run's checkpoints, in `directory`, are pruned. A user's `ModelCheckpoint` also writes through this class.
    """

    def __init__(self, directory: Path) -> None:
        self._directory = directory

    def save_checkpoint(self, checkpoint: dict[str, Any], path: Any, storage_options: Any = None) -> None:
        state = remove_loop_state(checkpoint) | {"format": FORMAT}
        path = Path(path)
        with write_atomically(path) as temporary_path, temporary_path.open("wb") as file:
            try:
                torch.save(state, file)
            except RuntimeError as error:  # torch's writer raises this while handling the original OSError
                raise error.__context__ or error from None
        for old_path in sorted(self._directory.glob("step-*.ckpt"))[:-2]:
            self.remove_checkpoint(old_path)

    def load_checkpoint(self, path: Any, map_location: Any = None, weights_only: bool | None = None) -> dict[str, Any]:
        state: dict[str, Any] = torch.load(path, map_location="cpu", weights_only=True)
        return state

    def remove_checkpoint(self, path: Any) -> None:
        delete_checkpoint(Path(path))
