"""Export a run's model to a directory that can be shared, with a model card."""

from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property, partial
from pathlib import Path

from maryada.errors import MaryadaError
from maryada.files import apply_umask, write_directory_atomically, write_text
from maryada.inference.classifier import Classifier
from maryada.inference.integrity import verify_model
from maryada.inference.model_card import render_card
from maryada.inference.predictors import get_predictor_class
from maryada.inference.predictors.protocol import ExportContext, ExportResult
from maryada.inference.scores import predict_rows
from maryada.inference.training_texts import read_training_texts
from maryada.models.manifest import LoadOptions, Manifest, create_damage_error, register_model
from maryada.runs.predictions import FILES, Predictions
from maryada.runs.run_directory import RECORD, Run
from maryada.runs.stored_scores import read_metrics
from maryada.runs.text_hashes import SeenTexts
from maryada.terminal import format_count, log


def export_model(model: Path, target: Path, load_options: LoadOptions, keep_rare_terms: bool = False) -> bool:
    """Export the run `model` to `target`, and return whether `transformers` can load the result without Maryada.

    No training text or hash of one is copied, nor, without `keep_rare_terms`, a term that only one training row has.
    """
    source = register_model(model).resolve()
    run = Run(source.parent)
    if not (source.name == "model" and (run.path / RECORD).exists()):
        raise MaryadaError(f"{model} is already an export. Pass a run directory.")
    if target.exists() and (not target.is_dir() or any(target.iterdir())):
        raise MaryadaError(f"{target} is not empty. Export to a new or empty directory.")
    if source in target.resolve().parents:
        raise MaryadaError(f"{target} is inside the model that is being exported. Choose another directory.")
    if corrupt_files := run.find_corrupt_files("model"):  # unlike loading, this reads every byte
        reason = "it is missing, or its checksum differs from the saved one"
        raise create_damage_error(run.path / corrupt_files[0], reason)
    with write_directory_atomically(target) as directory:
        result = _Exporter(run, load_options, keep_rare_terms).write_model(source, directory)
        metrics = run_metrics = read_metrics(run)
        if result.removed_term_count:
            metrics = _score_export(run, run_metrics, directory, load_options)
            _log_removal(result.removed_term_count, run_metrics.get("val/macro_f1"), metrics.get("val/macro_f1"))
        write_text(directory / "README.md", render_card(run, result, metrics))
        apply_umask(directory)
    return result.is_stock


@dataclass(frozen=True)
class _Exporter:
    """Writes a run's model and its members, each through the predictor class of its kind."""

    run: Run
    load_options: LoadOptions
    keep_rare_terms: bool

    def write_model(self, source: Path, target: Path, is_member: bool = False) -> ExportResult:
        manifest = Manifest.read(source)
        verify_model(source)
        target.mkdir(parents=True, exist_ok=True)
        context = ExportContext(
            self.load_options,
            self.keep_rare_terms,
            read_training_texts=lambda: self._training_texts,
            export_member=partial(self.write_model, is_member=True),
            is_member=is_member,
        )
        result = get_predictor_class(manifest.kind, source).export(source, target, manifest, context)
        result.manifest.write(target)
        return result

    @cached_property
    def _training_texts(self) -> list[str]:
        try:
            return read_training_texts(self.run, self.load_options.trust_code)
        except (MaryadaError, OSError) as error:
            raise MaryadaError(
                f"{self.run.path} does not record which terms identify a training row, and its training data cannot "
                f"be read: {error} Export from the directory where it was trained, train it again or, if its texts "
                "are public, add --keep-rare-terms."
            ) from error


def _score_export(
    run: Run, run_metrics: Mapping[str, float], directory: Path, load_options: LoadOptions
) -> dict[str, float]:
    """Return the metrics of the model in `directory` on the rows that `run` was scored on."""
    if corrupt_files := run.find_corrupt_files("scores"):
        raise MaryadaError(f"{run.path / corrupt_files[0]} is missing or changed, so the export cannot be scored.")
    classifier, seen = Classifier.open(directory, load_options), SeenTexts.read(run.model)
    metrics: dict[str, float] = {}
    for split, name in FILES.items():
        if f"{split}/rows" in run_metrics:
            predictions = predict_rows(classifier, Predictions.read(run.path / name).rows, seen, split)
            metrics |= {f"{split}/{key}": value for key, value in predictions.compute_metrics().items()}
    return metrics


def _log_removal(term_count: int, run_score: float | None, export_score: float | None) -> None:
    message = f"Removed {format_count(term_count, 'term')} that would identify a training row."
    if run_score is not None and export_score is not None:
        message += f" Validation macro-F1: {export_score:.4f}, against the run's {run_score:.4f}."
    log.info(message)
