"""The `Stage` protocol, and the values that pass between a stage, the planner and the runner."""

import shutil
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, Protocol, runtime_checkable

from maryada.config.identity import Identity
from maryada.config.request import Request
from maryada.config.run_names import format_run_name
from maryada.config.schema import Config
from maryada.corpus.rows import Corpus, Row
from maryada.files import link_or_copy
from maryada.models.hub import is_local_directory
from maryada.models.manifest import MANIFEST, LoadOptions, Manifest
from maryada.runs.record import RunRecord
from maryada.runs.run_directory import Run, find_run_by_hash
from maryada.stages.scores import Split, is_scored, score_run


@runtime_checkable
class Stage(Protocol):
    """One step that produces a model. Subclass it and write `run`; the other methods have defaults.

    `ensure_run` supplies the rest: the run directory, locking, caching, resumption, scoring and the record.
    """

    def get_inputs(self) -> Mapping[str, "Plan | Run"]:
        """Return the runs that must be finished first. A stage that follows another also gets that as 'parent'."""
        return {}

    def validate(self, config: Config, corpus: Corpus) -> None:
        """Raise `MaryadaError` if the stage cannot run. This is called before any model loads."""

    def get_identity(self, config: Config, corpus: Corpus) -> Any:
        """Return a JSON value for whatever decides the result besides the stage's settings and its inputs."""
        return None

    def run(self, context: "StageContext") -> "StageResult":
        """Write the model's files into `context.run.model`.

        After an interruption it is called again, with an empty model directory. Files in `context.run.checkpoints`
        are kept until the run finishes.
        """

    def list_stale_inputs(self, run: Run) -> list[str]:
        """Return the names of the inputs that have been replaced since `run` was made from them."""
        return []

    def is_scored(self, plan: "Plan", run: Run) -> bool:
        return is_scored(run, plan.splits_to_score)

    def score(self, plan: "Plan", run: Run) -> None:
        """Write the run's predictions and scores, and mark it finished."""
        score_run(run, plan.splits_to_score, plan.load_options)


@dataclass(frozen=True)
class Plan:
    """Everything about a run that is known before a model loads."""

    stage: Stage
    request: Request
    corpus: Corpus
    identity: Identity
    inputs: Mapping[str, "Plan | Run"]
    stored_config: dict[str, Any]  # the content of config.yaml
    description: RunRecord  # the part of run.json that describes the request and the data
    directory: Path | None = None  # None: in the request's runs directory, under the run's name and hash

    @property
    def config(self) -> Config:
        return self.request.config

    @property
    def splits_to_score(self) -> dict[str, Split]:
        """An absent test file requests nothing, so it never erases a score."""
        data, splits = self.config.data, {}
        for split, path in {"val": data.val, "test": data.test}.items():
            if (rows := self.corpus.rows(split)) and (split == "val" or self.config.test):
                path = path or data.train
                splits[split] = Split(Path(path).stem if path else data.name, rows)
        return splits

    @property
    def load_options(self) -> LoadOptions:
        """Parts that the user has just configured are trusted. Those that come from a stored run are not."""
        config, encoder = self.config, self.config.encoder.name
        return LoadOptions(
            device=config.trainer.accelerator,
            encoder=encoder if is_local_directory(encoder) else None,
            trust_code=config.trust_code or not (config.source_run or self.request.is_restored),
        )

    def find_run(self) -> Run:
        """Return the run for this plan, which may not exist yet."""
        if self.directory:
            return Run(self.directory)
        runs_directory, run_hash = self.request.runs_directory, self.identity.hash
        default = Run(runs_directory / f"{format_run_name(self.config)}-{run_hash}")
        return find_run_by_hash(runs_directory, run_hash) or default

    def list_lineage(self) -> list["Plan"]:
        """Return this plan and, recursively, the plans of its inputs."""
        input_plans = (value for value in self.inputs.values() if isinstance(value, Plan))
        return [self, *(ancestor for plan in input_plans for ancestor in plan.list_lineage())]


@dataclass(frozen=True)
class StageContext:
    config: Config
    corpus: Corpus  # its test split is empty
    run: Run
    inputs: Mapping[str, Run]  # each is finished, and has its model
    load_options: LoadOptions
    publish: Callable[[list[dict[str, float]]], None]  # takes all points of the curves so far, each with a 'step'

    def copy_parent_model(self) -> Manifest:
        """Link the parent's model files into this run, and return its manifest. Do not edit those files in place."""
        parent_model = self.inputs["parent"].model
        shutil.copytree(parent_model, self.run.model, copy_function=link_or_copy, dirs_exist_ok=True)
        (self.run.model / MANIFEST).unlink()
        return Manifest.read(parent_model)


@dataclass(frozen=True)
class StageResult:
    manifest: Manifest
    cost: dict[str, Any] | None = None  # such as train_seconds; None: the stage trained nothing
    extra_rows: Sequence[Row] = ()  # trained on besides `corpus.train`, so they count as seen
    record_fields: RunRecord = field(default_factory=RunRecord)
