"""Atomic writes, protection of a command's input files, and checksums."""

import hashlib
import json
import os
import re
import shutil
import socket
import stat
import sys
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from contextvars import ContextVar
from functools import cache
from pathlib import Path
from typing import IO, Any

from maryada.errors import MaryadaError

PARTIAL_SUFFIX = ".partial"
_BACKUP = ".old"

# Anything after the suffix is a writer's scratch directory. Format 1 wrote no host id.
_TEMPORARY_NAME = re.compile(
    r"\.(?P<target>.+?)\.(?P<pid>\d{1,8})(?:@(?P<host>[0-9a-f]{8}))?(?P<suffix>\.partial|\.old)(?:\w+\.partial)?"
)
_STALE_SECONDS = 24 * 3600  # for another host's files, whose process cannot be queried
_RUST_OS_ERROR = re.compile(r"\(os error (\d+)\)")  # safetensors and tokenizers raise no OSError

_Inode = tuple[int, int]  # device and inode number
# Each input's resolved path, or None for redirected standard input.
_protected_inputs: ContextVar[dict[_Inode, Path | None] | None] = ContextVar("protected_inputs", default=None)


@contextmanager
def protect_inputs() -> Iterator[None]:
    """Within the block, the atomic writers refuse to overwrite a file passed to `register_input`."""
    token = _protected_inputs.set({})
    try:
        yield
    finally:
        _protected_inputs.reset(token)


def register_input(path: Path) -> None:
    """Record that the current command reads `path`, where '-' is standard input.

    Files are identified by inode, which covers links.
    """
    if (inputs := _protected_inputs.get()) is None:
        return
    is_stdin = str(path) == "-"
    if inode := _get_inode(sys.stdin if is_stdin else path):
        if inode == _get_inode(sys.stdout):
            name = "the file on standard input" if is_stdin else path
            raise MaryadaError(f"Standard output is redirected to {name}, which this command reads.")
        inputs[inode] = None if is_stdin else path.resolve()


def require_not_input(target: Path) -> None:
    """Raise if replacing the file or directory `target` would overwrite a registered input."""
    inputs, resolved = _protected_inputs.get() or {}, target.resolve()
    target_inode = _get_inode(target)
    for inode, path in inputs.items():
        overwritten = inode == target_inode or (path is not None and resolved in path.parents)
        # The inode number of a deleted input can be reused by an unrelated file.
        if overwritten and (path is None or _get_inode(path) == inode):
            name = target if inode == target_inode else path
            raise MaryadaError(f"The output would overwrite {name}, which this command reads. Choose another path.")


def _get_inode(file: Path | IO[str] | None) -> _Inode | None:
    """Return None for anything but a regular file."""
    if file is None:
        return None
    try:
        status = file.stat() if isinstance(file, Path) else os.fstat(file.fileno())
    except (OSError, ValueError):
        return None
    return (status.st_dev, status.st_ino) if stat.S_ISREG(status.st_mode) else None


@contextmanager
def write_atomically(target: Path) -> Iterator[Path]:
    """Yield a temporary path beside `target`. On success it is flushed to disk and renamed to `target`."""
    partial = _make_temporary_path(target, PARTIAL_SUFFIX)
    try:
        require_not_input(target)
        target.parent.mkdir(parents=True, exist_ok=True)
        _remove_stale_files(target)
        yield partial
        require_not_input(target)  # streamed inputs are opened while the output is written
        with partial.open("rb+") as file:
            os.fsync(file.fileno())
        partial.replace(target)
    except OSError as error:
        raise MaryadaError(
            f"Cannot write {target}: {error.strerror or error}. Previously saved files are intact."
        ) from error
    finally:
        with suppress(OSError):
            partial.unlink()


@contextmanager
def write_directory_atomically(target: Path) -> Iterator[Path]:
    """Like `write_atomically`, for a directory. An existing `target` is deleted once the new one is complete."""
    target = target.resolve()
    partial, backup = (_make_temporary_path(target, suffix) for suffix in (PARTIAL_SUFFIX, _BACKUP))
    try:
        require_not_input(target)
        target.parent.mkdir(parents=True, exist_ok=True)
        _remove_stale_files(target)
        shutil.rmtree(partial, ignore_errors=True)  # a killed process may have had this pid
        partial.mkdir()
        yield partial
        require_not_input(target)
        if target.exists():
            target.rename(backup)
        partial.rename(target)
        shutil.rmtree(backup, ignore_errors=True)
    except Exception as error:
        if (reason := _describe_write_error(error, partial)) is None:
            raise
        raise MaryadaError(f"Cannot write {target}: {reason}.") from error
    finally:
        shutil.rmtree(partial, ignore_errors=True)


