"""Figures that compare systems: by score, by number of shots, by adapter and by cost."""

from collections import defaultdict
from collections.abc import Sequence
from typing import Any

import numpy as np
from matplotlib.artist import Artist
from matplotlib.axes import Axes
from matplotlib.ticker import EngFormatter, LogLocator, MaxNLocator, NullLocator

from maryada.report import system_names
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
from maryada.report.stats import Estimate
from maryada.report.systems import Section, SystemResult

_MAX_SYSTEMS, _MAX_PANELS = 30, 6
# Settings that only some values of k use.
_K_DEPENDENT_PREFIXES = ("shots.", "augment", "guidance", "trainer.max_", "source.trainer.max_", "data.val_share")
_MARKER_CAPTION = "Bars are 95% bootstrap intervals over rows, and small dots are single runs."
_COST_TITLES = ("trainable parameters", "training time (s)", "peak RAM (GB)", "peak GPU memory (GB)")


def plot_scores(section: Section) -> RenderedFigure | None:
    """Plot each system's score, on all rows and on unseen rows."""
    systems, has_seen_rows = section.select_systems(_MAX_SYSTEMS), section.has_seen_rows
    if len(systems) < 2:
        return None
    names = [wrap_label(system.name + system.mark, 48) for system in systems]
    line_count = max(name.count("\n") + 1 for name in names)
    width = COLUMN_WIDTH if max(map(len, names)) <= 22 else PAGE_WIDTH * 0.8
    height = 0.6 + len(systems) * max(0.12 * line_count + 0.07, 0.27 * has_seen_rows)
    figure, (axes,) = create_panels(1, 1, width, height)
    entries = {}
    for index, system in enumerate(systems):
        entries["all rows"] = _draw_estimate(axes, index - 0.16 * has_seen_rows, system.estimate, 0, vertical=False)
        if has_seen_rows and system.unseen_estimate:
            entries["unseen rows"] = _draw_estimate(axes, index + 0.16, system.unseen_estimate, 1, vertical=False)
    entries["majority class"] = axes.axvline(section.majority_baseline[1][section.metric], color=GREY, ls="--", lw=0.8)
    axes.set_yticks(range(len(systems)), names)
    axes.set(ylim=(len(systems) - 0.4, -0.6), xlabel=section.metric_title)
    axes.grid(axis="x")
    add_legend(figure, [(handle, name) for name, handle in entries.items() if has_seen_rows or name != "all rows"])
    caption = f"Mean {section.metric_title} on {section.title}. {_MARKER_CAPTION}"
    return render_figure(figure, "scores", caption + describe_selection(section, systems))


def plot_shots(section: Section) -> RenderedFigure | None:
    """Plot score against k, with one line per setting.

    If the model and another setting both vary, each model gets a panel.
    """
    curves = [curve for curve in _group_shot_curves(section) if len(curve[1]) > 1]
    if not curves:
        return None
    panel_per_model = len({settings.get("model") for settings, _ in curves}) not in (1, len(curves))
    curves_by_panel: dict[str, dict[str, list[SystemResult]]] = defaultdict(dict)
    for settings, systems in curves:
        title = str(settings.pop("model")) if panel_per_model else ""
        curves_by_panel[title][system_names.format_name(settings or section.shared_settings)] = systems
    titles = list(curves_by_panel)[:_MAX_PANELS]
    names = list({name: None for title in titles for name in curves_by_panel[title]})[:MAX_SERIES]
    k_values = sorted(
        {system.settings["k"] for _, systems in curves for system in systems}, key=system_names.get_sort_key
    )
    figure, grid = create_panels(len(titles), 3, PAGE_WIDTH if panel_per_model else COLUMN_WIDTH, 2.4, sharey=True)
    entries, plotted_systems = {}, set()
    for title, axes in zip(titles, grid, strict=True):
        for series_index, name in enumerate(names):
            if systems := curves_by_panel[title].get(name, []):
                offset = (series_index - (len(names) - 1) / 2) * 0.04
                positions = [k_values.index(system.settings["k"]) + offset for system in systems]
                entries[name] = _draw_band(axes, positions, systems, series_index)
                plotted_systems |= set(systems)
        majority_line = _draw_majority_line(axes, section)
        axes.set_xticks(range(len(k_values)), map(str, k_values))
        axes.set(xlabel="examples per class, k", title=wrap_label(title))
    add_legend(figure, [*((entries[name], name) for name in names), (majority_line, "majority class")])
    total_count = len({system for _, systems in curves for system in systems})
    caption = (
        f"Mean {section.metric_title} against k on {section.title}. Bands are 95% bootstrap intervals over rows, "
        "and small dots are single runs."
    )
    if len(plotted_systems) < total_count:
        caption += f" Shown: the first {len(plotted_systems)} of {total_count} systems."
    return render_figure(
        figure, "shots", caption + describe_selection(section, list(plotted_systems), len(plotted_systems))
    )


