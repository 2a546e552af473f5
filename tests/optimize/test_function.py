import math
import traceback

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.optimize import Bounds, OptimizeResult, rosen

import surrevo
from surrevo.objective import Box, TrackedObjective

pytestmark = pytest.mark.usefixtures("jvm")

CENTRE = np.array([1.5, -2.0, 0.25, 3.0])
BOUNDS = [(-5, 5)] * 4
either_method = pytest.mark.parametrize("method", ["ga", "eda"])


def sphere(x):
    return ((x - CENTRE) ** 2).sum(axis=1)


@pytest.mark.parametrize("selector", ["elite", "stochastic"])
@pytest.mark.parametrize(("encoding", "reached"), [("real", 1e-10), ("gray", 1e-5), ("bit", 0.1)])
def test_default_operators_converge(encoding, selector, reached):
    for seed in range(3):
        result = surrevo.minimize(sphere, BOUNDS, encoding=encoding, selector=selector, seed=seed)
        assert result.fun < reached


@pytest.mark.parametrize(
    "options", [{}, {"preset": "paper", "selector": "stochastic"}, {"method": "eda"}]
)
def test_returns_the_best_point_ever_seen_with_its_history(options):
    seen = []
    result = surrevo.minimize(lambda x: seen.append(x) or sphere(x), BOUNDS, **options)
    points = np.concatenate(seen)
    assert isinstance(result, OptimizeResult)
    assert result.fun == sphere(points).min() == sphere(result.x[None])[0] == result.history[-1]
    assert (result.nfev, result.nit + 1) == (len(points), len(result.history))
    assert (np.diff(result.history) <= 0).all()


@either_method
def test_an_optimum_on_a_bound_is_reached_and_never_passed(method):
    result = surrevo.minimize(lambda x: x[:, 0] - x[:, 1], Bounds([0.1, 0.1], 0.7), method=method)
    assert result.x == pytest.approx([0.1, 0.7], abs=1e-6)
    assert ((result.x >= 0.1) & (result.x <= 0.7)).all()


@either_method
@pytest.mark.parametrize(("scale", "shift"), [(1e300, 0), (1e-200, 0), (1, -1000)])
def test_the_objectives_units_do_not_matter(method, scale, shift):
    result = surrevo.minimize(lambda x: scale * sphere(x) + shift, BOUNDS, method=method)
    assert result.x == pytest.approx(CENTRE, abs=1e-4)


@either_method
@pytest.mark.parametrize("poison", [np.nan, -np.inf])
def test_non_finite_values_never_win(method, poison):
    result = surrevo.minimize(
        lambda x: np.where(x[:, 0] > 1, poison, sphere(x)), BOUNDS, method=method
    )
    assert result.x[0] <= 1
    assert result.fun == pytest.approx(0.25, abs=0.05)


@either_method
def test_masked_values_never_win(method):
    result = surrevo.minimize(lambda x: np.ma.sqrt(x[:, 0] - 1) + 9, [(-5, 5)], method=method)
    assert result.x == pytest.approx([1], abs=1e-3)
    assert result.fun >= 9


@given(st.integers(1, 6), st.integers(2, 6))
def test_a_function_of_columns_is_refused_at_any_batch_size(rows, inputs):
    points = np.random.default_rng(0).random((rows, inputs))
    with pytest.raises(surrevo.InputError, match="for point in points"):
        TrackedObjective(rosen)(points)
    batched = TrackedObjective(lambda points: [rosen(point) for point in points])
    np.testing.assert_allclose(batched(points), rosen(points.T))
    assert (batched.evaluations, len(batched.history)) == (rows, 1)


@either_method
@pytest.mark.parametrize(
    "fun", [rosen, np.linalg.norm, lambda x: math.hypot(*x), lambda x: x[0] if x[1] > 0 else 0]
)
@pytest.mark.parametrize("options", [{}, {"population": 20}, {"max_evaluations": 20}])
def test_a_function_of_one_point_is_told_how_to_batch(method, fun, options):
    with pytest.raises((TypeError, ValueError), match="for point in points"):
        surrevo.minimize(fun, [(-2, 2)] * 20, method=method, **options)


@pytest.mark.parametrize(
    "bounds", [([0, 0], [1, 1]), [(-5, -5), (5, 5)], ([0, -1], [5, 6]), ([0, 0, 0], [1, 2, 3])]
)
def test_lows_and_highs_are_not_taken_for_pairs(bounds):
    with pytest.raises(surrevo.InputError, match=r"Bounds\(lows, highs\)"):
        surrevo.minimize(pytest.fail, bounds)
    assert Box.from_bounds(Bounds(*bounds)).high.tolist() == list(bounds[1])


@pytest.mark.filterwarnings("error")
def test_bounds_that_read_both_ways_are_pairs_and_warn_only_in_scipys_form():
    with pytest.warns(UserWarning, match="lows, highs") as caught:
        surrevo.minimize(lambda x: x[:, 0], ([0, 1], [5, 6]), generations=1)
    assert caught[0].filename == __file__
    for pairs in ([(0, 1), (5, 6)], ((0, 0), (5, 6)), ([0, 1], [0, 1]), Bounds([0, 5], [0, 5])):
        assert Box.from_bounds(pairs).low[0] == 0


@either_method
def test_counts_may_be_whole_floats(method):
    options = {"max_evaluations": 1e3, "population": 5e1, "generations": np.float32(1e2)}
    assert surrevo.minimize(sphere, BOUNDS, method=method, **options).nfev == 1000


