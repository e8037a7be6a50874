"""A request for one run: its validated config, how the user asked for it, and the request for its source."""

import copy
from collections.abc import Sequence
from dataclasses import asdict, dataclass, field, replace
from pathlib import Path
from typing import Any, Self

from omegaconf import DictConfig, open_dict

from maryada.components import PREFIX
from maryada.config.compose import Composer, resolve_config
from maryada.config.overrides import get_override_key
from maryada.config.schema import Config
from maryada.config.schema.stages import NO_DECISION
from maryada.config.settings import flatten_config, is_in_group
from maryada.config.validation import validate_config
from maryada.errors import MaryadaError
from maryada.models.hub import is_local_directory
from maryada.models.manifest import Manifest, find_model_directory
from maryada.runs.run_directory import Run, open_finished_run

# The `data` keys that also apply to the source. All others belong to the target corpus.
_SHARED_DATA_KEYS = ("batch_size", "max_length", "long_texts", "select_on", "num_workers", "normalise")
_TARGET_ONLY_GROUPS = (
    *("data", "source", "source_split", "k", "shot_seed", "shots"),
    *("decision", "augment", "self_training", "stages", "save_model"),
)
_MODEL_GROUPS = ("model", "encoder", "adapter", "head")
_INHERITED_KEYS = (*_MODEL_GROUPS, "data.max_length", "data.normalise")


@dataclass(frozen=True)
class Request:
    composer: Composer
    config: Config
    runs_directory: Path
    overrides: Sequence[str] = ()
    choices: dict[str, str] = field(default_factory=dict)  # the option selected in each config group
    source: "Request | Run | None" = None  # from `source` or from `source_run`
    identity_format: int | None = None  # 1: hash the run as format 1 did
    is_restored: bool = False  # whether it was read from a run directory, and not typed by the user

    def reset_group(self, group: str, value: Any, removed_key: str | None = None) -> Self:
        """Return the request for the same run with `group` set to `value`. That run keeps its model.

        Its overrides lose those of `removed_key`, which is by default the whole group.
        """
        config = self.config.model_copy(update={group: value, "save_model": True})
        overrides = [
            override
            for override in self.overrides
            if not any(is_in_group(get_override_key(override), key) for key in (removed_key or group, "save_model"))
        ]
        if group not in self.choices:
            return replace(self, config=config, overrides=overrides)
        choices = {**self.choices, group: "none"}
        return replace(self, config=config, overrides=[*overrides, f"{group}=none"], choices=choices)


def compose_request(composer: Composer, overrides: Sequence[str]) -> Request:
    cfg = composer.compose(overrides)
    return create_request(composer, cfg, overrides, get_choices(cfg.hydra))


def get_choices(hydra_config: Any) -> dict[str, str]:
    return {group: name for group, name in hydra_config.runtime.choices.items() if name and "/" not in group}


def create_request(composer: Composer, cfg: DictConfig, overrides: Sequence[str], choices: dict[str, str]) -> Request:
    """Resolve and validate a composed config. No `DictConfig` passes beyond this function."""
    with composer.translate_errors():
        config = validate_config(resolve_config(cfg))
        request = Request(composer, config, Path(config.output_dir).expanduser() / "runs", list(overrides), choices)
        if config.source is not None and config.source_run is not None:
            raise MaryadaError(f"Set source or source_run, not both; got {config.source} and {config.source_run}.")
        if config.source_run is not None:
            source_run = open_finished_run(Path(config.source_run))
            return replace(request, config=_inherit_model(request, source_run), source=source_run)
        return request if config.source is None else replace(request, source=_create_source_request(request, cfg))


def _create_source_request(request: Request, cfg: DictConfig) -> Request:
    """Return the request `data=<source>`, with every setting that does not belong to the target corpus."""
    config, name = request.config, str(request.config.source)
    if name == "custom":
        raise MaryadaError("source= takes a named corpus. Train on your files first, and set source_run= to that run.")
    try:
        data = copy.deepcopy(request.composer.compose_data_group(name))
    except MaryadaError as error:
        raise MaryadaError(str(error).replace("data=", "source=")) from error
    data.update({key: cfg.data[key] for key in _SHARED_DATA_KEYS})
    if config.source_split == "paper" and not data["has_paper_split"]:
        raise MaryadaError(f"No paper has its own split of {name}. Set source_split=official.")
    data["split"] = config.source_split or (config.data.split if data["has_paper_split"] else "official")
    cfg = copy.deepcopy(cfg)
    with open_dict(cfg):
        cfg.data, cfg.source, cfg.k, cfg.save_model = data, None, "all", True
        cfg.augment, cfg.self_training, cfg.stages, cfg.decision = {}, None, {}, NO_DECISION.to_dict()
    overrides = [override for override in request.overrides if applies_to_source(override)]
    overrides += [f"data={name}"] + ["data.split=paper"] * (data["split"] == "paper")
    overrides += ["source=null", "k=all"] * ("experiment" in request.choices)
    choices = {group: option for group, option in request.choices.items() if group != "self_training"}
    return create_request(request.composer, cfg, overrides, choices | {"data": name, "augment": "none"})


def _inherit_model(request: Request, source_run: Run) -> Config:
    """Return the config with the source run's model, text length and normaliser. No override may contradict them."""
    manifest, stored = Manifest.read(find_model_directory(source_run.path)), source_run.read_config()
    values = request.config.to_dict()
    if manifest.kind != "transformer" and request.config.k != 0:
        remedy = "Use source=, which refits on both corpora" if manifest.kind == "classical" else "Set k=0"
        raise MaryadaError(f"{source_run.name} is a {manifest.kind} model, which cannot be trained further. {remedy}.")
    # Only the location of a local encoder may change. Loading checks that it is the same encoder.
    is_moved = "encoder.name" in map(get_override_key, request.overrides)
    moved = {"name": values["encoder"]["name"]} if is_moved and is_local_directory(values["encoder"]["name"]) else {}
    if manifest.kind in ("transformer", "classical"):
        _refuse_contradictions(request, flatten_config(stored), ["encoder.name"] * bool(moved))
        values |= {group: stored[group] for group in _MODEL_GROUPS if stored[group]}
        values["encoder"] = values["encoder"] | moved
        values["model"]["_target_"] = f"{PREFIX}{manifest.kind}_fit"  # it is called, so no stored file may choose it
        values["data"]["max_length"] = stored["data"]["max_length"] or values["data"]["max_length"]
    else:
        values["model"] = {"name": manifest.kind, "kind": manifest.kind}
    values["data"]["normalise"] = asdict(manifest.normaliser)
    values["source"] = stored["data"]["name"] if "data" in stored else source_run.record["columns"]["data"]
    return validate_config(values)


def _refuse_contradictions(request: Request, source_values: dict[str, Any], exempt_keys: Sequence[str]) -> None:
    values = flatten_config(request.config.to_dict())
    for override in request.overrides:
        key = get_override_key(override)
        if key not in exempt_keys and any(is_in_group(key, group) for group in _INHERITED_KEYS):
            key = key if "." in key else f"{key}.{'name' if key in ('model', 'encoder') else '_target_'}"
            if values.get(key) != source_values.get(key):
                raise MaryadaError(f"{override} differs from the source run, whose {key} is {source_values.get(key)}.")


def applies_to_source(override: str) -> bool:
    key = get_override_key(override)
    is_shared = any(is_in_group(key, f"data.{shared_key}") for shared_key in _SHARED_DATA_KEYS)
    return is_shared or key.partition(".")[0] not in _TARGET_ONLY_GROUPS
