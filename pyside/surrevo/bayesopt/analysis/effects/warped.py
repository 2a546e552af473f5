"""Effects in the outcome's own units, from a model of the same basis on its warped scale.

If inputs multiply, a sparse model in the outcome's units omits many small terms that all add up at
the ends of the ranges. On a logarithmic scale a few terms suffice, and have no such bias.
"""

from dataclasses import dataclass
from functools import cached_property
from itertools import product
from typing import Self

import numpy as np
from scipy.special import ndtri

from surrevo.arrays import quantize
from surrevo.bayesopt.analysis.effects.basis import Term
from surrevo.bayesopt.analysis.effects.data import EffectData
from surrevo.bayesopt.analysis.effects.inference import average_coefficients
from surrevo.bayesopt.analysis.effects.regression import Regression
from surrevo.bayesopt.analysis.effects.sampler import InclusionPrior, sample_models
from surrevo.objective import Array

REFERENCE_POINT_COUNT, DRAWS_PER_MODEL = 512, 5


@dataclass(frozen=True, eq=False)
class WarpedModels:
    """Sampled models of `targets`, the observations on the surrogate's scale."""

    data: EffectData
    targets: Array
    regression: Regression
    models: Array

    @classmethod
    def fit_if_better(cls, data: EffectData, plain_models: Array) -> Self | None:
        """Return None unless the surrogate is warped, and BIC prefers that to `plain_models`.

        Two-level factors need no warp, since their products already fit any shape.
        """
        transform, y = data.surrogate.model.transform, data.surrogate.model.y
        if not transform.warp or all(len(factor.values) == 2 for factor in data.factors):
            return None
        targets, step = quantize(transform.apply(y)), 1e-6 * data.span
        weights = data.surrogate.observations.transform_errors(transform.apply).weights
        regression = Regression.create(data.design, targets, weights)
        models = sample_models(regression, InclusionPrior.from_basis(data.basis))

        def compute_bic(regression: Regression, models: Array, values: Array) -> float:
            coefficients = average_coefficients(regression, [*map(regression.fit, models)])
            variance = np.var(values - data.design @ coefficients) + 1e-12
            return len(y) * np.log(variance) + np.isfinite(models).sum(1).mean() * np.log(len(y))

        slopes = np.abs(transform.apply(y + step) - transform.apply(y - step)) / 2e-6
        warped_bic = compute_bic(regression, models, targets) - 2 * np.log(slopes).sum()
        is_better = warped_bic < compute_bic(data.regression, plain_models, y / data.span)
        return cls(data, targets, regression, models) if is_better else None

    def needs_term(self, term: Term) -> bool:
        """Return whether most of the models include part of `term`."""
        columns = self.data.basis.get_columns(self.data.basis.list_blocks(term))
        return bool(np.isfinite(self.models[:, columns]).any(axis=1).mean() > 0.5)

    def compute_interval(
        self, term: Term, selections: list[tuple[int, int]], tail: float
    ) -> tuple[float, float]:
        """Return the quantiles `tail` and 1 − `tail` of the effect between these `Factor.ends`."""
        basis, x = self.data.basis, self._reference_points.copy()
        coefficients, offsets = self._draws
        effects = np.zeros(coefficients.shape[1])
        for sides in product((0, 1), repeat=len(term)):
            for j, indices, side in zip(term, selections, sides, strict=True):
                x[:, basis.factors[j].column] = basis.factors[j].ends[indices[side]]
            values = self.data.surrogate.model.transform.invert(
                basis.evaluate(x) @ coefficients + offsets
            )
            effects += (-1) ** sides.count(0) * values.mean(axis=0)
        lower, upper = np.quantile(effects / len(term), [tail, 1 - tail]).tolist()
        return lower, upper

    @cached_property
    def _reference_points(self) -> Array:
        """A Latin hypercube of the factors' reference distributions, in scaled coordinates."""
        rng, count = np.random.default_rng(0), REFERENCE_POINT_COUNT
        x = np.zeros((count, len(self.data.perturbation.names)))
        for factor in self.data.factors:
            unit, values = (rng.permutation(count) + 0.5) / count, factor.values
            if factor.is_discrete:
                x[:, factor.column] = values[(unit * len(values)).astype(int)]
            else:
                x[:, factor.column] = values[0] + unit * np.ptp(values)
        return x

    @cached_property
    def _draws(self) -> tuple[Array, Array]:
        """Coefficients of shape (p, m), and an intercept plus noise for each reference point."""
        rng, regression, count = np.random.default_rng(0), self.regression, len(self.targets)
        draws, stds = np.zeros((len(regression.scales), len(self.models) * DRAWS_PER_MODEL)), []
        for index, model in enumerate(self.models.repeat(DRAWS_PER_MODEL, axis=0)):
            fit = regression.fit(model)
            stds.append(np.sqrt(fit.residual_squares / rng.chisquare(count - 1)))
            errors = stds[-1] * rng.normal(size=len(fit.columns)) @ fit.whitener
            draws[fit.columns, index] = fit.mean + errors
        draws *= regression.scales[:, None]
        quantiles = (rng.permutation(REFERENCE_POINT_COUNT) + 0.5) / REFERENCE_POINT_COUNT
        noise = ndtri(quantiles)[:, None] + rng.normal(size=len(stds)) / np.sqrt(count)
        intercepts = self.targets.mean() - self.data.design.mean(axis=0) @ draws
        return draws, intercepts + noise * stds * self.targets.std()
