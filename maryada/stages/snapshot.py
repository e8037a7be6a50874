"""`inputs.json`: the rows and the source config that an unfinished run needs, so that it resumes from anywhere."""

import json
from collections import Counter
from dataclasses import asdict
from typing import Any, NamedTuple

from maryada.config.request import Request
from maryada.config.settings import to_stored_config
from maryada.corpus.labels import Classes
from maryada.corpus.rows import SPLITS, Corpus, Row
from maryada.files import read_json, write_atomically
from maryada.runs.run_directory import INPUTS, Run
from maryada.stages.corpus_loader import list_cache_keys

_COUNTERS = ("dropped", "irregular")


class StoredRequest(NamedTuple):
    config: dict[str, Any]
    overrides: list[str]
    choices: dict[str, str]
    identity_format: int | None


class Snapshot(NamedTuple):
    corpora: dict[str, Corpus]  # entries of `Composer.corpus_cache`
    source: StoredRequest | None


def write_snapshot(run: Run, request: Request, source: Request | None) -> None:
    cache = request.composer.corpus_cache
    keys = list_cache_keys(request.config) + (list_cache_keys(source.config) if source else [])
    content = {
        "corpora": {key: _serialise_corpus(cache[key]) for key in keys if key in cache},
        "source": source
        and StoredRequest(
            to_stored_config(source.config), list(source.overrides), source.choices, source.identity_format
        ),
    }
    with write_atomically(run.path / INPUTS) as temporary_path:
        temporary_path.write_text(json.dumps(content, ensure_ascii=False), encoding="utf-8", errors="surrogatepass")


def read_snapshot(run: Run) -> Snapshot:
    """A finished run, and one of format 1, has an empty snapshot."""
    if not (run.path / INPUTS).exists():
        return Snapshot({}, None)
    content = read_json(run.path / INPUTS)
    corpora = {key: _deserialise_corpus(value) for key, value in content["corpora"].items()}
    return Snapshot(corpora, content["source"] and StoredRequest(*content["source"]))


def _serialise_corpus(corpus: Corpus) -> dict[str, Any]:
    values = {key: getattr(corpus, key) for key in (*SPLITS, "hold_out", "files", "credit", "terms")}
    counters = {key: list(getattr(corpus, key).items()) for key in _COUNTERS}
    return values | counters | {"classes": asdict(corpus.classes)}


def _deserialise_corpus(values: dict[str, Any]) -> Corpus:
    converted: dict[str, Any] = {split: [Row(*row) for row in values[split]] for split in SPLITS}
    converted["classes"], converted["hold_out"] = Classes(**values["classes"]), tuple(values["hold_out"])
    converted |= {name: Counter({tuple(key): count for key, count in values[name]}) for name in _COUNTERS}
    return Corpus(**values | converted)
