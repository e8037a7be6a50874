"""Label a file of any length, in constant memory."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from itertools import batched
from pathlib import Path
from typing import Any

from maryada.errors import MaryadaError
from maryada.inference.classifier import CHUNK_SIZE, Classifier
from maryada.inference.input_counts import InputCounts
from maryada.models.manifest import LoadOptions, Manifest, register_model
from maryada.tables.columns import is_id_column
from maryada.tables.layout import ColumnSpec, find_column
from maryada.tables.reader import log_skipped, open_table
from maryada.tables.writer import write_table
from maryada.terminal import ProgressBar, log


@dataclass(frozen=True)
class OutputOptions:
    """`columns` selects a submission's columns: `NAME` or `NEW_NAME=NAME`, separated by commas.

    Its ids and labels are written exactly as they are, and its other cells are escaped against formula injection.
    A name is an input column, an added column, or `row`, the row number from 1.
    """

    path: Path | None = None
    columns: str | None = None
    header: bool = True


def predict_texts(model: Path, load_options: LoadOptions, texts: Sequence[str], output: OutputOptions) -> None:
    rows = ((text, [text]) for text in texts)
    _write_predictions(register_model(model), load_options, ["text"], rows, output, text_index=0)


def predict_file(
    model: Path, load_options: LoadOptions, file: Path, text_column: str | None, output: OutputOptions
) -> None:
    directory = register_model(model)
    with open_table(file, ColumnSpec(text_column, labels=Manifest.read(directory).classes.spellings)) as table:
        rows = ((table.text(cells), cells) for _, cells in table)
        _write_predictions(directory, load_options, table.columns, rows, output, table.layout.text, table.layout.label)
        log_skipped(table.skipped)


def _write_predictions(
    directory: Path,
    load_options: LoadOptions,
    input_columns: Sequence[str],
    rows: Iterable[tuple[str, list[Any]]],
    output: OutputOptions,
    text_index: int,
    label_index: int | None = None,
) -> None:
    """Write one output row for each (text, cells) in `rows`. The two indices refer to `input_columns`."""
    manifest, counts, row_count = Manifest.read(directory), InputCounts(), 0
    added_columns = ["prediction", *(f"p_{name}" for name in manifest.classes.names)]
    columns = [*_deduplicate_names(input_columns, added_columns), *added_columns]
    names, source_indices, exact_indices = columns, list(range(len(columns))), []
    if output.columns:
        names, source_indices = _select_columns(columns, output.columns)
        for index, (name, source) in enumerate(zip(names, source_indices, strict=True)):
            is_result = source >= len(input_columns) or source == label_index
            # A submission's first column is its id, whatever its name.
            is_exact = index == 0 or is_result or is_id_column(name) or is_id_column(input_columns[source])
            if is_exact and source != text_index:
                exact_indices.append(index)

    def generate_rows() -> Iterator[list[Any]]:
        nonlocal row_count
        classifier = Classifier.open(directory, load_options)
        with ProgressBar("Predicting", None) as bar:
            for chunk in batched(rows, CHUNK_SIZE):
                texts = [text for text, _ in chunk]
                probabilities = classifier.predict_proba(texts, bar.update)
                counts.update(classifier, texts)
                labels = classifier.decide(probabilities)
                for (_, cells), label, row_probabilities in zip(chunk, labels, probabilities.tolist(), strict=True):
                    row_count += 1
                    row = [*cells, label, *row_probabilities, row_count]
                    yield [row[index] for index in source_indices]

    write_table(output.path, names, generate_rows(), exact=exact_indices, header=output.header)
    if output.path:
        log.info("Wrote %s rows to %s.", f"{row_count:,}", output.path)
    for warning in counts.describe(manifest):
        log.warning(warning)


def _deduplicate_names(names: Sequence[str], added_names: Sequence[str]) -> list[str]:
    """Return a unique name for each input column, since JSON Lines and Parquet would lose a repeated one.

    A name in `added_names` gets `_input`. An empty or repeated name gets its column number: `column_3`, `text_4`.
    """
    used_names, input_names, unique_names = set(added_names), set(names), []
    for number, name in enumerate(names, 1):
        unique_name = name
        if not name.strip() or name in used_names:
            unique_name = f"{name}_input" if name in added_names else f"{name.strip() or 'column'}_{number}"
            while unique_name in used_names or unique_name in input_names:
                unique_name += f"_{number}"
        used_names.add(unique_name)
        unique_names.append(unique_name)
    return unique_names


def _select_columns(columns: Sequence[str], selection: str) -> tuple[list[str], list[int]]:
    """Return the output names and the indices in `columns` for `selection`, the value of `--columns`."""
    names, source_indices = [], []
    for item in selection.split(","):
        name, _, source = (part.strip() for part in item.rpartition("="))
        index = find_column([*columns, "row"], source)
        if index is None:
            raise MaryadaError(f"--columns: there is no column {source!r}. There are: {', '.join(columns)}, row.")
        names.append(name or source)
        source_indices.append(index)
    return names, source_indices
