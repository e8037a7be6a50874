"""What each kind of model implements: loading, prediction, explanation and export."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import ClassVar, Protocol, Self

import numpy as np

from maryada.explain.explanation import Attribution, AttributionRequest
from maryada.models.manifest import LoadOptions, Manifest


class Member(Protocol):
    """A model inside another one. It applies its own normaliser and temperature, as `Classifier` does."""

    def compute_probabilities(self, texts: Sequence[str], on_progress: Callable[[int], None]) -> np.ndarray: ...

    def find_cut(self, texts: Sequence[str]) -> np.ndarray: ...


type OpenMember = Callable[[Path, LoadOptions], Member]


@dataclass(frozen=True)
class ExportResult:
    """An exported model's manifest, and what its model card says about it."""

    manifest: Manifest
    contents: Sequence[str]  # sentences on what the files store
    usage_notes: Sequence[str] = ()
    description_suffix: str = ""  # follows the name of the run's model
    removed_term_count: int = 0
    is_stock: bool = False  # whether `transformers` loads it without Maryada


@dataclass(frozen=True)
class ExportContext:
    """The options of an export, and its access to the run."""

    load_options: LoadOptions
    keep_rare_terms: bool
    read_training_texts: Callable[[], list[str]]
    export_member: Callable[[Path, Path], ExportResult]  # from a source directory to a target directory
    is_member: bool


class Predictor(Protocol):
    """One kind of saved model. It takes normalised texts, and `Classifier` applies the manifest's `Decision`."""

    explains_in_fp32: ClassVar[bool]  # whether `explain` requires the model to be loaded at 32-true precision

    @classmethod
    def load(cls, directory: Path, manifest: Manifest, load_options: LoadOptions, open_member: OpenMember) -> Self:
        """Load the model in `directory`, whose files have been verified."""

    def predict_proba(self, texts: Sequence[str], on_progress: Callable[[int], None]) -> np.ndarray:
        """Return probabilities [texts, classes]. `on_progress` receives the number of texts newly completed."""

    def find_cut(self, texts: Sequence[str]) -> np.ndarray:
        """Return a mask [texts]: true where a text is truncated."""

    def explain(self, request: AttributionRequest) -> list[Attribution]:
        """Return one attribution for each of `request.texts`."""

    @classmethod
    def export(cls, source: Path, target: Path, manifest: Manifest, context: ExportContext) -> ExportResult:
        """Write the model in `source` to the existing directory `target`. The caller writes the manifest."""
