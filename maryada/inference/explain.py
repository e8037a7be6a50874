"""Explain the texts of a file or of the command line."""

from collections.abc import Sequence
from pathlib import Path

from maryada.explain.explanation import AttributionOptions, Explanation, explain_texts
from maryada.files import require_not_input
from maryada.inference.classifier import Classifier
from maryada.models.manifest import LoadOptions, Manifest, register_model
from maryada.tables.layout import ColumnSpec
from maryada.tables.reader import open_table
from maryada.terminal import ProgressBar, log


def explain_input(
    model: Path,
    load_options: LoadOptions,
    texts: Path | Sequence[str],
    text_column: str | None,
    label: str | None,
    options: AttributionOptions,
    output: Path | None = None,
) -> list[Explanation]:
    """Explain `texts`, a file or a list. `output`, the caller's destination, is validated before any attribution."""
    directory = register_model(model)
    classes = Manifest.read(directory).classes
    label = label and classes.read(label)
    if isinstance(texts, Path):
        with open_table(texts, ColumnSpec(text_column, labels=classes.spellings)) as table:
            texts = [table.text(cells) for _, cells in table]
    classifier = Classifier.open(directory, load_options)
    if output:
        require_not_input(output)
    with ProgressBar("Explaining", len(texts)) as bar:
        explanations = explain_texts(classifier, texts, [label] * len(texts), options, bar.update)
    errors = [explanation.error or 0 for explanation in explanations if explanation.steps]
    if inexact_count := sum(error > options.tolerance for error in errors):
        log.warning(
            "For %d of %d texts the completeness error is still above the tolerance.", inexact_count, len(explanations)
        )
    return explanations
