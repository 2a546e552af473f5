"""Cumulative step-size adaptation (CSA), as in CMA-ES: the `"drift"` rule for k."""

import math

import numpy as np

from surrevo.objective import Array


class CumulativeStepSize:
    """Sets k > 1 if the evolution path is longer than under random selection, and else k < 1.

    Steps of the mean are positively correlated on a slope, and negatively correlated in a valley.

    Args:
        dim: The dimension.
        mu_eff: The variance-effective selection mass, 1 / Σ w² of the recombination weights.
    """

    def __init__(self, dim: int, mu_eff: float) -> None:
        cumulation_rate = (mu_eff + 2) / (dim + mu_eff + 5)
        damping = 0.7 * (1 + cumulation_rate + 2 * max(0, math.sqrt((mu_eff - 1) / (dim + 1)) - 1))
        self._decay = 1 - cumulation_rate
        self._step_weight = math.sqrt(1 - self._decay**2)
        self._gain = cumulation_rate / damping
        self._expected_norm = math.sqrt(2) * math.exp(
            math.lgamma((dim + 1) / 2) - math.lgamma(dim / 2)
        )
        self._null_std = 0.0
        """The σ of `evolution_path` under random selection. It converges to 1."""
        self.evolution_path: Array = np.zeros(dim)
        self.k = 1.0

    def update(self, step: Array) -> None:
        """Accumulate the mean's `step`, scaled to be standard normal under random selection."""
        self.evolution_path = self._decay * self.evolution_path + self._step_weight * step
        self._null_std = math.hypot(self._decay * self._null_std, self._step_weight)
        relative_norm = (
            math.sqrt(self.evolution_path.dot(self.evolution_path)) / self._expected_norm
        )
        self.k = math.exp(min(1.0, self._gain * (relative_norm - self._null_std)))
