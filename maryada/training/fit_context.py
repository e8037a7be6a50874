"""The arguments and the result of a model's `fit` function."""

from collections.abc import Callable
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from maryada.config.schema import Config
from maryada.corpus.rows import Corpus
from maryada.models.manifest import LoadOptions
from maryada.runs.run_directory import Run

Publish = Callable[[list[dict[str, float]]], None]


@dataclass(frozen=True)
class FitContext:
    config: Config
    corpus: Corpus  # the training split is final, and the test split is empty
    weights: list[float] | None  # the sampling weight of each training row
    run: Run
    load_options: LoadOptions
    source_directory: Path | None = None  # the source run's model directory
    is_same_task: bool = True

    @property
    def has_new_head(self) -> bool:
        return self.source_directory is None or not self.is_same_task


@dataclass(frozen=True)
class ResumePoint:
    """The state from which every rank starts training. The default is the start of the fit."""

    checkpoint_path: str | None = None
    step: int = 0
    needs_validation: bool = False  # whether the validation after `step` was interrupted


@dataclass(frozen=True)
class FitResult:
    """The spec and the cost of a model whose files the fit has written to `run.model`."""

    spec: dict[str, Any]
    cost: dict[str, Any] = field(default_factory=dict)
