"""The style, fonts, layout and rendering that all figures share."""

import io
import logging
import re
import textwrap
import warnings
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from functools import cache
from typing import Any

import matplotlib
import matplotlib.style
from matplotlib import font_manager
from matplotlib.artist import Artist
from matplotlib.axes import Axes
from matplotlib.backends.backend_agg import FigureCanvasAgg
from matplotlib.figure import Figure

from maryada.report.systems import Section, SystemResult
from maryada.terminal import escape_controls

log = logging.getLogger(__name__)

COLUMN_WIDTH, PAGE_WIDTH = 3.4, 6.9  # inches, in a paper with two columns
GREY = "#666666"
# The Okabe-Ito palette, which is colour-blind safe. The markers distinguish series in greyscale.
_COLOURS = ("#0072B2", "#D55E00", "#009E73", "#CC79A7", "#E69F00", "#56B4E9", "#000000", "#8C8C8C")
_MARKERS = "os^Dv<>P"
MAX_SERIES = len(_COLOURS)
_DPI = 200
_INDIC_FONT = re.compile(r"(NotoSans|Lohit-?)(Devanagari|Tamil|Malayalam)(-Regular|\[.*)?\.|Sangam MN|Nirmala\.", re.I)
_STYLE: dict[str, Any] = {
    "font.size": 8,
    "axes.titlesize": 8,
    "legend.fontsize": 7.5,
    "legend.frameon": False,
    "axes.spines.top": False,
    "axes.spines.right": False,
    "axes.linewidth": 0.6,
    "axes.axisbelow": True,
    "axes.titley": 1.0,  # automatic title placement takes longer than the rest of the plot
    "axes.formatter.useoffset": False,
    "xtick.major.width": 0.6,
    "ytick.major.width": 0.6,
    "grid.color": "#E6E6E6",
    "grid.linewidth": 0.5,
    "lines.linewidth": 1.3,
    "lines.markersize": 4,
    "pdf.fonttype": 42,  # TrueType, because publishers reject Type 3 fonts
    "text.parse_math": False,  # a label may hold dollar signs
}


@dataclass(frozen=True)
class RenderedFigure:
    name: str
    caption: str
    width_inches: float
    png: bytes
    pdf: bytes


@contextmanager
def use_report_style() -> Iterator[None]:
    """Apply the report's style in place of the user's matplotlibrc, and log one warning if glyphs are missing."""
    style = matplotlib.style.context(["default", _STYLE | {"font.family": ["DejaVu Sans", *_register_indic_fonts()]}])
    with style, warnings.catch_warnings(record=True) as caught_warnings:
        warnings.simplefilter("always")
        yield
    if any("missing from font" in str(warning.message) for warning in caught_warnings):
        log.warning("No installed font has some characters in the figures. Install Noto Sans for their script.")


@cache
def _register_indic_fonts() -> list[str]:
    """Register the installed Indic fonts and return their family names.

    The disk is searched, because matplotlib's font cache omits fonts installed after its first use.
    """
    names = []
    for path in sorted(filter(_INDIC_FONT.search, font_manager.findSystemFonts()), reverse=True):
        with suppress(OSError, RuntimeError):
            font_manager.fontManager.addfont(path)
            names.append(font_manager.get_font(path).family_name)
    return names


def create_panels(
    panel_count: int, column_count: int, width: float, row_height: float, **subplot_options: Any
) -> tuple[Figure, list[Axes]]:
    """Create a figure with a grid of `panel_count` axes. `width` and `row_height` are in inches."""
    column_count = min(column_count, panel_count)
    row_count = -(-panel_count // column_count)
    figure = Figure((width, row_height * row_count), dpi=_DPI, layout="constrained")
    FigureCanvasAgg(figure)
    axes = list(figure.subplots(row_count, column_count, squeeze=False, **subplot_options).flat)
    for unused_index in range(panel_count, len(axes)):
        axes[unused_index].remove()
        axes[unused_index - column_count].tick_params(labelbottom=True)
    return figure, axes[:panel_count]


def get_series_style(series_index: int) -> dict[str, Any]:
    return {"color": _COLOURS[series_index % MAX_SERIES], "marker": _MARKERS[series_index % MAX_SERIES]}


def wrap_label(text: str, width: int = 40) -> str:
    return textwrap.fill(escape_controls(text), width, max_lines=3, placeholder="…")


def add_legend(figure: Figure, entries: Sequence[tuple[Artist, str]]) -> None:
    """Add a legend below the axes, and increase the figure's height to fit it."""
    max_characters = int(figure.get_figwidth() * 15)
    names = [wrap_label(name, max_characters - 8) for _, name in entries]
    widths = [len(name) + 6 for name in names]
    column_count = (
        len(names) if sum(widths) <= max_characters else max(1, min(len(names), max_characters // max(widths)))
    )
    line_count = sum(name.count("\n") + 1 for name in names)
    figure.set_figheight(figure.get_figheight() + 0.17 * -(-line_count // column_count) + 0.1)
    handles = [handle for handle, _ in entries]
    figure.legend(handles, names, loc="outside lower center", ncols=column_count, columnspacing=1.2, handletextpad=0.5)


def describe_selection(
    section: Section, plotted_systems: Sequence[SystemResult], candidate_count: int | None = None
) -> str:
    """Return the caption's sentences on systems that are not plotted, and on the † marker."""
    total_count = len(section.systems) if candidate_count is None else candidate_count
    note = f" Shown: {len(plotted_systems)} of {total_count} systems, selected by validation score and then by k." * (
        len(plotted_systems) < total_count
    )
    return note + " † See the notes to the table of scores." * any(system.mark for system in plotted_systems)


def render_figure(figure: Figure, name: str, caption: str) -> RenderedFigure:
    """Render `figure` as PNG and PDF."""
    engine = figure.get_layout_engine()
    assert engine is not None
    engine.execute(figure)  # once, rather than again for each format
    figure.set_layout_engine(None)
    png, pdf = io.BytesIO(), io.BytesIO()
    figure.savefig(png, format="png")
    figure.savefig(pdf, format="pdf", metadata={"CreationDate": None})
    return RenderedFigure(name, caption, figure.get_figwidth(), png.getvalue(), pdf.getvalue())
