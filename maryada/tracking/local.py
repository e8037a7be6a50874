"""Write a run's curves to its directory. Every tracker does this."""

import time

from maryada.runs.run_directory import CURVES, Run
from maryada.tables.writer import write_table

_WRITE_INTERVAL_SECONDS = 5


class LocalTracker:
    """The base tracker. It receives `start`, any number of `publish` calls, and `finish`, even if the run fails."""

    def __init__(self, run: Run) -> None:
        self.run = run
        self._points: list[dict[str, float]] = []
        self._last_write_time = time.monotonic()

    @property
    def needs_upload(self) -> bool:
        """Whether a finished run's results have yet to be uploaded."""
        return False

    def start(self) -> None:
        pass

    def publish(self, points: list[dict[str, float]]) -> None:
        """Record the curves.

        Args:
            points: All points so far, each a mapping from metric name to value. Only the last is new.
        """
        self._points = points
        if time.monotonic() - self._last_write_time > _WRITE_INTERVAL_SECONDS:
            self.flush()

    def flush(self) -> None:
        if self._points:
            columns = list({key: None for point in self._points for key in point})
            write_table(
                self.run.path / CURVES, columns, ([point.get(key) for key in columns] for point in self._points)
            )
        self._last_write_time = time.monotonic()

    def finish(self, succeeded: bool) -> None:
        pass
