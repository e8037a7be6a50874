"""Log a run to Weights & Biases. No call prompts, blocks without a timeout, or fails the training."""

import logging
import os
import threading
import uuid
from collections.abc import Callable, Sequence
from importlib import import_module
from pathlib import Path
from typing import Any

from maryada.errors import MaryadaError, describe_error
from maryada.files import hash_json
from maryada.runs.predictions import FILES, Predictions
from maryada.runs.run_directory import Run
from maryada.tracking.local import LocalTracker

log = logging.getLogger(__name__)

STEP = "trainer/global_step"
_CONNECT_TIMEOUT_SECONDS, _FINISH_TIMEOUT_SECONDS, _ABORT_TIMEOUT_SECONDS = 30, 120, 10


def truncate_name(name: str, max_length: int) -> str:
    """Truncate `name` to the server's limit, with a hash suffix for uniqueness. An offline run does not check it."""
    return name if len(name) <= max_length else f"{name[: max_length - 9]}-{hash_json(name)[:8]}"


def start_wandb(mode: str, **options: Any) -> Any:
    """Start a W&B run, online if there is a login and a network. The console, command and code are not uploaded."""
    wandb = _import_wandb()
    if mode == "auto":
        mode = os.environ.get("WANDB_MODE", "online")
    if mode == "online" and not _has_login():
        log.info("There is no W&B login, so this run is logged offline.")
        mode = "offline"
    privacy_settings: Any = {"console": "off", "silent": True, "save_code": False, "disable_git": True}
    privacy_settings["x_disable_meta"] = True  # omits the command line and absolute paths

    def create_run(mode: str) -> Any:
        settings = wandb.Settings(
            init_timeout=_CONNECT_TIMEOUT_SECONDS,
            finish_timeout=_FINISH_TIMEOUT_SECONDS,
            finish_timeout_raises=True,
            **privacy_settings,
        )
        return wandb.init(mode=mode, resume="allow", reinit="create_new", settings=settings, **options)

    try:
        return create_run(mode)
    except wandb.Error as error:
        if mode != "online":
            raise
        log.warning("W&B did not respond (%s), so this run is logged offline.", describe_error(error).splitlines()[0])
        return create_run("offline")


def _import_wandb() -> Any:
    """Import the client on demand, with error reporting off. This module must be importable without wandb."""
    os.environ.setdefault("WANDB_ERROR_REPORTING", "false")
    return import_module("wandb")


def _has_login() -> bool:
    """Return whether the client finds credentials in any source. This neither prompts nor contacts the server."""
    wandb = _import_wandb()
    if wandb.run is not None:  # the caller's own run, during which `login` always returns False
        return not wandb.run.offline
    settings = wandb.setup().settings
    mode, silent = settings.mode, settings.silent
    # `login` also returns False under WANDB_MODE=offline, which logger.mode=online overrides. Unless silent, it
    # requests the user's name from the server.
    settings.mode, settings.silent = "online", True
    try:
        return wandb.login(prompt=False, verify=False)
    except wandb.Error as error:
        log.warning("The W&B credentials are invalid: %s", describe_error(error))
        return False
    finally:
        settings.mode, settings.silent = mode, silent


