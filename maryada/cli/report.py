"""`maryada report`."""

__lazy_modules__ = ["maryada.report.contents", "maryada.report.writer", "maryada.terminal"]

from pathlib import Path
from typing import Annotated

import typer

from maryada.cli.runs import Directory
from maryada.errors import MaryadaError
from maryada.report.contents import Report, make_report
from maryada.report.writer import PAGE_NAME, write_report
from maryada.terminal import escape_controls, format_count, log, print_table

_MAX_PRINTED_ROWS = 30


def report(
    directory: Directory = Path("outputs"),
    output: Annotated[
        Path | None, typer.Option("--output", "-o", help="Where to write. Default: DIRECTORY/report.")
    ] = None,
    metric: Annotated[str, typer.Option(help="macro_f1, weighted_f1 or accuracy.")] = "macro_f1",
    baseline: Annotated[
        str | None, typer.Option(help="Test each system against this one, named as in summary.csv.")
    ] = None,
    no_texts: Annotated[bool, typer.Option("--no-texts", help="Leave out every comment, to share the report.")] = False,
    figures: Annotated[
        int, typer.Option(min=0, help="How many test sets get figures, those with most runs first.")
    ] = 4,
    wandb: Annotated[bool, typer.Option("--wandb", help="Also log the table and the figures as a W&B run.")] = False,
    project: Annotated[str | None, typer.Option(help="For --wandb. Default: where the runs were logged.")] = None,
    entity: Annotated[str | None, typer.Option(help="For --wandb. Default: where the runs were logged.")] = None,
) -> None:
    """Write tables, figures and one HTML page that compare the runs in a directory."""
    if (project or entity) and not wandb:
        raise MaryadaError("--project and --entity require --wandb.")
    contents, output_directory = make_report(directory, metric, baseline, figures), output or directory / "report"
    write_report(contents, output_directory, include_texts=not no_texts)
    _print_summary(contents)
    print(f"\nThe report: {escape_controls(str(output_directory / PAGE_NAME))}")
    if wandb:
        # Python 3.12 ignores __lazy_modules__, and its other commands must work without wandb.
        from maryada.report.wandb_upload import log_report

        log_report(contents, output_directory, project, entity)


def _print_summary(contents: "Report") -> None:
    for chapter in contents.chapters:
        table = chapter.tables["scores"]
        overflow_rows = [[f"and {len(table.rows) - _MAX_PRINTED_ROWS} more"]] * (len(table.rows) > _MAX_PRINTED_ROWS)
        rows = [*table.rows[:_MAX_PRINTED_ROWS], *overflow_rows, table.footer]
        print_table(table.header, rows, chapter.section.title)
        for note in table.notes:
            print(escape_controls(note))
    if contents.omissions:
        log.warning("Left out: %s. The page gives the reasons.", format_count(len(contents.omissions), "run"))
    if unplotted_count := sum(not chapter.figures for chapter in contents.chapters):
        unplotted = format_count(unplotted_count, "table")
        log.info("No figures for %s. --figures %d would draw them.", unplotted, len(contents.chapters))
