"""The Lightning logger of a run, through which `self.log` and callbacks reach the curves."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

from pytorch_lightning.loggers import Logger


class MetricBuffer(Logger):
    """Holds the latest value of each metric until the curves callback drains it.

    Lightning's callbacks derive their default paths from the logger, and so write under `<run_directory>/lightning`.
    """

    def __init__(self, run_directory: Path) -> None:
        super().__init__()
        self._run_directory = run_directory
        self._metrics: dict[str, float] = {}

    @property
    def save_dir(self) -> str:
        return str(self._run_directory)

    @property
    def name(self) -> str:
        return "lightning"

    @property
    def version(self) -> str:
        return ""

    def log_metrics(self, metrics: Mapping[str, float], step: int | None = None) -> None:
        """`step` is ignored: Lightning's value restarts on resume, and counts batches during validation."""
        self._metrics.update(metrics)

    def log_hyperparams(self, params: Any, *args: Any, **kwargs: Any) -> None:
        """The run's config is already stored."""

    def drain_metrics(self) -> dict[str, float]:
        metrics, self._metrics = self._metrics, {}
        return metrics
