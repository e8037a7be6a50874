"""The commands that use a saved model."""

__lazy_modules__ = [
    "maryada.config.compose",
    "maryada.explain.explanation",
    "maryada.inference.explain",
    "maryada.explain.render",
    "maryada.inference.evaluate",
    "maryada.inference.export",
    "maryada.inference.predict",
    "maryada.models.hub",
    "maryada.models.manifest",
    "maryada.tables.layout",
]

import sys
from pathlib import Path
from typing import Annotated

import typer

from maryada.config.compose import Composer
from maryada.errors import MaryadaError
from maryada.explain.explanation import AttributionOptions
from maryada.explain.render import render_explanations, validate_output_path
from maryada.inference.evaluate import evaluate_model, print_evaluation
from maryada.inference.explain import explain_input
from maryada.inference.export import export_model
from maryada.inference.predict import OutputOptions, predict_file, predict_texts
from maryada.models.hub import locate_encoder
from maryada.models.manifest import LoadOptions
from maryada.tables.layout import ColumnSpec
from maryada.terminal import log

Model = Annotated[Path, typer.Argument(help="A run directory, or an exported model.")]
File = Annotated[Path | None, typer.Argument(help="A table, or one text on each line. Default: standard input.")]
Texts = Annotated[list[str] | None, typer.Option("--text", "-t", help="A text, instead of a file. May be repeated.")]
TextColumn = Annotated[str | None, typer.Option(help="The text column's name, or its number from 1.")]
Device = Annotated[str, typer.Option(help="auto, cpu or gpu.")]
Encoder = Annotated[str | None, typer.Option(help="The base encoder's directory, if it has moved.")]
TrustCode = Annotated[bool, typer.Option("--trust-code", help="Allow model components from outside Maryada.")]


def predict(
    model: Model,
    file: File = None,
    text: Texts = None,
    output: Annotated[
        Path | None,
        typer.Option("--output", "-o", help=".csv, .tsv, .jsonl, .parquet or .xlsx. Default: CSV, printed."),
    ] = None,
    columns: Annotated[
        str | None, typer.Option(help="Write a submission with just these, as in ID=row,Class=prediction.")
    ] = None,
    header: Annotated[bool, typer.Option(help="Whether CSV and TSV start with the columns' names.")] = True,
    text_column: TextColumn = None,
    device: Device = "auto",
    encoder: Encoder = None,
    trust_code: TrustCode = False,
) -> None:
    """Label texts: one row out for each row in, with `prediction` and `p_<class>` added."""
    load_options = LoadOptions(device, encoder=encoder, trust_code=trust_code)
    output_options = OutputOptions(output, columns, header)
    source = _select_input(file, text)
    if isinstance(source, Path):
        predict_file(model, load_options, source, text_column, output_options)
    else:
        predict_texts(model, load_options, source, output_options)


def explain(
    model: Model,
    file: File = None,
    text: Texts = None,
    output: Annotated[Path | None, typer.Option("--output", "-o", help=".html or .json. Default: printed.")] = None,
    label: Annotated[
        str | None, typer.Option(help="The class to explain. Default: the abusive or predicted one.")
    ] = None,
    baseline: Annotated[str, typer.Option(help="The embedding that replaces a word: pad, mask, zero or mean.")] = "pad",
    tolerance: Annotated[
        float, typer.Option(min=0, help="The completeness error at which no more steps are added.")
    ] = 0.05,
    max_steps: Annotated[int, typer.Option(min=16, help="The maximum number of steps for one text.")] = 512,
    text_column: TextColumn = None,
    device: Device = "auto",
    encoder: Encoder = None,
    trust_code: TrustCode = False,
) -> None:
    """Show how much each word contributes to a prediction."""
    validate_output_path(output)
    load_options = LoadOptions(device, "32-true", encoder, trust_code)
    options = AttributionOptions(max_steps=max_steps, tolerance=tolerance, baseline=baseline)
    explanations = explain_input(model, load_options, _select_input(file, text), text_column, label, options, output)
    render_explanations(explanations, output)


def download(
    encoders: Annotated[list[str], typer.Argument(help="Such as xlmr or muril, or names on the hub.")],
    revision: Annotated[str | None, typer.Option(help="A branch, tag or commit.")] = None,
) -> None:
    """Put encoders in the Hugging Face cache, for nodes with no network."""
    composer = Composer()
    presets = composer.create_hydra().config_loader.get_group_options("encoder")
    for name in encoders:
        print(locate_encoder(composer.compose([f"encoder={name}"]).encoder.name if name in presets else name, revision))


def evaluate(
    model: Model,
    file: Annotated[Path, typer.Argument(help="A table with texts and labels.")],
    by: Annotated[list[str] | None, typer.Option(help="A column to slice by. May be repeated.")] = None,
    as_json: Annotated[bool, typer.Option("--json", help="Print JSON.")] = False,
    positive: Annotated[list[str] | None, typer.Option(help="The file's abusive label. May be repeated.")] = None,
    text_column: TextColumn = None,
    label_column: Annotated[str | None, typer.Option(help="The label column's name, or its number from 1.")] = None,
    device: Device = "auto",
    encoder: Encoder = None,
    trust_code: TrustCode = False,
) -> None:
    """Score a model on any labelled file, overall and by slice."""
    load_options = LoadOptions(device, encoder=encoder, trust_code=trust_code)
    column_spec = ColumnSpec(text_column, label_column)
    print_evaluation(evaluate_model(model, file, column_spec, load_options, by or [], positive or []), as_json)


def export(
    model: Annotated[Path, typer.Argument(help="A run directory.")],
    directory: Annotated[Path, typer.Argument(help="A new or empty directory.")],
    keep_rare_terms: Annotated[
        bool,
        typer.Option(
            "--keep-rare-terms", help="Keep TF-IDF terms that occur in one training row, which reveal its text."
        ),
    ] = False,
    encoder: Encoder = None,
    trust_code: TrustCode = False,
) -> None:
    """Write a model that others can load, with a model card."""
    if export_model(model, directory, LoadOptions(encoder=encoder, trust_code=trust_code), keep_rare_terms):
        log.info("Wrote %s, which transformers.pipeline loads without Maryada. See its README.md.", directory)
    else:
        log.info(
            "Wrote %s. It has no stock equivalent, so it loads with maryada.Classifier.load and not with "
            "transformers.pipeline, which needs a BERT, ALBERT or XLM-R encoder trained with head=cls.",
            directory,
        )


def _select_input(file: Path | None, texts: list[str] | None) -> Path | list[str]:
    """Return the texts, or the file to read them from. `-` is standard input."""
    if file and texts:
        raise MaryadaError("Give a file or --text, not both.")
    if not file and not texts and sys.stdin.isatty():
        raise MaryadaError("There is no text. Give a file, --text, or lines on standard input.")
    return texts or file or Path("-")