@either_method
def test_no_seed_draws_one_that_repeats_the_run(method):
    def run(seed):
        return surrevo.minimize(sphere, BOUNDS, method=method, seed=seed, generations=2)

    first = run(None)
    assert run(first.seed).fun == first.fun != run(None).fun


@either_method
def test_stopping_rules(method):
    assert surrevo.minimize(sphere, BOUNDS, method=method, max_evaluations=333).nfev == 333
    result = surrevo.minimize(sphere, BOUNDS, method=method, target=0.01)
    assert result.success
    assert result.history[-1] <= 0.01 < result.history[-2]
    assert not surrevo.minimize(sphere, BOUNDS, method=method, target=-1, generations=5).success


def test_x0_joins_the_first_population():
    assert surrevo.minimize(sphere, BOUNDS, x0=CENTRE, generations=1).fun < 1e-25


@either_method
def test_the_function_may_change_what_it_is_given(method):
    def careless(x):
        x -= CENTRE
        return (x**2).sum(axis=1)

    assert surrevo.minimize(careless, BOUNDS, method=method).x == pytest.approx(CENTRE, abs=1e-4)


@either_method
@pytest.mark.parametrize("error", [KeyError("mine"), KeyboardInterrupt(), StopIteration()])
def test_the_functions_exception_comes_out_as_itself(method, error):
    def broken(x):
        raise error

    with pytest.raises(type(error)) as caught:
        surrevo.minimize(broken, BOUNDS, method=method)
    assert caught.value is error
    assert traceback.extract_tb(error.__traceback__)[-1].name == "broken"


@pytest.mark.parametrize(
    ("fun", "bounds", "options", "message"),
    [
        (lambda x: x, BOUNDS, {}, "one value per row"),
        (lambda x: x.sum(), BOUNDS, {}, r"returned shape \(\)"),
        (lambda x: None, BOUNDS, {}, "real numbers"),
        (lambda x: x[:, 0] * np.nan, BOUNDS, {"generations": 2}, "NaN or infinite at all"),
        ("sphere", BOUNDS, {}, "must be a function"),
        (sphere, [(0, 1), (2, 1)], {}, r"bounds\[1\] is reversed"),
        (sphere, [(0, np.inf)], {}, "finite range"),
        (sphere, [(0, None)], {}, "finite range"),
        (sphere, [(-1e308, 1e308)], {}, "finite range"),
        (sphere, (0, 1), {}, "pair per input"),
        (sphere, np.ma.masked_equal([(0, 9)], 9), {}, "finite range"),
        (sphere, BOUNDS, {"x0": np.ma.masked_equal([0, 1, 2, 3], 2)}, r"x0\[2\]"),
        (sphere, BOUNDS, {"max_evaluations": np.inf}, "whole number"),
        (sphere, [], {}, "pair per input"),
        (sphere, BOUNDS, {"method": "pso"}, "ga, eda"),
        (sphere, BOUNDS, {"encoding": "grey"}, "bit, gray, real"),
        (sphere, BOUNDS, {"scaling": "avs"}, "option of method='eda'"),
        (sphere, BOUNDS, {"population": 1}, "population"),
        (sphere, [(0, 1)] * 5000, {"population": 100_000}, "at most"),
        (sphere, BOUNDS, {"generations": 2.5}, "whole number"),
        (sphere, BOUNDS, {"seed": -1}, "seed"),
        (sphere, BOUNDS, {"x0": [0, 0, 0, 9]}, r"x0\[3\]"),
    ],
)
def test_mistakes_name_their_cause(fun, bounds, options, message):
    with pytest.raises(ValueError, match=message):
        surrevo.minimize(fun, bounds, **options)


def test_jenetics_own_operators_replace_the_presets(jvm):
    def best(rate):
        operators = {
            "crossover": surrevo.JeneticsOperator("MeanAlterer", rate),
            "mutator": surrevo.JeneticsOperator("Mutator", 0),
        }
        return surrevo.minimize(sphere, [(-5, 5)] * 4, generations=20, **operators).history

    assert np.ptp(best(0)) == 0
    assert best(0.6)[-1] < best(0)[0] / 20


def test_simulated_binary_crossover_converges_far_from_the_lower_bounds(jvm):
    crossover = surrevo.JeneticsOperator("SimulatedBinaryCrossover", 0.9, 2.5)
    mutator = surrevo.JeneticsOperator("Mutator", 0)
    result = surrevo.minimize(
        lambda x: ((x - 3) ** 2).sum(axis=1), [(-5, 5)] * 4, crossover=crossover, mutator=mutator
    )
    assert result.fun < 1e-3


@pytest.mark.parametrize(
    ("operator", "cause"),
    [
        (("Mutatr", 0.1), "cannot make"),
        (("Mutator", 2), "cannot make"),
        (("TournamentSelector", 3), "not a crossover or mutator"),
        (("PartiallyMatchedCrossover", 0.5), "for permutations"),
        (("SingleNodeCrossover", 0.5), "for trees"),
        (("GaussianMutator", 0.5), "to the gray encoding"),
        (("SimulatedBinaryCrossover", 0.5), "to the gray encoding"),
        (("SimulatedBinaryCrossover", 0.5, -1), "cannot make"),
    ],
)
def test_an_operator_that_cannot_work_is_named(jvm, operator, cause):
    with pytest.raises(surrevo.InputError, match=cause):
        surrevo.minimize(
            sphere, [(0, 1)] * 4, encoding="gray", mutator=surrevo.JeneticsOperator(*operator)
        )
