"""From a request to a `Plan`: a fit, followed by the stages that its config asks for."""

from dataclasses import asdict, replace
from pathlib import Path
from typing import Any

from maryada.config.fingerprint import hash_user_code
from maryada.config.identity import Identity, compute_short_hash, get_behavior_versions
from maryada.config.overrides import parse_override
from maryada.config.request import Request
from maryada.config.run_names import format_run_name, get_columns
from maryada.config.schema.stages import NO_DECISION, AugmentSettings
from maryada.config.settings import (
    REPEAT_KEYS,
    compute_settings,
    flatten_config,
    is_in_group,
    select_exact_settings,
    to_stored_config,
)
from maryada.config.targets import bind_target
from maryada.corpus.rows import SPLITS, Corpus
from maryada.errors import MaryadaError
from maryada.files import hash_json
from maryada.migration import FORMAT1_NORMALISER_VERSION, KEYS_ADDED_AFTER_FORMAT1, to_hashed_targets
from maryada.runs.record import DataRecord, RunRecord
from maryada.runs.run_directory import Run
from maryada.stages.corpus_loader import load_corpus
from maryada.stages.decision import DecisionStage
from maryada.stages.fit import FitStage
from maryada.stages.protocol import Plan, Stage
from maryada.stages.self_training import SelfTrainingStage


def create_plan(request: Request) -> Plan:
    """Plan the last stage of the request. Each earlier one is the same request without that stage."""
    config = request.config
    if config.has_decision:
        return _plan_after(request.reset_group("decision", NO_DECISION), request, DecisionStage(), "decision")
    if config.stages:
        *earlier_names, name = config.stages
        earlier_stages = {key: config.stages[key] for key in earlier_names}
        parent_request = request.reset_group("stages", earlier_stages, f"stages.{name}")
        return _plan_after(parent_request, request, bind_target(config.stages[name])(), f"stages.{name}")
    if config.self_training:
        return _plan_after(request.reset_group("self_training", None), request, SelfTrainingStage(), "self_training")
    plan = _plan_fit(request)
    return plan if plan.find_run().path.exists() else _find_format1_plan(request) or plan


def list_unused_overrides(plan: Plan) -> list[str]:
    """Return the keys of the overrides that neither this run nor any of its inputs uses."""
    used_keys = {key for ancestor in plan.list_lineage() for key in flatten_config(ancestor.stored_config)}
    overrides = map(parse_override, plan.request.overrides)
    keys = (value.key_or_group for value in overrides if not value.is_delete() and value.value() not in (None, [], -1))
    return [key for key in keys if "." in key and not any(is_in_group(used_key, key) for used_key in used_keys)]


def _plan_fit(request: Request) -> Plan:
    config = request.config
    raw_corpus, corpus = load_corpus(config, request.composer)
    source = create_plan(request.source) if isinstance(request.source, Request) else request.source
    stage = FitStage(source)
    stage.validate(config, corpus)
    if config.augment.methods:
        guide = create_plan(request.reset_group("augment", AugmentSettings())) if stage.needs_guide(config) else None
        stage = FitStage(source, guide, [row._replace(label=None) for row in corpus.test])

    stored_config = to_stored_config(config, _list_unused_split_keys(request, raw_corpus))
    settings = compute_settings(stored_config)
    if request.identity_format == 1:
        settings = {key: value for key, value in settings.items() if key not in KEYS_ADDED_AFTER_FORMAT1}
    else:
        settings |= select_exact_settings(stored_config)
    hashed_settings = to_hashed_targets(settings)
    system_settings = {key: value for key, value in hashed_settings.items() if key not in REPEAT_KEYS}
    task = corpus.classes.names, corpus.classes.binary
    labelled_texts = [[(row.text, row.label) for row in rows] for rows in (raw_corpus.train, raw_corpus.val)]
    data_checksum = hash_json([*labelled_texts, raw_corpus.hold_out])
    # With no shots there are no rows to tell one target from another, so its texts are hashed.
    rows = [row.text for row in raw_corpus.train] if config.k == 0 else stage.get_identity(config, corpus)
    inherited = None if source is None else _get_identity(source)
    identity = Identity(
        compute_short_hash(hashed_settings, rows, task, inherited and inherited.hash),
        compute_short_hash(system_settings, data_checksum, task, inherited and inherited.system),
        settings,
        (inherited.components if inherited else {})
        | get_behavior_versions(settings, stage.list_algorithms(config, raw_corpus, corpus)),
        (inherited.code if inherited else {}) | hash_user_code(settings),
    )
    description = _describe(request, "fit", identity) | {"data": _describe_data(corpus, data_checksum)}
    return Plan(stage, request, corpus, identity, stage.get_inputs(), stored_config, description)


