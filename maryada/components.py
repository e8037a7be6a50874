"""Stable names and behaviour versions of Maryada's own components.

Runs and models store `maryada.components.<name>` as a `_target_`, so a module can move without changing their
identity. Hydra resolves such a target like any other, through this module's `__getattr__`.
"""

from pkgutil import resolve_name
from typing import Any, NamedTuple

PREFIX = "maryada.components."


class Component(NamedTuple):
    """`target` is the import path, or None for an algorithm that no config names.

    Raise `behavior_version` when the component's results change: finished runs that used it are then trained again.
    `tests/test_golden.py` fails if they change and the version does not.
    """

    target: str | None
    behavior_version: int = 1


COMPONENTS = {
    "pretrained_encoder": Component("maryada.models.encoders.Pretrained"),
    "lora_adapter": Component("maryada.models.adapters.Lora"),
    "qlora_adapter": Component("maryada.models.adapters.QLora"),
    "frozen_adapter": Component("maryada.models.adapters.Frozen"),
    "full_adapter": Component("maryada.models.adapters.Full"),
    "first_token_head": Component("maryada.models.heads.FirstToken"),
    "mean_head": Component("maryada.models.heads.Mean"),
    "standardised_head": Component("maryada.models.heads.Standardised"),
    "convolution_head": Component("maryada.models.heads.Convolution"),
    "focal_loss": Component("maryada.models.losses.Focal"),
    "identity_sampler": Component("maryada.corpus.samplers.IdentitySampler"),
    "weighted_sampler": Component("maryada.corpus.samplers.WeightedSampler"),
    "resampler": Component("maryada.corpus.samplers.Resampler"),
    "transformer_fit": Component("maryada.training.fit_transformer.fit"),
    "classical_fit": Component("maryada.training.fit_classical.fit"),
    "classifier_module": Component("maryada.lightning_modules.ClassifierModule"),  # also the loop and the batch order
    "best_weights": Component("maryada.callbacks.BestWeights"),
    "duplicate_augmenter": Component("maryada.augment.drafts.Duplicate"),
    "edits_augmenter": Component("maryada.augment.edits.Edits"),
    "paraphrase_augmenter": Component("maryada.augment.paraphrase.Paraphrase"),
    "back_translation_augmenter": Component("maryada.augment.translation.BackTranslation"),
    "augmentation": Component(None),  # quotas, guidance and filters
    "linear_probe": Component(None),
    "linear_probe_transfer": Component(None, behavior_version=2),
    "classical_transfer": Component(None, behavior_version=2),
    "leaked_validation": Component(None, behavior_version=2),  # the best epoch, if training holds validation texts
    "decision": Component(None),
    "self_training": Component(None),
    "ensemble": Component(None),
}

# These have no version: they do not affect results, or the rows that they produce are in the run's hash.
UNVERSIONED = {
    "local_tracker": "maryada.tracking.local.LocalTracker",
    "wandb_tracker": "maryada.tracking.wandb_tracker.WandbTracker",
    "checkpoint_callback": "maryada.callbacks.Checkpoints",
    "curves_callback": "maryada.callbacks.Curves",
    "progress_callback": "maryada.callbacks.Progress",
    "corpus_data_module": "maryada.datamodules.CorpusDataModule",
    "custom_data_module": "maryada.datamodules.CustomDataModule",
    "sample_data_module": "maryada.datamodules.SampleDataModule",
    "hasoc_hindi_data_module": "maryada.datamodules.HasocHindiDataModule",
    "hasoc_marathi_data_module": "maryada.datamodules.HasocMarathiDataModule",
    "tamil_abusive_data_module": "maryada.datamodules.TamilAbusiveDataModule",
    "tamil_categories_data_module": "maryada.datamodules.TamilCategoriesDataModule",
    "malayalam_youtube_data_module": "maryada.datamodules.MalayalamYoutubeDataModule",
    "malayalam_abusive_data_module": "maryada.datamodules.MalayalamAbusiveDataModule",
    "custom_reader": "maryada.corpus.readers.custom",
    "sample_reader": "maryada.corpus.readers.sample",
    "hasoc_hindi_reader": "maryada.corpus.readers.hasoc_hindi",
    "hasoc_marathi_reader": "maryada.corpus.readers.hasoc_marathi",
    "tamil_abusive_reader": "maryada.corpus.readers.tamil_abusive",
    "tamil_categories_reader": "maryada.corpus.readers.tamil_categories",
    "malayalam_youtube_reader": "maryada.corpus.readers.malayalam_youtube",
    "malayalam_abusive_reader": "maryada.corpus.readers.malayalam_abusive",
}

IMPORT_PATHS = {name: component.target for name, component in COMPONENTS.items() if component.target} | UNVERSIONED


def get_component_name(target: str) -> str | None:
    """Return the name in a stable `_target_`, or None for any other target."""
    name = target.removeprefix(PREFIX)
    return name if name != target and name in IMPORT_PATHS else None


def __getattr__(name: str) -> Any:
    if name not in IMPORT_PATHS:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return resolve_name(IMPORT_PATHS[name])
