"""The options that `minimize` shares with `scipy.optimize.differential_evolution`."""

import os
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.optimize import Bounds, LinearConstraint, NonlinearConstraint, rosen

import surrevo
from surrevo.errors import WorkerError
from surrevo.objective import Box
from surrevo.optimize.constraints import IntegerGrid, penalize_violations

pytestmark = pytest.mark.usefixtures("jvm")
each_method = pytest.mark.parametrize("method", ["ga", "eda", "surrogate"])
BOUNDS = [(-5, 5)] * 3
CONSTRAINTS = [
    NonlinearConstraint(lambda x: x[0] ** 2 + x[1] ** 2, -np.inf, 0.5),
    LinearConstraint([[1, 0, 1]], ub=1),
    Bounds([0.3, -5, -5], 5),
]


def compute_sphere(x, center=1.0):
    return ((x - center) ** 2).sum(axis=-1)


@each_method
def test_args_follow_the_point(method):
    result = surrevo.minimize(compute_sphere, BOUNDS, (2.5,), method=method)
    assert result.x == pytest.approx([2.5] * 3, abs=1e-4)


@each_method
def test_result_does_not_depend_on_how_points_are_evaluated(method):
    options = {"method": method, "max_evaluations": 150}
    if method == "surrogate":
        options["batch_size"] = 2
    expected = surrevo.minimize(lambda x: rosen(x.T), BOUNDS, **options)
    with ThreadPoolExecutor(3) as pool:
        results = [
            surrevo.minimize(rosen, BOUNDS, vectorized=False, **options),
            surrevo.minimize(rosen, BOUNDS, vectorized=False, workers=pool.map, **options),
            surrevo.minimize(lambda x: rosen(x.T), BOUNDS, workers=2, **options),
        ]
    for result in results:
        assert (result.x.tolist(), result.nfev) == (expected.x.tolist(), 150)
        assert result.history == pytest.approx(expected.history)


def test_dead_worker_raises_with_the_result_so_far():
    parent_pid = os.getpid()

    def exit_near_optimum(x):
        if (value := ((x - 1) ** 2).sum()) < 1e-3 and os.getpid() != parent_pid:
            os._exit(1)
        return value

    with pytest.raises(WorkerError, match="died") as caught:
        surrevo.minimize(exit_near_optimum, BOUNDS, method="eda", vectorized=False, workers=2)
    assert 1e-3 <= caught.value.partial_result.fun < 1


@each_method
@pytest.mark.parametrize("error_type", [OSError, KeyboardInterrupt, StopIteration])
def test_exception_carries_every_finished_evaluation(method, error_type):
    values, error = [], error_type("licence expired")

    def fail_late(x):
        if len(values) == 123:
            raise error
        values.append(compute_sphere(x))
        return values[-1]

    with pytest.raises(error_type) as caught:
        surrevo.minimize(fail_late, BOUNDS, method=method, vectorized=False)
    result = caught.value.partial_result
    assert caught.value is error
    assert (result.fun, result.nfev, result.success) == (min(values), 123, False)
    assert str(result.x.tolist()) in error.__notes__[0]


@each_method
def test_callback_conventions(method):
    results, points = [], []

    def stop_third(intermediate_result):
        results.append(intermediate_result)
        if len(results) == 3:
            raise StopIteration

    result = surrevo.minimize(compute_sphere, BOUNDS, method=method, callback=stop_third)
    assert [each.fun for each in results] == result.history.tolist()
    assert (result.nit, result.success) == (2, False)
    result = surrevo.minimize(compute_sphere, BOUNDS, method=method, callback=points.append)
    assert (len(points), points[-1].tolist()) == (result.nit + 1, result.x.tolist())
    result = surrevo.minimize(
        lambda x: np.abs(x - 1.1).sum(axis=1) + 1,
        BOUNDS,
        method=method,
        callback=lambda x, convergence: convergence > 1,
    )
    assert "callback" in result.message
    assert 1 + 1e-9 < result.fun < 1.05


@each_method
def test_integer_inputs_are_integers_within_bounds(method):
    batches = []
    result = surrevo.minimize(
        lambda x: batches.append(x) or compute_sphere(x, np.array([2.3, 9, 0.4])),
        [(-5, 5), (0.5, 3.7), (-5, 5)],
        method=method,
        integrality=[True, True, False],
    )
    points = np.concatenate(batches)
    assert not (points[:, :2] % 1).any()
    assert set(points[:, 1]) == {1, 2, 3}
    assert result.x == pytest.approx([2, 3, 0.4], abs=1e-4)


