import numpy as np
import pytest
from scipy.special import expit

from maryada.models.ensemble import fit_weights


def test_mixture_weights_recover_the_true_mixture():
    generator, row_count = np.random.default_rng(0), 20_000
    first, second = expit(generator.normal(-1, 2, row_count)), expit(generator.normal(0, 2, row_count))
    targets = (generator.random(row_count) < 0.7 * first + 0.3 * second).astype(int)
    probabilities = [np.stack([1 - scores, scores], 1) for scores in (first, second)]
    assert fit_weights(probabilities, targets) == pytest.approx([0.7, 0.3], abs=0.03)