class WandbTracker(LocalTracker):
    """Logs each run directory as one W&B run. Its id is in `run.json`, so a resume on any node continues it."""

    def __init__(
        self,
        run: Run,
        project: str = "maryada",
        entity: str | None = None,
        tags: Sequence[str] = (),
        mode: str = "auto",
        upload_texts: bool = False,
    ) -> None:
        super().__init__(run)
        project = str(project)
        if not 0 < len(project) <= 128 or set(project) & set("/\\#?%:"):
            raise MaryadaError(
                f"logger.project must be 1 to 128 characters, without / \\ # ? % or a colon; got {project!r}."
            )
        if mode not in ("auto", "online", "offline"):
            raise MaryadaError(f"logger.mode must be auto, online or offline; got {mode!r}.")
        self._options = {"project": project, "entity": entity, "tags": [truncate_name(str(tag), 64) for tag in tags]}
        self._mode, self._upload_texts = mode, upload_texts
        self._wandb_run: Any = None

    @property
    def needs_upload(self) -> bool:
        return self.run.record.get("wandb", {}).get("sent") != self._hash_results()

    def start(self) -> None:
        self._try_call(self._start_run)

    def publish(self, points: list[dict[str, float]]) -> None:
        super().publish(points)
        if self._wandb_run:
            self._try_call(lambda: self._log_point(points[-1]))

    def finish(self, succeeded: bool) -> None:
        wandb_run = self._wandb_run
        if not wandb_run:
            return
        is_uploaded = succeeded and self._try_call(self._log_summary)
        finish_results: list[bool] = []
        finish_thread = threading.Thread(
            target=lambda: finish_results.append(self._try_call(lambda: wandb_run.finish(int(not succeeded)))),
            daemon=True,
        )
        finish_thread.start()
        finish_thread.join(_FINISH_TIMEOUT_SECONDS + _CONNECT_TIMEOUT_SECONDS if succeeded else _ABORT_TIMEOUT_SECONDS)
        if is_uploaded and finish_results == [True]:
            self.run.update(wandb={**self.run.record["wandb"], "sent": self._hash_results()})
        if wandb_run.settings.mode == "offline" or finish_results != [True]:
            log.info("To upload it to W&B, run: wandb sync %s", self.run.path / "wandb" / "*run-*")

    def _start_run(self) -> None:
        record = self.run.record
        has_id = "wandb" in record
        if not has_id:  # not the run's hash, since W&B never releases the id of a deleted run
            self.run.update(wandb={"id": uuid.uuid4().hex[:16]})
        self._wandb_run = start_wandb(
            self._mode,
            id=self.run.record["wandb"]["id"],
            dir=self.run.path,
            name=truncate_name(self.run.name, 128),
            group=truncate_name(record["system"], 128),
            job_type="train",
            config=_make_paths_relative({**record["columns"], "settings": _escape_keys(record["settings"])}),
            **self._options,
        )
        self._wandb_run.define_metric("*", step_metric=STEP)
        if not has_id:
            for point in self.run.curves:
                self._log_point(point)

    def _log_point(self, point: dict[str, float]) -> None:
        self._wandb_run.log({STEP: int(point["step"])} | {key: point[key] for key in point.keys() - {"step"}})

    def _log_summary(self) -> None:
        wandb = _import_wandb()
        # Logged as well as summarised, so that the dashboard's panels can group and plot them.
        cost = {f"cost/{key}": value for key, value in self.run.record["cost"].items() if value is not None}
        summary: dict[str, Any] = {f"final/{key}": value for key, value in self.run.metrics.items()} | cost
        if isinstance(k := self.run.record["columns"]["k"], int):
            summary["final/k"] = k
        for split, name in FILES.items():
            if not (self.run.path / name).exists():
                continue
            predictions = Predictions.read(self.run.path / name)
            if (is_labelled := predictions.targets >= 0).any():
                targets = predictions.targets[is_labelled].tolist()
                predicted_labels = predictions.predicted_labels[is_labelled].tolist()
                summary[f"{split}/confusion"] = wandb.plot.confusion_matrix(
                    None, targets, predicted_labels, predictions.classes
                )
            if self._upload_texts:
                rows: list[Any] = [
                    [row.text, row.label, predictions.classes[label_index]]
                    for row, label_index in zip(predictions.rows, predictions.predicted_labels, strict=True)
                ]
                summary[f"{split}/predictions"] = wandb.Table(["text", "label", "prediction"], rows)
        self._wandb_run.log(summary)
        self._wandb_run.summary.update(self.run.metrics)

    def _hash_results(self) -> str:
        return hash_json([self.run.metrics, self._options["project"], self._options["entity"], self._upload_texts])[:12]

    def _try_call(self, action: Callable[[], object]) -> bool:
        """Call `action` and return whether it succeeded. After a failure, the tracker logs only locally."""
        try:
            action()
        except Exception as error:
            log.warning("W&B failed, and the run continues without it: %s", describe_error(error))
            self._wandb_run = None
            return False
        return True


def _make_paths_relative(value: Any) -> Any:
    """Make each absolute path relative to the working directory or, outside it, keep only its last component."""
    if isinstance(value, dict):
        return {key: _make_paths_relative(item) for key, item in value.items()}
    if isinstance(value, list):
        return [_make_paths_relative(item) for item in value]
    if isinstance(value, str) and (path := Path(value)).is_absolute() and path.name:
        return path.relative_to(Path.cwd()).as_posix() if path.is_relative_to(Path.cwd()) else path.name
    return value


def _escape_keys(settings: dict[str, Any]) -> dict[str, Any]:
    """Drop `_target_` keys and replace the dots in the others, which W&B rejects."""
    return {key.replace(".", "/"): value for key, value in settings.items() if not key.endswith("_target_")}
