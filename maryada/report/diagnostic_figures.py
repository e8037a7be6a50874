"""Figures of training curves, confusion matrices and calibration."""

from collections.abc import Sequence

import numpy as np
from matplotlib.artist import Artist
from matplotlib.axes import Axes
from matplotlib.lines import Line2D
from matplotlib.ticker import MaxNLocator

from maryada.report.plot_style import (
    COLUMN_WIDTH,
    GREY,
    MAX_SERIES,
    PAGE_WIDTH,
    RenderedFigure,
    add_legend,
    create_panels,
    describe_selection,
    get_series_style,
    render_figure,
    wrap_label,
)
from maryada.report.results import Result
from maryada.report.systems import Section, SystemResult
from maryada.runs.run_directory import CURVES

_CURVE_TITLES = {"train/loss": "training loss", "val/loss": "validation loss", "val/macro_f1": "validation macro-F1"}
_MAX_RUNS = 5  # curves for each system
_MAX_RELIABILITY_LINES, _MIN_BIN_SIZE = 6, 5
_MAX_ANNOTATED_CLASSES = 12


def plot_training(section: Section) -> RenderedFigure | None:
    trained_systems = [system for system in section.systems if (system.results[0].run.path / CURVES).exists()]
    plotted_systems = section.select_systems(MAX_SERIES, trained_systems)
    curves = {result: _read_curve_points(result) for system in plotted_systems for result in system.results[:_MAX_RUNS]}
    keys = [key for key in _CURVE_TITLES if any(key in point for points in curves.values() for point in points)]
    if not keys:
        return None
    figure, grid = create_panels(len(keys), 3, PAGE_WIDTH if len(keys) > 1 else COLUMN_WIDTH, 2.1)
    has_best_marker = False
    for key, axes in zip(keys, grid, strict=True):
        for series_index, system in enumerate(plotted_systems):
            for result in system.results[:_MAX_RUNS]:
                best_epoch = result.record.get("cost", {}).get("best_epoch") if key.startswith("val/") else None
                has_best_marker |= _draw_curve(
                    axes, [point for point in curves[result] if key in point], key, best_epoch, series_index
                )
        axes.set(xlabel="epoch", ylabel=_CURVE_TITLES[key])
        axes.xaxis.set_major_locator(MaxNLocator(6, integer=True))
        axes.grid(axis="y")
    entries: list[tuple[Artist, str]] = [
        (Line2D([], [], color=get_series_style(series_index)["color"]), system.name + system.mark)
        for series_index, system in enumerate(plotted_systems)
    ]
    best_marker = Line2D([], [], ls="", marker="*", ms=9, color=GREY, mec="white")
    add_legend(figure, entries + [(best_marker, "best epoch, whose weights were kept")] * has_best_marker)
    caption = f"Training curves, one line for each of a system's first {_MAX_RUNS} runs."
    return render_figure(
        figure, "training", caption + describe_selection(section, plotted_systems, len(trained_systems))
    )


def _read_curve_points(result: Result) -> list[dict[str, float]]:
    try:
        return [point for point in result.run.curves if "epoch" in point]
    except (ValueError, TypeError):  # curves.csv has no checksum, and no score depends on it
        return []


def _draw_curve(
    axes: Axes, points: Sequence[dict[str, float]], key: str, best_epoch: int | None, series_index: int
) -> bool:
    """Plot `key` against the epoch. Return whether `best_epoch`, a 1-based index into `points`, was marked."""
    colour = get_series_style(series_index)["color"]
    epochs, values = [point["epoch"] for point in points], [point[key] for point in points]
    axes.plot(epochs, values, color=colour, lw=0.9, alpha=0.8, marker="." if len(points) <= 10 else "", ms=3)
    if not best_epoch or best_epoch > len(points):
        return False
    axes.plot(epochs[best_epoch - 1], values[best_epoch - 1], "*", ms=9, color=colour, mec="white", mew=0.5, zorder=3)
    return True


