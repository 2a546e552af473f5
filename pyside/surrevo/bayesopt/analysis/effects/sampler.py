"""Sampling which columns a regression needs, under a spike-and-slab prior.

The prior has the three principles of screening designs: sparsity, hierarchy and heredity (Chipman,
Hamada and Wu, 1997). The sampler is weighted tempered Gibbs (Zanella and Roberts, 2019), which
moves freely between aliases. A model is an array of prior precisions, as `Regression.fit` takes.
"""

from dataclasses import dataclass
from typing import Self

import numpy as np
from scipy.special import expit

from surrevo.arrays import Indices
from surrevo.bayesopt.analysis.effects.basis import Basis, Block
from surrevo.bayesopt.analysis.effects.inference import MIN_DEGREES_OF_FREEDOM
from surrevo.bayesopt.analysis.effects.regression import Regression
from surrevo.objective import Array

SLAB_VARIANCES = 30 * 10.0 ** np.arange(7)
"""A coefficient's prior variance is one of these multiples of its sampling variance."""
SLAB_WEIGHTS = SLAB_VARIANCES**-0.25 / (SLAB_VARIANCES**-0.25).sum()
HEREDITY_ODDS = 2.0
"""Each included parent or child multiplies a column's prior odds by this."""
ITERATIONS, BURN_IN_FRACTION = 2_000, 0.25
MODEL_COUNT = 60
MAX_OPERATIONS = 2e10
"""The number of multiplications after which a chain of very large models ends early."""
_IMPOSSIBLE_LOG_ODDS = -200.0


@dataclass(frozen=True, eq=False)
class InclusionPrior:
    """A beta-binomial prior for each class of columns, times an Ising prior for heredity.

    Attributes:
        class_ids: Shape (p,).
        exclusion_counts: For each column, β of its class's Beta(1, β) plus the class's size.
        couplings: The log odds that each included column adds to each other one, shape (p, p).
    """

    class_ids: Indices
    exclusion_counts: Array
    couplings: Array

    @classmethod
    def from_basis(cls, basis: Basis) -> Self:
        keys = [_get_class_key(basis, block) for block in basis.blocks]
        ids = {key: index for index, key in enumerate(dict.fromkeys(keys))}
        class_ids = np.array([ids[key] for key in keys])[basis.block_ids]
        sizes = np.bincount(class_ids)[class_ids].astype(float)
        is_pair = np.array([len(block.term) == 2 for block in basis.blocks])[basis.block_ids]
        # Pairs that were screened out count as excluded.
        sizes[is_pair] = np.maximum(sizes[is_pair], basis.pair_count)
        couplings = np.zeros((len(sizes), len(sizes)))
        for block, columns in basis.columns.items():
            if len(columns) == 1:
                couplings[columns, basis.get_columns(block.list_parents())] = np.log(HEREDITY_ODDS)
        # Any share of the slopes and squares may be needed, but only a few of each other class.
        is_dense = ~is_pair & (basis.orders <= 2)
        betas = np.where(is_dense, 2 * basis.orders, np.minimum(basis.orders, 4) * (sizes + 1))
        return cls(class_ids, betas + sizes, couplings + couplings.T)

    def compute_log_odds(self, included: Indices) -> Array:
        """Return each column's log odds of inclusion, given which other columns are `included`."""
        counts = np.bincount(self.class_ids[included], minlength=len(self.class_ids))
        counts = counts[self.class_ids] + 1
        counts[included] -= 1
        heredity = self.couplings[included].sum(axis=0)
        return np.log(counts / (self.exclusion_counts - counts)) + heredity


def sample_models(regression: Regression, prior: InclusionPrior) -> Array:
    """Return `MODEL_COUNT` equally probable models from the posterior, shape (MODEL_COUNT, p)."""
    rng, (count, width) = np.random.default_rng(0), regression.design.shape
    variances, precisions = SLAB_VARIANCES / count, np.full(width, np.inf)
    models, log_weights, operation_count = [], [], 0
    for flip_draw, slab_draw in rng.random((ITERATIONS, 2)):
        included = np.flatnonzero(precisions < np.inf)
        log_factors = _compute_log_bayes_factors(regression, precisions, variances)
        peaks = log_factors.max(axis=0)
        slab_masses = SLAB_WEIGHTS[:, None] * np.exp(np.maximum(log_factors - peaks, -50))
        log_odds = prior.compute_log_odds(included) + peaks + np.log(slab_masses.sum(axis=0))
        # Models that leave no degrees of freedom are countless, and would pass noise for effects.
        other_counts = len(included) - (precisions < np.inf)
        log_odds[other_counts >= count - 1 - MIN_DEGREES_OF_FREEDOM] = _IMPOSSIBLE_LOG_ODDS
        log_rates = np.log(expit(log_odds) + 1 / width)
        log_odds[included] *= -1
        log_rates += np.logaddexp(0, log_odds)
        rates = np.exp(log_rates - log_rates.max())
        models.append(precisions.copy())
        log_weights.append(-log_rates.max() - np.log(rates.sum()))
        j = _select_indices(rates, flip_draw)
        slab_precision = 1 / variances[_select_indices(slab_masses[:, j], slab_draw)]
        precisions[j] = np.inf if precisions[j] < np.inf else slab_precision
        if (operation_count := operation_count + len(included) ** 2 * width) > MAX_OPERATIONS:
            break
    start = int(BURN_IN_FRACTION * len(models))
    weights = np.exp(np.array(log_weights[start:]) - max(log_weights[start:]))
    quantiles = (np.arange(MODEL_COUNT) + 0.5) / MODEL_COUNT
    return np.array([models[start + index] for index in _select_indices(weights, quantiles)])


def _compute_log_bayes_factors(
    regression: Regression, precisions: Array, variances: Array
) -> Array:
    """For each of `variances` and each column, against the model without that column.

    The sparsity and quality factors are those of Tipping and Faul (2003).
    """
    columns, mean, whitener, residual_squares = regression.fit(precisions)
    rows, count = regression.gram[columns], len(regression.targets)
    projected = whitener @ rows
    sparsities = regression.gram.diagonal() - np.einsum("ij,ij->j", projected, projected)
    qualities = regression.moments - mean @ rows
    own_precisions = 1 / np.einsum("ij,ij->j", whitener, whitener)
    sparsities[columns] = own_precisions - precisions[columns]
    qualities[columns] = mean * own_precisions
    totals = np.full(len(precisions), residual_squares)
    totals[columns] += mean * qualities[columns]
    determinants = 1 + variances[:, None] * np.maximum(sparsities, 0)
    remainders = 1 - variances[:, None] * (qualities**2 / totals) / determinants
    return -(np.log(determinants) + (count - 1) * np.log(np.maximum(remainders, 1e-9))) / 2


def _select_indices(masses: Array, quantiles: Array | float) -> Indices:
    cumulative = masses.cumsum()
    return np.asarray(cumulative.searchsorted(quantiles * cumulative[-1]))


def _get_class_key(basis: Basis, block: Block) -> tuple[object, ...]:
    """The levels of one category are a class of their own, so that many can be included."""
    if block.order == 1 and len(basis.columns[block]) > 1:
        return (block.term,)
    return len(block.term), block.order
