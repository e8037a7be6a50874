"""The entry point of the `maryada` command."""

__lazy_modules__ = ["maryada.terminal"]

import io
import os
import sys
from contextlib import nullcontext

from maryada import signals
from maryada.errors import MaryadaError, describe_error
from maryada.files import protect_inputs
from maryada.terminal import configure_logging, is_debugging, log

_RESUMABLE_COMMANDS = ("train", "resume", "augment", "youtube")


def main() -> None:
    command = sys.argv[1] if len(sys.argv) > 1 else None
    with signals.handle_signals():
        # Imported after the handlers are installed, on any Python version: Slurm's time-limit signal would
        # otherwise kill a job that is still importing.
        from maryada.cli.app import app

        configure_logging()
        if isinstance(sys.stdout, io.TextIOWrapper):  # a batch job's locale may be ASCII
            sys.stdout.reconfigure(encoding="utf-8", errors="backslashreplace")
        try:
            # A YouTube sheet is read, merged with new comments and written back.
            with nullcontext() if command == "youtube" else protect_inputs():
                app(prog_name="maryada")
        except signals.Interrupted as interruption:
            hint = " The same command continues from here." * (command in _RESUMABLE_COMMANDS)
            log.info("Stopped by %s.%s", interruption.signal.name, hint)
            raise
        except BrokenPipeError:  # as in `maryada predict ... | head`
            os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
            sys.exit(1)
        except (MaryadaError, OSError) as error:
            if is_debugging():
                raise
            log.error(describe_error(error))
            sys.exit(1)
