"""The effects on one outcome: their sizes, intervals and shares of the variance."""

import math
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from surrevo.arrays import Indices, quantize
from surrevo.bayesopt.analysis.effects.basis import Block, Term
from surrevo.bayesopt.analysis.effects.data import EffectData
from surrevo.bayesopt.analysis.effects.inference import (
    average_coefficients,
)
from surrevo.bayesopt.analysis.effects.posterior import ModelPosterior
from surrevo.bayesopt.analysis.effects.significance import SignificanceTests, Source, get_source
from surrevo.bayesopt.analysis.effects.warped import WarpedModels
from surrevo.bayesopt.models.calibration import CONFIDENCE
from surrevo.bayesopt.models.constant import is_constant
from surrevo.bayesopt.models.surrogate import CalibratedSurrogate
from surrevo.domain.perturbation import ConstrainedPerturbation
from surrevo.objective import Array


@dataclass(frozen=True)
class Effect:
    """A parameter's main effect or a pair's interaction effect, in the outcome's units.

    Attributes:
        columns: Those of the parameters.
        ends: For each parameter, the two values that are compared, from and to.
        share: The fraction of the outcome's variance that is due to this term, with any curvature.
        is_clear: The effect is significant. For a pair, any form of interaction is.
        is_curved: The parameter's main effect is significantly nonlinear.
        is_multiplicative: The pair does not interact on the outcome's warped scale.
        is_likely: It is significant and has aliases, but none whose own inputs are all significant.
    """

    columns: tuple[int, ...]
    ends: tuple[tuple[float, float], ...]
    estimate: float
    lower: float
    upper: float
    share: float
    is_clear: bool = False
    is_curved: bool = False
    is_multiplicative: bool = False
    is_likely: bool = False


@dataclass(frozen=True)
class OutcomeEffects:
    """The effects on one outcome.

    Attributes:
        effects: One for each parameter that varies and is not derived, then each clear pair.
        confounded: Groups with a significant effect, which the data attribute to no one member.
    """

    effects: tuple[Effect, ...]
    confounded: tuple[tuple[Source, ...], ...] = ()


def estimate_effects(
    surrogate: CalibratedSurrogate, perturbation: ConstrainedPerturbation
) -> OutcomeEffects:
    """Analyse the observations of `surrogate`, whose mixtures and derived parameters are given.

    The effects are 0 for a constant outcome, and NaN if there are too few observations.
    """
    data, observations = EffectData(surrogate, perturbation), surrogate.observations
    is_unknown = observations.is_insufficient or not np.isfinite(surrogate.model.y).all()
    if data.factors and not is_unknown and data.span and not is_constant(observations):
        return _EffectBuilder(ModelPosterior(data)).build_effects()
    value, effects = math.nan if is_unknown else 0.0, []
    for j in (factor.column for factor in data.factors):
        ends = float(observations.x[:, j].min()), float(observations.x[:, j].max())
        effects.append(Effect((j,), (ends,), value, value, value, value))
    return OutcomeEffects(tuple(effects))


