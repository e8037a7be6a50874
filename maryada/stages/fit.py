"""The fit stage: train a model, from scratch or from a source run's. At k=0 it copies the source's model."""

__lazy_modules__ = ["maryada.stages.augmentation"]

import logging
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace

from maryada.augment.sources import compute_quotas, select_source_rows
from maryada.config.schema import Config
from maryada.config.targets import bind_target
from maryada.corpus.labels import Classes
from maryada.corpus.rows import Corpus, Row
from maryada.errors import MaryadaError
from maryada.models.manifest import Manifest
from maryada.runs import environment
from maryada.runs.run_directory import Run
from maryada.runs.text_hashes import SeenTexts
from maryada.stages.augmentation import load_or_generate_rows
from maryada.stages.corpus_loader import describe_label_mismatch, hash_rows, relabel_rows
from maryada.stages.protocol import Plan, Stage, StageContext, StageResult
from maryada.text.normalise import compute_loose_key
from maryada.training.fit_context import FitContext, FitResult

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class FitStage(Stage):
    source: Plan | Run | None = None
    guide: Plan | None = None  # the same run without augmentation
    test_rows: Sequence[Row] = ()  # without labels: augmentation leaves out their copies

    def get_inputs(self) -> Mapping[str, Plan | Run]:
        return {role: value for role, value in {"parent": self.source, "guide": self.guide}.items() if value}

    def validate(self, config: Config, corpus: Corpus) -> None:
        if (mismatch := self._find_label_mismatch(config, corpus.classes)) and (
            config.k == 0 or config.model.kind == "classical"
        ):
            raise MaryadaError(f"Cannot transfer: {mismatch}")
        if _is_augmented(config):
            augment = config.augment
            compute_quotas(corpus.train, augment.rows, augment.balance, augment.copies)
            for method in augment.methods.values():
                bind_target(method)()

    def needs_guide(self, config: Config) -> bool:
        augment = config.augment
        filters = None if list(augment.methods) == ["duplicate"] else augment.filters
        uses_belief = filters is not None and filters.min_belief is not None
        return _is_augmented(config) and (augment.guidance != "none" or uses_belief)

    def get_identity(self, config: Config, corpus: Corpus) -> list[str]:
        row_lists = [corpus.train, corpus.val, *([select_source_rows(corpus)] if _is_augmented(config) else [])]
        return list(map(hash_rows, row_lists))

    def list_algorithms(self, config: Config, raw_corpus: Corpus, corpus: Corpus) -> list[str]:
        """Return the components that this fit uses although no `_target_` names them."""
        is_transfer = self.source is not None and config.k != 0
        selects_epoch = config.model.kind == "transformer" and not config.is_linear_probe
        is_used = {
            "augmentation": _is_augmented(config),
            "linear_probe": config.is_linear_probe,
            "linear_probe_transfer": config.is_linear_probe and is_transfer,
            "classical_transfer": config.model.kind == "classical" and is_transfer,
            # A validation split that Maryada holds out shares no text with training.
            "leaked_validation": selects_epoch
            and config.data.select_on == "unseen"
            and bool(raw_corpus.val)
            and _has_validation_leak(corpus),
        }
        return [name for name in is_used if is_used[name]]

    def run(self, context: StageContext) -> StageResult:
        config, corpus, parent = context.config, context.corpus, context.inputs.get("parent")
        if config.k == 0:
            manifest = context.copy_parent_model()
            long_texts = {"long_texts": config.data.long_texts} if manifest.kind == "transformer" else {}
            return StageResult(replace(manifest, classes=corpus.classes, spec=manifest.spec | long_texts))
        environment.reset_peak_memory()
        augmented_rows = []
        if _is_augmented(config):
            augmented_rows = load_or_generate_rows(replace(context, corpus=replace(corpus, test=list(self.test_rows))))
        source_rows: list[Row] = []
        if isinstance(self.source, Plan) and config.model.kind == "classical":
            source_rows = relabel_rows(self.source.corpus, corpus)  # it cannot train further, so it is fitted on both
        if mismatch := self._find_label_mismatch(config, corpus.classes):
            log.warning("The source's encoder is kept, but the head starts afresh: %s", mismatch)
        rows, weights = bind_target(config.sampling)()(source_rows + corpus.train + augmented_rows, config.seed)
        val_rows = _select_validation_rows(config, corpus.val, corpus.train + augmented_rows, parent)
        fit_context = FitContext(
            config,
            replace(corpus, train=rows, val=val_rows, unlabelled=[]),
            weights,
            context.run,
            context.load_options,
            parent.model if parent else None,
            is_same_task=not mismatch,
        )
        result: FitResult = bind_target({"_target_": config.model.target})(fit_context, context.publish)
        environment.free_memory()  # before the saved model is loaded for scoring
        manifest = Manifest(config.model.kind, corpus.classes, corpus.normaliser, result.spec)
        cost = result.cost | {"peak_memory_gb": environment.get_peak_memory_gb()}
        return StageResult(manifest, cost, source_rows + augmented_rows)

    def _find_label_mismatch(self, config: Config, classes: Classes) -> str | None:
        if self.source is None:
            return None
        source = self.source.corpus if isinstance(self.source, Plan) else Manifest.read(self.source.model)
        if source.classes.same_task(classes):
            return None
        return describe_label_mismatch(str(config.source), source.classes.names, classes.names)


def _is_augmented(config: Config) -> bool:
    return bool(config.augment.methods) and config.k != 0


def _has_validation_leak(corpus: Corpus) -> bool:
    val_keys = {compute_loose_key(row.clean) for row in corpus.val}
    return bool(val_keys) and any(compute_loose_key(row.clean) in val_keys for row in corpus.train)


def _select_validation_rows(config: Config, rows: list[Row], train_rows: list[Row], parent: Run | None) -> list[Row]:
    """Return the validation rows that select the best epoch."""
    if not rows or config.data.select_on == "all" or config.model.kind != "transformer" or config.is_linear_probe:
        return rows
    seen = SeenTexts.from_rows(train_rows, [])
    if parent:
        seen |= SeenTexts.read(parent.model)
    is_seen = seen.compute_seen_mask((row.text for row in rows), "val")
    unseen_rows = [row for row, flag in zip(rows, is_seen, strict=True) if not flag]
    if len({row.label for row in unseen_rows}) < 2:
        log.warning("The validation rows that are not in training have fewer than 2 classes. The last epoch is kept.")
        return []
    if len(unseen_rows) < len(rows):
        log.info("Epochs are validated on the %s rows that are not in training.", f"{len(unseen_rows):,}")
    return unseen_rows
