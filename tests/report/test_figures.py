"""The content of the figures, read back from their axes."""

import logging
from pathlib import Path

import pytest
from report.synthetic_runs import make_predictions, make_rows, make_run

from maryada.report import diagnostic_figures, plot_style, score_figures
from maryada.report.contents import make_report

ROWS = make_rows()


@pytest.fixture
def get_axes(monkeypatch):
    for module in (score_figures, diagnostic_figures):
        monkeypatch.setattr(module, "render_figure", lambda figure, *labels: figure.axes)
    return lambda plot: plot(make_report(Path("outputs")).sections[0])


def get_marked_points(axes, markers):
    return [line.get_xydata().tolist() for line in axes.lines if line.get_marker() in markers]


def test_zero_shots_starts_every_curve_of_a_second_stage_setting(get_axes):
    def make_scored_run(seed, **options):
        return pytest.approx(make_run(make_predictions(ROWS, seed=seed), **options).metrics["test/macro_f1"])

    zero_shot_score = make_scored_run(0, k=0)
    expected = [
        [
            zero_shot_score,
            *(make_scored_run(k + step_count, k=k, settings={"shots.steps": step_count}) for k in (5, 10)),
        ]
        for step_count in (1, 2)
    ]
    (axes,) = get_axes(score_figures.plot_shots)
    assert [[y for _, y in line] for line in get_marked_points(axes, ("o", "s"))] == expected
    assert [label.get_text() for label in axes.get_xticklabels()] == ["0", "5", "10"] and len(axes.collections) == 2


def test_the_star_marks_the_best_epoch(get_axes):
    run = make_run(make_predictions(ROWS), record={"cost": {"best_epoch": 2}})
    (run.path / "curves.csv").write_text(
        "step,epoch,train/loss,val/macro_f1\n5,1,0.9,\n5,1,,0.5\n10,2,,0.8\n15,3,,0.7\n"
    )
    loss, score = get_axes(diagnostic_figures.plot_training)
    assert get_marked_points(score, ("*",)) == [[[2, 0.8]]] and not get_marked_points(loss, ("*",))


def test_a_confusion_matrix_has_true_classes_down_and_predicted_across(get_axes):
    make_run(make_predictions(ROWS, constant_class=1))
    (axes,) = get_axes(diagnostic_figures.plot_confusions)
    cells = {text.get_position(): text.get_text() for text in axes.texts}
    assert cells == {(0, 0): "0", (1, 0): "40", (0, 1): "0", (1, 1): "20"} and axes.yaxis_inverted()


def test_a_figure_with_nothing_to_show_is_not_drawn(get_axes):
    make_run(make_predictions(ROWS))
    plot_functions = (
        score_figures.plot_shots,
        score_figures.plot_adapters,
        score_figures.plot_cost,
        diagnostic_figures.plot_training,
    )
    assert [get_axes(plot) for plot in plot_functions] == [None] * 4


def test_missing_glyphs_are_reported_once(caplog, monkeypatch):
    monkeypatch.setattr(plot_style, "log", logging.getLogger("figures"))

    def collect_warnings(title):
        caplog.clear()
        with plot_style.use_report_style():
            figure, (axes,) = plot_style.create_panels(1, 1, 2, 1)
            axes.set_title(title)
            figure.canvas.draw()
        return [record.message for record in caplog.records if record.name == "figures"]

    (message,) = collect_warnings("\u0378 \u0379")  # not assigned to any letter
    assert "Install Noto Sans" in message
    if plot_style._register_indic_fonts():
        assert not collect_warnings("गाली வசை തെറി")
