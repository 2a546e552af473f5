"""The surrogate: a Gaussian process on transformed values near the EDA's mean."""

from dataclasses import replace

import numpy as np

from surrevo.gp.local_covariance import NOISE, LocalCovariance
from surrevo.gp.regression import GaussianProcess
from surrevo.objective import Array

TRANSFORMS = (
    (1, 1),
    *((0, shift) for shift in (10, 3, 1, 0.3, 0.1, 0.03)),
    *((0.5, shift) for shift in (1, 0.1, 0.01)),
    *((2, shift) for shift in (3, 1, 0.3, 0.1)),
)
"""Each Box–Cox transform's power, and its shift relative to the median less the minimum."""
_TRANSFORM_PENALTY = 2.0
"""The gain in log likelihood that a transform needs over the first, which is the identity."""
_MAX_RELATIVE_VALUE = 1e30


class LocalModel:
    """Chooses the transform by likelihood. Predictions are of transformed values.

    Args:
        x: Shape (n, d), oldest first.
        values: Finite and not all equal, shape (n,).
    """

    def __init__(self, covariance: LocalCovariance, x: Array, values: Array) -> None:
        self.process = _factorize_process(covariance, x)
        self._minimum = values.min()
        self._spread = _compute_typical_size(values / 4 - self._minimum / 4)
        powers, shifts = np.array(TRANSFORMS).T[:, :, None]
        ratios = self._compute_ratios(values) / shifts
        candidates = _apply_box_cox(ratios, powers)
        log_jacobians = ((powers - 1) * np.log1p(ratios) - np.log(shifts)).sum(axis=1)
        whitened = candidates @ self.process.whitener.T
        variances = np.vecdot(whitened, whitened) / len(x)
        losses = len(x) / 2 * np.log(variances) - log_jacobians
        losses[0] -= _TRANSFORM_PENALTY
        best = losses.argmin()
        self._power, self._shift = TRANSFORMS[best]
        self._scale = _compute_typical_size(candidates[best])
        self._targets = candidates[best] / self._scale
        self.process.weights[:] = self.process.solve(self._targets)
        self.signal_std = float(np.sqrt(variances[best]) / self._scale)

    def transform_values(self, values: Array) -> Array:
        """The transform continues linearly below the least training value."""
        ratios = self._compute_ratios(values) / self._shift
        transformed = _apply_box_cox(np.maximum(ratios, 0), np.array(self._power))
        return (transformed + np.minimum(ratios, 0)) / self._scale

    def compute_lower_bounds(self, x: Array, std_count: float) -> Array:
        """Return the posterior mean less `std_count` standard deviations."""
        mean, std = self.process.condition_on_pending(x[:0])(x).T[:2]
        return mean - std_count * self.signal_std * std

    def compute_rank_correlation(self, count: int) -> float:
        """Return Kendall's τ of the newest `count` values and their leave-one-out predictions."""
        actual = self._targets[-count:]
        predicted = actual - (self.process.weights / self.process.precisions)[-count:]
        agreement = np.sign(actual[:, None] - actual) * np.sign(predicted[:, None] - predicted)
        return float(agreement.sum() / (len(actual) * (len(actual) - 1)))

    def _compute_ratios(self, values: Array) -> Array:
        """Quarters keep differences and medians of the largest floats finite."""
        with np.errstate(over="ignore"):
            ratios = (values / 4 - self._minimum / 4) / self._spread
        return np.clip(ratios, -_MAX_RELATIVE_VALUE, _MAX_RELATIVE_VALUE)


def _factorize_process(covariance: LocalCovariance, x: Array) -> GaussianProcess[LocalCovariance]:
    """Return a process without weights. Raises the noise until rounding permits factorisation."""
    process = GaussianProcess(covariance, x, covariance.compute_noise_scales(x), np.empty(len(x)))
    try:
        _ = process.whitener
    except np.linalg.LinAlgError:
        log_variances = covariance.hyperparameters.log_variances.copy()
        log_variances[NOISE] += 5
        hyperparameters = covariance.hyperparameters._replace(log_variances=log_variances)
        return _factorize_process(replace(covariance, hyperparameters=hyperparameters), x)
    return process


def _apply_box_cox(ratios: Array, powers: Array) -> Array:
    logs = np.log1p(ratios)
    return np.where(powers == 0, logs, np.expm1(powers * logs) / np.where(powers == 0, 1, powers))


def _compute_typical_size(sizes: Array) -> float:
    return float(np.sort(sizes)[len(sizes) // 2] or sizes.max())
