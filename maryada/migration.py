"""Reading what format 1 stored: import paths as `_target_`s, and hashes of Maryada's own source files."""

from collections.abc import Mapping
from typing import Any

from maryada.components import IMPORT_PATHS, PREFIX

# Where each component was in format 1. Run hashes use these paths, so they never change. They are written with
# slashes so that renaming a module by search and replace cannot reach them.
_FORMAT1_LOCATIONS = {
    "pretrained_encoder": "models/encoders/Pretrained",
    "lora_adapter": "models/adapters/Lora",
    "qlora_adapter": "models/adapters/QLora",
    "frozen_adapter": "models/adapters/Frozen",
    "full_adapter": "models/adapters/Full",
    "first_token_head": "models/heads/FirstToken",
    "mean_head": "models/heads/Mean",
    "standardised_head": "models/heads/Standardised",
    "convolution_head": "models/heads/Convolution",
    "focal_loss": "models/losses/Focal",
    "identity_sampler": "corpus/sampling/AsGiven",
    "weighted_sampler": "corpus/sampling/Weighted",
    "resampler": "corpus/sampling/Resample",
    "transformer_fit": "runs/fit_transformer/fit",
    "classical_fit": "runs/fit_classical/fit",
    "classifier_module": "lightning_modules/ClassifierModule",
    "best_weights": "callbacks/BestWeights",
    "duplicate_augmenter": "augment/drafts/Duplicate",
    "edits_augmenter": "augment/edits/Edits",
    "paraphrase_augmenter": "augment/paraphrase/Paraphrase",
    "back_translation_augmenter": "augment/translation/BackTranslation",
    "local_tracker": "runs/tracking/LocalTracker",
    "wandb_tracker": "runs/wandb_tracking/WandbTracker",
    "checkpoint_callback": "callbacks/Checkpoints",
    "curves_callback": "callbacks/Curves",
    "progress_callback": "callbacks/Progress",
    "corpus_data_module": "datamodules/CorpusDataModule",
    "custom_data_module": "datamodules/CustomDataModule",
    "sample_data_module": "datamodules/SampleDataModule",
    "hasoc_hindi_data_module": "datamodules/HasocHindiDataModule",
    "hasoc_marathi_data_module": "datamodules/HasocMarathiDataModule",
    "tamil_abusive_data_module": "datamodules/TamilAbusiveDataModule",
    "tamil_categories_data_module": "datamodules/TamilCategoriesDataModule",
    "malayalam_youtube_data_module": "datamodules/MalayalamYoutubeDataModule",
    "malayalam_abusive_data_module": "datamodules/MalayalamAbusiveDataModule",
    "custom_reader": "corpus/readers/custom",
    "sample_reader": "corpus/readers/sample",
    "hasoc_hindi_reader": "corpus/readers/hasoc_hindi",
    "hasoc_marathi_reader": "corpus/readers/hasoc_marathi",
    "tamil_abusive_reader": "corpus/readers/tamil_abusive",
    "tamil_categories_reader": "corpus/readers/tamil_categories",
    "malayalam_youtube_reader": "corpus/readers/malayalam_youtube",
    "malayalam_abusive_reader": "corpus/readers/malayalam_abusive",
}
_FORMAT1_TARGETS = {PREFIX + name: f"maryada.{path.replace('/', '.')}" for name, path in _FORMAT1_LOCATIONS.items()}
_STABLE_TARGETS = {path: PREFIX + name for name, path in IMPORT_PATHS.items()} | {
    path: stable_target for stable_target, path in _FORMAT1_TARGETS.items()
}

# The `data` keys that format 1 did not have, at the values that reproduce its behaviour.
_FORMAT1_DATA = {"long_texts": "cut", "select_on": "all"}
FORMAT1_NORMALISER_VERSION = 1
KEYS_ADDED_AFTER_FORMAT1 = ("data.long_texts", "data.select_on", "data.normalise.version")


def to_stable_targets(node: Any, key: str = "") -> Any:
    """Return a copy of a nested or flat config in which Maryada's own `_target_`s have their stable names."""
    if isinstance(node, Mapping):
        return {name: to_stable_targets(value, str(name)) for name, value in node.items()}
    return _STABLE_TARGETS.get(node, node) if key.endswith("_target_") and isinstance(node, str) else node


def to_hashed_targets(settings: Mapping[str, Any]) -> dict[str, Any]:
    """Return flat `settings` as they are hashed, so that a run has the same hash in every format."""
    return {
        key: _FORMAT1_TARGETS.get(value, value) if key.endswith("_target_") else value
        for key, value in settings.items()
    }


def migrate_record(record: dict[str, Any]) -> dict[str, Any]:
    """Return a format-1 `run.json` in format 2. A component that `components` omits has behaviour version 1."""
    settings = to_stable_targets(record.get("settings", {}))
    user_code = {name: value for name, value in record.get("code", {}).items() if not name.startswith("maryada.")}
    migrated = {"format": 2, "identity_format": 1, "components": {}, "code": user_code}
    return record | migrated | ({"settings": settings, "stage": _infer_stage(record)} if settings else {})


def migrate_config(config: dict[str, Any]) -> dict[str, Any]:
    """Return a stored `config.yaml` of any format in the current one."""
    config = to_stable_targets(config)
    if data := config.get("data"):
        normalise = {"version": FORMAT1_NORMALISER_VERSION, **data["normalise"]}
        config["data"] = {**_FORMAT1_DATA, **data, "normalise": normalise}
    return config


def _infer_stage(record: dict[str, Any]) -> str:
    settings = record["settings"]
    if "members" in record:
        return "ensemble"
    decision = {key: value for key, value in settings.items() if key.startswith("decision.")}
    if decision != {"decision.calibrate": False, "decision.temperature": 1}:
        return "decision"
    return "self_training" if "self_training.keep" in settings else "fit"
