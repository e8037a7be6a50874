"""`maryada train` in a process of its own, which can be signalled at an exact point.

The processes fork from a server that has already imported the libraries, so each starts in milliseconds.
"""

import gc
import multiprocessing
import os
import resource
import signal
import sys
import time
from dataclasses import dataclass
from importlib import import_module
from itertools import count
from pathlib import Path

_context = multiprocessing.get_context("forkserver")
_context.set_forkserver_preload(["preloaded_imports"], on_error="fail")
_numbers = count()


@dataclass(frozen=True)
class Fault:
    """Send `signum` to the job and its helpers, as Slurm does, just before the `call`th call of `function`."""

    function: str  # "module:name" or "module:Class.name"
    call: int
    signum: int = signal.SIGKILL

    def __call__(self):
        module, _, dotted = self.function.partition(":")
        *classes, name = dotted.split(".")
        owner = getattr(import_module(module), classes[0]) if classes else import_module(module)
        original, calls = getattr(owner, name), count(1)

        def signal_then_call(*args, **kwargs):
            if next(calls) == self.call:
                os.killpg(os.getpid(), self.signum)  # the job leads its own process group
            return original(*args, **kwargs)

        setattr(owner, name, signal_then_call)


@dataclass(frozen=True)
class FullDisk:
    """No file can grow beyond `size` bytes."""

    size: int

    def __call__(self):
        signal.signal(signal.SIGXFSZ, signal.SIG_IGN)
        resource.setrlimit(resource.RLIMIT_FSIZE, (self.size, self.size))


def before_batch(number, signum=signal.SIGKILL):
    return Fault("maryada.lightning_modules:ClassifierModule.training_step", number, signum)


def before_validation_batch(number, signum=signal.SIGKILL):
    return Fault("maryada.lightning_modules:ClassifierModule.validation_step", number, signum)


class Job:
    def __init__(self, *arguments, fault=None, environment=None):
        self._log = Path(f"job-{next(_numbers)}.log").resolve()
        settings = (list(map(str, arguments)), fault, Path.cwd(), self._log, environment or {})
        self.process = _context.Process(target=_main, args=settings)
        self.process.start()

    @property
    def output(self):
        return self._log.read_text() if self._log.exists() else ""

    def wait(self, status=0):
        self.process.join(60)
        if self.process.is_alive():
            self.process.kill()
        assert self.process.exitcode == status, self.output
        return self

    def wait_for(self, text):
        deadline = time.monotonic() + 120
        while text not in self.output:
            assert time.monotonic() < deadline and self.process.is_alive(), self.output
            time.sleep(0.02)
        return self


def _main(arguments, fault, directory, log, environment):
    from maryada.cli import main

    gc.freeze()  # a collection would copy every page of the server
    os.setsid()
    os.chdir(directory)
    os.environ.update(environment)
    with log.open("w") as file:
        os.dup2(file.fileno(), 1)
        os.dup2(file.fileno(), 2)
    if fault:
        fault()
    sys.argv = ["maryada", "train", *arguments]
    main()
