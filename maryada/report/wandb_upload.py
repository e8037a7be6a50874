"""Logging the report as one W&B run, with scores and figures but no corpus text."""

import logging
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import wandb
from omegaconf import OmegaConf

from maryada.errors import MaryadaError, describe_error
from maryada.report.contents import Report
from maryada.report.writer import CsvRow, get_figure_files, list_tests, summarise_sections
from maryada.runs.run_directory import CONFIG
from maryada.tracking.wandb_tracker import start_wandb, truncate_name

log = logging.getLogger(__name__)

_DEFAULT_PROJECT = "maryada"


def log_report(report: Report, report_directory: Path, project: str | None = None, entity: str | None = None) -> None:
    """Log `report` and the figures in `report_directory`. `project` and `entity` default to the latest logged run's."""
    defaults = _find_latest_destination(report)
    destination = {"project": project or defaults[0], "entity": entity or defaults[1]}
    try:
        wandb_run = start_wandb(
            "auto",
            dir=report_directory,
            name=truncate_name(f"report-{report.title}", 128),
            job_type="report",
            **destination,
        )
        with wandb_run:
            wandb_run.log(_build_media(report, report_directory))
    except (wandb.Error, OSError, ValueError) as error:
        raise MaryadaError(
            f"The report is in {report_directory}, but logging it to W&B failed: {describe_error(error)}"
        ) from error
    if wandb_run.settings.mode == "offline":
        log.info(
            "To upload it to the W&B project %s, run: wandb sync %s", destination["project"], Path(wandb_run.dir).parent
        )
    else:
        log.info("Logged to W&B: %s", wandb_run.url)


def _build_media(report: Report, report_directory: Path) -> dict[str, Any]:
    def create_table(records: Sequence[CsvRow]) -> Any:
        rows: list[Any] = [list(record.values()) for record in records]
        return wandb.Table(list(records[0]), rows)

    media = {"summary": create_table(summarise_sections(report.sections))}
    if tests := list_tests(report.chapters):
        media["tests"] = create_table(tests)
    png_names = [name for name in get_figure_files(report) if name.endswith(".png")]
    return media | {name.removesuffix(".png"): wandb.Image(str(report_directory / name)) for name in png_names}


def _find_latest_destination(report: Report) -> tuple[str, str | None]:
    logged_results = [
        result for result in report.results if "wandb" in result.record and (result.run.path / CONFIG).exists()
    ]
    if not logged_results:
        return _DEFAULT_PROJECT, None
    latest = max(logged_results, key=lambda result: result.record["finished"] or "")
    config: Any = OmegaConf.to_container(OmegaConf.load(latest.run.path / CONFIG), resolve=False)
    return str(config["logger"].get("project", _DEFAULT_PROJECT)), config["logger"].get("entity")
