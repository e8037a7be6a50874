"""Rebuilding a stored run's `Plan` from its directory, without the command that started it."""

import re
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

from maryada.config.compose import Composer, resolve_config
from maryada.config.overrides import parse_override
from maryada.config.reference import list_keys
from maryada.config.request import Request, applies_to_source
from maryada.config.schema.training import TrainerSettings
from maryada.config.settings import LEXICON_KEY, MODEL_PATH_KEY, flatten_config
from maryada.config.targets import require_trusted_targets
from maryada.config.validation import drop_unused_nulls, validate_config
from maryada.errors import MaryadaError
from maryada.runs.run_directory import Run, find_run_by_hash, open_finished_run
from maryada.stages.ensemble_planner import restore_ensemble_plan
from maryada.stages.planner import create_plan
from maryada.stages.protocol import Plan
from maryada.stages.snapshot import StoredRequest, read_snapshot

_DATA_PATH_KEY = re.compile(r"data_dir|data\.(reader\.)?(data_dir|train|val|test)")


def restore_plan(
    run: Run, overrides: Sequence[str] = (), config_dir: str | None = None, trust_code: bool = False
) -> Plan:
    """Return the plan that continues `run` where it lies.

    Args:
        overrides: Settings that do not change the run, such as `data_dir` or `trainer.accelerator`.
        config_dir: Where the user's modules now are. None: where they were.
        trust_code: Whether the stored config may name targets that are not Maryada's.
    """
    record = run.record
    if record.get("stage") == "ensemble":
        return restore_ensemble_plan(run)
    if "hash" not in record:
        raise MaryadaError(f"{run.path} is not a run directory. `maryada runs` lists the runs.")
    snapshot = read_snapshot(run)
    config_dir = config_dir or (record.get("config_dir") if trust_code else None)  # its YAML files can name any code
    composer = Composer(config_dir if config_dir and Path(config_dir).is_dir() else None, corpus_cache=snapshot.corpora)
    if trust_code:
        composer.extend_import_path(record.get("working_directory"))

    def restore_request(stored: StoredRequest, overrides: Sequence[str]) -> Request:
        values = drop_unused_nulls(stored.config)
        if not trust_code:
            require_trusted_targets(values, run.path)
        _resolve_local_paths(values, Path(record.get("working_directory", ".")), has_rows=bool(snapshot.corpora))
        for override in overrides:
            _apply_override(values, override, composer)
        if values["trainer"]["max_epochs"] is None and values["trainer"]["max_steps"] is None:  # both are unused
            values["trainer"]["max_epochs"] = TrainerSettings().max_epochs
        values |= {"output_dir": str(run.output_directory), "trust_code": trust_code, "ensemble": None}
        config = validate_config(values)
        request = Request(composer, config, run.path.parent, stored.overrides, stored.choices)
        return replace(request, identity_format=stored.identity_format, is_restored=True)

    request = restore_request(_read_stored_request(run), overrides)
    if request.config.source_run is not None:
        request = replace(request, source=_find_source(run) or open_finished_run(Path(request.config.source_run)))
    elif request.config.source is not None:
        source_overrides = list(filter(applies_to_source, overrides))
        source = restore_request(snapshot.source or _read_source_request(run), source_overrides)
        request = replace(request, source=source)
    plan = replace(create_plan(request), directory=run.path)
    _require_same_run(plan, run)
    return plan


def _read_stored_request(run: Run) -> StoredRequest:
    record = run.record
    return StoredRequest(run.read_config(), record["overrides"], record["choices"], record.get("identity_format"))


def _read_source_request(run: Run) -> StoredRequest:
    if source := _find_source(run):
        return _read_stored_request(source)
    raise MaryadaError(f"{run.name} starts from the run {run.record['parent']}. Copy that into {run.path.parent}.")


def _find_source(run: Run) -> Run | None:
    """Follow `parent` through the neighbouring runs, to the input of the fit stage."""
    record = run.record
    parent = find_run_by_hash(run.path.parent, str(record.get("parent")).rpartition("-")[2])
    return _find_source(parent) if parent and record["stage"] != "fit" else parent


def _resolve_local_paths(values: dict[str, Any], working_directory: Path, has_rows: bool) -> None:
    """Make relative paths independent of the current directory. Data paths stay as the snapshot's keys have them."""
    if not has_rows and (extra := values["data"]["extra"]):
        values["data"]["extra"] = [
            entry | {"path": _resolve_path(entry["path"], working_directory)}
            if isinstance(entry, dict)
            else _resolve_path(entry, working_directory)
            for entry in extra
        ]
    for key, value in flatten_config(values).items():
        is_path = MODEL_PATH_KEY.fullmatch(key) or LEXICON_KEY.fullmatch(key) or key == "source_run"
        if is_path or (_DATA_PATH_KEY.fullmatch(key) and not has_rows):
            _set_value(values, key, _resolve_path(value, working_directory))


def _resolve_path(value: Any, working_directory: Path) -> Any:
    """Return the path in `working_directory` that `value` names, if that exists, and otherwise `value`."""
    return str(working_directory / value) if isinstance(value, str) and (working_directory / value).exists() else value


def _apply_override(values: dict[str, Any], override: str, composer: Composer) -> None:
    parsed = parse_override(override)
    key = parsed.key_or_group
    if parsed.is_sweep_override() or parsed.is_delete():
        raise MaryadaError(f"`maryada resume` takes one value for each key; got {override}.")
    if key == "output_dir":
        raise MaryadaError(f"A run is resumed where it is, so {override} does not apply. Move its directory first.")
    if key == "logger":
        values[key] = resolve_config(composer.compose([override]))[key]
    elif key == "trainer":
        trainer = composer.compose([override]).trainer
        values[key] |= {"accelerator": trainer.accelerator, "devices": trainer.devices}
    elif "." not in key and composer.create_hydra().config_loader.get_group_options(key):
        raise MaryadaError(f"{override} would change the run. To train another run, use `maryada train`.")
    else:
        is_set = _set_value(values, key, parsed.value(), create=parsed.is_add() or parsed.is_force_add())
        if not is_set and key not in _list_schema_keys():
            raise MaryadaError(f"There is no setting {key}. See docs/reference.md.")
        if key == "data_dir" or key.startswith("data."):  # the reader's arguments were interpolated from these
            _set_value(values, f"data.reader.{key.removeprefix('data.')}", parsed.value())


def _list_schema_keys() -> set[str]:
    return {key for key, _ in list_keys()}


def _set_value(values: dict[str, Any], key: str, value: Any, create: bool = False) -> bool:
    """Set a dotted key, and return whether the config has it. One directory may hold runs with different keys."""
    *groups, leaf = key.split(".")
    node: Any = values
    for group in groups:
        node = node.get(group) if isinstance(node, dict) else None
    if has_key := isinstance(node, dict) and (create or leaf in node):
        node[leaf] = value
    return has_key


def _require_same_run(plan: Plan, run: Run) -> None:
    record, settings = run.record, plan.identity.settings
    if plan.identity.hash == record["hash"]:
        return
    stored_settings = record["settings"]
    for key in sorted({*settings, *stored_settings}):
        actual, expected = settings.get(key), stored_settings.get(key)
        if actual != expected and str(expected).startswith("sha256:"):
            raise MaryadaError(f"{run.name} was trained with other files than {key} names. Set {key}= to their path.")
        if actual != expected:
            raise MaryadaError(f"{key}={actual} would change the run {run.name}, which has {key}={expected}.")
    raise MaryadaError(
        f"The training rows or the source differ from those that {run.name} started with. "
        "Set data_dir= or data.train= to the original files."
    )
