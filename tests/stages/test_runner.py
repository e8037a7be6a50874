import random
import shutil
from pathlib import Path

import pytest
from helpers import get_sample_rows, read_csv, read_result_bytes, write_csv
from sklearn.metrics import f1_score

from maryada.errors import MaryadaError
from maryada.runs.run_directory import find_runs

SVM = ["data=sample_tamil", "model=svm"]
CUSTOM_FILES = ["data.train=train.csv", "data.test=test.csv"]


def get_model_mtime(run):
    return (run.model / "model.json").stat().st_mtime_ns


def test_the_run_directory_holds_the_documented_files(train, fast_overrides):
    run = train(*fast_overrides)
    assert {path.name for path in run.path.iterdir()} == {
        *("config.yaml", "run.json", "metrics.json", "predictions.csv", "val_predictions.csv"),
        *("curves.csv", "train.log", "model"),
    }
    rows = read_csv(run.path / "predictions.csv")
    assert list(rows[0]) == ["id", "text", "label", "prediction", "p_not_abusive", "p_abusive", "seen_in_train"]
    expected = f1_score([row["label"] for row in rows], [row["prediction"] for row in rows], average="macro")
    assert run.metrics["test/macro_f1"] == pytest.approx(expected)
    assert (run.record["format"], run.state, run.record["resumed_at"]) == (2, "finished", [])
    assert "Epoch 1/1" in (run.path / "train.log").read_text()


def test_only_result_affecting_settings_change_the_run(train, fast_overrides, make_tiny_encoder):
    run = train(*fast_overrides)
    original_mtime = get_model_mtime(run)
    shutil.copytree(make_tiny_encoder(), "renamed")
    incidental_overrides = [
        "data.num_workers=1",
        "checkpoint.every_n_steps=3",
        "shot_seed=4",
        "shots.lr=0.1",
        "encoder.name=renamed",
        "rates.full=1",
        "adapter.alpha=32.0",
    ]
    assert train(*fast_overrides, *incidental_overrides) == run and get_model_mtime(run) == original_mtime
    variants = [train(*fast_overrides, override) for override in ("seed=1", "adapter.r=4", "data.split_seed=1")]
    assert len({run, *variants}) == 4


def test_settings_that_a_model_ignores_make_no_variants(train, fast_overrides):
    assert train(*SVM) == train(*SVM, "encoder=muril", "adapter=full", "optimizer.lr=1", "data.batch_size=4")
    assert train(*fast_overrides, "adapter=frozen") == train(*fast_overrides, "adapter=frozen", "trainer.max_epochs=25")


def test_splits_follow_split_seed_and_not_seed(train):
    ids = [
        [row["id"] for row in read_csv(train(*SVM, override).path / "val_predictions.csv")]
        for override in ("seed=0", "seed=1", "data.split_seed=1")
    ]
    assert ids[0] == ids[1] != ids[2]


def test_a_test_file_is_scored_when_it_arrives_without_training_again(train):
    rows = get_sample_rows()
    write_csv("train.csv", rows[:200])
    run = train("data.train=train.csv", "data.test=none", "model=svm")
    original_mtime = get_model_mtime(run)
    assert not (run.path / "predictions.csv").exists()
    write_csv("test.csv", [[text] for text, _ in rows[190:]], ["text"])
    assert train(*CUSTOM_FILES, "model=svm") == run
    assert len(read_csv(run.path / "predictions.csv")) == 110 and "test/macro_f1" not in run.metrics
    write_csv("test.csv", rows[190:])
    assert train(*CUSTOM_FILES, "model=svm") == run
    assert (run.metrics["test/rows"], run.metrics["test/rows_unseen"]) == (110, 100)
    assert get_model_mtime(run) == original_mtime
    assert train("data.train=train.csv", "data.test=none", "model=svm").metrics["test/rows"] == 110


def test_test_false_scores_validation_only(train):
    run = train(*SVM, "test=false")
    assert not any(key.startswith("test") for key in run.metrics) and not (run.path / "predictions.csv").exists()


