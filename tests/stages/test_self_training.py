from pathlib import Path

import numpy as np
import pytest
from helpers import get_sample_rows, read_csv, read_result_bytes, write_csv
from scipy.special import logit

from maryada import Classifier
from maryada.errors import MaryadaError
from maryada.runs.predictions import Predictions
from maryada.stages.self_training import select_confident_indices

TRANSFER = ["source=sample_hindi", "data=sample_marathi", "model=svm"]
SELF_TRAINED = ["self_training=svm", "self_training.share=0.4"]


def test_the_most_confident_rows_of_each_class_are_selected():
    negative_indices, positive_indices = select_confident_indices(np.array([-3, 0.1, -1, 5, -2, 2, -0.5, 4]), keep=0.5)
    assert (negative_indices.tolist(), positive_indices.tolist()) == ([0, 4], [3, 7])
    with pytest.raises(MaryadaError, match=r"self_training\.share"):
        select_confident_indices(np.array([-1.0, -2.0]), keep=0.5)


def test_teacher_and_student_are_weighted_equally(train):
    teacher, run = train(*TRANSFER, "k=0"), train(*TRANSFER, "k=0", *SELF_TRAINED)
    assert run.record["parent"] == teacher.name and len(run.record["sources"]) == 1
    pool, predictions = [text for text, _ in get_sample_rows("marathi")], Predictions.read(run.path / "predictions.csv")
    teacher_log_odds, student_log_odds = (
        logit(Classifier.load(model).predict_proba(pool + [row.text for row in predictions.rows])[:, 1])
        for model in (teacher, run.model / "members" / "1")
    )
    pool_slice, test_slice = slice(len(pool)), slice(len(pool), None)
    teacher_log_odds -= np.quantile(teacher_log_odds[pool_slice], 0.6)
    expected = (
        teacher_log_odds + student_log_odds * teacher_log_odds[pool_slice].std() / student_log_odds[pool_slice].std()
    )[test_slice] / 2
    assert logit(predictions.probabilities[:, 1]) == pytest.approx(expected, abs=1e-5)
    assert np.mean((student_log_odds > 0)[pool_slice] == (teacher_log_odds > 0)[pool_slice]) > 0.8


def test_no_label_of_the_target_is_read_and_its_texts_count_as_seen(train):
    rows = get_sample_rows("marathi")
    write_csv("test.csv", rows[95:])
    command = ["source=sample_hindi", "data.train=train.csv", "data.test=test.csv", "model=svm", "k=0", *SELF_TRAINED]
    write_csv("train.csv", rows[:100])
    run = train(*command)
    assert run.metrics["test/rows"] - run.metrics["test/rows_unseen"] == 5
    flipped = {"abusive": "not_abusive", "not_abusive": "abusive"}
    write_csv("train.csv", [[text, flipped[label]] for text, label in rows[:100]])
    assert read_result_bytes(train(*command, "output_dir=flipped")) == read_result_bytes(run)


def test_a_transformer_with_shots_is_exported_explained_and_reported(train, fast_overrides, cli):
    command = [*fast_overrides, "source=sample_hindi", "k=5", "self_training.share=0.5"]
    train(*command[:-1])
    run = train(*command, "self_training=svm")
    predictions = Predictions.read(run.path / "predictions.csv")
    cli("export", run.path, "exported", "--keep-rare-terms")
    exported = Classifier.load("exported")
    assert exported.predict_proba([row.text for row in predictions.rows]) == pytest.approx(predictions.probabilities)
    assert "model-labelled" in Path("exported/README.md").read_text()
    assert exported.explain(predictions.rows[0].text)[0].method == "deleting words"
    assert train(*command, "self_training=svm", "decision.threshold=0.3").record["parent"] == run.name
    cli("report")
    assert {row["self_training"] for row in read_csv("outputs/report/summary.csv") if row["k"] == "5"} == {"", "svm"}


def test_what_cannot_be_self_trained_is_refused_before_training(train):
    with pytest.raises(MaryadaError, match="k shots leave over"):
        train(*TRANSFER, "self_training=svm")
    with pytest.raises(MaryadaError, match="nothing corrects"):
        train(*TRANSFER, "k=0", "self_training=svm")
    write_csv("a.csv", [[text, "abc"[index % 3]] for index, (text, _) in enumerate(get_sample_rows())])
    with pytest.raises(MaryadaError, match="abusive or not"):
        train("data.train=a.csv", "model=svm", "k=5", "self_training=svm")
    assert not Path("outputs/runs").exists()
