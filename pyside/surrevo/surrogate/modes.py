"""The density paper's fitness modes. Each turns a surrogate and a goal into a fitness."""

from collections.abc import Callable
from dataclasses import KW_ONLY, dataclass
from functools import cached_property, partial

import numpy as np

from surrevo.errors import InputError, check_number
from surrevo.objective import Array, Fitness
from surrevo.surrogate.density import Density
from surrevo.surrogate.interval import PredictionInterval
from surrevo.surrogate.svr import Svr
from surrevo.surrogate.validation import Model

DENSITY_FLOOR = 1e-6

type DensityScaling = Callable[[Array, Array], Array]
"""Maps a kernel density and the range of its data to p, before p is clamped."""


def multiply_by_range(density: Array, span: Array) -> Array:
    """The formula of section III-D."""
    return density * span


def divide_by_range(density: Array, span: Array) -> Array:
    """The prose of section III-D."""
    return density / span


def add_inverse_range(density: Array, span: Array) -> Array:
    """`DensityBasedFitness` in EvoAl, the authors' later framework."""
    return density + 1 / span


class _DensityFactor:
    """A factor p for each column of the samples."""

    def __init__(self, samples: Array) -> None:
        self._density, self._spans = Density.fit(samples), np.ptp(samples, axis=0)

    def __call__(self, points: Array, scale_density: DensityScaling) -> Array:
        p = scale_density(self._density(points), self._spans)
        return np.maximum(np.minimum(p, 1), DENSITY_FLOOR)


@dataclass(frozen=True, eq=False)
class Surrogate:
    """A fitted model and its training data. Densities and the interval are fitted on first use."""

    model: Model
    x: Array
    y: Array

    def output_support(
        self, predictions: Array, scale_density: DensityScaling = multiply_by_range
    ) -> Array:
        """The paper's p (III-D): how dense the training outputs are at each prediction."""
        return self._output_factors(predictions[:, None], scale_density)[:, 0]

    def input_support(
        self, points: Array, scale_density: DensityScaling = multiply_by_range
    ) -> Array:
        """The geometric mean of the same factor over the inputs that vary in the data."""
        varying, factors = self._input_factors
        logs = np.log(factors(points[:, varying], scale_density))
        return np.exp(logs.sum(axis=1) / len(varying))

    @cached_property
    def interval(self) -> PredictionInterval:
        if not isinstance(self.model, Svr):
            raise InputError("the interval mode needs an SVR as its model")
        return PredictionInterval(self.model, self.x, self.y)

    @cached_property
    def _output_factors(self) -> _DensityFactor:
        return _DensityFactor(self.y[:, None])

    @cached_property
    def _input_factors(self) -> tuple[np.ndarray, _DensityFactor]:
        varying = np.flatnonzero(np.ptp(self.x, axis=0))
        return varying, _DensityFactor(self.x[:, varying])


@dataclass(frozen=True)
class Goal:
    """Reach `target`. `r` and `s` shape the adjustment; only `standard` needs the `truth`."""

    target: float
    _: KW_ONLY
    r: float = 2.0
    s: float = 2.0
    truth: Fitness | None = None

    def __post_init__(self) -> None:
        check_number("target", self.target)
        check_number("r", self.r, above=0)
        check_number("s", self.s, above=0, at_most=50)

    def distance(self, values: Array) -> Array:
        return np.abs(values - self.target)


type Mode = Callable[[Surrogate, Goal], Fitness]


def adjust(values: Array, p: Array, r: float = 2.0, s: float = 2.0) -> Array:
    """Eq. 5, which is Eq. 4 at r = s = 2."""
    return values * p ** (1 / r) + (1 - p) / p**s


def standard(surrogate: Surrogate, goal: Goal) -> Fitness:
    """The distance on the true function: the baseline for the surrogate modes."""
    truth = goal.truth
    if truth is None:
        raise InputError("the standard mode needs the true function")
    return lambda points: goal.distance(truth(points))


def predicted(surrogate: Surrogate, goal: Goal) -> Fitness:
    return lambda points: goal.distance(surrogate.model.predict(points))


def density(
    surrogate: Surrogate, goal: Goal, scale_density: DensityScaling = multiply_by_range
) -> Fitness:
    """Section IV: adjust the distance to the target."""

    def compute_fitness(points: Array) -> Array:
        values = surrogate.model.predict(points)
        p = surrogate.output_support(values, scale_density)
        return adjust(goal.distance(values), p, goal.r, goal.s)

    return compute_fitness


def density_value(surrogate: Surrogate, goal: Goal) -> Fitness:
    """Section V-A: adjust the prediction, then take its distance."""

    def compute_fitness(points: Array) -> Array:
        values = surrogate.model.predict(points)
        return goal.distance(adjust(values, surrogate.output_support(values), goal.r, goal.s))

    return compute_fitness


def density_input(
    surrogate: Surrogate, goal: Goal, scale_density: DensityScaling = multiply_by_range
) -> Fitness:
    """Adjust the distance by the density of the inputs, as the authors' code can."""
    distance, support = predicted(surrogate, goal), surrogate.input_support
    return lambda points: adjust(distance(points), support(points, scale_density), goal.r, goal.s)


def authors_both(surrogate: Surrogate, goal: Goal) -> Fitness:
    """The product of the authors' p on the output and on the inputs."""

    def compute_fitness(points: Array) -> Array:
        values = surrogate.model.predict(points)
        p = surrogate.output_support(values, add_inverse_range)
        p *= surrogate.input_support(points, add_inverse_range)
        return adjust(goal.distance(values), p, goal.r, goal.s)

    return compute_fitness


def control(surrogate: Surrogate, goal: Goal) -> Fitness:
    """`density_input` without model or target: it only maximises the input density."""
    support = surrogate.input_support
    return lambda points: adjust(np.zeros(len(points)), support(points), goal.r, goal.s)


def interval(surrogate: Surrogate, goal: Goal) -> Fitness:
    """The paper's "adjusted" mode, with the formula of the authors' code."""
    distance, width = predicted(surrogate, goal), surrogate.interval.width
    return lambda points: 2 * distance(points) ** 2 / width(points)


MODES: dict[str, Mode] = {
    "standard": standard,
    "predicted": predicted,
    "density": density,
    "density-value": density_value,
    "density-input": density_input,
    "interval": interval,
}
"""The six modes of the presets. The Java reference driver implements each of them too."""

OTHER_MODES: dict[str, Mode] = {
    "density-divided": partial(density, scale_density=divide_by_range),
    "authors-output": partial(density, scale_density=add_inverse_range),
    "authors-input": partial(density_input, scale_density=add_inverse_range),
    "authors-both": authors_both,
    "control": control,
}
"""The other readings of p, and their control."""

ALL_MODES = MODES | OTHER_MODES