def _group_shot_curves(section: Section) -> list[tuple[system_names.Settings, list[SystemResult]]]:
    """Group the systems that differ only by k.

    A system to which a setting does not apply, as at k=0, is on the curve of every value of that setting.
    """
    if "k" not in section.keys:
        return []

    def is_on_curve(point: system_names.Settings, curve: system_names.Settings) -> bool:
        return all(
            value == curve[key] or (value is None and key.startswith(_K_DEPENDENT_PREFIXES))
            for key, value in point.items()
        )

    points = {system: _get_settings_without(system, "k") for system in section.systems}
    distinct_points = list({repr(point): point for point in points.values()}.values())
    curves = [
        point
        for point in distinct_points
        if not any(point != candidate and is_on_curve(point, candidate) for candidate in distinct_points)
    ]
    sorted_systems = sorted(points, key=lambda system: system_names.get_sort_key(system.settings["k"]))
    return [
        (dict(curve), [system for system in sorted_systems if is_on_curve(points[system], curve)]) for curve in curves
    ]


def plot_adapters(section: Section) -> RenderedFigure | None:
    """Plot the adapters' scores side by side, grouped by the systems' other settings."""
    candidates = [system for system in section.systems if system.settings.get("adapter")]
    systems = section.select_systems(_MAX_SYSTEMS, candidates)
    adapters = sorted({system.settings["adapter"] for system in systems}, key=system_names.get_sort_key)
    if len(adapters) < 2:
        return None
    group_by_system = {
        system: system_names.format_name(_get_settings_without(system, "adapter") or section.shared_settings)
        for system in systems
    }
    groups = list(dict.fromkeys(group_by_system.values()))
    figure, (axes,) = create_panels(1, 1, COLUMN_WIDTH if len(groups) <= 4 else PAGE_WIDTH, 2.5)
    handles = {}
    for system in systems:
        series_index = adapters.index(system.settings["adapter"])
        offset = (series_index - (len(adapters) - 1) / 2) * 0.6 / len(adapters)
        position = groups.index(group_by_system[system]) + offset
        handles[adapters[series_index]] = _draw_estimate(axes, position, system.estimate, series_index, vertical=True)
        _draw_note_marker(axes, position, system)
    if len(groups) <= 8:
        labels = ["\n".join(wrap_label(part, 14) for part in name.split(", ")) for name in groups]
        axes.set_xticks(range(len(groups)), labels)
    else:
        axes.set_xticks(range(len(groups)), map(wrap_label, groups), rotation=40, ha="right")
        figure.set_figheight(3.4)
    axes.set_xlim(-0.5, len(groups) - 0.5)
    majority_line = _draw_majority_line(axes, section)
    add_legend(figure, [*((handles[adapter], adapter) for adapter in adapters), (majority_line, "majority class")])
    caption = f"Adapters compared on {section.title}. {_MARKER_CAPTION}"
    return render_figure(figure, "adapters", caption + describe_selection(section, systems, len(candidates)))


