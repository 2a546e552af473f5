"""`minimize(method="surrogate")`."""

from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.optimize import LinearConstraint, NonlinearConstraint, rosen
from scipy.stats import ortho_group

import surrevo
from surrevo.optimize.surrogate_eda.archive import CAPACITY, Archive

BOUNDS = [(-5, 5)] * 3


def run_search(function, bounds=BOUNDS, **options):
    """Return the result, and the batches that `function` of one point was given."""
    batches = []

    def evaluate(points):
        batches.append(points)
        return [function(point) for point in points]

    return surrevo.minimize(evaluate, bounds, method="surrogate", **options), batches


def compute_sphere(x):
    return ((x - 1.3) ** 2).sum()


@pytest.mark.parametrize("seed", range(3))
def test_rotated_valley_takes_far_fewer_evaluations_than_the_eda(seed):
    matrix = np.logspace(0, 2, 5)[:, None] * ortho_group.rvs(5, random_state=seed)

    def compute_valley(x):
        return np.log1p(((matrix @ (x - 1.3)) ** 2).sum())

    options = {"target": 1e-8, "seed": seed, "max_evaluations": 5_000, "vectorized": False}
    assisted, plain = (
        surrevo.minimize(compute_valley, [(-5, 5)] * 5, method=method, **options)
        for method in ("surrogate", "eda")
    )
    assert assisted.success
    assert assisted.nfev < plain.nfev / 4


def test_default_budget_counts_free_inputs_and_starts_at_x0():
    result, batches = run_search(compute_sphere, [(-5, 5), (1, 1), (-5, 5)], x0=[-5, 1, 2])
    assert batches[0][0].tolist() == [-5, 1, 2]
    assert result.nfev == 200
    assert result.x == pytest.approx([1.3, 1, 1.3], abs=1e-4)


def test_sigma0_keeps_the_first_batch_near_x0():
    batches = run_search(rosen, x0=[1, 2, 3], sigma0=0.01, generations=3)[1]
    assert len(batches) == 4
    assert np.abs(batches[0] - [1, 2, 3]).max() == pytest.approx(0.04)


def test_restart_leaves_a_local_minimum():
    def compute_two_basins(x):
        return min(1 + (x**2).sum(), ((x - [3, -3]) ** 2).sum() / 2)

    result, batches = run_search(compute_two_basins, BOUNDS[:2], max_evaluations=300, sigma0=0.1)
    assert min(map(compute_two_basins, np.concatenate(batches)[:20])) == 1
    assert result.fun < 1e-8


@pytest.mark.parametrize("outside", [np.nan, np.inf, 9.0, 1e20, 1.7e308])
@pytest.mark.parametrize("seed", range(2))
def test_basin_is_found_within_a_plateau(outside, seed):
    def compute_basin(x):
        return value if (value := ((x - [3, -2]) ** 2).sum()) < 4 else outside

    assert run_search(compute_basin, BOUNDS[:2], seed=seed, target=1e-8)[0].success


def test_scattered_failures_do_not_prevent_convergence():
    rng = np.random.default_rng(0)
    result = run_search(lambda x: np.nan if rng.random() < 0.2 else compute_sphere(x), target=1e-8)
    assert result[0].success


def test_units_and_offsets_do_not_matter():
    scales, offsets = np.array([1e-9, 1e9, 1]), np.array([0, 0, 1e6])
    bounds = np.array(BOUNDS) * scales[:, None] + offsets[:, None]
    result = run_search(
        lambda x: 1e-200 * compute_sphere((x - offsets) / scales), bounds, max_evaluations=40
    )[0]
    assert (result.x - offsets) / scales == pytest.approx([1.3] * 3, abs=1e-6)


@settings(max_examples=12, deadline=None)
@given(st.integers(0, 1_000), st.integers(1, 9), st.lists(st.booleans(), min_size=3, max_size=3))
def test_points_are_distinct_and_admissible(seed, batch_size, integrality):
    result, batches = run_search(
        rosen,
        seed=seed,
        batch_size=batch_size,
        integrality=integrality,
        constraints=LinearConstraint([1, 2, 1], ub=3),
        max_evaluations=30,
    )
    points = np.concatenate(batches)
    assert len(np.unique(points, axis=0)) == result.nfev == 30
    assert (np.abs(points) <= 5).all()
    assert (points @ [1, 2, 1] <= 3 + 1e-12).all()
    assert not (points[:, integrality] % 1).any()


def test_every_batch_fills_the_workers():
    sizes = []

    def map_points(function, points):
        sizes.append(len(points))
        return pool.map(function, points)

    options = {"method": "surrogate", "vectorized": False, "max_evaluations": 160}
    with ThreadPoolExecutor(4) as pool:
        mapped = surrevo.minimize(rosen, BOUNDS, workers=map_points, batch_size=4, **options)
    assert {size % 4 for size in sizes} == {0}
    assert mapped.fun < 1e-2
    assert surrevo.minimize(rosen, BOUNDS, workers=4, **options).x.tolist() == mapped.x.tolist()


def test_small_grid_ends_without_repeats():
    result, batches = run_search(rosen, [(-1, 2)] * 2, integrality=True)
    assert (result.fun, result.nfev, sum(map(len, batches))) == (0, 16, 16)
    assert "no new point" in result.message


def test_integers_follow_an_active_constraint_that_is_undefined_between_them():
    def compute_margin(x):
        assert x[0] % 1 == 0
        return x[0] - x[1] ** 2

    result = run_search(
        lambda x: x[0] - 8 * x[1],
        [(0, 100), (0, 10)],
        integrality=[True, False],
        constraints=NonlinearConstraint(compute_margin, 0, np.inf),
        max_evaluations=40,
    )[0]
    assert result.x == pytest.approx([16, 4], abs=1e-5)


def test_fixed_inputs_take_one_evaluation():
    assert run_search(rosen, [(1, 1)] * 3)[0].nfev == 1


def test_archive_is_bounded_and_remembers_every_value():
    archive, points = Archive(1), np.arange(CAPACITY + 50.0)[:, None]
    archive.add(points, points[:, 0] + 1)
    assert len(archive.points) == CAPACITY
    assert archive.get_values(np.array([[-0.0], [7]])).tolist() == [1, 8]
    archive.thin(np.array([10_000.0]))
    assert archive.points.tolist() == [[50], [551]]


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"bounds": [(0, 1)] * 51}, "up to 50 free inputs; got 51"),
        ({"batch_size": 0}, "batch_size must be"),
        ({"population": 2}, "population"),
        ({"generations": 0}, "generations must be"),
        ({"tau": 0.3}, "tau is an option of method='eda'"),
    ],
)
def test_invalid_options_are_refused_before_any_evaluation(options, message):
    with pytest.raises(surrevo.InputError, match=message):
        run_search(pytest.fail, **options)
