"""From a config's `data` group to a prepared corpus."""

import json
from collections.abc import Callable
from dataclasses import fields, replace
from functools import partial
from pathlib import Path
from typing import Any

from omegaconf import OmegaConf

from maryada.config.compose import Composer, resolve_config
from maryada.config.schema import Config
from maryada.config.schema.data import DataSettings, ExtraFile
from maryada.config.targets import bind_target, escape_interpolations
from maryada.corpus.labels import Classes, apply_positive
from maryada.corpus.prepare import PreparationConfig, add_extra_rows, prepare_corpus
from maryada.corpus.rows import Corpus, LabelledFile, Row, read_labelled_file
from maryada.errors import MaryadaError
from maryada.files import hash_json
from maryada.migration import to_stable_targets
from maryada.tables.layout import ColumnSpec
from maryada.text.label_spelling import fold_name, is_abusive, split_labels

_BOOLEAN_LABELS = {"yes", "no", "y", "n", "true", "false", "positive", "negative", "pos", "neg"}


def load_corpus(config: Config, composer: Composer) -> tuple[Corpus, Corpus]:
    """Return the corpus as its reader gives it, and as this config prepares it."""
    data, values = config.data, config.data.model_dump()
    raw_corpus = _read_cached(composer, data.reader.to_dict(), partial(_call_reader, data.reader.to_dict()))
    preparation = PreparationConfig(**{field.name: values[field.name] for field in fields(PreparationConfig)})
    corpus = prepare_corpus(raw_corpus, preparation, None if config.k == "all" else config.k, config.shot_seed)
    for entry in data.extra:
        name = Path(entry if isinstance(entry, str) else entry.path).stem
        read = partial(_read_extra, entry, corpus.classes, config, composer)
        _add_extra(corpus, name, _read_cached(composer, _get_extra_key(entry, config), read))
    return raw_corpus, corpus


def list_cache_keys(config: Config) -> list[str]:
    """Return the keys of `Composer.corpus_cache` under which `load_corpus` stores what it reads for `config`."""
    keys = [config.data.reader.to_dict(), *(_get_extra_key(entry, config) for entry in config.data.extra)]
    return list(map(_serialise_key, keys))


def hash_rows(rows: list[Row]) -> str:
    """Hash what a model reads, so that the same rows give the same run whichever file they came from."""
    return hash_json([(row.clean, row.label) for row in rows])


def relabel_rows(other: Corpus, corpus: Corpus) -> list[Row]:
    """Return `other`'s training and validation rows with the class names of `corpus`, which has the same task."""
    names = dict(zip(other.classes.names, corpus.classes.names, strict=True))
    return [row._replace(label=names[row.label or ""]) for row in other.train + other.val]


def describe_label_mismatch(name: str, source_labels: tuple[str, ...], target_labels: tuple[str, ...]) -> str:
    hint = " If your own labels mean abusive or not, name the abusive one with data.positive=."
    return (
        f"the labels of {name} ({', '.join(source_labels)}) cannot be matched by meaning to "
        f"{', '.join(target_labels)}.{hint * (len(target_labels) == 2)}"
    )


def _serialise_key(key: Any) -> str:
    return json.dumps(key, sort_keys=True)


def _get_extra_key(entry: str | ExtraFile, config: Config) -> Any:
    return [entry if isinstance(entry, str) else entry.to_dict(), config.data_dir, config.data.reader.to_dict()]


def _read_cached(composer: Composer, key: Any, read: Callable[[], Corpus]) -> Corpus:
    if (serialised_key := _serialise_key(key)) not in composer.corpus_cache:
        composer.corpus_cache[serialised_key] = read()
    return composer.corpus_cache[serialised_key]


def _call_reader(reader: dict[str, Any]) -> Corpus:
    corpus = bind_target(reader)()
    if not isinstance(corpus, Corpus):
        raise MaryadaError(f"data.reader must return a maryada.corpus.rows.Corpus; got {type(corpus).__name__}.")
    return corpus


