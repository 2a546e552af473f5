"""The factors, basis and regression of one outcome's observations."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy.special import fdtrc

from surrevo.arrays import Mask, get_duplicate_group_ids, quantize, sample_indices
from surrevo.bayesopt.analysis.effects.basis import Basis, Factor, Term, build_basis
from surrevo.bayesopt.analysis.effects.regression import Regression
from surrevo.bayesopt.models.surrogate import CalibratedSurrogate
from surrevo.domain.perturbation import ConstrainedPerturbation
from surrevo.objective import Array

LACK_OF_FIT_LEVEL = 0.01
PATH_POINT_COUNT, MAX_PATH_COUNT = 5, 200


@dataclass(frozen=True, eq=False)
class EffectData:
    """The observations of `surrogate`, in the outcome's own units and net of any drift."""

    surrogate: CalibratedSurrogate
    perturbation: ConstrainedPerturbation

    @cached_property
    def factors(self) -> list[Factor]:
        """The parameters that vary among these observations and are not derived."""
        encoding, derived = self.surrogate.encoding, {d.name for d in self.perturbation.derived}
        mixtures = self.perturbation.mixture_constraints
        return [
            Factor.create(
                j,
                values,
                is_categorical=bool(encoding.is_categorical[j]),
                is_additive=bool(encoding.is_block[j]),
                is_component=any(name in mixture.names for mixture in mixtures),
            )
            for j, (name, values) in enumerate(
                zip(self.perturbation.names, self._x_scaled.T, strict=True)
            )
            if np.ptp(values) and name not in derived
        ]

    @property
    def span(self) -> float:
        """The range of the outcome, which is the unit of the regression's coefficients."""
        return float(np.ptp(self.surrogate.model.y))

    @cached_property
    def basis(self) -> Basis:
        return build_basis(self.factors, self._x_scaled, self._y)

    @cached_property
    def design(self) -> Array:
        """The basis at each observation."""
        return self.basis.evaluate(self._x_scaled)

    @cached_property
    def regression(self) -> Regression:
        """On all observations, or on the means of replicates if those understate the error."""
        design, weights = self.design, self.surrogate.observations.weights
        group_ids = get_duplicate_group_ids(self._x_scaled[:, [f.column for f in self.factors]])
        totals = np.bincount(group_ids, weights)
        means = np.bincount(group_ids, weights * self._y) / totals
        if (pure_degrees := len(design) - len(means)) > 0:
            points = design[np.unique(group_ids, return_index=True)[1]]
            pure_variance = weights @ (self._y - means[group_ids]) ** 2 / pure_degrees
            squares, degrees = self._compute_lack_of_fit(points, means, totals)
            ratio = squares / max(degrees, 1) / (pure_variance + 1e-12)
            if degrees and fdtrc(degrees, pure_degrees, ratio) < LACK_OF_FIT_LEVEL:
                return Regression.create(points, means, totals / np.bincount(group_ids))
        return Regression.create(design, self._y, weights)

    def find_observed_cells(self, term: Term) -> Mask:
        """Return which combinations of `Factor.ends` were run. A numeric range counts as run."""
        factors = [self.factors[j] for j in term]
        indicators = [
            (self._x_scaled[:, [each.column]] == each.ends) | (len(each.ends) < len(each.values))
            for each in factors
        ]
        return indicators[0].T @ indicators[1] if len(term) == 2 else indicators[0].any(axis=0)

    def evaluate_mixture_path(self, factor: Factor) -> Array:
        """Return the mean of each column as a component goes from its lowest to its highest value.

        Each observed blend is followed in Cox's direction: the other components keep their
        proportions, and the total holds.

        Returns:
            Shape (PATH_POINT_COUNT, p). It is NaN if no blend can be followed.
        """
        observed, j = self.surrogate.observations.unique_x, factor.column
        x = observed[sample_indices(len(observed), MAX_PATH_COUNT)]
        values = np.linspace(observed[:, j].min(), observed[:, j].max(), PATH_POINT_COUNT)
        points = self.perturbation(x.repeat(len(values), axis=0), {j: np.tile(values, len(x))})
        columns = dict(zip(self.perturbation.names, points.T, strict=True))
        is_valid = np.ones(len(x), bool)
        for mixture in self.perturbation.mixture_constraints:
            if self.perturbation.names[j] in mixture.names:
                is_valid &= ~mixture.compute_violation(columns).reshape(len(x), -1).any(axis=1)
        design = self.basis.evaluate(self.surrogate.encoding.scale(points))
        paths = design.reshape(len(x), len(values), -1)
        return paths[is_valid].mean(axis=0) if is_valid.any() else np.full(paths.shape[1:], np.nan)

    @cached_property
    def _x_scaled(self) -> Array:
        return self.surrogate.encoding.scale(self.surrogate.observations.x)

    @cached_property
    def _y(self) -> Array:
        return quantize((self.surrogate.model.y - self.surrogate.model.y.min()) / self.span)

    def _compute_lack_of_fit(self, points: Array, means: Array, totals: Array) -> tuple[float, int]:
        """Return the sum of squares and degrees of freedom that a quadratic model leaves."""
        blocks = [block for block in self.basis.blocks if block.order <= max(len(block.term), 2)]
        design = np.column_stack([np.ones(len(points)), points[:, self.basis.get_columns(blocks)]])
        design, targets = design * np.sqrt(totals)[:, None], means * np.sqrt(totals)
        coefficients, _, rank, _ = np.linalg.lstsq(design, targets, rcond=1e-7)
        return float(((targets - design @ coefficients) ** 2).sum()), len(points) - int(rank)
