"""What a model has been trained on, through all the stages behind it."""

import operator
from collections.abc import Sequence
from functools import reduce

from maryada.corpus.rows import Row
from maryada.models.manifest import Manifest
from maryada.runs.record import DataRecord
from maryada.runs.run_directory import Run
from maryada.runs.text_hashes import SeenTexts
from maryada.text.scripts import measure_script_shares

_SCRIPT_SAMPLE_SIZE = 2000


def collect_seen_texts(train_rows: list[Row], val_rows: list[Row], inputs: Sequence[Run]) -> SeenTexts:
    return reduce(
        operator.or_, (SeenTexts.read(run.model) for run in inputs), SeenTexts.from_rows(train_rows, val_rows)
    )


def collect_script_shares(train_rows: list[Row], inputs: Sequence[Run]) -> dict[str, float] | None:
    """Return each script's largest share in any stage's training texts, or None if an input does not record them."""
    shares = measure_script_shares(row.text for row in train_rows[:: 1 + len(train_rows) // _SCRIPT_SAMPLE_SIZE])
    for run in inputs:
        if (input_shares := Manifest.read(run.model).script_shares) is None:
            return None
        shares |= {script: max(fraction, shares.get(script, 0)) for script, fraction in input_shares.items()}
    return shares


def collect_sources(data: DataRecord, inputs: Sequence[Run]) -> list[DataRecord]:
    """Return the corpora other than `data` that the inputs were trained on."""
    records = [run.record for run in inputs]
    corpora = {corpus["checksum"]: corpus for record in records for corpus in (*record["sources"], record["data"])}
    return [corpus for checksum, corpus in corpora.items() if checksum != data["checksum"]]
