"""Reload a finished run's training texts from its corpus files."""

from collections.abc import Iterator
from itertools import compress
from typing import Any

from maryada.components import get_component_name
from maryada.errors import MaryadaError
from maryada.files import hash_json
from maryada.models.factory import bind_model_part
from maryada.runs.run_directory import Run
from maryada.runs.text_hashes import SeenTexts


def read_training_texts(run: Run, trust_code: bool) -> list[str]:
    """Return the raw texts that `run`'s model was fitted on, apart from augmented rows and `data.extra`.

    The corpora are those of the run, its parents and its members. A user's own reader requires `trust_code`.
    """
    texts = []
    for reader in {hash_json(reader): reader for reader in _find_readers(run)}.values():
        is_built_in = str(get_component_name(reader["_target_"])).endswith("_reader")
        corpus = bind_model_part(reader, trust_code or is_built_in)()
        texts += [row.text for row in corpus.train + corpus.val]
    fitted_texts = list(compress(texts, SeenTexts.read(run.model).compute_seen_mask(texts, "val", exact=True)))
    if not fitted_texts:
        raise MaryadaError("its corpus files or its member runs are missing or changed.")
    return fitted_texts


def _find_readers(run: Run) -> Iterator[dict[str, Any]]:
    if not (record := run.record):
        return
    if reader := run.read_config().get("data", {}).get("reader"):
        yield reader
    for name in filter(None, [record.get("parent"), *(member["run"] for member in record.get("members", []))]):
        yield from _find_readers(Run(run.path.parent / name))
