"""Adaptive trapezoid quadrature on the path from the baseline (alpha = 0) to a text (alpha = 1).

A transformer's output changes mostly in a few steep intervals of the path. Each point gives both the output and its
derivative, so the trapezoid rule's error is known on every step, and only the steps with the largest errors are halved.
"""

from dataclasses import dataclass, field

import numpy as np

from maryada.explain.explanation import AttributionOptions, compute_relative_error

_REFINED_ERROR_FRACTION = 0.8  # each round halves the steps that account for this fraction of the total error
_MIN_STEP_WIDTH = 1e-6  # near the resolution of fp32


@dataclass
class AdaptiveQuadrature:
    """`points` maps each evaluated alpha to the margin and its derivative [tokens]."""

    options: AttributionOptions
    points: dict[float, tuple[float, np.ndarray]] = field(default_factory=dict)

    @property
    def change(self) -> float:
        return self.points[1.0][0] - self.points[0.0][0]

    @property
    def step_count(self) -> int:
        return len(self.points) - 1

    def compute_integral(self) -> np.ndarray:
        """Return the attributions [tokens]."""
        _, areas, _ = self._compute_steps()
        return np.asarray(areas.sum(0))

    def select_alphas(self) -> list[float]:
        """Return the alphas to evaluate next. The list is empty within `tolerance`, or at `max_steps`."""
        if not self.points:
            return list(np.linspace(0, 1, self.options.steps + 1).tolist())
        alphas, areas, margin_changes = self._compute_steps()
        if compute_relative_error(areas.sum(), self.change) <= self.options.tolerance:
            return []
        errors = abs(areas.sum(1) - margin_changes) * (np.diff(alphas) > _MIN_STEP_WIDTH)
        order = np.argsort(-errors)
        refined_count = int((errors[order].cumsum() - errors[order] < _REFINED_ERROR_FRACTION * errors.sum()).sum())
        indices = order[: min(refined_count, max(self.options.max_steps - self.step_count, 0))]
        return list(((alphas[indices] + alphas[indices + 1]) / 2).tolist())

    def _compute_steps(self) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """Return the sorted alphas [steps + 1], the areas [steps, tokens] and the changes in the margin [steps]."""
        alphas = sorted(self.points)
        margins, slopes = map(np.array, zip(*map(self.points.__getitem__, alphas), strict=True))
        return np.array(alphas), np.diff(alphas)[:, None] * (slopes[1:] + slopes[:-1]) / 2, np.diff(margins)