class _EffectBuilder:
    def __init__(self, posterior: ModelPosterior) -> None:
        self._posterior = posterior
        # Its reference points vary each factor independently, which a mixture does not allow.
        self._warped = (
            None
            if posterior.paths
            else WarpedModels.fit_if_better(posterior.data, posterior.models)
        )

    def build_effects(self) -> OutcomeEffects:
        basis = self._posterior.basis
        clear, groups = SignificanceTests(self._posterior).classify_sources()
        active = clear.union(*groups)
        effects = [
            self._build_effect(block, clear, active)
            for block in basis.blocks
            if block.order == 1 or (block.degrees == (1, 1) and get_source(basis, block) in clear)
        ]
        return OutcomeEffects(tuple(effects), tuple(groups))

    def _build_effect(self, block: Block, clear: set[Source], active: set[Source]) -> Effect:
        """`active` has the `clear` sources and the confounded ones."""
        basis, aliases = self._posterior.basis, self._posterior.list_aliases(block)
        # Effect heredity: an interaction is a serious rival only if its inputs have effects.
        negligible = [
            alias
            for alias in aliases
            if not active.issuperset(get_source(basis, each) for each in alias.list_parents())
        ]
        term, posterior = block.term, self._posterior.condition(block, negligible, aliases=aliases)
        factors, cells = (
            [self._posterior.basis.factors[j] for j in term],
            self._posterior.get_cells(term),
        )
        means = quantize(cells @ posterior.coefficients)
        selections = _select_levels(
            np.where(self._posterior.data.find_observed_cells(term), means, np.nan)
        )
        comparison_count = math.prod(math.comb(size, 2) for size in cells.shape[:-1])
        for start, end in selections:
            cells = cells[end] - cells[start]
        # The largest of several differences needs a simultaneous interval.
        tail = (1 - CONFIDENCE) / 2 / comparison_count
        estimate, lower, upper = (
            self._posterior.data.span * value
            for value in posterior.compute_interval(cells / len(term), tail)
        )
        if self._warped:
            warped_lower, warped_upper = self._warped.compute_interval(term, selections, tail)
            lower, upper = min(lower, warped_lower), max(upper, warped_upper)
        outcome = self._posterior.data.surrogate.outcome
        limit = 1.0 if outcome.is_binary else outcome.high - outcome.low
        estimate, lower, upper = np.clip([estimate, lower, upper], -limit, limit).tolist()
        is_signed = lower > 0 or upper < 0 or len(term) == 2 or comparison_count > 1
        surrogate, columns = (
            self._posterior.data.surrogate,
            tuple(factor.column for factor in factors),
        )
        x, ends = surrogate.observations.unique_x, []
        for factor, indices in zip(factors, selections, strict=True):
            values = np.unique(x[:, factor.column])
            start, end = (values if factor.is_nominal else values[[0, -1]])[[*indices]].tolist()
            ends.append((start, end))
        return Effect(
            columns,
            tuple(ends),
            estimate,
            max(lower, 0.0) if comparison_count > 1 else lower,
            upper,
            self._shares[term],
            is_clear=is_signed and Source(columns) in clear,
            is_curved=math.isfinite(estimate) and Source(columns, is_curvature=True) in clear,
            is_multiplicative=bool(
                len(term) == 2 and self._warped and not self._warped.needs_term(term)
            ),
            is_likely=bool(aliases)
            and aliases == negligible
            and is_signed
            and Source(columns) in active,
        )

    @cached_property
    def _shares(self) -> dict[Term, float]:
        """The variance of each term's fitted part, over that of all parts and the residual."""
        basis, regression = self._posterior.basis, self._posterior.regression
        coefficients = average_coefficients(regression, self._posterior.fits)
        scaled = coefficients / np.where(regression.scales > 0, regression.scales, 1)

        def compute_variance(columns: Indices) -> float:
            return float(np.mean((regression.design[:, columns] @ scaled[columns]) ** 2))

        terms = dict.fromkeys(block.term for block in basis.blocks)
        columns = {term: basis.get_columns(basis.list_blocks(term)) for term in terms}
        variances = {term: compute_variance(each) for term, each in columns.items()}
        if self._posterior.paths:
            # The components' columns are collinear, so only their sum is identified.
            total = compute_variance(np.concatenate([columns[j,] for j in self._posterior.paths]))
            parts = np.nan_to_num(
                [(path @ coefficients).var() for path in self._posterior.paths.values()]
            )
            for j, part in zip(self._posterior.paths, parts, strict=True):
                variances[j,] = total * float(part / (parts.sum() or 1))
        residual = np.mean((regression.targets - regression.design @ scaled) ** 2)
        total = max(sum(variances.values()) + float(residual), 1.0)
        return {term: variance / total for term, variance in variances.items()}


def _select_levels(means: Array) -> list[tuple[int, int]]:
    """Return for each axis of the cell `means` the indices to compare, from and to.

    An axis of length 2 goes from 0 to 1. Longer ones have the pair with the largest contrast among
    the cells that are not NaN.
    """
    if all(size == 2 for size in means.shape):
        return [(0, 1)] * means.ndim
    if means.ndim == 1:
        return [(int(np.fmin(means, np.inf).argmin()), int(np.fmax(means, -np.inf).argmax()))]
    if means.shape[1] == 2:
        return _select_levels(means.T)[::-1]
    starts, ends = np.triu_indices(len(means), 1)
    differences = means[ends] - means[starts]
    ranges = np.fmax.reduce(differences, axis=1) - np.fmin.reduce(differences, axis=1)
    best = np.fmax(ranges, -np.inf).argmax()
    return [(int(starts[best]), int(ends[best])), *_select_levels(differences[best])]
