"""Naming systems by the few settings that distinguish them."""

import re
from collections import defaultdict
from collections.abc import Mapping, Sequence
from typing import Any

from maryada.config.overrides import get_override_key
from maryada.config.settings import REPEAT_KEYS, find_varying_keys
from maryada.report.results import Result

Settings = dict[str, Any]

_MAIN_KEYS = ("source", "model", "adapter", "augment", "guidance", "self_training", "stages", "k")
_UNSET_VALUES = (None, "all", "none")
_GROUPS = ("head", "loss", "sampling")
# These apply to the source stage of a few-shot run, and not to the run itself.
_SOURCE_KEYS = ("trainer.max_epochs", "trainer.max_steps")
_NON_DETAIL_KEYS = (
    *REPEAT_KEYS,
    *_MAIN_KEYS,
    "model.name",
    "model.members",
    "adapter.name",
    "data.name",
    "augment.guidance",
)
_VALUE_ORDER = ("none", "frozen", "lora", "qlora", "full")


def find_distinguishing_settings(results: Sequence[Result]) -> list[Settings]:
    """Return the settings to display, given one run of each system. None marks an inapplicable setting.

    A choice such as `adapter=full` implies other values. Those are displayed only if the user overrode them, or if they
    also vary between systems with the same choices.
    """
    choices, details = [_get_choices(result) for result in results], [_get_details(result) for result in results]
    keys = [
        key
        for key in find_varying_keys(choices)
        if key in _MAIN_KEYS and any(values[key] not in _UNSET_VALUES for values in choices)
    ]
    keys = keys or [key for key in ("model", "adapter") if choices[0][key]]
    keys += [key for key in _GROUPS if len({values[key] for values in choices} - {None}) > 1]
    for key in ("data", "row"):
        keys += [key] * (len(_group_indices(choices, [*keys, key])) > len(_group_indices(choices, keys)))
    detail_keys = {
        key for group in _group_indices(choices, keys) for key in find_varying_keys([details[index] for index in group])
    }
    overridden_keys = {
        get_override_key(override) for result in results for override in result.record.get("overrides", [])
    }
    detail_keys |= {
        key for key in overridden_keys if len({repr(values[key]) for values in details if key in values}) > 1
    }
    extra_keys = [key for key in find_varying_keys(details) if key in detail_keys]
    settings = [
        {key: choice.get(key) for key in keys if key != "k"}
        | {key: detail.get(key) for key in extra_keys}
        | {key: choice[key] for key in keys if key == "k"}
        for choice, detail in zip(choices, details, strict=True)
    ]
    # Systems that are still equal differ in their training rows, parent or members.
    duplicate_indices = {
        index for group in _group_indices(settings, list(settings[0])) if len(group) > 1 for index in group
    }
    for index, result in enumerate(results if duplicate_indices else ()):
        short_id = result.run.name if "members" in result.record else result.system.rpartition("-")[2][:6]
        settings[index]["id"] = short_id if index in duplicate_indices else None
    return settings


def find_shared_settings(results: Sequence[Result], distinguishing: Settings) -> Settings:
    """Return the main choices that are not in `distinguishing`, and so are shared by all systems."""
    choices = _get_choices(results[0])
    return {key: choices[key] for key in _MAIN_KEYS if key not in distinguishing and choices[key] not in _UNSET_VALUES}


def format_name(settings: Mapping[str, Any]) -> str:
    """Return a name such as 'xlmr, lora, k=10'."""
    value_only_keys = ("model", "adapter", "row", "data")
    parts = [
        format_value(value) if key in value_only_keys else f"{key}={format_value(value)}"
        for key, value in settings.items()
        if value is not None
    ]
    return ", ".join(parts) or "default"


def format_value(value: Any) -> str:
    return "–" if value is None else f"{value:.6g}" if isinstance(value, float) else str(value)


def get_sort_key(value: Any) -> tuple[int, float, str]:
    """Order None first, then numbers ascending, then adapters by size, then other strings such as `all`."""
    if value is None or isinstance(value, int | float):
        return int(value is not None), value or 0, ""
    return 2, _VALUE_ORDER.index(value) if value in _VALUE_ORDER else len(_VALUE_ORDER), str(value)


def _get_choices(result: Result) -> Settings:
    columns, group_choices = result.columns, result.record.get("choices", {})
    settings = result.record["settings"]
    used_groups = {key.partition(".")[0] for key in settings}
    prefix = f"{group_choices.get('experiment')}_"
    return {
        "source": columns["source"],
        "model": columns["encoder"] or columns["model"],
        "adapter": columns["adapter"],
        "augment": None if columns["k"] in (0, None) else columns.get("augment") or "none",
        "guidance": columns.get("guidance"),
        "self_training": group_choices.get("self_training") if "self_training" in used_groups else None,
        "stages": "+".join(dict.fromkeys(key.split(".")[1] for key in settings if key.startswith("stages."))) or None,
        "k": columns["k"],
        "data": columns["data"],
        **{group: group_choices.get(group) if group in used_groups else None for group in _GROUPS},
        "row": group_choices.get("row", "").removeprefix(prefix) or None,
    }


def _get_details(result: Result) -> Settings:
    settings = {key: value for key, value in result.record["settings"].items() if key not in _NON_DETAIL_KEYS}
    settings = {key: value for key, value in settings.items() if not re.fullmatch(r"stages\.[^.]+\._target_", key)}
    source = result
    while source.parent:
        source = source.parent
    if result.columns["source"] and not source.columns["source"]:
        source_settings = source.record["settings"]
        settings |= {
            f"source.{key}": source_settings[key]
            for key in _SOURCE_KEYS
            if key in source_settings and key not in settings
        }
    return settings


def _group_indices(rows: Sequence[Settings], keys: Sequence[str]) -> list[list[int]]:
    """Group the indices of `rows` by their values for `keys`."""
    groups = defaultdict(list)
    for index, row in enumerate(rows):
        groups[repr([row.get(key) for key in keys])].append(index)
    return list(groups.values())