def plot_cost(section: Section) -> RenderedFigure | None:
    """Plot score against cost, with one panel for each kind of cost that varies."""
    cost_columns = zip(*(system.cost for system in section.systems), strict=True)
    cost_indices = [index for index, costs in enumerate(cost_columns) if len(set(costs) - {None, 0}) > 1]
    if not cost_indices:
        return None
    systems_by_series: dict[str, list[SystemResult]] = defaultdict(list)
    series_per_system = len(section.systems) <= MAX_SERIES
    for system in section.systems:
        settings = {key: system.settings.get(key, section.shared_settings.get(key)) for key in ("model", "adapter")}
        name = system.name + system.mark if series_per_system else system_names.format_name(settings)
        systems_by_series[name].append(system)
    if len(systems_by_series) > MAX_SERIES:
        systems_by_series = {"a system": list(section.systems)}
    width = PAGE_WIDTH if len(cost_indices) > 1 else COLUMN_WIDTH
    figure, grid = create_panels(len(cost_indices), 4, width, 2.1, sharey=True)
    entries = {}
    for cost_index, axes in zip(cost_indices, grid, strict=True):
        for series_index, (name, systems) in enumerate(systems_by_series.items()):
            costs = {system: cost for system in systems if (cost := system.cost[cost_index])}
            entries[name] = _draw_cost_points(axes, costs, series_index)
        _format_cost_axis(axes, _COST_TITLES[cost_index])
    grid[0].set_ylabel(section.metric_title)
    add_legend(figure, [(handle, name) for name, handle in entries.items()])
    caption = f"Mean {section.metric_title} on {section.title} against cost, source stage included, with 95% intervals."
    return render_figure(figure, "cost", caption + describe_selection(section, section.systems))


def _draw_cost_points(axes: Axes, costs: dict[SystemResult, float], series_index: int) -> Artist:
    style = get_series_style(series_index)
    low, high = np.array([system.estimate.interval for system in costs]).reshape(-1, 2).T
    axes.vlines(list(costs.values()), low, high, color=style["color"], lw=0.7, alpha=0.5)
    for system, cost in costs.items():
        _draw_note_marker(axes, cost, system)
    return axes.plot(list(costs.values()), [system.estimate.mean for system in costs], ls="", alpha=0.85, **style)[0]


def _format_cost_axis(axes: Axes, title: str) -> None:
    low, high = axes.dataLim.intervalx
    if high > 10 * low:
        axes.set_xscale("log")
        ticks = LogLocator(numticks=4) if high > 100 * low else LogLocator(subs=(1, 3), numticks=6)
        axes.xaxis.set_major_locator(ticks)
        axes.xaxis.set_minor_locator(NullLocator())
    else:
        axes.set_xlim(0, 1.15 * high)
        axes.xaxis.set_major_locator(MaxNLocator(4))
    formatter = EngFormatter(sep="")
    axes.xaxis.set_major_formatter(lambda value, _: formatter.format_eng(value) if value >= 1000 else f"{value:g}")
    axes.set_xlabel(title)
    axes.grid(axis="y")


def _get_settings_without(system: SystemResult, setting: str) -> system_names.Settings:
    return {key: value for key, value in system.settings.items() if key != setting}


def _draw_estimate(axes: Axes, position: float, estimate: Estimate, series_index: int, vertical: bool) -> Artist:
    def draw(values: Sequence[float], **style: Any) -> Artist:
        positions = [position] * len(values)
        return axes.plot(
            *((positions, values) if vertical else (values, positions)), **get_series_style(series_index) | style
        )[0]

    draw(estimate.interval, marker="", lw=1)
    if len(estimate.run_scores) > 1:
        draw(estimate.run_scores.tolist(), ls="", marker=".", ms=3.5, mew=0, color="black", alpha=0.55)
    return draw([estimate.mean], ls="")


def _draw_band(axes: Axes, positions: Sequence[float], systems: Sequence[SystemResult], series_index: int) -> Artist:
    colour = get_series_style(series_index)["color"]
    low, high = np.array([system.estimate.interval for system in systems]).T
    axes.fill_between(positions, low, high, facecolor=(colour, 0.1), edgecolor=(colour, 0.35), lw=0.4)
    for position, system in zip(positions, systems, strict=True):
        runs = system.estimate.run_scores
        axes.plot([position] * len(runs), runs, ".", ms=3.5, mew=0, color=colour, alpha=0.7)
        _draw_note_marker(axes, position, system)
    return axes.plot(positions, [system.estimate.mean for system in systems], **get_series_style(series_index))[0]


def _draw_note_marker(axes: Axes, position: float, system: SystemResult) -> None:
    if system.mark:
        axes.annotate(
            system.mark, (position, system.estimate.mean), (3, 3), textcoords="offset points", in_layout=False
        )


def _draw_majority_line(axes: Axes, section: Section) -> Artist:
    """Label the y-axis with the metric, and draw the majority baseline as a horizontal line."""
    spec = axes.get_subplotspec()
    axes.set_ylabel(section.metric_title if spec and spec.is_first_col() else "")
    axes.grid(axis="y")
    return axes.axhline(section.majority_baseline[1][section.metric], color=GREY, ls="--", lw=0.8)