def test_test_labels_affect_no_model_or_selection(train, fast_overrides, cli):
    rows = get_sample_rows()
    write_csv("train.csv", rows[:200])
    shuffled = random.Random(0).sample([label for _, label in rows[200:]], 100)
    outcomes = []
    for directory, test in (
        ("a", rows[200:]),
        ("b", [[row[0], label] for row, label in zip(rows[200:], shuffled, strict=True)]),
    ):
        write_csv("test.csv", test)
        overrides = [*fast_overrides, "data=custom", *CUSTOM_FILES, f"output_dir={directory}", "trainer.max_epochs=3"]
        runs = [
            *train(*overrides, "-m", "model=transformer,svm", "decision.aim=macro_f1", "decision.calibrate=true"),
            train(*overrides, "source=sample_marathi", "k=5", "data.extra=[sample_tamil]"),
        ]
        cli("ensemble", runs[0].path, runs[1].path, "-o", f"{directory}/both", "--aim", "macro_f1")
        all_runs = find_runs(Path(directory))
        outcomes.append(
            {
                "models": [
                    {path.name: path.read_bytes() for path in sorted(run.model.rglob("*.*"))} for run in all_runs
                ],
                "predictions": [
                    [{**row, "label": ""} for row in read_csv(run.path / "predictions.csv")] for run in all_runs
                ],
                "choice": cli("runs", directory, "--best").out.replace(f"output_dir={directory}", ""),
                "score": runs[1].metrics["test/macro_f1"],
            }
        )
    assert outcomes[0].pop("score") != outcomes[1].pop("score")
    assert outcomes[0] == outcomes[1]


def test_corrupt_scores_are_recomputed_and_a_corrupt_model_is_retrained(train, fast_overrides):
    run = train(*fast_overrides)
    expected, original_mtime = read_result_bytes(run), get_model_mtime(run)
    (run.path / "predictions.csv").write_text("")
    assert read_result_bytes(train(*fast_overrides)) == expected and get_model_mtime(run) == original_mtime
    (run.model / "weights.safetensors").write_bytes(b"lost")
    assert read_result_bytes(train(*fast_overrides)) == expected and get_model_mtime(run) != original_mtime
    (run.path / "run.json").write_text("")
    assert read_result_bytes(train(*fast_overrides)) == expected
    assert len(list(Path("outputs/superseded").iterdir())) == 2 and find_runs(Path("outputs")) == [run]


def test_predicting_one_class_is_reported(cli):
    assert (
        "predicts one class"
        in cli(
            "train", "data=sample_hindi", "model=logreg", "model.estimator.C=1e-9", "model.estimator.class_weight=null"
        ).err
    )
    assert "predicts one class" in cli("runs").out


def test_a_run_can_skip_its_model_and_make_it_later(train):
    run = train(*SVM, "save_model=false")
    finished = run.record["finished"], run.record["seconds"]
    assert not run.model.exists() and "test/macro_f1" in run.metrics
    train(*SVM, "save_model=false")
    assert (run.record["finished"], run.record["seconds"]) == finished
    assert train(*SVM).model.exists()


def test_extra_rows_join_training_by_meaning_without_held_out_texts(train):
    rows = get_sample_rows()
    write_csv("train.csv", rows[:100])
    write_csv("test.csv", rows[100:150])
    aliases = {"abusive": "HOF", "not_abusive": "not offensive"}
    write_csv("more.csv", [[text + " !!", aliases[label]] for text, label in rows[:200]], ["Tweet", "Class"])
    data = train(*CUSTOM_FILES, "model=svm", "data.extra=[more.csv,sample_marathi]").record["data"]
    assert data["dropped"] == {"more: among the validation or test texts": 10 + 50}
    assert data["rows"] == {"train": 90 + 140 + 150, "val": 10, "test": 50}
    write_csv("more.csv", [[text, "0"] for text, _ in rows])
    with pytest.raises(MaryadaError, match=r"the label '0' of more\.csv has no known meaning"):
        train(*CUSTOM_FILES, "model=svm", "data.extra=[more.csv]")


def test_a_threshold_reuses_the_model_and_is_saved_with_it(train, cli):
    base_run = train("data=sample_hindi", "model=svm")
    original_mtime = get_model_mtime(base_run)
    tuned = train("data=sample_hindi", "model=svm", "decision.aim=recall", "decision.at=0.5")
    assert get_model_mtime(base_run) == original_mtime and tuned.record["parent"] == base_run.name
    assert 0.5 <= tuned.metrics["val/recall/abusive"] < base_run.metrics["val/recall/abusive"]
    cli("predict", tuned.path, tuned.path / "predictions.csv", "-o", "again.csv")
    assert all(row["prediction"] == row["prediction_input"] for row in read_csv("again.csv"))


def test_a_threshold_is_never_selected_on_training_rows(train):
    with pytest.raises(MaryadaError, match="no validation split"):
        train(*SVM, "data.fit_on=train+val", "decision.aim=macro_f1")
    write_csv("train.csv", get_sample_rows())
    with pytest.raises(MaryadaError, match="fitted on"):
        train("data.train=train.csv", "data.val=train.csv", "data.test=none", "model=svm", "decision.calibrate=true")


def test_a_file_with_an_indic_name_gets_a_readable_run(train):
    write_csv("टिप्पणियाँ.csv", get_sample_rows())
    assert train("data.train='टिप्पणियाँ.csv'", "model=svm").name.startswith("custom-svm-seed0-")
