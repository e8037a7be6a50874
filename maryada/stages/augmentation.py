"""Generating the augmented training rows that a config asks for."""

import json
import logging
import random
from functools import cache
from pathlib import Path

from maryada.augment.filters import Filters
from maryada.augment.generator import AugmentedRow, RowGenerator
from maryada.augment.guidance import GuidedRow, rank_rows
from maryada.augment.sources import compute_quotas, select_source_rows
from maryada.config.fingerprint import hash_user_code
from maryada.config.identity import compute_short_hash, get_behavior_versions
from maryada.config.schema import Config
from maryada.config.settings import compute_settings, select_exact_settings, to_stored_config
from maryada.config.targets import bind_target
from maryada.corpus.rows import Corpus, Row
from maryada.explain.explanation import AttributionOptions
from maryada.inference.classifier import Classifier
from maryada.models.manifest import LoadOptions
from maryada.runs.run_directory import Run
from maryada.stages.corpus_loader import hash_rows
from maryada.stages.protocol import StageContext
from maryada.tables.writer import write_table

log = logging.getLogger(__name__)

AUGMENTED = "augmented.jsonl"


def load_or_generate_rows(context: StageContext) -> list[Row]:
    """The rows are stored in the run's directory, because other hardware could generate other rows after a resume."""
    path = context.run.path / AUGMENTED
    if not path.exists():
        guide, output_directory = context.inputs.get("guide"), context.run.output_directory
        rows = generate_rows(context.config, context.corpus, guide, context.load_options, output_directory)
        write_table(path, AugmentedRow._fields, rows)
    with path.open(encoding="utf-8", newline="\n") as file:
        return [Row(row["id"], row["text"], row["label"], row["text"]) for row in map(json.loads, file)]


def generate_rows(
    config: Config, corpus: Corpus, guide: Run | None, load_options: LoadOptions, output_directory: Path
) -> list[AugmentedRow]:
    """Return the new rows. Intermediate results are shared between runs through `<output_directory>/augmented/`."""
    augment, seed, device = config.augment, config.seed, config.trainer.accelerator
    stored_config = to_stored_config(config)
    all_settings = compute_settings(stored_config) | select_exact_settings(stored_config)
    settings = {key: value for key, value in all_settings.items() if key.startswith(("augment", "data.normalise."))}
    code_version = get_behavior_versions(settings, ["augmentation"]), hash_user_code(settings)
    guide_checksums = guide and guide.record["checksums"]["model"]
    if guide and (warnings := guide.record["warnings"]):
        log.warning("The guide may have learnt too little to pick words. %s", warnings[0])
    cache_directory, source_rows = output_directory / "augmented", select_source_rows(corpus)

    @cache
    def load_guide() -> Classifier:
        assert guide is not None
        return Classifier.open(guide.model, load_options)

    def order_rows(label: str) -> list[GuidedRow]:
        rows = [row for row in source_rows if row.label == label]
        if augment.guidance == "none":
            return [GuidedRow(row) for row in random.Random(seed).sample(rows, len(rows))]
        options = AttributionOptions(augment.steps, augment.max_steps, baseline=augment.baseline)
        cache_key = compute_short_hash(guide_checksums, vars(options), code_version)
        return rank_rows(rows, load_guide, augment.top_k, options, cache_directory / f"attributions-{cache_key}")

    cache_key = compute_short_hash(settings, seed, hash_rows(corpus.train), guide_checksums, code_version)
    generator = RowGenerator(
        corpus,
        {name: bind_target(method, device=device)() for name, method in augment.methods.items()},
        Filters(corpus.train, load_guide, device=device, **(stored_config["augment"].get("filters") or {})),
        augment.guidance,
        seed,
        cache_directory / f"rows-{cache_key}",
    )
    rows = generator.generate(compute_quotas(corpus.train, augment.rows, augment.balance, augment.copies), order_rows)
    dropped = ", ".join(f"{count:,} {reason}" for reason, count in generator.dropped.most_common())
    log.info("Made %s new rows.%s", f"{len(rows):,}", f" Dropped: {dropped}." * bool(dropped))
    return rows
