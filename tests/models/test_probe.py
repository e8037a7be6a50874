import numpy as np
import pytest
import torch
from helpers import get_sample_rows, write_csv
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import f1_score
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

from maryada import Classifier
from maryada.corpus.prepare import PreparationConfig, prepare_corpus
from maryada.corpus.readers import custom
from maryada.models.network import Network
from maryada.models.probe import compute_update_strength, solve_linear_head
from maryada.runs.predictions import Predictions


@pytest.mark.parametrize("classes", [2, 3])
@pytest.mark.parametrize("head", ["standardised", "cls"])
def test_a_frozen_linear_head_is_logistic_regression(train, make_tiny_encoder, head, classes):
    rows = [
        [text, "long" if classes == 3 and len(text) > 55 else label]
        for text, label in get_sample_rows() + get_sample_rows("tamil")
    ]
    corpus = prepare_corpus(custom(write_csv("a.csv", rows)), PreparationConfig(test_share=0.3))
    run = train(
        "data.train=a.csv",
        "data.test_share=0.3",
        f"encoder.name={make_tiny_encoder()}",
        "adapter=frozen",
        f"head={head}",
        "trainer.precision=32",
    )
    network = Classifier.load(run).scorer.network
    train_features, test_features = (
        network.map_texts(network.compute_features, [row.clean for row in split], int).double().numpy()
        for split in (corpus.train, corpus.test)
    )
    reference = make_pipeline(StandardScaler(), LogisticRegression(tol=1e-8, max_iter=5000)).fit(
        train_features, corpus.targets(corpus.train)
    )
    actual = Predictions.read(run.path / "predictions.csv").probabilities
    assert np.abs(actual - reference.predict_proba(test_features)).max() < 0.01
    expected = f1_score(corpus.targets(corpus.test), reference.predict(test_features), average="macro")
    assert run.metrics["test/macro_f1"] == pytest.approx(expected, abs=0.01)


def test_few_shots_keep_a_good_source_head_and_more_correct_a_shifted_one():
    generator = torch.Generator().manual_seed(0)
    direction = torch.full((384,), 384**-0.5)

    def sample_rows(k):
        targets = torch.arange(2).repeat(k)
        return torch.randn(2 * k, 384, generator=generator) + 0.7 * (2 * targets[:, None] - 1) * direction, targets

    def compute_accuracy(k, bias, strength=None):
        head = torch.nn.Linear(384, 2).requires_grad_(False)
        head.weight.copy_(0.7 * torch.stack([-direction, direction]))
        head.bias.copy_(torch.tensor([0, bias]))
        if k:
            strength = strength or compute_update_strength(2 * k)
            solve_linear_head(head, *sample_rows(k), torch.nn.CrossEntropyLoss(), torch.ones(2 * k), 1.0, strength)
        return float((head(features).argmax(1) == targets).float().mean())

    features, targets = sample_rows(2000)
    zero_shot = compute_accuracy(0, 0.0)
    for k in (1, 5, 10):
        assert np.mean([compute_accuracy(k, 0.0) for _ in range(5)]) > zero_shot - 0.01
    assert np.mean([compute_accuracy(5, 0.0, strength=1) for _ in range(5)]) < zero_shot - 0.02
    assert compute_accuracy(50, 3.0) > compute_accuracy(0, 3.0) + 0.1


def test_shots_after_a_source_only_slightly_update_its_frozen_head(train, fast_overrides):
    command = [*fast_overrides, "adapter=frozen", "source=sample_hindi", "trainer.precision=32"]
    zero_shot, few_shot = (Classifier.load(train(*command, f"k={k}")).scorer.network.head.linear.weight for k in (0, 5))
    assert 0 < (few_shot - zero_shot).norm() < 0.02 * zero_shot.norm()


def test_the_encoder_encodes_each_text_once_for_all_epochs(train, fast_overrides, monkeypatch):
    batch_sizes, features = [], Network.compute_features
    monkeypatch.setattr(
        Network, "compute_features", lambda self, batch: batch_sizes.append(len(batch.first)) or features(self, batch)
    )
    run = train(*fast_overrides, "adapter=frozen", "head=conv", "trainer.max_epochs=6", "early_stopping.patience=null")
    losses = [point["train/loss"] for point in run.curves if "train/loss" in point]
    assert run.record["cost"]["steps"] == 6 * 8 and losses[-1] < losses[0]
    assert sum(batch_sizes) == 117 + 13 + (13 + 40)  # for the fit, and then as the saved model is scored
