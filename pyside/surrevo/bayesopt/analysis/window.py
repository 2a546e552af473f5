"""The operating window: a box around a point within which the outcome constraints should hold."""

from dataclasses import dataclass, replace
from functools import cached_property
from itertools import product

import numpy as np

from surrevo.arrays import BatchFunction
from surrevo.bayesopt.acquisition.confidence_bound import compute_extrapolation
from surrevo.bayesopt.acquisition.context import AcquisitionContext
from surrevo.domain.perturbation import ConstrainedPerturbation
from surrevo.domain.precision import get_decimal_step, remove_rounding_error
from surrevo.objective import Array

MIN_PROBABILITY, MIN_MEAN_PROBABILITY = 0.8, 0.93
"""The least feasibility probability anywhere in the box, and on average over it."""
SCAN_POINTS, SAMPLE_SIZE = 24, 120
MAX_ENUMERATED_PARAMETERS = 8
"""Of a box with more parameters, the corners are sampled and then searched."""
CORNER_SEARCH_STEPS, BISECTION_STEPS = 2, 6
MEAN_PROBABILITY_MARGIN = 0.02
"""The mean over the box may always be this far below the probability of the point itself."""

type _Offsets = dict[int, Array]
"""By column, the distance from a point to the lower and the upper end of the box, with its sign."""


def compute_center_probability(context: AcquisitionContext, point: Array) -> float | None:
    """Return the probability that decides whether `point` has a window, or None if none applies."""
    if not _list_window_columns(context):
        return None
    return float(_make_probability_function(context)(point[None])[0])


def compute_operating_window(context: AcquisitionContext, point: Array) -> dict[int, Array]:
    """Return the (low, high) of each controlled numeric parameter, by column.

    It is empty without outcome constraints, and NaN if `point` itself is unlikely to be feasible.
    """
    problem = context.problem
    if not (columns := _list_window_columns(context)):
        return {}
    compute_probability = _make_probability_function(context)
    if compute_probability(point[None])[0] < MIN_PROBABILITY:
        return {j: np.full(2, np.nan) for j in columns}
    unrestricted = [
        replace(each, fixed_value=None, step=None, is_integer=False, allowed_values=())
        for each in problem.parameters
    ]
    relaxed, offsets = replace(problem, parameters=tuple(unrestricted)), {}
    for j in columns:
        low, high = unrestricted[j].search_range
        ends = np.array([min(low, point[j]), max(high, point[j])])
        scan = np.outer(ends - point[j], np.linspace(0, 1, SCAN_POINTS) ** 2)
        x = context.perturbation(np.tile(point, (scan.size, 1)), {j: point[j] + scan.ravel()})
        is_feasible = (compute_probability(x) >= MIN_PROBABILITY) & relaxed.is_allowed(x)
        run_lengths = is_feasible.reshape(scan.shape).cumprod(axis=1).sum(axis=1)
        offsets[j] = scan[[0, 1], np.maximum(run_lengths - 1, 0)]
    offsets = _BoxTest(compute_probability, context.perturbation, point).shrink_box(offsets)
    return {j: _round_inward(point[j], each) for j, each in offsets.items()}


def _list_window_columns(context: AcquisitionContext) -> list[int]:
    problem, derived_names = context.problem, {each.name for each in context.space.derived}
    return [
        j
        for j, each in enumerate(problem.parameters if problem.outcome_constraints else ())
        if not (each.levels or each.is_nuisance or each.name in derived_names)
    ]


def _make_probability_function(context: AcquisitionContext) -> BatchFunction:
    """The conservative probability, without tolerances: a window bounds the realised values."""
    surrogates = {
        name: replace(each, perturbations=replace(each.perturbations, offsets={}))
        for name, each in context.surrogates.items()
    }
    context = replace(context, surrogates=surrogates).approximation

    def compute_probability(x: Array) -> Array:
        extrapolation = compute_extrapolation(context.fitted.applicability.compute_distances(x))
        feasibility, posteriors = context.feasibility, context.compute_posteriors(x)
        log_probability = feasibility.compute_conservative(posteriors, extrapolation)
        return np.exp(log_probability + feasibility.compute_log_success(x))

    return compute_probability


