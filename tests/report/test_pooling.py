"""Which runs are pooled in a mean, a table or a test, and which are marked or omitted."""

import shutil
import statistics
from dataclasses import replace
from pathlib import Path

import pytest
from report.synthetic_runs import make_predictions, make_rows, make_run, read_report_csv
from sklearn.metrics import f1_score

from maryada.files import write_json
from maryada.report.contents import make_report
from maryada.report.page import find_confident_misclassifications

ROWS = make_rows()


@pytest.fixture
def run_report(cli):
    def run_command(*options):
        cli("report", "--figures", 0, *options)
        return read_report_csv()

    return run_command


def get_section(**options):
    (section,) = make_report(Path("outputs"), **options).sections
    return section


def test_the_mean_and_sd_are_over_seeds_and_draws(run_report):
    runs = [
        make_run(make_predictions(ROWS, seed=index, seen_count=9), k=5, seed=index % 2, shot_seed=index // 2)
        for index in range(4)
    ]
    (row,) = run_report()
    for name in ("macro_f1", "macro_f1_unseen"):
        scores = [run.metrics[f"test/{name}"] for run in runs]
        assert float(row[name]) == pytest.approx(statistics.mean(scores))
        assert float(row[f"{name}_sd"]) == pytest.approx(statistics.stdev(scores))
        assert float(row[f"{name}_low"]) < float(row[name]) < float(row[f"{name}_high"])
    labels = [labelled_row.label for labelled_row in ROWS]
    assert float(row["majority_macro_f1"]) == pytest.approx(f1_score(labels, labels[:1] * 60, average="macro"))
    assert (row["runs"], row["rows"], row["rows_unseen"]) == ("4", "60", "51")


def test_other_rows_or_other_labels_are_another_table_but_another_order_is_not(run_report):
    make_run(make_predictions(ROWS), seed=0)
    make_run(make_predictions([row._replace(id="x") for row in ROWS[::-1]]), seed=1)
    make_run(make_predictions([ROWS[0]._replace(label="abusive"), *ROWS[1:]]), seed=2)
    make_run(make_predictions(make_rows(prefix="other")), seed=3)
    assert [(row["table"], row["runs"]) for row in run_report()] == [
        ("corpus-test", "2"), ("corpus-test-2", "1"), ("corpus-test-3", "1"),
    ]  # fmt: skip
    assert not Path("outputs/report/tests.csv").exists()


def test_unlabelled_rows_are_counted_and_not_scored(run_report):
    run = make_run(make_predictions([row._replace(label=None) for row in ROWS[:20]] + ROWS[20:]))
    (row,) = run_report()
    assert (row["rows"], float(row["macro_f1"])) == ("40", pytest.approx(run.metrics["test/macro_f1"]))
    assert "20 more rows" in Path("outputs/report/tables.md").read_text()


def test_a_test_set_that_was_all_in_training_has_no_unseen_score(run_report):
    make_run(make_predictions(ROWS, seen_count=60))
    (row,) = run_report()
    assert (row["rows_unseen"], row["macro_f1_unseen"]) == ("0", "")


def test_validation_scores_are_reported_without_test_labels(run_report):
    val, unlabelled_rows = make_rows(30, prefix="val"), [row._replace(label=None) for row in ROWS]
    make_run(make_predictions(unlabelled_rows), make_predictions(val), encoder="a")
    make_run(val=make_predictions(val), encoder="b")
    make_run(make_predictions(ROWS), make_predictions(val), encoder="c")
    make_run(make_predictions(unlabelled_rows), encoder="d")
    assert [(row["split"], row["encoder"]) for row in run_report()] == [
        ("test", "c"),
        *(("val", name) for name in "abc"),
    ]
    page = Path("outputs/report/index.html").read_text()
    assert "These are validation scores" in page and "neither labelled test rows nor validation rows" in page


def test_folds_are_scored_together_and_a_missing_one_is_noted(run_report):
    predictions = [make_predictions(ROWS[fold::3], seed=fold) for fold in range(3)]
    for encoder, fold_count in (("whole", 3), ("short", 2)):
        for fold in range(fold_count):
            make_run(val=predictions[fold], encoder=encoder, fold=fold, settings={"data.folds": 3})
    incomplete, complete = sorted(run_report(), key=lambda row: row["encoder"])
    targets, predicted_labels = (
        [index for part in predictions for index in getattr(part, name)] for name in ("targets", "predicted_labels")
    )
    assert float(complete["macro_f1"]) == pytest.approx(f1_score(targets, predicted_labels, average="macro"))
    assert incomplete["table"] != complete["table"] and incomplete["notes"] == "only 2 of 3 folds"


def test_failed_corrupt_and_one_class_runs_are_marked(run_report):
    valid_run = make_run(make_predictions(ROWS), seed=0)
    make_run(make_predictions(ROWS, constant_class=0), seed=1)
    make_run(seed=2)
    make_run(make_predictions(ROWS), seed=3).update(state="failed", error="The loss is not finite.")
    (make_run(make_predictions(ROWS), seed=4).path / "predictions.csv").write_text("id\n")
    (make_run(seed=5).path / "run.json").write_text("{")
    write_json(Path("outputs/hydra/sweep/0/outcome.json"), {"from": "another version"})
    shutil.copytree(valid_run, "outputs/spare/again")
    (row,) = run_report()
    assert (row["runs"], row["one_class_runs"], row["runs_left_out"]) == ("2", "1", "3")
    assert f"one class in 1 of the 2 runs averaged; the rest: {valid_run.metrics['test/macro_f1']:.3f}" in row["notes"]
    for name in ("index.html", "tables.md"):
        text = Path("outputs/report", name).read_text()
        assert all(
            word in text
            for word in ("†", "interrupted", "not finite", "damaged", "unreadable", "counts once", "hydra/sweep")
        )
    assert "one class" in Path("outputs/report/tables/corpus-test-scores.tex").read_text()


def test_columns_are_the_varying_settings_without_implied_ones():
    for adapter, settings in [
        ("full", {"optimizer.lr": 2e-5}),
        ("lora", {"optimizer.lr": 5e-4, "adapter.r": 16, "adapter.alpha": 32}),
        ("lora", {"optimizer.lr": 5e-4, "adapter.r": 8, "adapter.alpha": 16}),
    ]:
        make_run(make_predictions(ROWS), adapter=adapter, settings=settings)
    assert [system.name for system in get_section().systems] == [
        "lora, adapter.r=8, adapter.alpha=16", "lora, adapter.r=16, adapter.alpha=32", "full",
    ]  # fmt: skip


def test_systems_with_the_same_settings_but_other_training_rows_stay_apart():
    for seed, system in enumerate(("a-111111", "a-222222")):
        make_run(make_predictions(ROWS), seed=seed, record={"system": system})
    assert [system.name for system in get_section().systems] == ["xlmr, lora, id=111111", "xlmr, lora, id=222222"]


def test_cost_includes_the_source_stage_once(run_report):
    def make_stage(seconds, memory, parent, **options):
        record = {"cost": {"train_seconds": seconds, "peak_memory_gb": memory}, "parent": parent.name}
        return make_run(make_predictions(ROWS), source="hindi", record=record, **options)

    cost = {"train_seconds": 100, "peak_memory_gb": 3}
    source = make_run(make_predictions(make_rows(prefix="hindi")), data="hindi", record={"cost": cost})
    make_stage(100, 3, source, k=0)
    make_stage(5, 2, make_stage(5, 2, source, k=5), k=5, settings={"decision.threshold": 0.4})
    costs = [(row["k"], row["train_seconds"], row["peak_memory_gb"]) for row in run_report()]
    assert costs == [("0", "100", "3"), ("5", "105", "3"), ("5", "105", "3"), ("all", "100", "3")]
    shutil.rmtree(source)
    assert [row["train_seconds"] for row in run_report()] == ["100", "", ""]


def test_findings_are_in_words_and_follow_the_corrected_p(run_report):
    rows = make_rows(300)
    for encoder, accuracy in (("a", 0.6), ("b", 0.95), ("c", 0.94)):
        make_run(make_predictions(rows, accuracy), encoder=encoder)
    run_report()
    tests = read_report_csv(name="tests.csv")
    assert [(test["a"], test["b"], test["finding"]) for test in tests] == [
        ("b", "a", "A is better"), ("c", "a", "A is better"), ("c", "b", "no detectable difference"),
    ]  # fmt: skip
    smallest_p_test = min(tests, key=lambda test: float(test["p"]))
    assert float(smallest_p_test["p_holm"]) / float(smallest_p_test["p"]) == pytest.approx(3)
    run_report("--baseline", "b")
    assert [(test["a"], test["finding"]) for test in read_report_csv(name="tests.csv")] == [
        ("a", "B is better"), ("c", "no detectable difference"),
    ]  # fmt: skip


def test_a_grid_is_tested_one_setting_at_a_time():
    for k in (5, 10):
        make_run(make_predictions(ROWS), model="svm", encoder=None, adapter=None, k=k)
        for source in (None, "hindi"):
            make_run(make_predictions(ROWS), source=source, k=k)
    family = make_report(Path("outputs")).chapters[0].family
    pairs = {(comparison.first.name, comparison.second.name) for comparison in family.comparisons}
    assert len(pairs) == 3 + 2 + 2  # by k, by source and by model
    assert ("xlmr, lora, k=5", "svm, k=5") in pairs and (
        "source=hindi, xlmr, lora, k=10",
        "xlmr, lora, k=5",
    ) not in pairs


def test_plotted_systems_are_selected_by_validation_score():
    for rank in range(17):
        val = replace(
            make_predictions(ROWS, 1),
            predicted_labels=make_predictions(ROWS, 1).predicted_labels ^ [index < rank for index in range(60)],
        )
        make_run(make_predictions(ROWS, 0.5 + rank / 34), val, settings={"rank": rank})
    (chapter,) = make_report(Path("outputs")).chapters
    assert [system.name for system in chapter.section.select_systems(2)] == ["xlmr, lora, rank=0", "xlmr, lora, rank=1"]
    assert {comparison.second.name for comparison in chapter.family.comparisons} == {"xlmr, lora, rank=0"}


def test_misclassifications_are_ranked_by_confidence():
    predictions = make_predictions(ROWS, 0.6)
    make_run(predictions)
    expected = [
        (probabilities.max(), row.text)
        for probabilities, row, predicted_label, target in zip(
            predictions.probabilities, ROWS, predictions.predicted_labels, predictions.targets, strict=True
        )
        if predicted_label != target
    ]
    misclassifications = find_confident_misclassifications(get_section().systems[0])
    assert [(error.confidence, error.text) for error in misclassifications] == sorted(expected, reverse=True)[:10]


def test_published_scores_match_only_the_papers_experiment(run_report):
    paper = {"choices": {"experiment": "hindi_to_marathi"}}
    for encoder, k, record in (("muril", 0, paper), ("muril", 5, paper), ("muril", 10, {}), ("xlmr", 0, paper)):
        make_run(make_predictions(ROWS), data="hasoc_marathi", encoder=encoder, k=k, record=record)
    assert [row["published_macro_f1"] for row in run_report()] == ["0.784", "", "", ""]
    table = Path("outputs/report/tables/hasoc_marathi-test-published.md").read_text()
    assert table.count("not run") == 11 and "0.8238" in table and "375 rows" in table


def test_augmenters_and_their_guidance_are_distinguished(run_report):
    paper = {"choices": {"experiment": "malayalam_augmentation"}}
    for augment, guidance in ((None, None), ("edits", "none"), ("edits", "edit"), ("edits", "protect")):
        make_run(make_predictions(ROWS), encoder="muril", augment=augment, guidance=guidance, record=paper)
    assert {row["name"]: row["published_macro_f1"] for row in run_report()} == {
        "augment=none": "0.82",
        "augment=edits, guidance=none": "0.88",
        "augment=edits, guidance=edit": "0.89",
        "augment=edits, guidance=protect": "",
    }
