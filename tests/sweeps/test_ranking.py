import shlex
import statistics
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
from report.synthetic_runs import CLASSES, make_predictions, make_rows, make_run
from scipy.special import logit

from maryada.corpus.readers import SAMPLES
from maryada.files import write_text
from maryada.report.contents import make_report
from maryada.runs.predictions import Predictions
from maryada.runs.run_directory import find_runs

SEARCH = [
    "data=sample_hindi",
    "model=logreg",
    "-m",
    "test=false",
    "model.estimator.C=1e-6,10",
    "model.estimator.class_weight=null",
]


def test_the_best_setting_is_averaged_over_folds_and_its_commands_work(train, cli):
    runs = train(*SEARCH, "data.folds=2", "data.fold=0,1", "decision.aim=macro_f1")[2:]
    lines = cli("runs", "--best").out.splitlines()
    assert lines[3].split()[:3:2] == [f"{statistics.mean(run.metrics['val/macro_f1'] for run in runs):.4f}", "2"]
    winner, final = (shlex.split(line)[1:] for line in lines if line.startswith("  maryada train"))
    assert "model.estimator.C=10" in winner and "test: macro-F1" in cli(*winner).err
    assert any(argument.startswith("decision.threshold=") for argument in final)
    assert "300 train, 0 val" in cli(*final).err


def test_pruning_keeps_scores_the_best_and_any_source(train, cli):
    source = train("data=sample_hindi", "model=logreg", "model.estimator.C=1e-7", "model.estimator.class_weight=null")
    child = train("data=sample_marathi", f"source_run={source.path}", "k=0")
    worse, best = train(*SEARCH)
    assert cli("runs", "--prune", "--dry-run").out.split() == [str(worse.path.relative_to(Path.cwd()))]
    assert worse.model.exists()
    cli("runs", "--prune")
    assert {run.name for run in find_runs(Path("outputs")) if run.model.exists()} == {
        source.name,
        child.name,
        best.name,
    }
    assert "val/macro_f1" in worse.metrics and "Making" not in cli("train", *SEARCH).err
    assert "maryada resume" in cli("predict", worse.path, "--text", "x", status=1).err


def test_a_threshold_means_the_same_in_the_final_fit(train):
    validated, final = (
        train("data=sample_hindi", "model=svm", f"data.fit_on={rows}") for rows in ("train", "train+val")
    )
    log_odds = [logit(Predictions.read(run.path / "predictions.csv").probabilities[:, 1]) for run in (validated, final)]
    assert log_odds[1].std() == pytest.approx(log_odds[0].std(), rel=0.1)


def test_the_final_fit_of_a_transfer_keeps_its_source(train, fast_overrides, cli):
    run = train(*fast_overrides, "source=sample_marathi", "trainer.max_epochs=3")
    commands = [shlex.split(line)[2:] for line in cli("runs", "--best").out.splitlines() if "train+val" in line]
    final = train(*next(arguments for arguments in commands if "source=sample_marathi" in arguments))
    assert final.record["parent"] == run.record["parent"]
    assert final.record["cost"]["steps"] == 9 * run.record["cost"]["best_epoch"]


def test_runs_that_validate_on_different_rows_are_never_pooled(train, cli):
    overrides = [f"data.train={SAMPLES / 'sample_hindi_train.csv'}", "model=svm"]
    assert train(*overrides).record["system"] != train(*overrides, "data.test=none").record["system"]
    assert cli("runs", "--best").out.count("To train the best") == 2


def test_pruning_deletes_the_parents_of_outranked_decision_runs(train, cli):
    best = train(*SEARCH, "decision.calibrate=true")[1]
    cli("runs", "--prune")
    assert {run.name for run in find_runs(Path("outputs")) if run.model.exists()} <= {best.name, best.record["parent"]}


