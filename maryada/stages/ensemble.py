"""The ensemble stage: a weighted mean of finished runs' models."""

import logging
import shutil
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from maryada.config.schema import Config
from maryada.corpus.rows import Corpus, Row
from maryada.errors import MaryadaError
from maryada.files import hash_json, link_or_copy
from maryada.models.decision import DecisionConfig
from maryada.models.ensemble import blend_probabilities, fit_weights, get_member_directory
from maryada.models.manifest import Manifest
from maryada.runs.grouping import get_system_key, group_by
from maryada.runs.metrics import find_missing_classes
from maryada.runs.prediction_archive import archive_predictions, remove_redundant_files
from maryada.runs.predictions import FILES, Predictions
from maryada.runs.record import Member
from maryada.runs.run_directory import METRICS, Run
from maryada.runs.text_hashes import SeenTexts
from maryada.stages.member_predictions import HeldOutPredictions, read_common_tests, read_held_out_predictions
from maryada.stages.protocol import Plan, Stage, StageContext, StageResult
from maryada.stages.scores import write_scores
from maryada.terminal import format_count
from maryada.text.normalise import Normaliser

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class EnsembleStage(Stage):
    """Runs that differ only by seed or fold are averaged as one system, and the systems are weighted on held-out rows.

    `equal` weights the systems alike. The scores come from the members' stored predictions, so no model is loaded.
    """

    members: Sequence[Run]
    decision_config: DecisionConfig
    equal: bool

    def get_inputs(self) -> Mapping[str, Run]:
        return {f"member_{index}": member for index, member in enumerate(self.members)}

    def validate(self, config: Config, corpus: Corpus) -> None:
        self.decision_config.validate(corpus.classes.binary)
        if self.decision_config.needs_rows or self._fits_weights:
            names, targets = corpus.classes.names, self._held_out.targets
            missing_classes = find_missing_classes(np.bincount(targets, minlength=len(names)), names)
            if len(names) - len(missing_classes) < 2:
                of_class = f" of class {', '.join(missing_classes)}" if len(targets) else ""
                raise MaryadaError(
                    f"These runs share no validation row{of_class} that none of them was fitted on, so nothing can be "
                    "selected. Train them with the same data.split_seed and data.folds, or weight them alike "
                    "(--equal, or ensemble=equal)."
                )

    def get_identity(self, config: Config, corpus: Corpus) -> list[str]:
        return sorted(member.record["hash"] for member in self.members)

    def run(self, context: StageContext) -> StageResult:
        systems, held_out = self._systems, self._held_out
        system_weights = [1 / len(systems)] * len(systems)
        if self._fits_weights:
            system_weights = fit_weights(held_out.probabilities, held_out.targets).tolist()
        weight_by_run: dict[Run, float] = {}
        for weight, (system, runs) in zip(system_weights, systems.items(), strict=True):
            log.info("Weight %.3f: %s (%s)", weight, system, format_count(len(runs), "run"))
            weight_by_run |= dict.fromkeys(runs, weight / len(runs))
        decision = self.decision_config.fixed_decision
        if self.decision_config.needs_rows or self._fits_weights:
            probabilities = blend_probabilities(held_out.probabilities, system_weights)
            decision = self.decision_config.fit(probabilities, held_out.targets)
            log.info(
                "Selected on %d held-out rows, whose score is therefore optimistic: %s", len(probabilities), decision
            )

        for index, member in enumerate(self.members):
            shutil.copytree(member.model, get_member_directory(context.run.model, index), copy_function=link_or_copy)
        # Where the members' normalisers differ, the ensemble's changes as little as it can.
        normalisers = {Manifest.read(member.model).normaliser for member in self.members}
        oldest_version = min(normaliser.version for normaliser in normalisers)
        normaliser = normalisers.pop() if len(normalisers) == 1 else Normaliser("keep", "keep", "keep", oldest_version)
        spec = {"weights": [weight_by_run[member] for member in self.members]}
        costs = [member.record["cost"] for member in self.members]
        return StageResult(
            Manifest("ensemble", context.corpus.classes, normaliser, spec, decision),
            {key: sum(cost.get(key, 0) for cost in costs) for key in ("trainable_parameters", "train_seconds")},
            record_fields={"members": [Member(run=run.name, weight=weight_by_run[run]) for run in self.members]},
        )

    def list_stale_inputs(self, run: Run) -> list[str]:
        if not run.has_files("model"):
            return []
        stored_checksums = run.record["checksums"]["model"]
        return [
            member.name
            for index, member in enumerate(self.members)
            if any(
                stored_checksums.get(name.replace("model/", f"model/members/{index}/", 1)) != checksum
                for name, checksum in member.record["checksums"]["model"].items()
            )
        ]

    def is_scored(self, plan: Plan, run: Run) -> bool:
        return run.record.get("scored_model") == self._hash_member_predictions()

    def score(self, plan: Plan, run: Run) -> None:
        manifest, seen = Manifest.read(run.model), SeenTexts.read(run.model)
        names, decision = list(manifest.classes.names), manifest.decision
        weight_by_run = dict(zip(self.members, manifest.spec["weights"], strict=True))

        def decide(rows: list[Row], probabilities: np.ndarray, is_seen: np.ndarray) -> Predictions:
            calibrated = decision.calibrate(probabilities)
            return Predictions(names, rows, calibrated, decision.choose(calibrated), is_seen)

        predictions: dict[str, Predictions] = {}
        split_names: dict[str, str | None] = {}
        if self._held_out.keys:
            rows = [Row(key.id, key.text, names[key.target]) for key in self._held_out.keys]
            weights = [sum(weight_by_run[member] for member in runs) for runs in self._systems.values()]
            probabilities = blend_probabilities(self._held_out.probabilities, weights)
            predictions["val"] = decide(rows, probabilities, np.zeros(len(rows), bool))
        weights = list(weight_by_run.values())
        for name, member_predictions in reversed(read_common_tests(self.members)):  # the current test comes last
            if "test" in predictions:
                predictions["test"].write(run.path / FILES["test"])
                archive_predictions(run, "test", split_names["test"], predictions["test"])
            labelled = max(member_predictions, key=lambda member: (member.targets >= 0).sum())
            name_by_label = dict(zip(labelled.classes, names, strict=True))
            rows = [row._replace(label=name_by_label.get(row.label or "")) for row in labelled.rows]
            probabilities = blend_probabilities([member.probabilities for member in member_predictions], weights)
            split_names["test"] = name
            predictions["test"] = decide(rows, probabilities, seen.compute_seen_mask(row.text for row in rows))
        if "test" not in predictions:
            log.info("The runs have no test split in common. Use `maryada predict` or `evaluate` on the ensemble.")
        write_scores(run, predictions, split_names=split_names, scored_model=self._hash_member_predictions())
        if "test" in predictions:
            remove_redundant_files(run, "test", predictions["test"])

    @cached_property
    def _systems(self) -> dict[str, list[Run]]:
        return group_by(self.members, lambda member: get_system_key(member.record))

    @cached_property
    def _held_out(self) -> HeldOutPredictions:
        return read_held_out_predictions(list(self._systems.values()))

    @property
    def _fits_weights(self) -> bool:
        return len(self._systems) > 1 and not self.equal

    def _hash_member_predictions(self) -> str:
        checksums = (member.record["checksums"]["scores"] for member in self.members)
        return hash_json(sorted(value for files in checksums for name, value in files.items() if name != METRICS))
