import numpy as np
import pytest
from helpers import get_sample_rows, run_python
from scipy.special import softmax
from sklearn.ensemble import GradientBoostingClassifier
from sklearn.linear_model import LogisticRegression
from sklearn.naive_bayes import MultinomialNB
from sklearn.preprocessing import normalize

from maryada import Classifier
from maryada.models.classical.estimator import compute_class_scores, convert_to_arrays, select_columns
from maryada.models.classical.tfidf import Tfidf
from maryada.runs.predictions import Predictions

FEATURES = {"tokenizer": "indicnlp", "words": 2, "characters": 3, "min_df": 1, "sublinear": True, "contrast": 0.5}


@pytest.mark.parametrize("class_count", [2, 4])
@pytest.mark.parametrize(
    "estimator", [LogisticRegression(), GradientBoostingClassifier(n_estimators=8, random_state=0)]
)
def test_plain_arrays_give_scikit_learns_probabilities(estimator, class_count):
    texts = [text for text, _ in get_sample_rows()]
    features = Tfidf(FEATURES)
    targets = [len(text) % class_count for text in texts[:200]]
    estimator.fit(features.fit_transform(texts[:200], targets), targets)
    unseen = features.transform([*texts[200:], ""])
    assert softmax(compute_class_scores(convert_to_arrays(estimator, class_count), unseen), 1) == pytest.approx(
        estimator.predict_proba(unseen), abs=1e-5
    )


def test_contrast_weighs_terms_by_naive_bayes_and_is_saved(tmp_path):
    texts, targets = zip(*((text, int(label == "abusive")) for text, label in get_sample_rows()), strict=True)
    words = {**FEATURES, "characters": 0}
    unweighted = Tfidf({**words, "contrast": 0}).fit_transform(texts, targets).toarray()
    ratios = np.diff(MultinomialNB().fit(unweighted > 0, targets).feature_log_prob_, axis=0)
    features = Tfidf(words)
    fitted = features.fit_transform(texts, targets).toarray()
    assert np.allclose(fitted, normalize(unweighted * abs(ratios) ** 0.5), atol=1e-5)
    features.save(tmp_path)
    assert np.allclose(Tfidf.load(tmp_path, words).transform(texts).toarray(), fitted, atol=1e-5)


def test_words_keep_their_vowel_signs():
    features = Tfidf({**FEATURES, "words": 1, "characters": 0})
    features.fit_transform(["कुत्ते, நாய் മലയാളം।"], [0])
    assert set(features.blocks[0].vocabulary_) == {"कुत्ते", ",", "நாய்", "മലയാളം", "।"}


@pytest.mark.parametrize("model", ["logreg", "svm", "gradient_boosting"])
def test_a_saved_model_gives_the_runs_predictions(train, make_tiny_encoder, model):
    run = train(
        "data=sample_hindi",
        f"model={model}",
        f"model.features.tokenizer={make_tiny_encoder() if model == 'svm' else 'indicnlp'}",
    )
    predictions = Predictions.read(run.path / "predictions.csv")
    assert np.array_equal(
        Classifier.load(run).predict_proba([row.text for row in predictions.rows]), predictions.probabilities
    )
    assert run.metrics["test/macro_f1"] > 0.55


def test_torch_is_never_imported(make_tiny_encoder):
    script = f"""
import sys, maryada
run = maryada.train("data=sample_tamil model=svm model.features.tokenizer={make_tiny_encoder()}")
print(len(maryada.Classifier.load(run).predict(["x"])), "torch" in sys.modules)
"""
    assert run_python("-c", script).stdout.split() == ["1", "False"]


@pytest.mark.exhaustive
def test_the_svm_reaches_its_targets_on_the_real_tamil_corpora(train, corpora):
    category_metrics = train("data=tamil_categories", "model=svm", f"data_dir={corpora}").metrics
    assert (
        category_metrics["test/rows"] == 2556
        and category_metrics["test/weighted_f1"] >= 0.72
        and category_metrics["test/macro_f1"] >= 0.52
    )
    binary_metrics = train("data=tamil_abusive", "model=svm", f"data_dir={corpora}").metrics
    assert binary_metrics["test/macro_f1"] >= 0.78 and binary_metrics["test/rows_unseen"] == 913 - 183


@pytest.mark.parametrize("estimator", [LogisticRegression(), GradientBoostingClassifier(n_estimators=8)])
def test_removed_columns_score_as_zeros(estimator):
    texts, targets = zip(*((text, int(label == "abusive")) for text, label in get_sample_rows()), strict=True)
    matrix = Tfidf(FEATURES).fit_transform(texts, targets)
    arrays = convert_to_arrays(estimator.fit(matrix, targets), 2)
    mask = np.arange(matrix.shape[1]) % 2 == 1
    expected = estimator.predict_proba(matrix.toarray() * mask)
    assert softmax(compute_class_scores(select_columns(arrays, mask), matrix[:, mask]), 1) == pytest.approx(
        expected, abs=1e-5
    )
