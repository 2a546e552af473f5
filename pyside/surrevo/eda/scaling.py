"""Scaling rules, which adapt the enlargement factor k of `RefittedModel`."""

import math
from collections.abc import Callable

from surrevo.eda.theory import k_max, k_min

VARIANCE_DECAY = 0.9
"""The factor by which the adaptive rules multiply or divide k² in one generation."""

MAX_K = 1e6


class ScalingRule:
    """A constant k. Subclasses adapt it in `update`."""

    default_tau = 0.3
    shifts_mean = False
    prefers_full_covariance = False

    def __init__(self, k: float) -> None:
        self.k = k

    def count_elites(self, parent_count: int) -> int:
        """Return the number of parents that are carried over to the next generation."""
        return 0

    def update(self, improved: bool, compute_sdr: Callable[[], float]) -> None:
        """Adapt k after a generation.

        Args:
            improved: Whether the generation improved the best value.
            compute_sdr: Returns the standard-deviation ratio of the mean of the improving points.
        """

    @property
    def is_centered_on_best(self) -> bool:
        """Whether the best point replaces the fitted mean."""
        return False

    @property
    def is_exhausted(self) -> bool:
        """Whether k is so small that the run should terminate."""
        return False


class TwoStageScaling(ScalingRule):
    """Pošík's proposal: k > k_min until the run stagnates, then permanently k < k_max."""

    MAX_STALL_GENERATIONS = 10

    def __init__(self, tau: float, dim: int) -> None:
        super().__init__(1.2 * float(k_min(tau)))
        self._valley_k = float(k_max(tau, dim)) ** 0.75
        self._stall_generations = 0

    def update(self, improved: bool, compute_sdr: Callable[[], float]) -> None:
        self._stall_generations = 0 if improved else self._stall_generations + 1
        if self._stall_generations >= self.MAX_STALL_GENERATIONS:
            self.k = self._valley_k


class AdaptiveScaling(ScalingRule):
    """A rule that starts at k = 1, and classifies each generation as on a slope or in a valley."""

    prefers_full_covariance = True

    def __init__(self, tau: float, dim: int) -> None:
        super().__init__(1.0)
        self._is_on_slope = False


class AvsScaling(AdaptiveScaling):
    """Adaptive variance scaling (Grahl, Bosman and Rothlauf): k increases only on improvement."""

    MAX_VARIANCE = 10.0

    def count_elites(self, parent_count: int) -> int:
        return parent_count

    def update(self, improved: bool, compute_sdr: Callable[[], float]) -> None:
        self._is_on_slope = improved
        variance = self.k**2 / VARIANCE_DECAY if improved else self.k**2 * VARIANCE_DECAY
        if not 1 / self.MAX_VARIANCE <= variance <= self.MAX_VARIANCE:
            variance = self.MAX_VARIANCE
        self.k = math.sqrt(variance)


class SdrScaling(AdaptiveScaling):
    """Bosman's AMaLGaM: k increases only if the standard-deviation ratio (SDR) exceeds 1."""

    default_tau = 0.35
    shifts_mean = True
    MIN_VARIANCE = 1e-10

    def __init__(self, tau: float, dim: int) -> None:
        super().__init__(tau, dim)
        self._max_stall_generations = 25 + dim
        self._stall_generations = 0

    def count_elites(self, parent_count: int) -> int:
        return 1

    def update(self, improved: bool, compute_sdr: Callable[[], float]) -> None:
        k_decay = math.sqrt(VARIANCE_DECAY)
        self._is_on_slope = improved and compute_sdr() > 1
        if improved:
            self._stall_generations = 0
            self.k = max(self.k, 1.0)
            if self._is_on_slope:
                self.k = min(self.k / k_decay, MAX_K)
        elif self.k > 1:
            self.k = max(self.k * k_decay, 1.0)
        else:
            self._stall_generations += 1
            if self._stall_generations >= self._max_stall_generations:
                self.k *= k_decay

    @property
    def is_centered_on_best(self) -> bool:
        return self.k < 1

    @property
    def is_exhausted(self) -> bool:
        return self.k**2 < self.MIN_VARIANCE


class GuardedScaling(AdaptiveScaling):
    """A mixin that clamps k to Pošík's bounds: k ≥ k_min on a slope, and otherwise k ≤ k_max."""

    def __init__(self, tau: float, dim: int) -> None:
        super().__init__(tau, dim)
        self._k_min, self._k_max = float(k_min(tau)), float(k_max(tau, dim))

    def update(self, improved: bool, compute_sdr: Callable[[], float]) -> None:
        super().update(improved, compute_sdr)
        self.k = max(self.k, self._k_min) if self._is_on_slope else min(self.k, self._k_max)


class GuardedSdrScaling(GuardedScaling, SdrScaling):
    pass


class GuardedAvsScaling(GuardedScaling, AvsScaling):
    pass


SCALING_RULES: dict[str, type[AdaptiveScaling | TwoStageScaling]] = {
    "sdr": SdrScaling,
    "avs": AvsScaling,
    "guarded-sdr": GuardedSdrScaling,
    "guarded-avs": GuardedAvsScaling,
    "two-stage": TwoStageScaling,
}


def make_scaling(scaling: str | float, tau: float, dim: int) -> ScalingRule:
    """Return the rule named `scaling`, or a constant rule if `scaling` is a number."""
    return SCALING_RULES[scaling](tau, dim) if isinstance(scaling, str) else ScalingRule(scaling)