@dataclass(frozen=True, eq=False)
class _BoxTest:
    """Tests boxes around `point`. A position in a box has a fraction from 0 to 1 per parameter."""

    compute_probability: BatchFunction
    perturbation: ConstrainedPerturbation
    point: Array

    def shrink_box(self, offsets: _Offsets) -> _Offsets:
        """Return the largest multiple of `offsets` that passes, with idle parameters restored."""
        if self._is_safe(offsets):
            return offsets
        low, high = 0.0, 1.0
        for _ in range(BISECTION_STEPS):
            factor = (low + high) / 2
            is_safe = self._is_safe({j: factor * each for j, each in offsets.items()})
            low, high = (factor, high) if is_safe else (low, factor)
        shrunk = {j: low * each for j, each in offsets.items()}
        for j in offsets if len(offsets) <= MAX_ENUMERATED_PARAMETERS else ():
            if self._is_safe(restored := shrunk | {j: offsets[j]}):
                shrunk = restored
        return shrunk

    @cached_property
    def _min_mean_probability(self) -> float:
        own = float(self.compute_probability(self.point[None])[0])
        return min(MIN_MEAN_PROBABILITY, own - MEAN_PROBABILITY_MARGIN)

    def _is_safe(self, offsets: _Offsets) -> bool:
        rng, count = np.random.default_rng(0), len(offsets)
        inside = self._evaluate(offsets, rng.random((SAMPLE_SIZE, count)))
        if inside.min() < MIN_PROBABILITY or inside.mean() < self._min_mean_probability:
            return False
        is_enumerated = count <= MAX_ENUMERATED_PARAMETERS
        if is_enumerated:
            corners = np.array([*product((0.0, 1.0), repeat=count)])
        else:
            corners = rng.random((SAMPLE_SIZE, count)).round()
        probabilities = self._evaluate(offsets, corners)
        for _ in range(0 if is_enumerated else CORNER_SEARCH_STEPS):
            # Each parameter of the worst corner moves to its other end if that alone is worse.
            worst = corners[probabilities.argmin()]
            neighbors = np.abs(worst - np.eye(count))
            is_worse = self._evaluate(offsets, neighbors) < probabilities.min()
            corners = np.vstack([worst, neighbors, np.abs(worst - is_worse)])
            probabilities = self._evaluate(offsets, corners)
        return bool(probabilities.min() >= MIN_PROBABILITY)

    def _evaluate(self, offsets: _Offsets, fractions: Array) -> Array:
        """Return the probability at each position, or its lowest over the nearby mixtures."""
        columns, names = [*offsets], self.perturbation.names
        low, high = self.point[columns] + np.array([*offsets.values()]).T
        values = low + fractions * (high - low)
        mixtures = self.perturbation.mixture_constraints
        weights = np.array([[c.coefficients.get(n, 0.0) for n in names] for c in mixtures])
        # Each component in turn is the first to restore the total, within its own range.
        component_count = int(weights[:, columns].any(axis=0).sum()) if mixtures else 0
        variants = []
        for shift in range(max(min(component_count, MAX_ENUMERATED_PARAMETERS), 1)):
            balanced = values.copy()
            for row in weights[:, columns] if mixtures else ():
                for k in np.roll(np.flatnonzero(row), -shift):
                    excess = (balanced - self.point[columns]) @ row
                    balanced[:, k] = np.clip(balanced[:, k] - excess / row[k], low[k], high[k])
            variants.append(balanced)
        changes = dict(zip(columns, np.vstack(variants).T, strict=True))
        x = self.perturbation(np.tile(self.point, (len(variants) * len(values), 1)), changes)
        probabilities: Array = self.compute_probability(x).reshape(len(variants), -1).min(axis=0)
        return probabilities


def _round_inward(value: float, offsets: Array) -> Array:
    if not (width := float(np.ptp(offsets))):
        return np.full(2, value)
    step, (low, high) = get_decimal_step(100 * width), value + offsets
    steps = np.array([np.ceil(low / step - 1e-6), np.floor(high / step + 1e-6)])
    low, high = remove_rounding_error(step * steps, abs(value) + width)
    return np.array([min(low, value), max(high, value)])
