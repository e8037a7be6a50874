"""Building a report's tables and figures from a directory of runs."""

from dataclasses import dataclass
from pathlib import Path

from maryada.errors import MaryadaError
from maryada.report import diagnostic_figures, score_figures, tables
from maryada.report.comparisons import ComparisonFamily, compare_systems, require_baseline
from maryada.report.plot_style import RenderedFigure, use_report_style
from maryada.report.predictions import group_predictions
from maryada.report.published import load_papers
from maryada.report.results import Omission, Result, read_results
from maryada.report.stats import METRICS
from maryada.report.systems import Section, make_sections
from maryada.terminal import format_count

_FIGURE_FUNCTIONS = (
    score_figures.plot_shots,
    score_figures.plot_adapters,
    score_figures.plot_scores,
    score_figures.plot_cost,
    diagnostic_figures.plot_training,
    diagnostic_figures.plot_confusions,
    diagnostic_figures.plot_calibration,
)


@dataclass(frozen=True)
class Chapter:
    """The tests, tables and figures of one evaluation set. `tables` and `figures` are keyed by name."""

    section: Section
    family: ComparisonFamily
    tables: dict[str, tables.Table]
    figures: dict[str, RenderedFigure]


@dataclass(frozen=True)
class Report:
    title: str
    chapters: list[Chapter]
    omissions: list[Omission]

    @property
    def sections(self) -> list[Section]:
        return [chapter.section for chapter in self.chapters]

    @property
    def results(self) -> list[Result]:
        return list(
            {result: None for section in self.sections for system in section.systems for result in system.results}
        )


def make_report(
    directory: Path, metric: str = "macro_f1", baseline: str | None = None, figure_set_count: int = 0
) -> Report:
    """Build the report on the runs in `directory`.

    Only the first `figure_set_count` evaluation sets get figures, because plotting dominates the run time.
    """
    if metric not in METRICS:
        raise MaryadaError(f"--metric must be one of {', '.join(METRICS)}; got {metric!r}.")
    results, omissions = read_results(directory)
    prediction_sets, scoring_omissions = group_predictions(results)
    omissions += scoring_omissions
    if not prediction_sets:
        omission = omissions[0]
        raise MaryadaError(
            f"Nothing to report: {directory} holds {format_count(len(omissions), 'run')}, and none has a score. "
            f"{omission.name}: {omission.state}. {omission.reason or omission.error}".strip()
        )
    sections = make_sections(prediction_sets, omissions, metric)
    if baseline is not None:
        require_baseline(sections, baseline)
    with use_report_style():
        chapters = [
            _build_chapter(section, baseline, index < figure_set_count) for index, section in enumerate(sections)
        ]
    return Report(directory.resolve().name, chapters, omissions)


def _build_chapter(section: Section, baseline: str | None, with_figures: bool) -> Chapter:
    family = compare_systems(section, baseline)
    all_tables = [
        tables.build_score_table(section),
        tables.build_comparison_table(section, family),
        *(
            tables.build_published_table(section, paper)
            for paper in load_papers()
            if any(map(paper.covers_system, section.systems))
        ),
        tables.build_class_table(section, section.systems),
        tables.build_cost_table(section),
    ]
    figures = [figure for plot in _FIGURE_FUNCTIONS if with_figures and (figure := plot(section))]
    return Chapter(
        section,
        family,
        {table.name: table for table in all_tables if table.rows},
        {figure.name: figure for figure in figures},
    )
