"""Predicting a run's splits with its saved model, and storing the scores."""

import logging
from collections import defaultdict, deque
from collections.abc import Iterable, Mapping
from typing import Any, NamedTuple

from maryada.corpus.rows import Row
from maryada.files import hash_json
from maryada.inference.classifier import Classifier
from maryada.inference.scores import predict_rows
from maryada.models.manifest import LoadOptions
from maryada.runs.prediction_archive import (
    archive_predictions,
    is_redundant,
    read_archived_predictions,
    remove_redundant_files,
)
from maryada.runs.predictions import FILES, Predictions
from maryada.runs.run_directory import Run, get_timestamp
from maryada.runs.score_summary import describe_scores
from maryada.runs.stored_scores import count_confusions, read_metrics, write_metrics
from maryada.runs.text_hashes import SeenTexts
from maryada.terminal import format_count

log = logging.getLogger(__name__)


def write_scores(run: Run, predictions: Mapping[str, Predictions], **fields: Any) -> None:
    """Write the predictions of each split and their scores, and mark the run finished."""
    warnings = []
    for split, name in FILES.items():
        if split not in predictions:
            (run.path / name).unlink(missing_ok=True)
            continue
        split_predictions = predictions[split]
        split_predictions.write(run.path / name)
        if len(split_predictions.rows) > 1 and len(set(split_predictions.predicted_labels)) == 1:
            name = split_predictions.classes[split_predictions.predicted_labels[0]]
            warnings.append(f"The model predicts one class, {name}, for every {split} row.")
    confusions = count_confusions({split: predictions[split] for split in FILES if split in predictions})
    write_metrics(run, confusions, state="finished", error=None, finished=get_timestamp(), warnings=warnings, **fields)


def log_scores(run: Run, test: bool = True) -> None:
    """Log a finished run's scores and warnings."""
    record = run.record
    metrics = read_metrics(run, record)
    for split in ("val", "test")[: 1 + test]:
        if f"{split}/rows" in metrics:
            log.info(describe_scores({key.removeprefix(f"{split}/"): metrics[key] for key in metrics}, split))
        elif (run.path / FILES[split]).exists():
            log.info("test: no labels, so no score. The predictions are in %s.", FILES[split])
    for warning in record["warnings"]:
        log.warning(warning + " Too few steps or too high a rate can do that." * ("optimizer.lr" in record["settings"]))


class Split(NamedTuple):
    """Rows to score. `name` is that of the corpus or, for the user's own files, the stem of the split's file."""

    name: str
    rows: list[Row]


def is_scored(run: Run, splits: Mapping[str, Split]) -> bool:
    """Whether the run's current predictions are those of `splits`, or of a copy of them that has more labels."""
    scored = run.record["scored"]
    return all(
        scored.get(key) == _hash_rows(split.rows)
        or (key in scored and _is_blind_copy(split.rows, Predictions.read(run.path / FILES[key]).rows))
        for key, split in splits.items()
    )


def score_run(run: Run, splits: Mapping[str, Split], load_options: LoadOptions) -> None:
    """Make `splits` the run's current ones, write all scores, and mark the run finished.

    A current split that is not among `splits` stays. A split is predicted if its rows or the model's bytes differ from
    those behind its file, and predictions that this replaces are archived.
    """
    record, damaged = run.record, run.find_corrupt_files("scores")
    row_hashes = {key: value for key, value in record.get("scored", {}).items() if FILES[key] not in damaged}
    stored = {key: Predictions.read(run.path / FILES[key]) for key in row_hashes}
    stored_names = {key: record.get("split_names", {}).get(key) for key in stored}
    names = dict(stored_names)
    model_hash = hash_json(record["checksums"]["model"]) if run.has_files("model") else record.get("scored_model")
    pending = {} if record.get("scored_model") == model_hash else {key: stored[key].rows for key in stored}
    for key, split in splits.items():
        row_hash = _hash_rows(split.rows)
        if key in stored and (row_hash == row_hashes[key] or _is_blind_copy(split.rows, stored[key].rows)):
            names[key] = names[key] or split.name
            continue
        earlier = [(stored_names[key], stored[key])] if key in stored else []
        earlier += [(file.name, archived) for file, archived in read_archived_predictions(run, key).items()]
        names[key], pending[key] = _restore_labels(split, earlier)
        row_hashes[key] = row_hash

    updated = {}
    if pending:
        classifier, seen = Classifier.open(run.model, load_options), SeenTexts.read(run.model)
        updated = {key: predict_rows(classifier, rows, seen, key) for key, rows in pending.items()}
        for key, rows in pending.items():
            if cut_count := int(classifier.find_cut([row.text for row in rows]).sum()):
                log.info(
                    "%s: only the first data.max_length tokens of %s were read.", key, format_count(cut_count, "row")
                )
    for key in stored:
        if key in updated and not is_redundant(stored[key], updated[key]):
            path = archive_predictions(run, key, stored_names[key], stored[key])
            log.info("The earlier %s predictions, of other rows or another model, are now in %s.", key, path.name)
    write_scores(run, stored | updated, scored=row_hashes, scored_model=model_hash, split_names=names)
    for key, predictions in updated.items():
        remove_redundant_files(run, key, predictions)


def _hash_rows(rows: list[Row]) -> str:
    return hash_json([row[:3] for row in rows])


def _is_blind_copy(rows: list[Row], stored_rows: list[Row]) -> bool:
    """Whether `rows` has the texts of `stored_rows` in their order, with some or all of their labels removed."""
    if len(rows) != len(stored_rows):
        return False
    pairs = list(zip(rows, stored_rows, strict=True))
    same_rows = all(row.text == stored.text and row.label in (None, stored.label) for row, stored in pairs)
    return same_rows and any(row.label != stored.label for row, stored in pairs)


def _restore_labels(split: Split, earlier: Iterable[tuple[str | None, Predictions]]) -> Split:
    """Give a blind `split` the name and labels of the first `earlier` one whose labelled texts it has."""
    if any(row.label for row in split.rows):
        return split
    for name, predictions in earlier:
        labels: dict[str, deque[str]] = defaultdict(deque)
        for row in predictions.rows:
            if row.label:
                labels[row.text].append(row.label)
        rows = [row._replace(label=labels[row.text].popleft()) if labels.get(row.text) else row for row in split.rows]
        if labels and not any(labels.values()):
            return Split(name or split.name, rows)
    return split
