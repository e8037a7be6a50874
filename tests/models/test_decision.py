import numpy as np
import pytest
from scipy.special import expit
from sklearn.metrics import f1_score, precision_score, recall_score

from maryada.errors import MaryadaError
from maryada.models.decision import DecisionConfig

GENERATOR = np.random.default_rng(0)
LOGITS = GENERATOR.normal(-1, 2, 20_000)
TARGETS = (GENERATOR.random(len(LOGITS)) < expit(LOGITS)).astype(int)


def to_two_columns(probabilities):
    return np.stack([1 - probabilities, probabilities], 1)


def test_calibration_finds_the_true_temperature():
    decision = DecisionConfig(calibrate=True).fit(to_two_columns(expit(3 * LOGITS)), TARGETS)
    assert decision.temperature == pytest.approx(3, rel=0.05)


@pytest.mark.parametrize(
    ("aim", "level", "objective"),
    [
        ("macro_f1", None, lambda targets, labels: f1_score(targets, labels, average="macro")),
        ("recall", 0.9, lambda targets, labels: (recall_score(targets, labels) >= 0.9) * (1 - labels.mean())),
        ("precision", 0.8, lambda targets, labels: (precision_score(targets, labels) >= 0.8) * labels.mean()),
    ],
)
def test_the_threshold_is_the_best_of_all_candidates(aim, level, objective):
    scores, targets = expit(LOGITS[:300]).round(2), TARGETS[:300]
    probabilities = to_two_columns(scores)
    predicted_labels = DecisionConfig(aim=aim, at=level).fit(probabilities, targets).choose(probabilities)
    expected = max(objective(targets, scores >= threshold) for threshold in np.unique(scores))
    assert objective(targets, predicted_labels) == pytest.approx(expected)


def test_an_unreachable_precision_is_refused():
    with pytest.raises(MaryadaError, match=r"The best is 0\.500"):
        DecisionConfig(aim="precision", at=0.9).fit(to_two_columns(np.array([0.9, 0.2])), np.array([0, 1]))
