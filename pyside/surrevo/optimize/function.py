"""`minimize`: one call over the three optimisers."""

import math
import secrets
from collections.abc import Callable, Sequence
from contextlib import suppress
from typing import Any

import numpy as np
from numpy.typing import ArrayLike
from scipy.optimize import OptimizeResult

from surrevo.errors import InputError, check_choice, check_count, check_flag, check_number
from surrevo.objective import Array, Box, Fitness, Mapper, TrackedObjective
from surrevo.optimize.constraints import Constraint, InequalityConstraints, IntegerGrid
from surrevo.optimize.evaluation import BoundObjective, count_workers, open_mapper
from surrevo.optimize.monitor import SearchFinished, SearchMonitor
lazy from surrevo.eda import search as search_with_eda
lazy from surrevo.jvm.jenetics import GeneticAlgorithm, evolve
lazy from surrevo.jvm.operators import JeneticsOperator, JeneticsSelector
lazy from surrevo.optimize.surrogate_eda.search import search_with_surrogate

OWN_OPTIONS = {
    "ga": ("encoding", "selector", "crossover", "mutator", "preset"),
    "eda": ("scaling", "covariance", "tau", "sigma0"),
    "surrogate": ("sigma0", "batch_size"),
}
SURROGATE_EVALUATIONS = 100
"""The default `max_evaluations` of method="surrogate", for each input that is not fixed."""
POPULATION_FACTOR, MIN_POPULATION = 1.25, 6
"""The GA's default population is at most this factor times the square root of the budget."""


def minimize(
    fun: Callable[..., ArrayLike],
    bounds: Any,
    args: Any = (),
    *,
    method: str | None = None,
    seed: int | None = 0,
    population: float | None = None,
    generations: float | None = None,
    x0: ArrayLike | None = None,
    max_evaluations: float | None = None,
    target: float | None = None,
    vectorized: bool = True,
    workers: int | Mapper = 1,
    callback: Callable[..., Any] | None = None,
    integrality: ArrayLike | None = None,
    constraints: Constraint | Sequence[Constraint] = (),
    encoding: str | None = None,
    selector: str | JeneticsSelector | None = None,
    crossover: JeneticsOperator | None = None,
    mutator: JeneticsOperator | None = None,
    preset: str | None = None,
    scaling: str | float | None = None,
    covariance: str | None = None,
    tau: float | None = None,
    sigma0: ArrayLike | None = None,
    batch_size: int | None = None,
) -> OptimizeResult:
    """Minimise `fun`, which maps an (n, d) array to n values, within `bounds`.

    Args:
        fun: the deterministic objective. See `vectorized`.
        bounds: (low, high) pairs, or a `scipy.optimize.Bounds`.
        args: further arguments of `fun`.
        method: "ga" (Jenetics), "eda" (Gaussian EDA, which needs no JVM) or "surrogate" (the EDA
            with a Gaussian process, for a slow, deterministic `fun` of up to 50 inputs). The
            default is "ga", or "eda" with `constraints`, because the GA stalls on an oblique
            boundary.
        seed: the same seed gives the same run. None draws a new one.
        population, generations: 100 each for the GA, whose population shrinks to fit a small
            `max_evaluations`. The EDA sizes and stops itself. For "surrogate", a generation is
            one batch of evaluations.
        x0: a starting point: a member of the GA's first population, or the EDA's first mean.
        max_evaluations: `fun` is given no more points than this. For "surrogate", the default is
            100 for each input.
        target: stop once a value is this low. With either of these two, the EDA restarts with
            a larger population when it converges.
        vectorized: False if `fun` maps one point, of shape (d,), to a number.
        workers: the number of processes, -1 for one per core, or a function like `map`. Each
            task is one point: a batch of one row, if `vectorized`.
        callback: called after each generation, as `callback(intermediate_result)`,
            `callback(x)` or `callback(x, convergence)`. True or `StopIteration` ends the search.
        integrality: for each input, whether it is an integer.
        constraints: SciPy's `LinearConstraint`, `NonlinearConstraint` or `Bounds`, or a list of
            them, as inequalities. `fun` is given only points that satisfy them.
        encoding: GA only: "real" (default), "bit" or "gray".
        selector: GA only: "elite" (default), "stochastic", or a `JeneticsSelector`.
        crossover, mutator: GA only: a `JeneticsOperator`, in place of the preset's.
        preset: GA only: "default", or "paper" for the density paper's operators.
        scaling: EDA only: "drift" (default), "sdr", "avs", "guarded-sdr", "guarded-avs",
            "two-stage" or a constant k.
        covariance, tau: EDA only: "full" or "diagonal"; the selected fraction of the population.
        sigma0: EDA and "surrogate": the first standard deviations.
        batch_size: "surrogate" only: points are evaluated in multiples of this. The default is
            the number of `workers`, or of cores if that is a function.

    Returns:
        The best point ever seen, `x`, and its value `fun`; `nfev`, `nit`, `success`, `message`;
        `history`, the best value after the first population and after each generation; and
        the `seed` that repeats the run. Points where `fun` is masked, NaN or infinite never win.
        With `constraints`, `maxcv` is the violation at `x`: 0, unless no point was feasible.

    Raises:
        InputError: If an option is invalid, or does not apply to `method`.
        BaseException: Whatever interrupts the search, with the result so far as `partial_result`.
    """
    if not callable(fun):
        raise InputError(f"fun must be a function; got {fun!r}")
    if callback is not None and not callable(callback):
        raise InputError(f"callback must be a function; got {callback!r}")
    box = Box.from_bounds(bounds)
    grid = IntegerGrid.from_integrality(box, integrality)
    inequalities = InequalityConstraints.from_scipy(constraints, box.dim)
    if method is None:
        method = "eda" if inequalities.constraints else "ga"
    check_choice("method", method, OWN_OPTIONS)
    options = _select_given_options(
        method,
        population=_convert_whole_float(population),
        generations=_convert_whole_float(generations),
        x0=None if x0 is None else grid.round_points(box.check_point("x0", x0)),
        encoding=encoding,
        selector=selector,
        crossover=crossover,
        mutator=mutator,
        preset=preset,
        scaling=scaling,
        covariance=covariance,
        tau=tau,
        sigma0=sigma0,
        batch_size=batch_size,
    )
    budget = 2**62
    if method == "surrogate":
        budget = SURROGATE_EVALUATIONS * max(1, int((grid.box.low < grid.box.high).sum()))
    if max_evaluations is not None:
        budget = check_count("max_evaluations", _convert_whole_float(max_evaluations))
    target = None if target is None else check_number("target", target)
    seed = secrets.randbits(63) if seed is None else check_count("seed", seed, 0)
    if method == "ga":
        options = _fit_population_to_budget(options, budget)
    elif method == "surrogate":
        options.setdefault("batch_size", count_workers(workers))
    elif max_evaluations is not None or target is not None:
        options["restart_until"] = "target" if max_evaluations is None else "budget"
    vectorized = check_flag("vectorized", vectorized)
    bound = BoundObjective(
        fun, tuple(args) if isinstance(args, tuple | list) else (args,), vectorized
    )
    monitor = None
    try:
        with open_mapper(workers, is_vectorized=vectorized) as mapper:
            objective = TrackedObjective(bound, mapper, is_vectorized=vectorized)
            monitor = SearchMonitor(objective, grid, inequalities, budget, target, callback, seed)
            if method == "surrogate":
                message = search_with_surrogate(monitor, **options)
            else:
                run_search = _search_ga if method == "ga" else search_with_eda
                message = run_search(monitor, grid.search_box, seed=seed, **options)
    except SearchFinished as reason:
        message = str(reason)
    except BaseException as error:
        if monitor and monitor.objective.best_x is not None:
            _attach_result(error, monitor.build_result(repr(error), is_finished=False))
        raise
    assert monitor
    if not objective.evaluations:
        return monitor.build_result("found no point that satisfies the constraints")
    if objective.best_x is None:
        raise InputError(
            f"the objective was masked, NaN or infinite at all {objective.evaluations:,} points"
        )
    return monitor.build_result(message)


