"""The predictor of an ensemble."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import ClassVar, Self

import numpy as np

from maryada.explain.deletion import attribute_by_deletion
from maryada.explain.explanation import Attribution, AttributionRequest
from maryada.inference.predictors.protocol import ExportContext, ExportResult, Member, OpenMember, Predictor
from maryada.models.ensemble import blend_probabilities, get_member_directory
from maryada.models.manifest import LoadOptions, Manifest


@dataclass(frozen=True)
class EnsemblePredictor(Predictor):
    """A weighted mean of the members' probabilities. The fields after `members` are the keys of `Manifest.spec`."""

    explains_in_fp32: ClassVar[bool] = False

    members: Sequence[Member]
    weights: Sequence[float]

    @classmethod
    def load(cls, directory: Path, manifest: Manifest, load_options: LoadOptions, open_member: OpenMember) -> Self:
        members = [open_member(path, load_options) for path in _list_member_directories(directory, manifest)]
        return cls(members, **manifest.spec)

    def predict_proba(self, texts: Sequence[str], on_progress: Callable[[int], None]) -> np.ndarray:
        member_count, completed_count = len(self.members), 0

        def report_progress(count: int) -> None:
            nonlocal completed_count
            on_progress((completed_count + count) // member_count - completed_count // member_count)
            completed_count += count

        return self.blend([member.compute_probabilities(texts, report_progress) for member in self.members])

    def blend(self, member_probabilities: Sequence[np.ndarray]) -> np.ndarray:
        """Return probabilities [texts, classes], given one such array for each member."""
        return blend_probabilities(member_probabilities, self.weights)

    def find_cut(self, texts: Sequence[str]) -> np.ndarray:
        return np.asarray(np.any([member.find_cut(texts) for member in self.members], axis=0))

    def explain(self, request: AttributionRequest) -> list[Attribution]:
        return attribute_by_deletion(request)

    @classmethod
    def export(cls, source: Path, target: Path, manifest: Manifest, context: ExportContext) -> ExportResult:
        sources, targets = _list_member_directories(source, manifest), _list_member_directories(target, manifest)
        results = list(map(context.export_member, sources, targets))
        return ExportResult(
            manifest,
            contents=[sentence for result in results for sentence in result.contents],
            usage_notes=[note for result in results for note in result.usage_notes],
            removed_term_count=sum(result.removed_term_count for result in results),
        )


def _list_member_directories(directory: Path, manifest: Manifest) -> list[Path]:
    return [get_member_directory(directory, index) for index in range(len(manifest.spec["weights"]))]
