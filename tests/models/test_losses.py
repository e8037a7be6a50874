import numpy as np
import pytest
import torch
from scipy.special import softmax
from sklearn.utils.class_weight import compute_class_weight

from maryada.models.losses import Focal

GENERATOR = np.random.default_rng(0)
LOGITS, TARGETS = GENERATOR.normal(size=(50, 3)) * 3, GENERATOR.choice(3, 50, p=[0.6, 0.3, 0.1])
BALANCED_WEIGHTS = compute_class_weight("balanced", classes=np.arange(3), y=TARGETS)


def compute_focal_loss(**options):
    return Focal(np.bincount(TARGETS).tolist(), **options)(torch.tensor(LOGITS), torch.tensor(TARGETS)).numpy()


@pytest.mark.parametrize("gamma", [0.5, 1, 2])
def test_focal_loss_equals_its_formula(gamma):
    p = softmax(LOGITS, axis=1)[np.arange(50), TARGETS]
    assert compute_focal_loss(gamma=gamma, weighted=False) == pytest.approx(-((1 - p) ** gamma) * np.log(p))
    assert compute_focal_loss(gamma=gamma) == pytest.approx(-BALANCED_WEIGHTS[TARGETS] * (1 - p) ** gamma * np.log(p))


def test_gamma_zero_is_torchs_weighted_cross_entropy():
    tensors = map(torch.tensor, (LOGITS, TARGETS, BALANCED_WEIGHTS))
    assert compute_focal_loss(gamma=0) == pytest.approx(
        torch.nn.functional.cross_entropy(*tensors, reduction="none").numpy()
    )


def test_a_saturated_prediction_has_a_finite_gradient():
    logits = torch.tensor([[90.0, -90.0]], requires_grad=True)
    Focal([1, 1], gamma=0.5)(logits, torch.tensor([0])).sum().backward()
    assert logits.grad.isfinite().all()
