"""Planning an ensemble of finished runs, which has no request of its own."""

from collections.abc import Mapping, Sequence
from dataclasses import asdict
from pathlib import Path
from typing import Any, cast

from maryada.components import PREFIX
from maryada.config.compose import Composer
from maryada.config.identity import Identity, compute_short_hash, get_behavior_versions
from maryada.config.request import Request
from maryada.config.run_names import sanitise_name
from maryada.config.settings import flatten_config
from maryada.config.validation import validate_config
from maryada.corpus.labels import Classes
from maryada.corpus.rows import Corpus
from maryada.errors import MaryadaError
from maryada.files import PARTIAL_SUFFIX
from maryada.models.decision import DecisionConfig
from maryada.models.manifest import Manifest, find_model_directory
from maryada.runs.grouping import get_task_key, get_task_settings, group_by
from maryada.runs.prediction_archive import list_archive_paths
from maryada.runs.predictions import FILES
from maryada.runs.record import Columns, RunRecord
from maryada.runs.run_directory import CONFIG, LOG, METRICS, RECORD, Run, open_finished_run
from maryada.stages.ensemble import EnsembleStage
from maryada.stages.protocol import Plan


def plan_ensemble(
    paths: Sequence[Path],
    directory: Path | None,
    decision_config: DecisionConfig,
    equal: bool = False,
    test: bool = True,
) -> Plan:
    """Plan the ensemble of the runs at `paths`, in `directory` or, if that is None, beside the first of them."""
    members = [open_finished_run(path) for path in dict.fromkeys(path.resolve() for path in paths)]
    corpus, stage = Corpus(_get_common_classes(members)), EnsembleStage(members, decision_config, equal)
    config = validate_config({"test": test, "logger": {"_target_": PREFIX + "local_tracker"}})
    stage.validate(config, corpus)

    records = [member.record for member in members]
    own_config = {
        "model": {"name": "ensemble", "kind": "ensemble", "equal": equal},
        "decision": asdict(decision_config),
    }
    run_hash = compute_short_hash(stage.get_identity(config, corpus), own_config)
    system = f"{records[0]['columns']['data'][:60]}-ensemble-{run_hash}"
    directory = directory or members[0].path.with_name(sanitise_name(system))
    _require_available(directory, members)

    shared_keys = (*get_task_settings(records[0]), "data.select_on", "data.name", "source")
    settings = _select_common([record["settings"] for record in records], shared_keys) | flatten_config(own_config)
    settings["model.members"] = sorted({record["system"] for record in records})
    columns = dict.fromkeys(records[0]["columns"]) | {"k": "all"}
    columns |= _select_common([record["columns"] for record in records], ("source", "k", "shot_seed"))
    columns |= {"data": records[0]["columns"]["data"], "model": "ensemble"}
    description: RunRecord = {
        "stage": "ensemble",
        "system": system,
        "columns": cast(Columns, columns),
        "choices": {},
        "data": records[0]["data"],
    }
    return Plan(
        stage,
        Request(Composer(), config, directory.parent),
        corpus,
        Identity(run_hash, run_hash, settings, get_behavior_versions({}, ["ensemble"])),
        stage.get_inputs(),
        own_config | {"members": [{"run": member.name} for member in members]},
        description,
        directory,
    )


def plan_sweep_ensembles(runs: Sequence[Run], equal: bool, test: bool) -> list[Plan]:
    """Plan one ensemble for each corpus, split and draw of shots in a sweep."""
    tasks = group_by(dict.fromkeys(runs), lambda run: get_task_key(run.record)).values()
    return [plan_ensemble([run.path for run in members], None, DecisionConfig(), equal, test) for members in tasks]


def restore_ensemble_plan(run: Run) -> Plan:
    config = run.read_config()
    paths = [run.path.with_name(member["run"]) for member in config["members"]]
    if missing_paths := [path for path in paths if not path.exists()]:
        raise MaryadaError(
            f"The member {missing_paths[0].name} is not beside {run.path}. Run `maryada ensemble` again."
        )
    return plan_ensemble(paths, run.path, DecisionConfig(**config["decision"]), config["model"]["equal"])


def _get_common_classes(runs: Sequence[Run]) -> Classes:
    if len(runs) < 2:
        raise MaryadaError(f"An ensemble needs two runs or more; got {len(runs)}.")
    classes_by_run = {run: Manifest.read(find_model_directory(run.path)).classes for run in runs}
    first_classes = classes_by_run[runs[0]]
    for run, classes in classes_by_run.items():
        is_same_corpus = run.record["data"]["checksum"] == runs[0].record["data"]["checksum"]
        if not (classes.same_task(first_classes) or (is_same_corpus and classes == first_classes)):
            raise MaryadaError(f"{run.name} and {runs[0].name} have labels that do not mean the same.")
    return first_classes


def _require_available(directory: Path, members: Sequence[Run]) -> None:
    """An earlier ensemble may be replaced, if the user has put no file in it."""
    if not directory.exists():
        return
    names = {path.name for path in directory.iterdir()} if directory.is_dir() else {directory.name}
    run = Run(directory.resolve())
    if run.record.get("stage") == "ensemble" and run not in members:
        names -= {RECORD, CONFIG, METRICS, LOG, run.model.name, run.checkpoints.name, *FILES.values()}
        names -= {path.name for path in list_archive_paths(run)}
    if names := {name for name in names if not name.endswith(PARTIAL_SUFFIX)}:
        raise MaryadaError(f"{directory} is not empty: it holds {min(names)}. Give the ensemble its own directory.")


def _select_common(mappings: Sequence[Mapping[str, Any]], keys: Sequence[str]) -> dict[str, Any]:
    """Return those of `keys` that have the same value in every mapping."""
    first = {key: value for key, value in mappings[0].items() if key in keys}
    return {key: value for key, value in first.items() if all(mapping.get(key) == value for mapping in mappings)}
