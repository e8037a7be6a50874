"""Writing the rows that a config's augmenter would add, without training on them."""

from collections.abc import Iterator
from pathlib import Path

from maryada.augment.generator import AugmentedRow
from maryada.config.compose import Composer
from maryada.config.request import compose_request
from maryada.errors import MaryadaError
from maryada.stages.augmentation import generate_rows
from maryada.stages.fit import FitStage
from maryada.stages.planner import create_plan
from maryada.stages.runner import ensure_run
from maryada.tables.writer import write_table


def write_augmented_rows(composer: Composer, overrides: list[str], output: Path | None) -> None:
    """A guide is trained first, if one is needed and missing."""
    lineage = create_plan(compose_request(composer, overrides)).list_lineage()
    plan, stage = next((plan, plan.stage) for plan in lineage if isinstance(plan.stage, FitStage))
    if not plan.stored_config["augment"]:
        raise MaryadaError("Choose an augmenter, such as augment=edits.")

    def iterate_rows() -> Iterator[AugmentedRow]:  # a generator, so that an unwritable output is refused first
        guide = ensure_run(stage.guide, is_input=True) if stage.guide else None
        yield from generate_rows(plan.config, plan.corpus, guide, plan.load_options, plan.request.runs_directory.parent)

    write_table(output, AugmentedRow._fields, iterate_rows())
