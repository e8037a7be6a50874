"""Graceful shutdown on a signal, and requeueing of an interrupted Slurm job.

A signal normally raises `Interrupted` immediately. During training it is deferred until the next step.
"""

import os
import signal
import subprocess
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Any

_SIGNALS = [getattr(signal, name) for name in ("SIGINT", "SIGTERM", "SIGUSR1", "SIGUSR2") if hasattr(signal, name)]


class Interrupted(SystemExit):
    """Exits with status 128 + `signum`, so that an interrupted job never reports success."""

    def __init__(self, signum: int) -> None:
        super().__init__(128 + signum)
        self.signal = signal.Signals(signum)


@dataclass
class _State:
    is_installed: bool = False
    is_deferring: bool = False
    received_signal: int = 0


_state = _State()


@contextmanager
def handle_signals() -> Iterator[None]:
    """Install signal handlers for the block. On exit, requeue a job that received Slurm's time-limit signal."""
    if _state.is_installed or threading.current_thread() is not threading.main_thread():
        yield
        return
    _state.is_installed, _state.is_deferring, _state.received_signal = True, False, 0
    previous_handlers = {signum: signal.signal(signum, _handle_signal) for signum in _SIGNALS}
    try:
        yield
    except Interrupted as interruption:
        _requeue_job(interruption.signal, previous_handlers[interruption.signal])
        raise
    finally:
        _state.is_installed, _state.received_signal = False, 0
        for signum, handler in previous_handlers.items():
            signal.signal(signum, handler)


def defer_signals() -> None:
    """Record signals without raising, until `raise_if_signalled` is called."""
    if _state.is_installed and threading.current_thread() is threading.main_thread():
        _state.is_deferring = True
        signal.signal(signal.SIGTERM, _handle_signal)


def get_received_signal() -> int:
    return _state.received_signal


def raise_if_signalled() -> None:
    """Stop deferring, and raise for a signal that was deferred, or whose exception some library swallowed."""
    _state.is_deferring = False
    if _state.received_signal:
        raise Interrupted(_state.received_signal)


def ignore_signals(worker_id: int = 0) -> None:
    """Ignore signals in a worker process, which must outlive the parent's last checkpoint.

    Slurm and Ctrl-C signal the whole process group. `worker_id` is passed by `DataLoader.worker_init_fn`.
    """
    for signum in _SIGNALS:
        signal.signal(signum, signal.SIG_IGN)


def _handle_signal(signum: int, frame: object) -> None:
    is_first = not _state.received_signal
    if is_first:
        _state.received_signal = signum
    # A second Ctrl-C is never deferred.
    if (is_first and not _state.is_deferring) or (not is_first and signum == signal.SIGINT):
        raise Interrupted(signum)


def _requeue_job(received: signal.Signals, previous_handler: Any) -> None:
    if received.name not in ("SIGUSR1", "SIGUSR2"):
        return
    if callable(previous_handler):  # submitit's, which requeues the task and exits
        previous_handler(received, None)
    elif job_id := os.environ.get("SLURM_JOB_ID"):
        if array_id := os.environ.get("SLURM_ARRAY_JOB_ID"):  # the bare id would requeue every task
            job_id = f"{array_id}_{os.environ['SLURM_ARRAY_TASK_ID']}"
        subprocess.run(["scontrol", "requeue", job_id], check=False)