def _plan_after(parent_request: Request, request: Request, stage: Stage, group: str) -> Plan:
    """Plan `stage`, whose settings are the config node `group`, on the model of `parent_request`."""
    if not isinstance(stage, Stage):
        raise MaryadaError(f"{group}._target_ must be a subclass of maryada.stages.Stage; got {type(stage).__name__}.")
    parent, name = create_plan(parent_request), group.removeprefix("stages.")
    stage.validate(request.config, parent.corpus)
    values = to_stored_config(request.config)
    stored_config = parent.stored_config | {key: values[key] for key in (group.partition(".")[0], "save_model")}
    all_settings = compute_settings(stored_config)
    if parent.request.identity_format != 1:
        all_settings |= select_exact_settings(stored_config)
    added = {key: value for key, value in all_settings.items() if is_in_group(key, group)}
    hashed = to_hashed_targets(added) | {role: _get_identity(run).hash for role, run in stage.get_inputs().items()}
    run_hash = compute_short_hash(parent.identity.hash, hashed)
    if (stage_identity := stage.get_identity(request.config, parent.corpus)) is not None:
        run_hash = compute_short_hash(run_hash, stage_identity)
    identity = Identity(
        run_hash,
        compute_short_hash(parent.identity.system, hashed),
        {key: value for key, value in parent.identity.settings.items() if not is_in_group(key, group)} | added,
        parent.identity.components | get_behavior_versions(added, [group]),
        parent.identity.code | hash_user_code(added),
    )
    request = replace(request, identity_format=parent.request.identity_format)
    description = _describe(request, name, identity) | {"data": parent.description["data"]}
    inputs = {"parent": parent, **stage.get_inputs()}
    return Plan(stage, request, parent.corpus, identity, inputs, stored_config, description)


def _find_format1_plan(request: Request) -> Plan | None:
    """Return the plan of the run that format 1 made for this request, if that has another hash than today's.

    Format 1 had normaliser version 1, and did not hash the settings of `select_exact_settings`.
    """
    config = request.config
    namesakes = map(Run, request.runs_directory.glob(f"{format_run_name(config)}-*"))
    normalise = config.data.normalise
    if "version" not in normalise.model_fields_set:
        normalise = normalise.model_copy(update={"version": FORMAT1_NORMALISER_VERSION})
    if normalise.version != FORMAT1_NORMALISER_VERSION or not any(map(_has_format1_identity, namesakes)):
        return None
    config = config.model_copy(update={"data": config.data.model_copy(update={"normalise": normalise})})
    plan = _plan_fit(replace(request, config=config, identity_format=1))
    run = plan.find_run()
    return plan if _has_format1_identity(run) and not list_exact_differences(plan, run) else None


def list_exact_differences(plan: Plan, run: Run) -> list[str]:
    """Return the settings that differ between `plan` and a run that format 1 stored under the same hash."""
    if not _has_format1_identity(run):
        return []
    planned, stored = select_exact_settings(plan.stored_config), select_exact_settings(run.read_config())
    normalise = plan.config.data.normalise
    is_typed = "version" in normalise.model_fields_set and not plan.request.is_restored
    asks_for_later_normaliser = is_typed and normalise.version != FORMAT1_NORMALISER_VERSION
    return sorted(planned.keys() ^ stored.keys()) + ["data.normalise.version"] * asks_for_later_normaliser


def _has_format1_identity(run: Run) -> bool:
    try:
        return run.record.get("identity_format") == 1
    except MaryadaError:
        return False


def _get_identity(source: Plan | Run) -> Identity:
    """A stored run is never trained again, but the user may replace it: its weights then count as changed code."""
    if isinstance(source, Plan):
        return source.identity
    record = source.record
    code = {"source_run": hash_json(record["checksums"]["model"])[:12]}
    return Identity(record["hash"], record["system"], record["settings"], code=code)


def _list_unused_split_keys(request: Request, raw_corpus: Corpus) -> list[str]:
    data = request.config.data
    has_other_validation = bool(raw_corpus.val or data.folds or data.fit_on != "train")
    keys = ["data.val_share"] * (has_other_validation and not data.test_on)
    return keys + ["data.test_share"] * ("test" not in raw_corpus.hold_out)


def _describe(request: Request, stage_name: str, identity: Identity) -> Any:
    description: RunRecord = {
        "stage": stage_name,
        "system": f"{format_run_name(request.config, with_repeats=False)}-{identity.system}",
        "identity_format": request.identity_format,
        "columns": get_columns(request.config),
        "overrides": list(request.overrides),
        "choices": request.choices,
        "config_dir": request.composer.config_dir,
        "working_directory": str(Path.cwd()),
    }
    return description


def _describe_data(corpus: Corpus, checksum: str) -> DataRecord:
    return {
        "checksum": checksum,
        "classes": asdict(corpus.classes),
        "rows": {split: len(corpus.rows(split)) for split in SPLITS},
        "dropped": {f"{split}: {reason}": count for (split, reason), count in corpus.dropped.items()},
        "irregular": {f"{split}: {reason}": count for (split, reason), count in corpus.irregular.items()},
        "files": corpus.files,
        "credit": corpus.credit,
        "terms": corpus.terms,
    }
