import json
from pathlib import Path

import numpy as np
import pytest
import torch
from captum.attr import LayerIntegratedGradients
from helpers import get_sample_rows, write_csv

from maryada import Classifier
from maryada.corpus.readers import sample
from maryada.text.normalise import DEFAULT_NORMALISER

TEXTS = [row.text for row in sample("tamil").test[:6]]


def predict_log_odds(classifier, texts):
    probabilities = classifier.compute_probabilities(texts)
    return np.log(probabilities[:, 1] / probabilities[:, 0])


@pytest.mark.parametrize(
    ("kind", "adapter", "head"),
    [
        ("bert", "qlora", "mean"),
        ("xlm-roberta", "frozen", "conv"),
        ("albert", "full", "cls"),
        ("modernbert", "lora", "mean"),
    ],
)
def test_words_sum_to_the_change_in_output(train, fast_overrides, make_tiny_encoder, kind, adapter, head):
    run = train(
        *fast_overrides,
        f"encoder.name={make_tiny_encoder(kind)}",
        f"adapter={adapter}",
        f"head={head}",
        "data.max_length=24",
    )
    for explanation in Classifier.load(run).explain([*TEXTS, ""], tolerance=0.01):
        assert len(explanation.scores) == len(explanation.words) and "".join(
            explanation.words
        ) == explanation.text.replace(" ", "")
        assert (
            sum(explanation.scores) == pytest.approx(explanation.change, rel=0.01, abs=1e-5)
            and explanation.error <= 0.01
        )


def test_batches_give_what_captum_gives_text_by_text(train, fast_overrides):
    classifier = Classifier.load(train(*fast_overrides), precision="32-true")
    network = classifier.scorer.network
    tokenizer = network.collator.tokenizer

    def compute_margin(ids):
        logits = network.head(network.encoder(ids).last_hidden_state.mean(1))
        return logits[:, 1] - logits[:, 0]

    reference = LayerIntegratedGradients(compute_margin, network.encoder.get_input_embeddings())
    for text, actual in zip(TEXTS, classifier.explain(TEXTS, steps=256, max_steps=256), strict=True):
        encoded = tokenizer(DEFAULT_NORMALISER(text), return_tensors="pt")
        baseline = encoded.input_ids.clone()
        baseline[:, 1:-1] = tokenizer.pad_token_id
        token_scores = reference.attribute(encoded.input_ids, baseline, n_steps=32).sum(-1)[0, 1:-1]
        assert actual.scores == pytest.approx(np.bincount(encoded.word_ids()[1:-1], token_scores.detach()), abs=1e-4)
        with torch.no_grad():
            assert actual.change == pytest.approx(
                float(compute_margin(encoded.input_ids) - compute_margin(baseline)), abs=1e-4
            )


@pytest.mark.parametrize("baseline", ["pad", "mask", "zero", "mean"])
def test_steps_rise_only_while_the_error_is_large(train, fast_overrides, baseline):
    classifier = Classifier.load(train(*fast_overrides, "adapter=frozen"))
    assert {
        explanation.steps for explanation in classifier.explain(TEXTS, steps=2, tolerance=1e9, baseline=baseline)
    } == {2}
    refined = classifier.explain(TEXTS, steps=2, tolerance=0.002, baseline=baseline)
    assert (
        all(explanation.error <= 0.002 for explanation in refined)
        and max(explanation.steps for explanation in refined) > 2
    )


def test_a_linear_model_is_explained_exactly_by_its_weights(svm):
    classifier, texts = Classifier.load(svm), [row.text for row in sample("hindi").test]
    explanations = classifier.explain(texts)
    assert [sum(explanation.scores) for explanation in explanations] == pytest.approx(
        predict_log_odds(classifier, texts) - predict_log_odds(classifier, [""]), abs=1e-4
    )
    assert classifier.explain(texts[0], label="NOT")[0].scores == pytest.approx(
        [-score for score in explanations[0].scores]
    )


@pytest.mark.parametrize("model", ["logreg", "gradient_boosting"])
def test_a_planted_word_is_found_among_three_classes(train, model):
    markers = ["झझझ", "ढढढ", "ङङङ"]
    write_csv(
        "a.csv",
        [[f"{markers[index % 3]} {text}", f"class{index % 3}"] for index, (text, _) in enumerate(get_sample_rows())],
    )
    run = train("data.train=a.csv", f"model={model}", "model.features.characters=3")
    (explanation,) = Classifier.load(run).explain("आज का मैच, ढढढ बहुत अच्छा था")
    assert (explanation.label, explanation.words[explanation.get_top_indices(1)[0]]) == ("class1", "ढढढ")


def test_a_word_with_a_negative_score_is_not_listed_as_a_top_word(cli, svm):
    text = "आज बेवकूफ अच्छा"
    (explanation,) = Classifier.load(svm).explain(text)
    top_words = cli("explain", svm.path, "--text", text).out.partition("Most for it:")[2]
    assert (
        [word in top_words for word in explanation.words]
        == [score > 0 for score in explanation.scores]
        == [False, True, False]
    )


def test_the_command_keeps_text_as_text(cli, svm):
    text = "<script>[bold]बेवकूफ</script> \x1b[2J {x}"
    output = cli("explain", svm.path, "--text", text).out
    assert "<script>[bold]बेवकूफ" in output and "\x1b" not in output and "By weights" in output
    write_csv("a.csv", [[text, 1], ["", 2]], ["comment", "id"])
    cli("explain", svm.path, "a.csv", "-o", "a.html")
    assert "<script" not in Path("a.html").read_text() and "&lt;" in Path("a.html").read_text()
    cli("explain", svm.path, "a.csv", "-o", "a.json")
    assert [record["words"][:2] for record in json.loads(Path("a.json").read_text())] == [["<", "script"], []]
    assert ".html or .json" in cli("explain", svm.path, "a.csv", "-o", "a.pdf", status=1).err


def test_deleting_the_only_word_compares_with_the_models_own_output(train):
    classifier = Classifier.load(train("data=sample_hindi", "model=gradient_boosting"))
    (explanation,) = classifier.explain("बेवकूफ")
    assert explanation.scores == pytest.approx(
        predict_log_odds(classifier, ["बेवकूफ"]) - predict_log_odds(classifier, [""])
    )
