from pathlib import Path

import pytest
from helpers import get_sample_rows, run_python, write_csv

INVALID_OVERRIDES = [
    ("data.train=absent.csv", "There is no file absent.csv"),
    ("data=hasoc_marathi", "maryada data fetch hasoc_marathi"),
    ("data=sample_marathi source=hasoc_hindi k=5", "Register at"),
    ("data.train=a.csv data.test=odd.csv", "odd.csv, row 3: unknown label 'maybe'"),
    ("data.train=typo.csv", "row 302: no other row has the label 'abusve'"),
    ("data.train=a.csv data.text_column=body", "no column 'body'"),
    ("data.train=a.csv data.label_column=verdict", "no column 'verdict'"),
    ("data.train=a.csv data.positive=rude", "data.positive=rude is not among the labels"),
    ("data=sample_marathi source=sample_hindi k=500", "k=500 is more than the 82"),
    ("data=sample_marathi k=0", "needs source="),
    ("data=sample_marathi k=five", "k must be an integer ≥ 0 or all"),
    ("data=sample_marathi optimizer.rl=1", "Did you mean optimizer.lr?"),
    ("data=sample_marathi encodr=muril", "Did you mean encoder?"),
    ("data=sample_maratih", "Did you mean sample_marathi?"),
    ("data=sample_marathi source=hindi", "There is no source=hindi"),
    ("data=sample_marathi k=5,10", "maryada train -m"),
    ("data.train=हिंदी.csv", "There is no file हिंदी.csv"),
    ("data=sample_marathi data.batch_size=0", "data.batch_size must be"),
    ("data=sample_marathi data.split=paper", "No paper has its own split"),
    ("data=sample_marathi data.fold=2", "needs data.folds"),
    ("data=sample_marathi +trainer.limit_train_batches=2", "not supported"),
    ("data.train=empty.csv", "empty.csv has no rows"),
    ("data.train=a.csv data.val=empty.csv", "empty.csv has no rows"),
    ("data.train=a.csv data.test=empty.csv", "test split would be empty"),
    ("data.train=same.csv", "split is empty"),
    ("data=sample_marathi source_run=nowhere k=0", "not a run directory"),
    ("data=sample_marathi +data.test=a.csv", "is for data=custom"),
    ("", "Choose a corpus"),
]


def list_imported_modules(command, status=0):
    imports = run_python("-X", "importtime", "-m", "maryada", *command.split(), status=status).stderr
    return {line.rpartition("|")[2].strip() for line in imports.splitlines()}


@pytest.mark.parametrize(("overrides", "message"), INVALID_OVERRIDES)
def test_invalid_overrides_print_one_error_before_any_run(cli, overrides, message):
    write_csv("a.csv", get_sample_rows())
    write_csv("typo.csv", [*get_sample_rows(), ["एक", "abusve"]])
    write_csv("odd.csv", [["एक", "abusive"], ["दो", "maybe"]])
    write_csv("same.csv", [["एक", "abusive"], ["दो", "not_abusive"]] * 9)
    write_csv("empty.csv", [])
    result = cli("train", *overrides.split(), status=1)
    assert result.err.startswith("Error: ") and result.err.count("Error") == 1 and message in result.err
    assert not Path("outputs/runs").exists()


@pytest.mark.parametrize(
    ("command", "status"),
    [("--help", 0), ("train --help", 0), ("runs .", 1), ("train data=sample_tamil source=sample_hindi k=999", 1)],
)
def test_help_and_errors_import_no_slow_library(command, status):
    modules = list_imported_modules(command, status)
    assert "typer" in modules and not modules & {"torch", "transformers", "sklearn", "pandas"}


def test_help_imports_no_numpy():
    assert not list_imported_modules("--help") & {"numpy", "torch"}


def test_hydras_flags_work(cli):
    assert "lr: 2.0e-05" in cli("train", "adapter=full", "--cfg", "job", "--resolve").out
    assert "indicbert_v3" in cli("train", "--help").out


def test_an_unsupported_component_argument_is_reported(cli, fast_overrides):
    assert "use_dora" in cli("train", *fast_overrides, "+adapter.use_dora=true", status=1).err
    incompatible = ["model=svm", "+model.estimator.penalty=l1", "+model.estimator.loss=hinge"]
    assert "Error: model.estimator" in cli("train", *fast_overrides, *incompatible, status=1).err
