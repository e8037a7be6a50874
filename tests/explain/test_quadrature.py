import numpy as np
import pytest

from maryada.explain.explanation import AttributionOptions
from maryada.explain.quadrature import AdaptiveQuadrature


def run_quadrature(options, steepness):
    """One token adds a steep increase of 2 near alpha = 0.3, and the other a linear increase of 1."""
    quadrature = AdaptiveQuadrature(options)
    while alphas := quadrature.select_alphas():
        for alpha in alphas:
            sigmoid = np.tanh(steepness * (alpha - 0.3))
            quadrature.points[alpha] = sigmoid + alpha, np.array([steepness * (1 - sigmoid**2), 1])
    return quadrature


def test_a_rise_far_narrower_than_a_step_is_found_in_few_steps():
    quadrature = run_quadrature(AttributionOptions(tolerance=0.001), 5000)
    assert quadrature.compute_integral() == pytest.approx([2, 1], abs=0.003) and quadrature.step_count < 100


def test_the_steps_stop_at_their_limit_and_at_what_fp32_resolves():
    assert run_quadrature(AttributionOptions(tolerance=0, max_steps=40), 50).step_count == 40
    assert run_quadrature(AttributionOptions(), 1e12).step_count < 40