def _describe_write_error(error: BaseException, partial: Path) -> str | None:
    """Return the operating system's reason for a failure to fill `partial`, or None for any other error."""
    if isinstance(error, MaryadaError):
        is_nested_write = isinstance(error.__cause__, OSError) and partial.name in str(error)
        return _describe_write_error(error.__cause__, partial) if error.__cause__ and is_nested_write else None
    if isinstance(error, shutil.Error) and isinstance(error.args[0], list):  # (source, target, message) for each file
        message = error.args[0][0][2]
        return os.strerror(int(match[1])) if (match := re.match(r"\[Errno (\d+)]", message)) else str(message)
    if match := _RUST_OS_ERROR.search(str(error)):
        return os.strerror(int(match[1]))
    return (error.strerror or str(error)) if isinstance(error, OSError) else None


@cache
def _get_host_id() -> str:
    """Processes with the same id see each other's pids: they share a host and, in containers, a pid namespace."""
    namespace = Path("/proc/self/ns/pid")
    return hash_json([socket.gethostname(), str(namespace.readlink()) if namespace.is_symlink() else None])[:8]


def _make_temporary_path(target: Path, suffix: str) -> Path:
    return target.parent / f".{target.name}.{os.getpid()}@{_get_host_id()}{suffix}"


def _remove_stale_files(target: Path) -> None:
    """Remove the temporary files that killed processes left in `target`'s directory."""
    with suppress(OSError):
        for path in list(target.parent.glob(".*")):
            match = _TEMPORARY_NAME.fullmatch(path.name)
            if not match or not (match["host"] or (match["target"], match["suffix"]) == (target.name, PARTIAL_SUFFIX)):
                continue
            with suppress(OSError):  # another process may be removing it too
                if not _is_stale(path, int(match["pid"]), match["host"]):
                    continue
                original = path.with_name(match["target"])
                if match["suffix"] == _BACKUP and not original.exists():
                    path.rename(original)  # killed between the two renames, so this is the only copy
                elif path.is_dir():
                    shutil.rmtree(path)
                else:
                    path.unlink()


def _is_stale(path: Path, pid: int, host_id: str | None) -> bool:
    if host_id not in (None, _get_host_id()):
        return time.time() - path.stat().st_ctime > _STALE_SECONDS
    try:
        os.kill(pid, 0)  # signal 0 only checks that the process exists
    except ProcessLookupError:
        return True
    return False


def apply_umask(directory: Path) -> None:
    """Give every file below a new `directory` the mode that the umask gave it, less the execute bits.

    safetensors writes through a temporary file with mode 0600.
    """
    mode = directory.stat().st_mode & 0o666
    for path in directory.rglob("*"):
        if path.is_file():
            with suppress(OSError):  # some mounts, such as Google Drive, have no modes
                path.chmod(mode)


def link_or_copy(source: str, target: str) -> None:
    """Hard-link `source` to `target`, or copy it if linking fails. Use it only for immutable files."""
    try:
        os.link(source, target)
    except OSError:
        shutil.copyfile(source, target)


def write_text(target: Path, text: str) -> None:
    with write_atomically(target) as partial:
        partial.write_text(text, encoding="utf-8")


def write_json(target: Path, value: Any) -> None:
    write_text(target, json.dumps(value, indent=2, ensure_ascii=False) + "\n")


def read_json(path: Path) -> Any:
    try:
        return json.loads(path.read_bytes())
    except ValueError as error:
        raise MaryadaError(f"{path} is damaged: {error}.") from error


def hash_file(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


def hash_json(value: Any) -> str:
    """Return the SHA-256 of a JSON-serialisable `value`, independent of key order."""
    return hashlib.sha256(json.dumps(value, sort_keys=True).encode()).hexdigest()


def require_format(content: Any, max_version: int, path: Path) -> None:
    """Raise unless `content`, read from `path`, has an integer `format` of at most `max_version`."""
    version = content.get("format") if isinstance(content, dict) else None
    if not isinstance(version, int):
        raise MaryadaError(f"{path} was not written by Maryada: it has no integer 'format' key.")
    if version > max_version:
        raise MaryadaError(f"{path} has format {version}, from a later Maryada. Upgrade to open it.")
