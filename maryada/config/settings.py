"""The flat settings that decide a run's result: its config without incidental and unused keys."""

import re
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path
from typing import Any

from maryada.components import get_component_name
from maryada.config.schema import Config
from maryada.files import hash_file
from maryada.models.hub import hash_encoder_directory, is_local_directory

Settings = dict[str, Any]

REPEAT_KEYS = ("seed", "shot_seed", "data.fold")  # runs that differ only by these form one system

# Where, how fast and how visibly a run is made.
_INCIDENTAL_KEYS = (
    *("data_dir", "output_dir", "logger", "test", "reuse", "save_model", "trust_code", "source_run", "rates"),
    *("checkpoint", "curves", "progress", "data.reader", "data.num_workers", "data.has_paper_split", "data.language"),
    *("data.train", "data.val", "data.test", "data.text_column", "data.label_column", "data.positive"),
    *("trainer.accelerator", "trainer.devices", "trainer.activation_checkpointing", "trainer.profiler"),
    *("trainer.detect_anomaly", "ensemble", "source_split"),
)
# A key that is added to the config is omitted at its default, so that existing runs keep their hashes.
_ADDED_DEFAULTS = {
    "data.long_texts": "windows",
    "data.select_on": "unseen",
    "data.normalise.version": 2,
    "trainer.fast_kernels": True,
}
_NETWORK_KEYS = (
    *("encoder", "adapter", "head", "loss", "trainer.precision", "trainer.fast_kernels"),
    *("data.max_length", "data.long_texts"),
)
_EPOCH_KEYS = (
    *("optimizer", "schedule", "early_stopping", "module", "callbacks", "shots", "data.batch_size"),
    *("trainer.max_epochs", "trainer.max_steps", "trainer.accumulate_grad_batches", "trainer.gradient_clip_val"),
)
MODEL_PATH_KEY = re.compile(r"encoder\.name|.*\.features\.tokenizer|augment\..*\.(name|masked_lm|encoder)")
LEXICON_KEY = re.compile(r"augment\..*\.lexicon")

# The arguments of stock targets for which 1 and 1.0 are the same, and those whose default is null.
_REAL_ARGUMENTS = ("C", "learning_rate", "label_smoothing", "weight_decay", "lr")
_NULL_BY_DEFAULT = ("class_weight", "max_features")


def to_stored_config(config: Config, unused_keys: Iterable[str] = ()) -> dict[str, Any]:
    """Return `config.yaml`'s content. Unused settings are null, so that they make no variants of a run."""
    values = config.to_dict()
    values["data"]["normalise"] = config.data.normalise.model_dump()
    if config.trainer.precision == 32:
        values["trainer"]["precision"] = "32-true"
    for key in [*unused_keys, *_list_unused_keys(config)]:
        group, _, leaf = key.rpartition(".")
        node = (values.get(group) or {}) if group else values
        if leaf in node:
            node[leaf] = None
    return values


def compute_settings(stored_config: Mapping[str, Any]) -> Settings:
    """Return the keys that decide the result. A local model or lexicon is represented by its checksum."""
    settings = {
        key: value
        for key, value in flatten_config(stored_config).items()
        if not _is_incidental(key) and (key, value) not in list(_ADDED_DEFAULTS.items())
    }
    for key, value in settings.items():
        if MODEL_PATH_KEY.fullmatch(key) and is_local_directory(value):
            settings[key] = "sha256:" + hash_encoder_directory(value, weights=not key.endswith("tokenizer"))[:16]
        elif LEXICON_KEY.fullmatch(key):
            settings[key] = "sha256:" + hash_file(Path(value).expanduser())[:16]
    if augment := stored_config.get("augment"):
        settings["augment"] = "+".join(augment["methods"])  # their order matters
    if extra := settings.get("data.extra"):  # the rows themselves are in the hash
        settings["data.extra"] = [Path(item["path"] if isinstance(item, dict) else item).stem for item in extra]
    return settings


def select_exact_settings(node: Mapping[str, Any], prefix: str = "", is_foreign: bool = False) -> Settings:
    """Return the nulls and whole floats that `flatten_config` merges, where the receiving code may tell them apart.

    To scikit-learn, `penalty=null` is not the default penalty, and `max_features=1.0` is not `max_features=1`.
    """
    if "_target_" in node and prefix not in ("data.", "model."):
        is_foreign |= not get_component_name(node["_target_"])
    is_foreign |= prefix in ("encoder.config.", "encoder.tokenizer.")
    exact: Settings = {}
    for name, value in node.items():
        if _is_incidental(key := f"{prefix}{name}"):
            continue
        if isinstance(value, dict):
            exact |= select_exact_settings(value, f"{key}.", is_foreign)
        elif is_foreign or name == "min_df":
            is_whole_float = isinstance(value, float) and value.is_integer() and name not in _REAL_ARGUMENTS
            if is_whole_float or (value in (None, []) and name not in _NULL_BY_DEFAULT):
                exact[key] = value
    return exact


def flatten_config(node: Mapping[str, Any], prefix: str = "") -> Settings:
    """Return dotted keys, without nulls and empty lists, and with whole floats as integers."""
    flat = {}
    for key, value in node.items():
        if isinstance(value, dict):
            flat.update(flatten_config(value, f"{prefix}{key}."))
        elif value is not None and value != []:
            flat[f"{prefix}{key}"] = int(value) if isinstance(value, float) and value.is_integer() else value
    return flat


def is_in_group(key: str, group: str) -> bool:
    return key == group or key.startswith(group + ".")


def find_varying_keys(rows: Sequence[Mapping[str, Any]]) -> list[str]:
    """Return the keys whose value is not the same in every row."""
    keys = {key: None for row in rows for key in row}
    return [key for key in keys if len({repr(row.get(key)) for row in rows}) > 1]


def _is_incidental(key: str) -> bool:
    return any(is_in_group(key, group) for group in _INCIDENTAL_KEYS)


def _list_unused_keys(config: Config) -> list[str]:
    keys = [f"trainer.{key}" for key in ("max_epochs", "max_steps") if getattr(config.trainer, key) == -1]
    if config.model.kind != "transformer":
        keys += [*_NETWORK_KEYS, *_EPOCH_KEYS]
    elif config.is_linear_probe:
        keys += _EPOCH_KEYS
    return keys + _list_unused_shot_keys(config) + _list_unused_augment_keys(config)


def _list_unused_shot_keys(config: Config) -> list[str]:
    shots, is_few_shot = config.shots, config.is_few_shot_transfer
    is_unused = {
        "shot_seed": config.k in ("all", 0),
        "data.val_share": config.k != "all" and not config.data.test_on,
        "shots": not config.uses_shot_settings,
        "shots.epochs": not is_few_shot or shots.steps is not None,
        "shots.lr_factor": not is_few_shot or shots.lr is not None,
    }
    ignores_trainer_limits = is_few_shot or (config.uses_shot_settings and shots.steps is not None)
    is_unused |= dict.fromkeys(("trainer.max_epochs", "trainer.max_steps"), ignores_trainer_limits)
    return [key for key in is_unused if is_unused[key]]


def _list_unused_augment_keys(config: Config) -> list[str]:
    augment = config.augment
    if config.k == 0 or not augment.methods:
        return ["augment"]
    keys = ["balance" if augment.rows == "all" else "copies"]
    keys += ["top_k", "steps", "max_steps", "baseline"] * (augment.guidance == "none")
    keys += ["filters"] * (list(augment.methods) == ["duplicate"])
    return [f"augment.{key}" for key in keys]
