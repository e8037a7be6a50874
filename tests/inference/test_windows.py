import itertools
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
from helpers import write_csv

from maryada import Classifier
from maryada.corpus.readers import sample
from maryada.inference.windows import split_windows
from maryada.models.manifest import Manifest

LETTERS = list("கஙசடணதநபமயரலவழளறன")  # each is one token of the tiny tokenizer
MAX_LENGTH = 8
LONG_TEXT = " ".join(LETTERS[2:14])
WINDOW_TEXTS = [" ".join(LETTERS[start : start + 6]) for start in (2, 5, 8)]


@pytest.fixture
def train_model(train, fast_overrides):
    def train_with(long_texts, *overrides):
        run = train(*fast_overrides, "trainer.precision=32", f"data.max_length={MAX_LENGTH}", *overrides)
        manifest = Manifest.read(run.model)
        replace(manifest, spec={**manifest.spec, "long_texts": long_texts}).write(run.model)
        run.record_model_checksums()
        return run

    return train_with


@pytest.mark.parametrize(("token_count", "max_length"), list(itertools.product([0, 6, 7, 50], [3, 8, 9])))
def test_windows_cover_every_token_and_overlap_by_half(token_count, max_length):
    windows = split_windows([1, *[0] * token_count, 1], max_length)
    assert set().union(*windows) == set(range(token_count + 2))
    assert {(window[0], window[-1], len(window)) for window in windows} == {
        (0, token_count + 1, min(max_length, token_count + 2))
    }
    for first, second in itertools.pairwise(windows):
        assert len(set(first[1:-1]) & set(second[1:-1])) >= (max_length - 2) // 2


def test_the_most_abusive_window_decides_and_is_explained(train_model, cli):
    run = train_model("windows", "head=cls")
    classifier = Classifier.load(run)
    window_probabilities = classifier.predict_proba(WINDOW_TEXTS)[:, 1]
    assert len(set(window_probabilities.round(5))) == 3
    actual = classifier.predict_proba([WINDOW_TEXTS[1], LONG_TEXT, WINDOW_TEXTS[0]])[:, 1]
    assert actual == pytest.approx(
        [window_probabilities[1], window_probabilities.max(), window_probabilities[0]], abs=1e-6
    )
    long_explanation, window_explanation = classifier.explain([LONG_TEXT, WINDOW_TEXTS[window_probabilities.argmax()]])
    expected = np.zeros(12)
    expected[3 * window_probabilities.argmax() :][:6] = window_explanation.scores
    assert (
        long_explanation.scores == pytest.approx(expected, abs=1e-4)
        and "of 3 overlapping windows" in long_explanation.note
    )
    assert window_explanation.note is None and "max_length" not in cli("predict", run.path, "-t", LONG_TEXT).err
    cli("export", run.path, "export")
    assert "The pipeline reads only the first window" in Path("export/README.md").read_text()
    assert Classifier.load("export").predict_proba(LONG_TEXT)[0, 1] == pytest.approx(
        window_probabilities.max(), abs=1e-5
    )


def test_a_text_is_cut_if_no_class_is_harmless(train_model):
    write_csv("a.csv", [[row.text, "abc"[index % 3]] for index, row in enumerate(sample("tamil").train)])
    classifier = Classifier.load(train_model("windows", "data=custom", "data.train=a.csv"))
    assert np.array_equal(classifier.predict_proba(LONG_TEXT), classifier.predict_proba(WINDOW_TEXTS[0]))
    assert classifier.find_cut([LONG_TEXT, WINDOW_TEXTS[0]]).tolist() == [True, False]


@pytest.mark.parametrize("long_texts", ["cut", None])
def test_a_cut_is_counted(train_model, cli, long_texts):
    run = train_model(long_texts)
    classifier = Classifier.load(run)
    assert np.array_equal(classifier.predict_proba(LONG_TEXT), classifier.predict_proba(WINDOW_TEXTS[0]))
    write_csv("a.csv", [[LONG_TEXT, "HOF"], [WINDOW_TEXTS[0], "NOT"]])
    assert "1 row exceeded" in cli("predict", run.path, "a.csv").err
    assert "1 row exceeded" in cli("evaluate", run.path, "a.csv").out
    assert "its end was not read" in cli("explain", run.path, "-t", LONG_TEXT).out
    cli("export", run.path, "export")
    assert f"first {MAX_LENGTH} tokens, and ignores the rest" in Path("export/README.md").read_text()