@given(st.integers(-50, 50), st.integers(1, 20))
def test_every_integer_has_an_equal_share_of_the_search_box(low, width):
    grid = IntegerGrid.from_integrality(Box.from_bounds([(low - 0.3, low + width + 0.9)]), True)
    box, count = grid.search_box, 10 * (width + 1)
    points = box.low + (box.high - box.low) * (np.arange(count)[:, None] + 0.5) / count
    integers, counts = np.unique(grid.round_points(points), return_counts=True)
    assert integers.tolist() == list(range(low, low + width + 1))
    assert (counts == 10).all()


@given(st.floats(1e-300, 1e300))
def test_penalty_grows_with_the_violation(violation):
    smaller, larger = penalize_violations(np.array([violation, 1.001 * violation]))
    assert 1e300 < smaller < larger < np.inf


@each_method
def test_objective_gets_only_feasible_points(method):
    batches = []
    result = surrevo.minimize(
        lambda x: batches.append(x) or -x.sum(axis=1),
        BOUNDS,
        method=method,
        constraints=CONSTRAINTS,
    )
    x = np.concatenate(batches)
    assert ((x[:, :2] ** 2).sum(axis=1) <= 0.5).all()
    assert (x[:, 0] + x[:, 2] <= 1).all()
    assert (x[:, 0] >= 0.3).all()
    assert (result.nfev, result.maxcv, result.success) == (len(x), 0, True)


@pytest.mark.parametrize("seed", range(3))
def test_default_method_reaches_the_intersection_of_active_constraints(seed):
    result = surrevo.minimize(lambda x: -x.sum(axis=1), BOUNDS, constraints=CONSTRAINTS, seed=seed)
    assert result.x == pytest.approx([0.3, np.sqrt(0.5 - 0.3**2), 0.7], abs=1e-3)


@each_method
def test_unsatisfiable_constraints_give_the_least_violation(method):
    constraint = LinearConstraint([1, 1, 1], lb=16)
    result = surrevo.minimize(
        pytest.fail, BOUNDS, method=method, constraints=constraint, max_evaluations=200
    )
    assert (result.success, result.nfev, result.fun) == (False, 0, np.inf)
    assert result.maxcv == pytest.approx(16 - result.x.sum()) == pytest.approx(1, abs=0.01)
    assert "no point that satisfies" in result.message


def test_default_population_fits_a_small_budget():
    bounds = [(-5, 5)] * 4
    results = [
        surrevo.minimize(compute_sphere, bounds, max_evaluations=100, seed=s) for s in range(9)
    ]
    random_values = compute_sphere(np.random.default_rng(0).uniform(-5, 5, (99, 100, 4)))
    assert all(each.nfev == 100 and each.nit >= 5 for each in results)
    assert np.median([each.fun for each in results]) < np.median(random_values.min(axis=1)) / 2


@pytest.mark.parametrize(
    ("fun", "options", "message"),
    [
        (lambda x: x[:, :2], {}, "one objective; for several"),
        (lambda x: x[:2], {"vectorized": False}, "one objective; for several"),
        (lambda x: None, {"vectorized": False}, "real numbers"),
        (rosen, {"workers": map}, "vectorized=False"),
        (compute_sphere, {"workers": 0}, "workers must be"),
        (compute_sphere, {"vectorized": "no"}, "true or false"),
        (compute_sphere, {"callback": 3}, "callback must be"),
        (compute_sphere, {"integrality": [0, 2]}, "one boolean for each of the 3"),
        (compute_sphere, {"integrality": [0, 1, 2]}, "one boolean for each of the 3"),
        (compute_sphere, {"constraints": {"type": "ineq"}}, "must be SciPy's"),
        (compute_sphere, {"constraints": LinearConstraint([1, 1], ub=1)}, "has 2 columns"),
        (compute_sphere, {"constraints": LinearConstraint([1, 1, 1], 1, 1)}, "For an equality"),
        (compute_sphere, {"constraints": NonlinearConstraint(abs, [0, 0], 1)}, "has 3 values"),
        (compute_sphere, {"mutator": surrevo.JeneticsOperator("Mutatr", 0.1)}, "GaussianMutator"),
        (compute_sphere, {"selector": surrevo.JeneticsSelector("Best")}, "TournamentSelector"),
    ],
)
def test_invalid_options_name_their_cause(fun, options, message):
    with pytest.raises(surrevo.InputError, match=message):
        surrevo.minimize(fun, BOUNDS, **options)


def test_integer_input_needs_an_integer_in_its_bounds():
    with pytest.raises(surrevo.InputError, match=r"bounds\[1\] contains no integer"):
        surrevo.minimize(compute_sphere, [(0, 1), (0.2, 0.8)], integrality=True)
