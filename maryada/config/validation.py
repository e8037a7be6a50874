"""Turning a resolved config into a `Config`, and refusing invalid settings before any model loads."""

from collections.abc import Mapping
from typing import Any, get_args, get_origin

from pydantic import ValidationError

from maryada.config.schema import Config
from maryada.config.schema.fields import Node
from maryada.config.schema.inspection import describe_allowed_values, get_fields, get_node_class
from maryada.errors import MaryadaError, format_suggestion
from maryada.migration import to_stable_targets

_FILE_KEYS = {"train", "val", "test", "text_column", "label_column", "positive"}


def validate_config(values: Mapping[str, Any]) -> Config:
    """Return the typed config, in which Maryada's own `_target_`s have their stable names.

    Raises:
        MaryadaError: A value is out of range, or settings conflict. The message names the key and the value.
    """
    values = to_stable_targets(values)
    values |= {key: None for key in ("source", "source_run") if str(values.get(key)).lower() == "none"}
    try:
        config = Config.model_validate(values)
    except ValidationError as error:
        raise MaryadaError(_describe_error(error.errors()[0]["loc"], values)) from error
    _check_consistency(config)
    return config


def drop_unused_nulls(values: Mapping[str, Any], node_class: type[Node] = Config) -> dict[str, Any]:
    """Undo `config.yaml`'s nulling of unused settings: omit each null that its field does not allow."""
    fields, result = get_fields(node_class), dict(values)
    for key in fields.keys() & values.keys():
        annotation = fields[key].annotation
        child_class = None if get_origin(annotation) is dict else get_node_class(annotation)
        if values[key] is None and type(None) not in get_args(annotation):
            del result[key]
        elif isinstance(values[key], dict) and child_class:
            result[key] = drop_unused_nulls(values[key], child_class)
    return result


def _describe_error(location: tuple[int | str, ...], values: Mapping[str, Any]) -> str:
    """Follow `location` to the deepest field of the schema. Its remaining items name branches of a union."""
    node_class: type[Node] = Config
    value: Any = values
    keys, remaining = [], list(location)
    while True:
        keys.append(key := str(remaining.pop(0)))
        fields = get_fields(node_class)
        if key not in fields:
            hint = format_suggestion(key, fields)
            return f"{'.'.join(keys)} is not supported.{hint} The keys are: {', '.join(sorted(fields))}."
        value, child_class = value.get(key), get_node_class(fields[key].annotation)
        if child_class and remaining and get_origin(fields[key].annotation) is dict:
            keys.append(str(name := remaining.pop(0)))
            value = value[name]
        if not (child_class and remaining and isinstance(value, dict)):
            return f"{'.'.join(keys)} must be {describe_allowed_values(fields[key])}; got {value!r}."
        node_class = child_class


def _check_consistency(config: Config) -> None:
    data, trainer = config.data, config.trainer
    if trainer.max_epochs in (None, -1) and trainer.max_steps in (None, -1):
        raise MaryadaError(
            "Set trainer.max_epochs or trainer.max_steps to a positive integer; "
            f"got {trainer.max_epochs} and {trainer.max_steps}."
        )
    if unread_keys := (_FILE_KEYS & data.model_fields_set) - data.reader.to_dict().keys():
        raise MaryadaError(
            f"data.{min(unread_keys)} is for data=custom, not data={data.name}. "
            "To score another file, use `maryada evaluate`."
        )
    if data.split == "paper" and not data.has_paper_split:
        raise MaryadaError(f"No paper has its own split of {data.name}. Set data.split=official.")
    if data.fold >= (data.folds or 1):
        raise MaryadaError(f"data.fold={data.fold} needs data.folds > {data.fold}; got {data.folds}.")
    if data.folds and (data.fit_on != "train" or config.k != "all"):
        raise MaryadaError(
            f"data.folds needs data.fit_on=train and k=all, which keep a validation split; got {data.fit_on} and "
            f"{config.k}."
        )
    if config.k == 0 and config.source is None and config.source_run is None:
        raise MaryadaError("k=0 scores a model trained on another corpus, so it needs source= or source_run=.")
    if config.k == 0 and data.extra:
        raise MaryadaError("k=0 trains nothing, so it cannot use data.extra.")