def _convert_whole_float(count: Any) -> Any:
    """Convert 1e4 to 10,000. Any other value is left to the option's own check."""
    return (
        int(count)
        if isinstance(count, float | np.floating) and float(count).is_integer()
        else count
    )


def _select_given_options(method: str, **options: Any) -> dict[str, Any]:
    given = {name: value for name, value in options.items() if value is not None}
    for other, names in OWN_OPTIONS.items():
        if misplaced := [name for name in names if name in given.keys() - OWN_OPTIONS[method]]:
            raise InputError(f"{misplaced[0]} is an option of method={other!r}, not {method!r}")
    return given


def _fit_population_to_budget(options: dict[str, Any], budget: int) -> dict[str, Any]:
    """Unless `options` has a population, trade individuals for generations."""
    population = max(round(POPULATION_FACTOR * math.sqrt(budget)), MIN_POPULATION)
    if "population" in options or population >= GeneticAlgorithm.population:
        return options
    return {"population": population, "generations": 10 * budget} | options


def _attach_result(error: BaseException, result: OptimizeResult) -> None:
    with suppress(AttributeError):  # The exception may be a frozen dataclass.
        error.partial_result = result  # type: ignore[attr-defined]
        error.add_note(
            f"The best of {result.nfev:,} evaluations was {result.fun!r} at x = "
            f"{result.x.tolist()}. The exception's partial_result has the result so far."
        )


def _search_ga(
    fitness: Fitness,
    box: Box,
    *,
    seed: int,
    x0: Array | None = None,
    **options: Any,
) -> str:
    algorithm = GeneticAlgorithm(**options)
    evolve(fitness, box, algorithm, seed=seed, initial=None if x0 is None else x0[None])
    return f"ran all {algorithm.generations:,} generations"
