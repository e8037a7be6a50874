"""`ensure_run`, the one function that creates runs: it skips, resumes, rescores or executes a planned stage."""

import logging
import shutil
import time
import traceback
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import asdict, replace
from functools import cache

from maryada import signals
from maryada.config.targets import bind_target
from maryada.errors import MaryadaError, describe_error
from maryada.files import PARTIAL_SUFFIX
from maryada.runs import environment
from maryada.runs.checkpoint_deletion import delete_checkpoint, delete_checkpoints
from maryada.runs.record import hash_code_version
from maryada.runs.run_directory import CONFIG, INPUTS, LOG, RECORD, Run, get_timestamp
from maryada.runs.stored_scores import refresh_metrics
from maryada.stages.planner import list_exact_differences
from maryada.stages.protocol import Plan, StageContext
from maryada.stages.provenance import collect_script_shares, collect_seen_texts, collect_sources
from maryada.stages.scores import log_scores
from maryada.stages.snapshot import write_snapshot
from maryada.tracking.local import LocalTracker

log = logging.getLogger(__name__)


def ensure_run(plan: Plan, needs_model: bool = False, is_input: bool = False) -> Run:
    """Return the finished run for `plan`, doing only the work that is missing.

    Args:
        needs_model: Train again if the model was pruned.
        is_input: The run is another's input: it needs its model, and its scores are not logged.
    """
    needs_model |= is_input
    run = plan.find_run()
    tracker: LocalTracker = bind_target(plan.config.logger, run=run)()
    if _is_complete(plan, run, needs_model) and not tracker.needs_upload:
        log.log(logging.DEBUG if is_input else logging.INFO, "Already finished: %s", run.path)
        _report_library_changes(run)
    else:
        with run.lock():
            run = tracker.run = plan.find_run()  # the job that held the lock may have created it under another name
            _complete_run(plan, run, tracker, needs_model)
    refresh_metrics(run)
    if not is_input:
        log_scores(run, plan.config.test)
    return run


def _complete_run(plan: Plan, run: Run, tracker: LocalTracker, needs_model: bool) -> None:
    if _is_complete(plan, run, needs_model):
        log.info("Already finished: %s", run.path)
        if tracker.needs_upload:
            tracker.start()
            tracker.finish(True)
        return
    if (reason := _find_reason_to_restart(plan, run)) and _has_results(run):
        log.warning("%s It is trained again. The earlier run is now in %s.", reason, run.supersede())
    elif reason:
        (run.path / RECORD).unlink()
    _report_library_changes(run)
    has_model = run.has_files("model")
    # The run is recorded before its inputs are made, so that `maryada resume` finds it if one of them is interrupted.
    _record_start(plan, run, has_model)
    with _record_failure(run):
        inputs = {} if has_model else _ensure_inputs(plan, run)
        log.info("%s %s", "Scoring" if has_model else "Making", run.path)
        with _log_to_run(run, tracker):
            _log_data(plan)
            if not has_model:
                _create_model(plan, run, inputs, tracker)
            signals.raise_if_signalled()
            plan.stage.score(plan, run)
            delete_checkpoints(run.checkpoints)
            (run.path / INPUTS).unlink(missing_ok=True)
            if not (plan.config.save_model or needs_model):
                run.delete_model()


def _is_complete(plan: Plan, run: Run, needs_model: bool) -> bool:
    if _find_reason_to_restart(plan, run) or run.record.get("state") != "finished" or run.find_corrupt_files("scores"):
        return False
    needs_model |= plan.config.save_model and not run.record.get("pruned")
    return plan.stage.is_scored(plan, run) and (run.has_files("model") or not needs_model)


def _find_reason_to_restart(plan: Plan, run: Run) -> str | None:
    try:
        record = run.record
    except MaryadaError as error:
        if isinstance(error.__cause__, ValueError):  # unreadable, as opposed to a later format
            return str(error)
        raise
    if "hash" not in record:
        return None
    if record["hash"] != plan.identity.hash:
        return f"{run.path} holds another run."
    if keys := list_exact_differences(plan, run) or plan.stage.list_stale_inputs(run):
        return f"{run.name} was made with another {', '.join(keys)}."
    changes = plan.identity.list_changes(record.get("components", {}), record.get("code", {}))
    if changes and not plan.config.reuse:
        return f"{run.name} was made before a change to {', '.join(changes)} (reuse=true would keep it)."
    if corrupt_files := run.find_corrupt_files("model"):
        return f"{run.path / corrupt_files[0]} is missing or damaged."
    return None


def _has_results(run: Run) -> bool:
    """Whether the directory holds any file besides those that `_record_start` writes."""
    files = (path for path in run.path.rglob("*") if path.is_file())
    return any(path.name not in (RECORD, CONFIG, INPUTS, LOG) for path in files)


