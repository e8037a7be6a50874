"""Launch and shut down ranks 1 and up of a single-node DDP fit.

Lightning's launcher reruns the whole command in each process, including other stages. These workers run one fit.
"""

import logging
import os
import pickle
import socket
import subprocess
import sys
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress

import torch

from maryada.config.schema.training import TrainerSettings
from maryada.errors import MaryadaError
from maryada.models.precision import choose_device
from maryada.training.fit_context import FitContext, ResumePoint
from maryada.training.lightning_internals import unregister_exit_handler

log = logging.getLogger(__name__)

_WORKER_FAILURE_TIMEOUT_SECONDS = 60
_SHUTDOWN_TIMEOUT_SECONDS = 20  # well within the 120 seconds between Slurm's signal and its time limit
_WORKER_COMMAND = (sys.executable, "-m", "maryada.training.rank_worker")
SHUTDOWN_REQUEST = b"\n"


def count_processes(trainer: TrainerSettings) -> int:
    """Return the number of ranks. `devices=auto` selects every GPU, or two processes on a CPU."""
    if trainer.devices == "auto":
        return torch.cuda.device_count() if choose_device(trainer.accelerator).type == "cuda" else 2
    choose_device(trainer.accelerator, trainer.devices - 1)
    return int(trainer.devices)


@contextmanager
def launch_ranks(process_count: int, context: FitContext, resume_point: ResumePoint) -> Iterator[None]:
    """Run ranks 1 and up for the duration of the block. All ranks shut down together, also after an exception."""
    if process_count == 1:
        yield
        return
    if torch.distributed.is_initialized():
        raise MaryadaError("An earlier DDP process group is still open in this process. Run the command again.")
    with socket.create_server(("127.0.0.1", 0)) as server_socket:
        port = server_socket.getsockname()[1]
    thread_count, original_environment = torch.get_num_threads(), dict(os.environ)
    os.environ.update(MASTER_ADDR="127.0.0.1", MASTER_PORT=str(port), WORLD_SIZE=str(process_count), LOCAL_RANK="0")
    os.environ.update(NODE_RANK="0", OMP_NUM_THREADS=str(max(1, thread_count // process_count)))
    torch.set_num_threads(max(1, thread_count // process_count))
    workers, finished = [], threading.Event()
    try:
        for rank in range(1, process_count):
            environment = {**os.environ, "LOCAL_RANK": str(rank), "PYTHONPATH": os.pathsep.join(sys.path)}
            workers.append(subprocess.Popen(_WORKER_COMMAND, stdin=subprocess.PIPE, env=environment))
        for worker in workers:
            assert worker.stdin is not None
            pickle.dump((context, process_count, resume_point), worker.stdin)
            worker.stdin.flush()
            threading.Thread(target=_monitor_worker, args=(worker, finished), daemon=True).start()
        yield
    finally:
        finished.set()
        _shut_down_ranks(workers)
        torch.set_num_threads(thread_count)
        os.environ.clear()
        os.environ.update(original_environment)


def _shut_down_ranks(workers: list[subprocess.Popen[bytes]]) -> None:
    """Make every rank destroy the process group, which is a collective under NCCL. Kill those that time out."""
    deadline = time.monotonic() + _SHUTDOWN_TIMEOUT_SECONDS
    try:
        for worker in workers:
            assert worker.stdin is not None
            with suppress(OSError), worker.stdin:  # closing is not enough: forked data workers share the pipe
                worker.stdin.write(SHUTDOWN_REQUEST)
        if not destroy_process_group():
            log.warning("The DDP process group did not shut down within %g seconds.", _SHUTDOWN_TIMEOUT_SECONDS)
        for worker in workers:
            with suppress(subprocess.TimeoutExpired):
                worker.wait(max(deadline - time.monotonic(), 0))
    finally:
        for worker in workers:
            worker.kill()
            worker.wait()


def destroy_process_group() -> bool:
    """Return False on a timeout. The call cannot be interrupted, so it runs in a daemon thread."""
    unregister_exit_handler()
    if not torch.distributed.is_initialized():
        return True
    thread = threading.Thread(target=torch.distributed.destroy_process_group, daemon=True)
    thread.start()
    thread.join(_SHUTDOWN_TIMEOUT_SECONDS)
    return not thread.is_alive()


def _monitor_worker(worker: subprocess.Popen[bytes], finished: threading.Event) -> None:
    """Exit if `worker` fails. Otherwise rank 0 would block for 30 minutes in an uninterruptible collective."""
    if worker.wait() and not finished.wait(_WORKER_FAILURE_TIMEOUT_SECONDS):
        log.error("A DDP process failed, as shown above. The checkpoints are intact.")
        os._exit(1)
