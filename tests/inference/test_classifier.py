import json
import multiprocessing
import pickle
from dataclasses import replace

import numpy as np
import pyarrow as pa
import pytest
from helpers import get_sample_rows, read_csv, write_csv

from maryada import Classifier
from maryada.errors import MaryadaError
from maryada.models.decision import Decision
from maryada.models.manifest import Manifest
from maryada.text.scripts import measure_script_shares

BLANK_TEXTS = ["", " \u200d", "@viewer", "@राहुल_शर्मा", "https://example.com"]


@pytest.mark.parametrize("table", [{"text": ["एक", "दो"]}, pa.table({"text": ["एक"]}), {"एक"}, np.array([["एक"]])])
def test_a_table_is_refused_as_texts(svm, table):
    with pytest.raises(MaryadaError, match="pass its text column"):
        Classifier.load(svm).predict(table)


def test_a_data_frame_is_refused_and_its_column_is_accepted(svm):
    frame = pytest.importorskip("pandas").DataFrame({"text": ["एक", "दो"]}, index=[5, 3])
    with pytest.raises(MaryadaError, match="not a DataFrame"):
        Classifier.load(svm).predict(frame)
    assert len(Classifier.load(svm).predict(frame["text"])) == 2


def test_classical_models_work_in_a_process_pool(svm, train, make_tiny_encoder):
    texts = [text for text, _ in get_sample_rows()[:4]]
    classifier = Classifier.load(svm)
    with multiprocessing.get_context("spawn").Pool(1) as pool:
        assert pool.map(classifier.predict, texts) == [classifier.predict(text) for text in texts]
    subwords = Classifier.load(
        train("data=sample_hindi", "model=svm", f"model.features.tokenizer={make_tiny_encoder()}")
    )
    assert np.array_equal(pickle.loads(pickle.dumps(subwords)).predict_proba(texts), subwords.predict_proba(texts))


def test_joiners_and_full_width_letters_do_not_change_the_probabilities(svm):
    text = "तू बेवकूफ है idiot"
    variants = [text, "\u200c".join(text), "\u200d".join(text), text.replace("idiot", "ｉｄｉｏｔ")]
    assert len(np.unique(Classifier.load(svm).predict_proba(variants), axis=0)) == 1


@pytest.mark.parametrize("treatment", ["drop", "keep"])
def test_blank_texts_are_never_flagged_and_are_counted(train, cli, treatment):
    write_csv(
        "train.csv", [[text, "NOT" if index % 9 == 0 else "HOF"] for index, (text, _) in enumerate(get_sample_rows())]
    )
    settings = [f"data.normalise.{name}={treatment}" for name in ("handles", "links")]
    run = train("data.train=train.csv", "model=logreg", "model.estimator.class_weight=null", *settings)
    classifier = Classifier.load(run)
    assert classifier.decide(classifier.compute_probabilities([""])) == ["HOF"]
    write_csv("a.csv", enumerate([*BLANK_TEXTS, "😡"]), ["id", "text"])
    assert "5 rows had no text" in cli("predict", run.path, "a.csv", "-o", "b.csv").err
    assert [row["prediction"] for row in read_csv("b.csv")] == ["NOT"] * 5 + ["HOF"]
    zero_threshold = replace(classifier, manifest=replace(classifier.manifest, decision=Decision(threshold=0.0)))
    assert zero_threshold.predict(["", "एक"]) == ["NOT", "HOF"]


def test_a_blank_text_gets_the_harmless_category(train):
    labels = ["Misogyny", "Misogyny", "Misogyny", "Xenophobia", "None-of-the-above"]
    write_csv("train.csv", [[text, labels[index % 5]] for index, (text, _) in enumerate(get_sample_rows())])
    run = train("data.train=train.csv", "model=logreg", "model.estimator.class_weight=null")
    assert Classifier.load(run).predict("@viewer") == ["None-of-the-above"]


def test_rows_in_a_script_that_is_rare_in_training_are_counted(train, cli):
    run = train("data=sample_hindi", "model=svm")
    write_csv("a.csv", [["tu pagal hai", "HOF"], ["@user_name तू पागल", "HOF"], ["நன்றி", "NOT"], ["accha", "NOT"]])
    manifest = Manifest.read(run.model)
    replace(manifest, script_shares=None).write(run.model)
    assert "script" not in cli("predict", run.path, "a.csv").err
    replace(manifest, script_shares=measure_script_shares(["एक"] * 99 + ["ek"])).write(run.model)
    expected = "2 rows in the Latin script, which only 1.0% of the training texts use"
    assert expected in cli("predict", run.path, "a.csv").err and expected in cli("evaluate", run.path, "a.csv").out
    result = json.loads(cli("evaluate", run.path, "a.csv", "--json").out)
    assert result["input_counts"]["rare_scripts"] == {"Latin": 2, "Tamil": 1}
