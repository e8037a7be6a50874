"""A run's directory: its record, its lock, and the checksums that detect corrupt files."""

import csv
import logging
import os
import shutil
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from datetime import UTC, datetime
from pathlib import Path
from typing import Any, Unpack

import yaml
from filelock import FileLock, Timeout

from maryada.errors import MaryadaError, describe_error
from maryada.files import hash_file, read_json, write_json, write_text
from maryada.migration import migrate_config
from maryada.runs.record import FORMAT, RunRecord, read_record

log = logging.getLogger(__name__)

RECORD, METRICS, CONFIG, CURVES, LOG = "run.json", "metrics.json", "config.yaml", "curves.csv", "train.log"
INPUTS = "inputs.json"  # what `maryada resume` needs besides the config, until the run finishes
SUPERSEDED = "superseded"


def get_timestamp() -> str:
    return datetime.now(UTC).isoformat(timespec="seconds")


@dataclass(frozen=True)
class Run:
    """A handle to a run's directory. Properties read from disk on every access."""

    path: Path

    def __fspath__(self) -> str:
        return str(self.path)

    @property
    def name(self) -> str:
        return self.path.name

    @property
    def output_directory(self) -> Path:
        """The directory that holds `runs/` or, for a run that is not in one, the run's parent."""
        return self.path.parent.parent if self.path.parent.name == "runs" else self.path.parent

    @property
    def model(self) -> Path:
        return self.path / "model"

    @property
    def checkpoints(self) -> Path:
        return self.path / "checkpoints"

    @property
    def record(self) -> RunRecord:
        """`run.json`, which is empty if the run has not started."""
        return read_record(self.path / RECORD) if (self.path / RECORD).exists() else {}

    @property
    def metrics(self) -> dict[str, float]:
        metrics: dict[str, float] = read_json(self.path / METRICS) if (self.path / METRICS).exists() else {}
        return metrics

    @property
    def curves(self) -> list[dict[str, float]]:
        if not (self.path / CURVES).exists():
            return []
        with (self.path / CURVES).open(newline="", encoding="utf-8") as file:
            return [{key: float(value) for key, value in row.items() if value} for row in csv.DictReader(file)]

    @property
    def state(self) -> str:
        """One of finished, failed, running and interrupted. A run recorded as running whose lock is free was killed."""
        state: str = self.record.get("state", "interrupted")
        return "interrupted" if state == "running" and not self._is_locked() else state

    def read_config(self) -> dict[str, Any]:
        """Return `config.yaml` in the current format."""
        try:
            config = yaml.safe_load((self.path / CONFIG).read_text(encoding="utf-8"))
            return migrate_config({**config})
        except (yaml.YAMLError, ValueError, TypeError, KeyError) as error:
            raise MaryadaError(f"{self.path / CONFIG} is damaged: {describe_error(error)}") from error

    def write_config(self, config: dict[str, Any]) -> None:
        write_text(self.path / CONFIG, yaml.safe_dump(config, sort_keys=False, allow_unicode=True))

    def update(self, **fields: Unpack[RunRecord]) -> None:
        write_json(self.path / RECORD, {"format": FORMAT, **self.record, **fields})

    def record_checksums(self, part: str, files: list[Path], **fields: Any) -> None:
        """Flush the files that make up a part of the run, 'model' or 'scores', and record their checksums."""
        for path in files:
            with path.open("rb") as file:
                os.fsync(file.fileno())
        checksums = {path.relative_to(self.path).as_posix(): hash_file(path) for path in sorted(files)}
        self.update(checksums={**self.record.get("checksums", {}), part: checksums}, **fields)

    def record_model_checksums(self, **fields: Any) -> None:
        self.record_checksums("model", [path for path in self.model.rglob("*") if path.is_file()], **fields)

    def has_files(self, part: str) -> bool:
        return part in self.record.get("checksums", {})

    def find_corrupt_files(self, part: str) -> list[str]:
        """Return the files of `part` that are missing or do not match their recorded checksums."""
        checksums = self.record.get("checksums", {}).get(part, {})
        return [
            name
            for name in checksums
            if not (self.path / name).is_file() or hash_file(self.path / name) != checksums[name]
        ]

    def delete_model(self) -> None:
        """Delete the weights, and keep the scores."""
        self.update(
            checksums={part: checksums for part, checksums in self.record["checksums"].items() if part != "model"}
        )
        shutil.rmtree(self.model, ignore_errors=True)

    def supersede(self) -> Path:
        """Move the directory under `superseded/`, which reports ignore, and return its new path."""
        target = self.output_directory / SUPERSEDED / f"{self.name}-{datetime.now(UTC):%Y%m%d-%H%M%S-%f}"
        target.parent.mkdir(exist_ok=True)
        return self.path.rename(target)

    @contextmanager
    def lock(self) -> Iterator[None]:
        """Hold the run's lock, waiting for it if necessary. The kernel releases it if the process is killed."""
        lock = self._create_lock()
        try:
            lock.acquire(timeout=0.5)
        except Timeout:
            log.info("Another job is working on %s. Waiting for it.", self.name)
            lock.acquire(poll_interval=0.5)
        except OSError as error:
            raise MaryadaError(f"Cannot write in {self.path.parent}: {error.strerror}.") from error
        try:
            yield
        finally:
            lock.release()

    def _create_lock(self) -> FileLock:
        # Outside the run directory, which may move while the lock is held, and named by the hash alone.
        return FileLock(self.path.parent / ".locks" / self.name.rpartition("-")[2])

    def _is_locked(self) -> bool:
        try:
            with self._create_lock().acquire(timeout=0):
                return False
        except Timeout:
            return True
        except OSError:
            return False


def find_runs(directory: Path) -> list[Run]:
    """Return the runs in or below `directory`, except superseded ones."""
    if not directory.is_dir():
        raise MaryadaError(f"Directory {directory} does not exist.")
    runs = []
    for current, directories, files in os.walk(directory):
        directories[:] = sorted(name for name in directories if name != SUPERSEDED and not name.startswith("."))
        if RECORD in files:
            runs.append(Run(Path(current)))
            directories.clear()
    return runs


def find_run_by_hash(directory: Path, run_hash: str) -> Run | None:
    """Return the run in `directory` with this hash. The rest of its name may hold a file name that has changed."""
    return next(map(Run, directory.glob(f"*-{run_hash}")), None)


def open_finished_run(path: Path) -> Run:
    run = Run(path.expanduser())
    if not run.record:
        raise MaryadaError(f"{path} is not a run directory. `maryada runs` lists the runs.")
    if run.state != "finished":
        raise MaryadaError(f"The run {path} is {run.state}, not finished.")
    if corrupt_files := run.find_corrupt_files("model") + run.find_corrupt_files("scores"):
        raise MaryadaError(
            f"The run {path} has a missing or changed file, {corrupt_files[0]}. "
            f"To restore it, run: maryada resume {path}"
        )
    return run
