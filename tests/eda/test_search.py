import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from surrevo import InputError, minimize
from surrevo.eda import BoundedEda, search
from surrevo.objective import Box, TrackedObjective

pytestmark = pytest.mark.filterwarnings("error")

SCALINGS = ["drift", "sdr", "avs", "guarded-sdr", "guarded-avs", "two-stage", 1.25]
DISTANT_OPTIMUM = np.random.default_rng(0).uniform(-900, 900, 30)
WEIGHTS = {"sphere": np.ones(30), "ellipsoid": np.logspace(0, 6, 30)}


def run_eda(fun, bounds, **options):
    return minimize(fun, bounds, method="eda", **options)


def make_sphere(optimum):
    return lambda x: ((x - optimum) ** 2).sum(axis=1)


def minimize_from_distant_start(shape, **options):
    start = {"x0": np.zeros(30), "sigma0": 0.01}
    return run_eda(
        lambda x: (x - DISTANT_OPTIMUM) ** 2 @ WEIGHTS[shape],
        [(-1e3, 1e3)] * 30,
        **start,
        **options,
    )


@pytest.mark.parametrize("shape", WEIGHTS)
def test_default_converges_from_distant_start(shape):
    result = minimize_from_distant_start(shape)
    assert result.fun < 1e-10
    assert result.message.startswith("converged")


@pytest.mark.parametrize("k", [1.0, 1.14, 1.3, 2.2])
def test_constant_k_does_not_solve_the_ellipsoid(k):
    assert minimize_from_distant_start("ellipsoid", scaling=k, generations=1000).fun > 1


@pytest.mark.parametrize("scaling", SCALINGS[:-1])
def test_each_adaptive_rule_solves_the_ellipsoid(scaling):
    options = {"scaling": scaling, "covariance": "diagonal", "generations": 1500}
    assert minimize_from_distant_start("ellipsoid", **options).fun < 1e-10


@pytest.mark.parametrize("covariance", ["diagonal", "full"])
@pytest.mark.parametrize("scaling", SCALINGS)
def test_every_rule_converges_with_either_covariance(scaling, covariance):
    options = {"scaling": scaling, "covariance": covariance, "population": 200}
    assert run_eda(make_sphere([1, -2, 3]), [(-5, 5)] * 3, **options).fun < 1e-10


def test_only_full_covariance_solves_non_separable_function():
    def compute_rotated_ellipse(x):
        return 1e6 * (x[:, 0] - x[:, 1]) ** 2 + (x[:, 0] + x[:, 1] - 4) ** 2

    options = {"x0": [-4, -4], "sigma0": 0.01, "generations": 150}
    assert run_eda(compute_rotated_ellipse, [(-5, 5)] * 2, **options).fun < 1e-10
    assert (
        run_eda(compute_rotated_ellipse, [(-5, 5)] * 2, covariance="diagonal", **options).fun > 1e-3
    )


def test_population_below_dimension_solves_rotated_ellipsoid():
    rotation = np.linalg.qr(np.random.default_rng(0).standard_normal((20, 20)))[0]
    weights = np.logspace(0, 6, 20)
    options = {"population": 12, "max_evaluations": 15_000, "target": 1e-8}
    assert run_eda(lambda x: ((x - 1) @ rotation) ** 2 @ weights, [(-5, 5)] * 20, **options).success


@pytest.mark.parametrize("scaling", ["drift", "sdr"])
def test_search_converges_to_optimum_at_vertex(scaling):
    assert run_eda(lambda x: x.sum(axis=1), [(0, 1)] * 20, scaling=scaling).fun < 1e-10


@pytest.mark.parametrize("dim", [10, 100])
def test_solution_is_exactly_on_active_bounds_and_off_inactive_ones(dim):
    optimum = np.resize([-1, 1e-3, 0.5, 0.999, 2], dim)
    actual = run_eda(make_sphere(optimum), [(0, 1)] * dim).x
    np.testing.assert_allclose(actual, optimum.clip(0, 1), atol=1e-6)
    assert set(actual[(optimum < 0) | (optimum > 1)]) == {0, 1}


@pytest.mark.parametrize(
    "options", [{"population": 3}, {"population": 7}, {"tau": 0.05}, {"tau": 0.97}]
)
def test_extreme_population_and_tau_converge(options):
    assert run_eda(make_sphere(1), [(-5, 5)] * 6, **options).fun < 1e-10


def test_search_is_invariant_to_monotonic_transform():
    original, transformed = (
        run_eda(fun, [(-5, 5)] * 4, generations=30)
        for fun in (make_sphere(4), lambda x: make_sphere(4)(x) ** 3)
    )
    assert np.array_equal(original.x, transformed.x)


def test_x0_on_distant_bound_loses_no_precision():
    result = run_eda(make_sphere(1e-3), [(-1e12, 1e12)] * 3, x0=[1e12] * 3, sigma0=1)
    np.testing.assert_allclose(result.x, 1e-3, atol=1e-10)


@pytest.mark.parametrize("scale", [1e-200, 1e-8, 1e8, 1e300])
def test_search_converges_at_any_scale_of_bounds(scale):
    result = run_eda(lambda x: make_sphere(0.3)(x / scale), [(-scale, scale)] * 3)
    np.testing.assert_allclose(result.x / scale, 0.3, atol=1e-9)