def _add_extra(corpus: Corpus, name: str, extra: Corpus) -> None:
    corpus.files.update(extra.files)
    corpus.dropped.update(
        {(name, reason): count for (split, reason), count in extra.dropped.items() if split != "test"}
    )
    if extra.credit:
        corpus.credit, corpus.terms = f"{corpus.credit}; {extra.credit}", f"{corpus.terms}; {extra.terms}"
    add_extra_rows(corpus, name, relabel_rows(extra, corpus))


def _read_extra(entry: str | ExtraFile, classes: Classes, config: Config, composer: Composer) -> Corpus:
    """Read one entry of `data.extra`: a file, or the name of a corpus."""
    if isinstance(entry, ExtraFile) or Path(entry).suffix:
        return _read_extra_file(entry if isinstance(entry, ExtraFile) else ExtraFile(path=entry), classes, config.data)
    with composer.translate_errors():
        cfg = {"data": composer.compose_data_group(entry), "data_dir": escape_interpolations(config.data_dir)}
        reader = to_stable_targets(resolve_config(OmegaConf.create(cfg))["data"]["reader"])
    extra = _read_cached(composer, reader, partial(_call_reader, reader))
    if not extra.classes.same_task(classes):
        raise MaryadaError(f"data.extra: {describe_label_mismatch(entry, extra.classes.names, classes.names)}")
    return extra


def _read_extra_file(entry: ExtraFile, classes: Classes, data: DataSettings) -> Corpus:
    path = Path(entry.path).expanduser()
    own_columns: Any = entry.text_column, entry.label_column
    inherited_columns: Any = entry.text_column or data.text_column, entry.label_column or data.label_column
    try:
        file = read_labelled_file(path, ColumnSpec(inherited_columns[0], inherited_columns[1], classes.spellings))
    except MaryadaError:
        file = read_labelled_file(path, ColumnSpec(own_columns[0], own_columns[1], classes.spellings))
    extra = Corpus(_map_extra_labels(entry, file, classes))
    extra.add("train", file)
    return extra


def _map_extra_labels(entry: ExtraFile, file: LabelledFile, classes: Classes) -> Classes:
    """Return `classes` with the file's own label map. The training file's map never applies: its 0 may be this 1."""
    labels = sorted({row.label for row in file.rows if row.label})
    if entry.positive is not None:
        if not classes.binary:
            raise MaryadaError(
                f"data.extra: positive needs a binary task. Set data.positive, or labels for {file.path}."
            )
        positive = entry.positive if isinstance(entry.positive, list) else [entry.positive]
        return apply_positive(classes, labels, list(map(str, positive)), str(file.path))
    try:
        aliases = {str(label): classes.read(str(name)) for label, name in (entry.labels or {}).items()}
    except MaryadaError as error:
        raise MaryadaError(f"data.extra: labels of {file.path}: {error}") from None
    for label in labels:
        if fold_name(label) in map(fold_name, aliases):
            continue
        meanings = set(map(is_abusive, split_labels(label)))
        if classes.binary and (True in meanings or meanings == {False}):
            aliases[label] = classes.names[True in meanings]
        elif not classes.binary and _is_self_describing(label):
            aliases[label] = classes.read(label) if fold_name(label) in map(fold_name, classes.spellings) else ""
        else:
            option = "positive:LABEL" if classes.binary else "labels:{LABEL:CLASS,...}"
            raise MaryadaError(
                f"data.extra: the label {label[:60]!r} of {file.path} has no known meaning. "
                f"Set it with 'data.extra=[{{path:{entry.path},{option}}}]'."
            )
    return replace(classes, aliases={label: name for label, name in aliases.items() if name != ""})


def _is_self_describing(label: str) -> bool:
    """A number or a boolean can mean the opposite in another file."""
    return fold_name(label) not in _BOOLEAN_LABELS and any(map(str.isalpha, label))