def plot_confusions(section: Section) -> RenderedFigure | None:
    names = [wrap_label(name, 20) for name in section.evaluation_set.classes]
    max_name_length, ticks = min(max(map(len, names)), 20), range(len(names))
    plotted_systems = section.select_systems(8 if len(names) <= 3 else 4)
    column_count = min(4 if len(names) <= 3 else 2, len(plotted_systems))
    margin = 0.3 + 0.06 * max_name_length  # inches for the names of the classes
    panel_size = (PAGE_WIDTH - margin) / (4 if len(names) <= 3 else 2)
    rotate_labels = 0.06 * max_name_length > panel_size / len(names)
    figure, grid = create_panels(
        len(plotted_systems), column_count, panel_size * column_count + margin, panel_size + 0.2
    )
    figure.set_figheight(figure.get_figheight() + (margin if rotate_labels else 0.3))
    for index, (system, axes) in enumerate(zip(plotted_systems, grid, strict=True)):
        _draw_matrix(axes, system)
        is_bottom_row, is_first_column = index + column_count >= len(plotted_systems), index % column_count == 0
        axes.set_xticks(ticks if is_bottom_row else [], names if is_bottom_row else [], rotation=90 * rotate_labels)
        axes.set_yticks(ticks if is_first_column else [], names if is_first_column else [])
        axes.set_title(wrap_label(system.name + system.mark, int(panel_size * 14)))
    figure.supxlabel("predicted class", fontsize=8)
    figure.supylabel("true class", fontsize=8)
    caption = (
        f"Confusion matrices on {section.title}: mean counts over runs, shaded by their fraction of the true class."
    )
    return render_figure(figure, "confusion", caption + describe_selection(section, plotted_systems))


def _draw_matrix(axes: Axes, system: SystemResult) -> None:
    counts, fractions = system.confusion
    edges = np.arange(len(counts) + 1) - 0.5
    axes.pcolormesh(edges, edges, fractions, cmap="Blues", vmin=0, vmax=1, edgecolors="white", linewidth=0.5)
    axes.invert_yaxis()
    axes.spines[:].set_visible(False)
    axes.tick_params(length=0)
    if len(counts) <= _MAX_ANNOTATED_CLASSES:
        for (true, predicted), count in np.ndenumerate(counts):
            colour = "white" if fractions[true, predicted] > 0.55 else "black"
            size = 8 if len(counts) <= 4 else 6.5
            axes.text(
                predicted, true, f"{count:.0f}", ha="center", va="center", color=colour, size=size, in_layout=False
            )


def plot_calibration(section: Section) -> RenderedFigure | None:
    plotted_systems = section.select_systems(_MAX_RELIABILITY_LINES)
    figure, (axes,) = create_panels(1, 1, COLUMN_WIDTH, 2.7)
    entries: list[tuple[Artist, str]] = []
    for series_index, system in enumerate(plotted_systems):
        bins = system.reliability
        is_large_bin = bins.row_counts >= _MIN_BIN_SIZE * len(system.prediction_sets)
        (line,) = axes.plot(
            bins.confidence[is_large_bin], bins.accuracy[is_large_bin], clip_on=False, **get_series_style(series_index)
        )
        entries.append((line, f"{system.name}{system.mark} (ECE {bins.error:.3f})"))
    min_confidence = np.floor(10 * min(system.reliability.confidence.min() for system in plotted_systems)) / 10
    (diagonal,) = axes.plot([0, 1], [0, 1], color=GREY, ls="--", lw=0.8, zorder=1)
    axes.set(
        xlim=(min(min_confidence, 0.5), 1), ylim=(0, 1), xlabel="confidence in the predicted class", ylabel="accuracy"
    )
    axes.grid()
    add_legend(figure, [*entries, (diagonal, "perfectly calibrated")])
    caption = (
        f"Reliability on {section.title}, in ten bins of equal width. Below the diagonal, a system is overconfident. "
        f"Bins with fewer than {_MIN_BIN_SIZE} rows for each run are not drawn."
    )
    return render_figure(figure, "reliability", caption + describe_selection(section, plotted_systems))
