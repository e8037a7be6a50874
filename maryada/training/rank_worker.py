"""The entry point of ranks 1 and up in a DDP fit. `distributed.launch_ranks` starts it and writes to its stdin."""

# Lazy, so that signals are ignored and rank 0 is monitored before the slow imports start.
__lazy_modules__ = [
    "maryada.models.precision",
    "maryada.training.distributed",
    "maryada.training.initialisation",
    "maryada.training.trainer",
]

import logging
import os
import pickle
import sys
import threading

from maryada import signals
from maryada.models.precision import choose_device
from maryada.terminal import configure_logging, log, stderr_console
from maryada.training.distributed import SHUTDOWN_REQUEST, destroy_process_group
from maryada.training.initialisation import create_network
from maryada.training.trainer import train_rank

_FAILURE_TIMEOUT_SECONDS = 5  # for rank 0 to fail too, before this rank reports its own exception


def main() -> None:
    signals.ignore_signals()
    context, process_count, resume_point = pickle.load(sys.stdin.buffer)
    training_started, shutdown_requested = threading.Event(), threading.Event()
    exit_thread = threading.Thread(
        target=_exit_with_rank_zero, args=(training_started, shutdown_requested), daemon=True
    )
    exit_thread.start()

    configure_logging()
    log.setLevel(logging.ERROR)
    stderr_console.quiet = True
    device = choose_device(context.config.trainer.accelerator, int(os.environ["LOCAL_RANK"]))
    network, _ = create_network(context, device)
    training_started.set()
    with signals.handle_signals():
        try:
            signals.defer_signals()
            train_rank(context, network, lambda points: None, process_count, resume_point)
        except signals.Interrupted:
            pass  # caught inside `handle_signals`, because only rank 0 may requeue the job
        except Exception:
            if not shutdown_requested.wait(_FAILURE_TIMEOUT_SECONDS):  # otherwise rank 0 has failed, and reports it
                raise
        exit_thread.join()


def _exit_with_rank_zero(training_started: threading.Event, shutdown_requested: threading.Event) -> None:
    """Wait for rank 0's shutdown request, and exit. If rank 0 is killed, the pipe closes without a request."""
    try:
        request = os.read(0, 1)
        if training_started.is_set() and request == SHUTDOWN_REQUEST:
            shutdown_requested.set()
            destroy_process_group()
    finally:
        os._exit(int(not shutdown_requested.is_set()))


if __name__ == "__main__":
    main()