bound_values = st.floats(-1e300, 1e300)


@given(
    st.lists(st.tuples(bound_values, bound_values).map(sorted), min_size=1, max_size=4),
    st.sampled_from([*SCALINGS, 1e-6, 1e6]),
    st.sampled_from(["diagonal", "full"]),
    st.sampled_from([None, 1e-300, 1e300]),
)
def test_points_stay_within_any_bounds(bounds, scaling, covariance, sigma0):
    eda = BoundedEda(bounds, scaling=scaling, covariance=covariance, sigma0=sigma0)
    low, high = np.array(bounds).T
    for _ in range(12):
        points = eda.ask()
        assert ((low <= points) & (points <= high)).all()
        eda.tell(points.sum(axis=1))


def test_fixed_inputs_are_constant():
    result = run_eda(make_sphere([1, 2, 3]), [(-5, 5), (7, 7), (-5, 5)])
    np.testing.assert_allclose(result.x, [1, 7, 3], atol=1e-6)
    assert run_eda(make_sphere(0), [(2, 2)]).nfev == 1


@pytest.mark.parametrize("penalty", [np.inf, np.nan, 1e308])
def test_search_converges_in_small_feasible_region(penalty):
    def compute_penalized_sphere(x):
        return np.where(np.abs(x - 2).max(axis=1) < 0.8, make_sphere(2.5)(x), penalty)

    assert run_eda(compute_penalized_sphere, [(-5, 5)] * 2).fun < 1e-10


def test_search_converges_from_x0_in_tiny_feasible_region():
    def compute_penalized_sphere(x):
        return np.where(np.abs(x - 2).max(axis=1) < 0.01, make_sphere(2.005)(x), np.nan)

    assert run_eda(compute_penalized_sphere, [(-5, 5)] * 6, x0=[2] * 6).fun < 1e-10


def test_step_function_is_solved_from_x0_on_plateau():
    result = run_eda(
        lambda x: np.floor(make_sphere(0)(x)), [(-50, 50)] * 3, x0=[20.2] * 3, sigma0=1e-6
    )
    assert result.fun == 0


@pytest.mark.parametrize(
    ("fun", "message"),
    [
        (lambda x: np.zeros(len(x)), "no two values differed"),
        (lambda x: 1 + x[:, 0] ** 2, "values agree"),
        (lambda x: np.random.default_rng(x.view(np.uint64)[0]).random(len(x)), "stopped improving"),
        (lambda x: np.abs(x).sum(axis=1), "points agree"),
        (lambda x: np.sin(1e9 * x).sum(axis=1) % 1e-3, "converged"),
    ],
)
def test_message_names_the_termination_criterion(fun, message):
    assert message in run_eda(fun, [(-1, 1)] * 2).message


def test_result_is_no_worse_than_x0():
    assert run_eda(make_sphere([0.1, 0.7]), [(0, 1)] * 2, x0=[0.1, 0.7], generations=1).fun == 0


def test_objective_is_called_once_per_generation():
    box, objective = Box.from_bounds([(-1, 1)] * 2), TrackedObjective(make_sphere(0))
    assert "limit of 4" in search(objective, box, seed=0, generations=4)
    assert len(objective.history) == 5


@pytest.mark.parametrize(
    ("dim", "options", "covariance"),
    [
        (50, {}, "full"),
        (51, {}, "diagonal"),
        (30, {"population": 50}, "full"),
        (30, {"population": 50, "scaling": "sdr"}, "diagonal"),
        (3, {"scaling": 1.5}, "diagonal"),
    ],
)
def test_default_covariance_depends_on_dimension_and_scaling(dim, options, covariance):
    assert BoundedEda([(0, 1)] * dim, **options).covariance == covariance


@pytest.mark.parametrize(
    ("options", "message"),
    [
        *(
            ({"scaling": invalid}, "two-stage, or a constant")
            for invalid in ("cma", 0, np.nan, True, [1])
        ),
        ({"covariance": "banded"}, "covariance"),
        ({"covariance": "full", "scaling": "sdr"}, "too large"),
        ({"covariance": "full", "scaling": "sdr", "population": 100}, "selects 35"),
        ({"population": 10**9}, "too large"),
        ({"population": 2.5}, "population"),
        ({"generations": 10**12}, "generations"),
        ({"tau": 1}, "tau"),
        ({"tau": 1e-320}, "tau must"),
        ({"tau": 1e-6}, "too large"),
        ({"tau": 0.01, "population": 50}, "selects 0"),
        ({"sigma0": 0}, "sigma0 must be positive"),
        ({"sigma0": [1, 2]}, "one per input"),
    ],
)
def test_invalid_options_raise_before_any_evaluation(options, message):
    with pytest.raises(InputError, match=message):
        run_eda(pytest.fail, [(0, 1)] * 2000, **options)


def test_full_covariance_above_size_limit_raises_input_error():
    with pytest.raises(InputError, match="too large"):
        BoundedEda([(0, 1)] * 5000, covariance="full")