def _record_start(plan: Plan, run: Run, has_model: bool) -> None:
    for temporary_file in run.path.rglob(f".*{PARTIAL_SUFFIX}"):
        delete_checkpoint(temporary_file)
    record, identity = run.record, plan.identity
    if has_model:
        run.update(state="running", error=None, data=plan.description["data"])
        return
    input_runs = {role: value.find_run() if isinstance(value, Plan) else value for role, value in plan.inputs.items()}
    run.write_config(plan.stored_config)
    if plan.request.config.data.reader.target:
        source = next((value for value in plan.list_lineage() if value.config.source is None), plan)
        write_snapshot(run, plan.request, source.request if plan.config.source and source is not plan else None)
    run.update(**plan.description)
    run.update(
        state="running",
        error=None,
        hash=identity.hash,
        settings=identity.settings,
        components=identity.components,
        code=identity.code,
        parent=input_runs["parent"].name if "parent" in input_runs else None,
        guide=input_runs["guide"].name if "guide" in input_runs else None,
        versions=environment.get_library_versions(),
        hardware=environment.get_hardware(),
        started=record.get("started", get_timestamp()),
        finished=None,
        pruned=False,
        scored=record.get("scored", {}),
        resumed_at=record.get("resumed_at", []),
    )


def _ensure_inputs(plan: Plan, run: Run) -> dict[str, Run]:
    """Finish the input runs, and record the code that they were made with: reuse=true may have kept older ones."""
    inputs, components, code = {}, dict(plan.identity.components), dict(plan.identity.code)
    for role, value in plan.inputs.items():
        inputs[role] = ensure_run(value, is_input=True) if isinstance(value, Plan) else value
        if isinstance(value, Plan):
            record = inputs[role].record
            for name in value.identity.list_changes(record["components"], record["code"]):
                if name in components:
                    components[name] = record["components"].get(name, 1)
                else:
                    code[name] = record["code"].get(name, "")
    earlier_fingerprints = run.record.get("fingerprints", [])
    fingerprints = list(
        dict.fromkeys([*earlier_fingerprints, hash_code_version({"components": components, "code": code})])
    )
    run.update(components=components, code=code, fingerprints=fingerprints)
    return inputs


def _create_model(plan: Plan, run: Run, inputs: dict[str, Run], tracker: LocalTracker) -> None:
    corpus = replace(plan.corpus, test=[])
    try:
        shutil.rmtree(run.model, ignore_errors=True)
        run.model.mkdir()
        run.checkpoints.mkdir(exist_ok=True)
        result = plan.stage.run(StageContext(plan.config, corpus, run, inputs, plan.load_options, tracker.publish))
    except OSError as error:
        raise MaryadaError(f"Cannot make {run.model}: {error}. Its checkpoints are intact.") from error
    tracker.flush()
    train_rows, input_runs = [*corpus.train, *result.extra_rows], list(inputs.values())
    collect_seen_texts(train_rows, corpus.val, input_runs).write(run.model)
    replace(result.manifest, script_shares=collect_script_shares(train_rows, input_runs)).write(run.model)
    run.record_model_checksums(
        cost=inputs["parent"].record["cost"] if result.cost is None else result.cost,
        decision=asdict(result.manifest.decision),
        sources=collect_sources(plan.description["data"], input_runs),
        **result.record_fields,
    )


def _log_data(plan: Plan) -> None:
    corpus = plan.corpus
    if corpus.train or corpus.test:
        row_counts = plan.description["data"]["rows"]
        log.info("Rows: %s.", ", ".join(f"{count:,} {split}" for split, count in row_counts.items()))
    if corpus.dropped:
        counts = (f"{count:,} from {split}, {reason}" for (split, reason), count in corpus.dropped.items())
        log.info("Dropped: %s.", "; ".join(counts))
    if aliases := [f"{spelling} as {name}" for spelling, name in corpus.classes.aliases.items() if name]:
        log.info("Labels are read: %s.", ", ".join(aliases))


def _report_library_changes(run: Run) -> None:
    stored_versions = run.record.get("versions", {})
    changes = [
        f"{name} {stored_versions[name]} (now {version})"
        for name, version in environment.get_library_versions().items()
        if stored_versions.get(name, version) != version
    ]
    if changes:
        _log_once(f"Stored runs were made with {', '.join(changes)}. That does not train them again.")


@cache
def _log_once(message: str) -> None:
    log.info(message)


@contextmanager
def _record_failure(run: Run) -> Iterator[None]:
    try:
        yield
    except BaseException as error:
        with suppress(MaryadaError):
            if _is_interruption(error):
                run.update(state="interrupted", error=None)
            else:
                run.update(state="failed", error=describe_error(error))
        raise


@contextmanager
def _log_to_run(run: Run, tracker: LocalTracker) -> Iterator[None]:
    """Send the block's messages to `train.log`, and start and finish the tracker around it."""
    handler = logging.FileHandler(run.path / LOG, encoding="utf-8", errors="backslashreplace")
    handler.setFormatter(logging.Formatter("%(asctime)s %(levelname)s %(message)s"))
    handler.handleError = lambda record: None  # type: ignore[method-assign]  # the next save reports a full disk
    logging.getLogger("maryada").addHandler(handler)
    start_time, succeeded = time.monotonic(), False
    try:
        tracker.start()
        yield
        succeeded = True
    except BaseException as error:
        log.debug("Interrupted." if _is_interruption(error) else traceback.format_exc())
        with suppress(MaryadaError):
            tracker.flush()
        raise
    finally:
        with suppress(MaryadaError):
            run.update(seconds=run.record.get("seconds", 0) + time.monotonic() - start_time)
            tracker.finish(succeeded)
        logging.getLogger("maryada").removeHandler(handler)
        with suppress(OSError):
            handler.close()


def _is_interruption(error: BaseException) -> bool:
    return not isinstance(error, Exception) or bool(signals.get_received_signal())
