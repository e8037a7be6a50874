from pathlib import Path

import numpy as np
import pytest
from helpers import get_sample_rows, read_csv, read_result_bytes, write_csv

from maryada import Classifier
from maryada.errors import MaryadaError
from maryada.runs.predictions import Predictions
from maryada.runs.run_directory import find_runs
from maryada.runs.text_hashes import SeenTexts


@pytest.fixture
def transfer(fast_overrides):
    return [*fast_overrides, "source=sample_tamil", "data=sample_marathi"]


def test_a_sweep_trains_its_source_once_and_scores_k_zero_once(train, transfer, fast_overrides):
    runs = train(*transfer, "-m", "k=0,5", "shot_seed=0,1", "shots.steps=1,2")
    assert (len(runs), len(set(runs)), len(find_runs(Path("outputs")))) == (8, 5, 6)
    assert {run.record["parent"] for run in runs} == {train(*fast_overrides).name}
    assert [run.record["cost"]["steps"] for run in runs[4:6]] == [1, 2]
    assert not any(key.startswith("val") for run in runs for key in run.metrics)


@pytest.mark.parametrize("adapter", ["lora", "full", "frozen"])
def test_a_job_gives_the_same_result_alone_and_in_a_sweep(train, transfer, adapter):
    middle = train(*transfer, f"adapter={adapter}", "-m", "k=10,5,0")[1]
    assert read_result_bytes(train(*transfer, f"adapter={adapter}", "k=5", "output_dir=alone")) == read_result_bytes(
        middle
    )


def test_the_second_stage_starts_from_the_source(train, transfer):
    zero_shot, low_rate, tuned = (
        train(*transfer, *overrides) for overrides in (["k=0"], ["k=5", "shots.lr=1e-12"], ["k=5", "shots.lr=1e-2"])
    )
    zero_shot, low_rate, tuned = (
        Predictions.read(run.path / "predictions.csv").probabilities for run in (zero_shot, low_rate, tuned)
    )
    assert np.abs(zero_shot - low_rate).max() < 1e-3 < np.abs(zero_shot - tuned).max()


def test_every_model_gets_the_same_shots(train, transfer):
    transformer_run, svm_run = train(*transfer, "k=5", "seed=1"), train(*transfer, "k=5", "model=svm")
    texts = [text for text, _ in get_sample_rows("marathi")]
    transformer_shots, svm_shots = (
        SeenTexts.read(run.model).compute_seen_mask(texts) for run in (transformer_run, svm_run)
    )
    assert np.array_equal(transformer_shots, svm_shots) and transformer_shots.sum() == 10


def test_labels_are_mapped_by_meaning_and_k_zero_uses_no_target_label(train, svm):
    rows = [[text, {"abusive": 0, "not_abusive": 1}[label]] for text, label in get_sample_rows("marathi")]
    write_csv("test.csv", rows[100:] + [[text, 0] for text, _ in get_sample_rows()[:7]])
    target = [
        "data.train=train.csv",
        "data.test=test.csv",
        "data.positive=0",
        "source=sample_hindi",
        "model=svm",
        "k=0",
    ]
    write_csv("train.csv", rows[:100])
    run = train(*target)
    predictions = read_csv(run.path / "predictions.csv")
    source = Classifier.load(svm).predict([row["text"] for row in predictions])
    assert [row["prediction"] for row in predictions] == [
        {"abusive": "0", "not_abusive": "1"}[label] for label in source
    ]
    assert run.metrics["test/rows"] - run.metrics["test/rows_unseen"] == 7
    write_csv("train.csv", [[text, 1 - label] for text, label in rows[:100]])
    assert train(*target) == run


def test_unmatched_labels_are_reported(train, fast_overrides, cli):
    write_csv("a.csv", [[text, "abc"[index % 3]] for index, (text, _) in enumerate(get_sample_rows())])
    overrides = [*fast_overrides, "data=custom", "data.train=a.csv", "source=sample_tamil"]
    with pytest.raises(MaryadaError, match="cannot be matched by meaning"):
        train(*overrides, "k=0")
    assert not Path("outputs/runs").exists()
    assert "head starts afresh" in cli("train", *overrides, "k=5").err


def test_source_run_is_the_same_stage_and_brings_its_own_settings(train, transfer, fast_overrides):
    source = train(*fast_overrides, "adapter.r=4", "head=cls")
    by_name = train(*transfer, "adapter.r=4", "head=cls", "k=5")
    by_directory = train("data=sample_marathi", f"source_run={source.path}", "k=5", "output_dir=other")
    assert read_result_bytes(by_directory) == read_result_bytes(by_name) and by_directory.name == by_name.name
    zero_shot = ["data=sample_marathi", f"source_run={source.path}", "k=0"]
    assert train(*zero_shot) == train(*zero_shot, "trainer.max_epochs=9")
    with pytest.raises(MaryadaError, match=r"adapter\.r=8 differs from the source run"):
        train("data=sample_marathi", f"source_run={source.path}", "k=5", "adapter.r=8")


def test_all_target_rows_after_a_source_are_validated(train, transfer):
    assert train(*transfer).metrics["val/rows"] == 15


def test_a_run_on_a_reused_outdated_source_is_also_outdated(train, cli, raise_version):
    train("data=sample_hindi", "model=svm")
    raise_version("classical_fit")
    command = ["train", "source=sample_hindi", "data=sample_marathi", "model=svm", "k=0"]
    assert "trained again" not in cli(*command, "reuse=true").err
    assert cli(*command).err.count("trained again") == 2


def test_shots_without_a_source_follow_the_trainer_and_unused_overrides_are_named(train, fast_overrides, cli):
    assert train(*fast_overrides, "k=20", "trainer.max_steps=2").record["cost"]["steps"] == 2
    assert "Not used by this run: shots.epochs." in cli("train", *fast_overrides, "k=20", "shots.epochs=9").err
    assert "Not used" not in cli("train", *fast_overrides, "source=sample_hindi", "k=5", "shots.epochs=2").err


def test_a_source_run_cannot_be_credited_to_another_encoder(train, fast_overrides, make_tiny_encoder):
    target = ["data=sample_marathi", f"source_run={train(*fast_overrides, 'data.normalise.emoji=drop').path}", "k=5"]
    with pytest.raises(MaryadaError, match="differs from the source run"):
        train(*target, "encoder.name=google/muril-base-cased")
    with pytest.raises(MaryadaError, match="is not the one"):
        train(*target, f"encoder.name={make_tiny_encoder('bert-mlm')}")
    assert Classifier.load(train(*target)).manifest.normaliser.emoji == "drop"


def test_validation_rows_can_be_the_test_set(train, cli):
    held_out = read_csv(train("data=sample_marathi", "model=svm").path / "val_predictions.csv")
    run = train("source=sample_hindi", "data=sample_marathi", "model=svm", "k=50", "data.test_on=val")
    assert [row["id"] for row in read_csv(run.path / "predictions.csv")] == [row["id"] for row in held_out]
    assert run.metrics["test/rows_unseen"] == len(held_out)
    assert "sample_marathi, 15 validation rows" in cli("report").out