def make_validated_run(name, wrong_rows, classes=CLASSES, seen_rows=range(40), settings=None):
    """A run with weights, whose 60 validation rows are predicted correctly except for the indices in `wrong_rows`."""
    correct = make_predictions(make_rows(classes=classes), 1, classes=classes)
    predicted_labels = (correct.predicted_labels + np.isin(range(60), wrong_rows)) % len(classes)
    val = replace(correct, predicted_labels=predicted_labels, seen=np.isin(range(60), seen_rows))
    record = {"overrides": [f"name={name}"], "choices": {}, "config_dir": None, "data": {"checksum": "0" * 64}}
    settings = {"name": name, "decision.calibrate": False} | (settings or {})
    run = make_run(make_predictions(make_rows(prefix="test")), val, settings=settings, record=record)
    write_text(run.model / "weights", name)
    run.record_model_checksums()
    return run


@pytest.mark.parametrize(("select_on", "winner"), [("unseen", "generalises"), ("all", "memorises")])
def test_ranking_pruning_and_the_report_choose_on_the_same_rows(cli, select_on, winner):
    runs = {
        name: make_validated_run(name, wrong_rows, settings={"data.select_on": select_on})
        for name, wrong_rows in (("memorises", range(55, 60)), ("generalises", range(10)))
    }
    assert f"maryada train name={winner}\n" in cli("runs", "--best", "--prune").out
    assert [name for name, run in runs.items() if run.model.exists()] == [winner]
    assert make_report(Path("outputs")).sections[0].sort_by_validation()[0].settings["name"] == winner


def test_unseen_rows_that_lack_a_rare_class_rank_by_the_others(cli):
    seen_rows = [*range(40), *range(2, 60, 4)]  # with every row of class c
    make_validated_run("memorises", [56, 57], "abc", seen_rows)
    make_validated_run("generalises", range(10), "abc", seen_rows)
    output = cli("runs", "--best").out
    assert "maryada train name=generalises\n" in output and "lack class c" in output and "macro-F1" not in output


def test_a_run_with_no_unseen_validation_row_is_named_and_keeps_its_weights(cli):
    leaked = make_validated_run("leaked", [], seen_rows=range(60))
    make_validated_run("honest", range(50, 60))
    result = cli("runs", "--best", "--prune")
    assert "name=leaked" not in result.out and leaked.name in result.err and leaked.model.exists()


@pytest.mark.parametrize(
    "content", ['{"format": 1, "sta', "", "[]", '{"format": 1, "state": "finished", "overrides": []}']
)
def test_an_unreadable_record_is_named_and_the_others_are_ranked(cli, content):
    best, worse, corrupt = (make_validated_run(f"run{count}", range(60 - count, 60)) for count in (1, 2, 3))
    (corrupt.path / "run.json").write_text(content)
    result = cli("runs", "--best", "--prune")
    assert "maryada train name=run1\n" in result.out and f"{corrupt.name} is unreadable" in result.err
    assert [run.model.exists() for run in (best, worse, corrupt)] == [True, False, True]


@pytest.mark.parametrize("in_experiment", [False, True])
def test_the_commands_printed_after_an_ensemble_run(cli, in_experiment):
    sweep = "ensemble: weighted\ndata: {folds: 2}\ndecision: {aim: macro_f1}\n"
    sweep += "hydra: {sweeper: {params: {model: 'svm,logreg', data.fold: '0,1'}}}"
    write_text(Path("mine/experiment/joined.yaml"), f"# @package _global_\n{sweep}\n")
    options = (
        ["--config-dir", "mine", "experiment=joined"] if in_experiment else ["model=svm,logreg", "ensemble=weighted"]
    )
    cli("train", "-m", *options, "data=sample_tamil")
    lines = cli("runs", "--best").out.splitlines()
    winner, final = (shlex.split(line)[1:] for line in lines if line.startswith("  maryada train"))
    assert "Already finished" in cli(*winner).err and "130 train, 0 val" in cli(*final).err
