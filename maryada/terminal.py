"""Terminal output. Log messages and progress go to standard error, results to standard output."""

import logging
import os
import re
import sys
import time
import warnings
from collections.abc import Iterable, Sequence
from typing import Self

from rich.console import Console
from rich.progress import BarColumn, Progress, TextColumn, TimeRemainingColumn
from rich.table import Table
from rich.text import Text

log = logging.getLogger("maryada")
stderr_console = Console(stderr=True, markup=False, highlight=False, emoji=False, soft_wrap=True)

_CONTROL_CHARACTER = re.compile("[\x00-\x08\x0b-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069]")
_LOG_INTERVAL_SECONDS = 15


def escape_controls(text: str) -> str:
    """Replace terminal control characters and bidirectional overrides with their escape sequences."""
    return _CONTROL_CHARACTER.sub(lambda match: match[0].encode("unicode_escape").decode(), text)


def to_single_line(text: str) -> str:
    return escape_controls(" ".join(text.split()))


def format_count(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'s' * (count != 1)}"


class _ConsoleHandler(logging.Handler):
    def emit(self, record: logging.LogRecord) -> None:
        prefix, style = {logging.WARNING: ("Warning: ", "yellow"), logging.ERROR: ("Error: ", "red")}.get(
            record.levelno, ("", "")
        )
        stderr_console.print(Text(prefix + escape_controls(record.getMessage()), style=style))


def configure_logging() -> None:
    """Send Maryada's log to the terminal, and suppress library warnings unless MARYADA_DEBUG is set."""
    if not any(isinstance(handler, _ConsoleHandler) for handler in log.handlers):
        log.addHandler(_ConsoleHandler(logging.INFO))
        log.setLevel(logging.DEBUG)
        log.propagate = False
    if not is_debugging():
        warnings.filterwarnings("ignore", module=r"(torch|pytorch_lightning|lightning_fabric|peft|bitsandbytes)\b")


def is_debugging() -> bool:
    return bool(os.environ.get("MARYADA_DEBUG") or os.environ.get("HYDRA_FULL_ERROR"))


def print_table(header: Sequence[str], rows: Iterable[Sequence[object]], title: str | None = None) -> None:
    """Print a table, with floats to four decimals and None as a dash. Cells are never truncated."""
    table = Table(box=None, pad_edge=False, header_style="bold")
    for name in header:
        table.add_column(Text(escape_controls(name)), overflow="fold")
    for row in rows:
        table.add_row(*(Text(_format_cell(value)) for value in row))
    console = Console(markup=False, highlight=False, emoji=False, width=None if sys.stdout.isatty() else 10_000)
    if title:
        console.print(Text("\n" + escape_controls(title), style="bold"))
    console.print(table)


def _format_cell(value: object) -> str:
    if value is None:
        return "-"
    return f"{value:.4f}" if isinstance(value, float) else escape_controls(" ".join(str(value).splitlines()))


class ProgressBar:
    """A progress bar on a terminal, or a periodic log line otherwise."""

    def __init__(self, title: str, total: int | None, completed_count: int = 0) -> None:
        self._title, self._total, self._completed_count = title, total, completed_count
        self._last_log_time = time.monotonic()
        self._progress = Progress(
            TextColumn("{task.description}", markup=False),
            BarColumn(),
            TextColumn("{task.fields[status]}", markup=False),
            TimeRemainingColumn(),
            console=stderr_console,
            transient=True,
            redirect_stdout=False,
            refresh_per_second=2,
        )
        self._task = self._progress.add_task(title, total=total, completed=completed_count, status="")

    def __enter__(self) -> Self:
        if stderr_console.is_terminal or stderr_console.is_jupyter:
            self._progress.start()
        return self

    def __exit__(self, *error: object) -> None:
        if self._progress.live.is_started:
            self._progress.stop()

    def update(self, count: int = 1, note: str = "") -> None:
        self._completed_count += count
        status = (
            f"{self._completed_count:,}" + (f"/{self._total:,}" if self._total else "") + (f"  {note}" if note else "")
        )
        self._progress.update(self._task, completed=self._completed_count, status=status)
        if not self._progress.live.is_started and time.monotonic() - self._last_log_time > _LOG_INTERVAL_SECONDS:
            self._last_log_time = time.monotonic()
            log.info("  %s %s", self._title, status)
