"""Writing a report's files to a directory, without modifying the user's own files there."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

from maryada.errors import MaryadaError
from maryada.files import read_json, write_atomically, write_json
from maryada.report import markup, system_names
from maryada.report.contents import Chapter, Report
from maryada.report.page import render_page
from maryada.report.published import find_published_score
from maryada.report.stats import METRICS, Estimate
from maryada.report.systems import Section, SystemResult
from maryada.report.tables import build_omission_table
from maryada.tables.writer import write_table

CsvRow = dict[str, Any]

PAGE_NAME = "index.html"
_MANIFEST = ".report.json"  # the files that the last report wrote, which the next may replace or delete
_SETTING_COLUMNS = ("data", "source", "model", "encoder", "adapter", "k")


def write_report(report: Report, output_directory: Path, include_texts: bool = True) -> None:
    tests = list_tests(report.chapters)
    csv_files = {"summary.csv": summarise_sections(report.sections)} | ({"tests.csv": tests} if tests else {})
    documents = {PAGE_NAME: render_page(report, include_texts), **_format_tables(report, include_texts)}
    files = {name: text.encode(errors="backslashreplace") for name, text in documents.items()}
    files |= get_figure_files(report)
    _prepare_directory(output_directory, [*csv_files, *files])
    for name, rows in csv_files.items():
        _write_csv(output_directory / name, rows)
    for name, content in files.items():
        with write_atomically(output_directory / name) as partial:
            partial.write_bytes(content)


def get_figure_files(report: Report) -> dict[str, bytes]:
    return {
        f"figures/{chapter.section.slug}-{name}.{suffix}": content
        for chapter in report.chapters
        for name, figure in chapter.figures.items()
        for suffix, content in (("png", figure.png), ("pdf", figure.pdf))
    }


def summarise_sections(sections: Sequence[Section]) -> list[CsvRow]:
    """Return the rows of `summary.csv`: one per system and evaluation set, in full precision.

    Every row has every key. Settings are strings, so that each column has one type.
    """
    keys = list({key: None for section in sections for key in section.keys if key not in _SETTING_COLUMNS})
    rows = [_summarise_system(section, system, keys) for section in sections for system in section.systems]
    # A section that lacks a class has the columns of another metric.
    empty_row = dict.fromkeys(key for row in rows for key in row)
    return [empty_row | row for row in rows]


def _summarise_system(section: Section, system: SystemResult, keys: Sequence[str]) -> CsvRow:
    result, metric = system.results[0], section.metric
    settings = {key: result.columns[key] for key in _SETTING_COLUMNS}
    settings |= {key: system.settings.get(key, result.record["settings"].get(key)) for key in keys}
    return {
        "table": section.slug,
        "name": system.name,
        **{key: None if value is None else system_names.format_value(value) for key, value in settings.items()},
        "split": section.evaluation_set.split,
        "runs": len(system.results),
        "rows": len(section.evaluation_set.targets),
        **_flatten_estimate(metric, system.estimate),
        "rows_unseen": system.unseen_row_count,
        **_flatten_estimate(f"{metric}_unseen", system.unseen_estimate),
        **{other_metric: system.means.get(other_metric) for other_metric in METRICS if other_metric != metric},
        f"majority_{metric}": section.majority_baseline[1][metric],
        f"published_{metric}": find_published_score(section, system),
        f"val_{metric}": system.get_recorded_metric(f"val/{metric}"),
        "selection_score": system.get_selection_score(section.selection_metric),
        "missing_classes": "; ".join(section.evaluation_set.find_missing_classes()),
        "calibration_error": system.reliability.error,
        **system.cost._asdict(),
        "one_class_runs": sum(predictions.predicts_one_class for predictions in system.prediction_sets),
        "runs_left_out": len(system.omissions),
        "notes": "; ".join(system.notes),
        "system": result.system,
    }


def _flatten_estimate(name: str, estimate: Estimate | None) -> CsvRow:
    values = (estimate.mean, estimate.standard_deviation, *estimate.interval) if estimate else (None,) * 4
    return dict(zip((name, f"{name}_sd", f"{name}_low", f"{name}_high"), values, strict=True))


def list_tests(chapters: Sequence[Chapter]) -> list[CsvRow]:
    """Return the rows of `tests.csv`: one per paired test."""
    return [
        {
            "table": chapter.section.slug,
            "a": comparison.first.name,
            "b": comparison.second.name,
            "metric": chapter.section.metric,
            "difference": comparison.difference.mean,
            **comparison.difference.interval._asdict(),
            "p": comparison.difference.p,
            "p_holm": comparison.adjusted_p,
            "finding": comparison.verdict,
        }
        for chapter in chapters
        for comparison in chapter.family.comparisons
    ]


def _format_tables(report: Report, include_texts: bool) -> dict[str, str]:
    """Return the content of each table's own files, and of one combined document per format, by path."""
    tables = {
        f"{chapter.section.slug}-{name}": table for chapter in report.chapters for name, table in chapter.tables.items()
    }
    markdown = {f"tables/{name}.md": markup.format_markdown(table) for name, table in tables.items()}
    latex = {f"tables/{name}.tex": markup.format_latex(table, name) for name, table in tables.items()}
    omissions = [markup.format_markdown(build_omission_table(report.omissions, include_texts))] * bool(report.omissions)
    documents = {
        "tables.md": "\n".join([*markdown.values(), *omissions]),
        "tables.tex": markup.format_latex_document(list(latex.values())),
    }
    return markdown | latex | documents


def _write_csv(path: Path, rows: Sequence[CsvRow]) -> None:
    write_table(path, list(rows[0]), (list(row.values()) for row in rows))


def _prepare_directory(output_directory: Path, names: Sequence[str]) -> None:
    """Check that `names` overwrite none of the user's files, and delete the previous report's stale files."""
    if output_directory.exists() and not output_directory.is_dir():
        raise MaryadaError(f"{output_directory} is a file. Set --output to a directory.")
    previous_names = set(read_json(output_directory / _MANIFEST)) if (output_directory / _MANIFEST).exists() else set()
    if conflicts := [name for name in names if name not in previous_names and (output_directory / name).exists()]:
        raise MaryadaError(
            f"{output_directory / conflicts[0]} was not written by a report. Move it, or change --output."
        )
    paths = [path for pattern in ("*.csv", "tables/*", "figures/*") for path in output_directory.glob(pattern)]
    for path in paths:
        if (name := path.relative_to(output_directory).as_posix()) in previous_names and name not in names:
            path.unlink()
    write_json(output_directory / _MANIFEST, list(names))
