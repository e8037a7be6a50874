"""The readable part of a run's name, and the columns by which tables tell runs apart."""

import re
from pathlib import Path

from maryada.config.schema import Config
from maryada.runs.record import Columns

_ENCODER_NAMES = {
    "FacebookAI/xlm-roberta-base": "xlmr",
    "google-bert/bert-base-multilingual-cased": "mbert",
    "sentence-transformers/paraphrase-multilingual-MiniLM-L12-v2": "minilm",
    "google/muril-base-cased": "muril",
    "ai4bharat/IndicBERTv2-MLM-only": "indicbert_v2",
    "ai4bharat/IndicBERT-v3-270M": "indicbert_v3",
}


def get_columns(config: Config) -> Columns:
    data, encoder = config.data, config.encoder.name
    is_transformer = config.model.kind == "transformer"
    is_augmented = bool(config.augment.methods) and config.k != 0
    return {
        "data": Path(str(data.train)).stem if data.name == "custom" else data.name,
        "source": config.source,
        "model": config.model.name,
        "encoder": _ENCODER_NAMES.get(encoder, Path(encoder).name) if is_transformer else None,
        "adapter": config.adapter.to_dict().get("name") if is_transformer else None,
        "augment": "+".join(config.augment.methods) if is_augmented else None,
        "guidance": config.augment.guidance if is_augmented else None,
        "k": config.k,
        "seed": config.seed,
        "shot_seed": None if config.k in ("all", 0) else config.shot_seed,
        "fold": data.fold if data.folds else None,
    }


def format_run_name(config: Config, with_repeats: bool = True) -> str:
    """Return a name such as `hasoc_hindi-to-hasoc_marathi-xlmr-lora-k10-draw0-seed0`."""
    columns = get_columns(config)
    corpus = columns["data"] if sanitise_name(columns["data"]).strip("_") else "custom"  # an Indic file name
    parts: list[object] = [config.source and f"{config.source}-to", corpus, columns["encoder"] or columns["model"]]
    parts += [columns["adapter"], config.k != "all" and f"k{config.k}"]
    parts += [columns["augment"], columns["guidance"] != "none" and columns["guidance"]]
    parts += [config.self_training and "self_trained", *config.stages, config.has_decision and "tuned"]
    if with_repeats:
        repeats = {"fold": columns["fold"], "draw": columns["shot_seed"], "seed": columns["seed"]}
        parts += [f"{label}{value}" for label, value in repeats.items() if value is not None]
    return sanitise_name("-".join(str(part)[:30] for part in parts if part))


def sanitise_name(text: str) -> str:
    return re.sub(r"[^A-Za-z0-9_.-]+", "_", text).lstrip(".-")[:100]
