"""Estimates and tests for one block of columns, averaged over sampled models of the others.

The block itself has a flat prior, so it is not shrunk. In an orthogonal design its estimate is
therefore the classical contrast, and the models only decide which columns are pooled as error.

Notation:
    s: number of models.
    p: number of columns.
"""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy.special import fdtrc, stdtr, stdtrit

from surrevo.arrays import Indices
from surrevo.bayesopt.analysis.effects.regression import Fit, Regression
from surrevo.objective import Array

FLAT_PRECISION = 1e-9
"""Per observation. It is positive so that a category's redundant indicators can be factorised."""
MIN_DEGREES_OF_FREEDOM = 2
SELECTION_DEGREES = 2.0
"""A column that only chance selects removes about this much more than one degree of freedom's
share of the residual (generalised degrees of freedom; Ye, 1998)."""
MAX_OPERATIONS, MAX_STRIDE = 2e9, 6
"""Above this number of multiplications, only every few models are used."""


@dataclass(frozen=True, eq=False)
class BlockPosterior:
    """One fit for each model, all with the `free` columns.

    Attributes:
        rank: Of the `free` columns.
        noise_variances, degrees_of_freedom: Shape (s,).
    """

    regression: Regression
    free: Indices
    rank: int
    fits: list[Fit]
    noise_variances: Array
    degrees_of_freedom: Array

    @cached_property
    def coefficients(self) -> Array:
        """The mean coefficients of the original columns, shape (p,)."""
        return average_coefficients(self.regression, self.fits)

    def compute_interval(self, contrast: Array, tail: float) -> tuple[float, float, float]:
        """Return the mean of `contrast` · coefficients, and its quantiles `tail` and 1 − `tail`."""
        means, stds = self._compute_moments(contrast)
        degrees, targets = self.degrees_of_freedom, np.array([tail, 1 - tail])
        half_widths = stds * stdtrit(degrees, 1 - tail)
        low, high = np.full(2, (means - half_widths).min()), np.full(2, (means + half_widths).max())
        for _ in range(40):
            middle = (low + high) / 2
            is_below = stdtr(degrees, (middle[:, None] - means) / stds).mean(axis=1) < targets
            low, high = np.where(is_below, middle, low), np.where(is_below, high, middle)
        return float(means.mean()), float(low[0]), float(high[1])

    def compute_contrast_p_values(self, contrast: Array) -> Array:
        """Return the two-sided t test of `contrast` · coefficients = 0 in each model."""
        means, stds = self._compute_moments(contrast)
        return 2 * stdtr(self.degrees_of_freedom, -np.abs(means / stds))

    def compute_block_p_values(self) -> Array:
        """Return the F test, in each model, that the `free` columns add nothing."""
        squares = []
        for fit in self.fits:
            indices = fit.columns.searchsorted(self.free)
            factor, mean = fit.whitener[:, indices], fit.mean[indices]
            squares.append(mean @ np.linalg.solve(factor.T @ factor, mean))
        contrasts = np.zeros((len(self.regression.scales), len(self.free)))
        contrasts[self.free, np.arange(len(self.free))] = 1
        variances = self.noise_variances * self._compute_inflation(contrasts)
        ratios = np.maximum(squares, 0) / self.rank / variances
        return fdtrc(self.rank, self.degrees_of_freedom, ratios)

    def _compute_moments(self, contrast: Array) -> tuple[Array, Array]:
        scaled = contrast * self.regression.scales
        means = np.array([scaled[fit.columns] @ fit.mean for fit in self.fits])
        norms = np.array([np.linalg.norm(fit.whitener @ scaled[fit.columns]) for fit in self.fits])
        variances = self.noise_variances * self._compute_inflation(scaled[:, None])
        return means, np.maximum(norms * np.sqrt(variances), 1e-100)

    def _compute_inflation(self, contrasts: Array) -> float:
        """Return the ratio of the heteroscedasticity-consistent (HC2) variance to the plain one.

        It is at least 1, and is computed in the model whose noise variance is the median.
        """
        fit = self.fits[np.argsort(self.noise_variances, stable=True)[len(self.fits) // 2]]
        design = self.regression.design[:, fit.columns]
        whitened = design @ fit.whitener.T
        residual_shares = np.maximum(1 - np.vecdot(whitened, whitened) - 1 / len(design), 0.05)
        squares = (self.regression.targets - design @ fit.mean) ** 2 / residual_shares + 1e-12
        influences = whitened @ (fit.whitener @ contrasts[fit.columns])
        weights = np.vecdot(influences, influences) + 1e-300
        return max(float(np.average(squares, weights=weights) / squares.mean()), 1.0)


def condition_on_block(
    regression: Regression,
    models: Array,
    pooled_variances: Array,
    free: Indices,
    covariates: Indices,
) -> BlockPosterior:
    """Refit each of `models` with a flat prior on the `free` columns.

    Args:
        pooled_variances: Each model's noise variance before the refit, which is used if the refit
            leaves no degrees of freedom.
        covariates: Columns to adjust for in every model. A priori, each may explain all of the
            variance, so an exact alias gives a wide interval and not an infinite one.
    """
    count = len(regression.targets)
    eigenvalues = np.linalg.eigvalsh(regression.gram[free[:, None], free])
    rank = max(int((eigenvalues > 1e-6 * count).sum()), 1)
    size = len(free) + len(covariates) + np.isfinite(models).sum(axis=1).max()
    stride = min(int(len(models) * size**3 / MAX_OPERATIONS) + 1, MAX_STRIDE)
    selection_costs = SELECTION_DEGREES * np.isinf(models).mean(axis=0)
    selection_costs[np.concatenate([free, covariates])] = 0
    fits, noise = [], []
    for model, pooled_variance in zip(models[::stride], pooled_variances[::stride], strict=True):
        precisions = model.copy()
        spare_degrees = count - 1 - rank - np.isinf(model[covariates]).sum()
        precisions[covariates] = np.minimum(model[covariates], pooled_variance)
        precisions[free] = FLAT_PRECISION * count
        fits.append(fit := regression.fit(precisions))
        if spare_degrees < MIN_DEGREES_OF_FREEDOM:
            noise.append((pooled_variance, MIN_DEGREES_OF_FREEDOM))
            continue
        # The larger of the Bayesian and the least-squares estimate, with the latter's degrees.
        degrees = max(count - 1 - rank - len(fit.columns) + len(free), MIN_DEGREES_OF_FREEDOM)
        unpenalized = fit.residual_squares - precisions[fit.columns] @ fit.mean**2
        divisor = max(degrees - selection_costs[fit.columns].sum(), MIN_DEGREES_OF_FREEDOM)
        noise.append((max(fit.residual_squares / spare_degrees, unpenalized / divisor), degrees))
    return BlockPosterior(regression, free, rank, fits, *np.transpose(noise))


def average_coefficients(regression: Regression, fits: list[Fit]) -> Array:
    """Return the mean over `fits` of the coefficients of the original columns, shape (p,)."""
    totals = np.zeros(len(regression.scales))
    for fit in fits:
        totals[fit.columns] += fit.mean
    return totals * regression.scales / len(fits)
