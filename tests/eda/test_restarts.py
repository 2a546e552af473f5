from itertools import groupby

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from surrevo import minimize
from surrevo.eda.stagnation import StagnationDetector

pytestmark = pytest.mark.filterwarnings("error")


def compute_rastrigin(x):
    z = x - 1.3
    return (z**2 + 10 * (1 - np.cos(2 * np.pi * z))).sum(axis=1)


def minimize_and_record(fun, bounds, **options):
    batches = []
    result = minimize(lambda x: batches.append(x) or fun(x), bounds, method="eda", **options)
    return result, batches


def list_population_sizes(batches):
    return [size for size, _ in groupby(map(len, batches))]


@pytest.mark.parametrize("seed", range(3))
def test_restarts_escape_local_optimum_of_single_run(seed):
    options = {"x0": [-3.7] * 3, "sigma0": 0.01, "seed": seed}
    single_run_result, batches = minimize_and_record(compute_rastrigin, [(-5, 5)] * 3, **options)
    assert single_run_result.fun > 1
    assert len(list_population_sizes(batches)) == 1
    assert minimize_and_record(compute_rastrigin, [(-5, 5)] * 3, target=1e-8, **options)[0].success


def test_population_doubles_with_interleaved_local_runs():
    _, batches = minimize_and_record(
        compute_rastrigin, [(-5, 5)] * 3, population=10, max_evaluations=30_000
    )
    sizes = list_population_sizes(batches[:-1])
    assert [size for size in sizes if size > 10][:4] == [20, 40, 80, 160]
    assert 0.1 < sum(len(batch) for batch in batches if len(batch) == 10) / 30_000 < 0.4


@given(
    st.integers(1, 3000),
    st.sampled_from(["drift", "sdr", "avs", "two-stage", 1.0]),
    st.sampled_from([(-5, 5), (0, 5e-324), (-1e100, 1)]),
)
def test_full_budget_is_evaluated_within_bounds_and_minimum_is_returned(budget, scaling, pair):
    result, batches = minimize_and_record(
        compute_rastrigin, [pair, (2, 2)], scaling=scaling, max_evaluations=budget
    )
    points = np.concatenate(batches)
    assert result.nfev == len(points) == budget
    assert result.fun == compute_rastrigin(points).min() == compute_rastrigin(result.x[None])[0]
    assert (points.min(axis=0) >= [pair[0], 2]).all()
    assert (points.max(axis=0) <= [pair[1], 2]).all()


def test_seed_determines_the_restarts():
    def get_late_point(seed):
        return minimize_and_record(
            compute_rastrigin, [(-5, 5)] * 2, seed=seed, max_evaluations=4000
        )[1][-2][0]

    assert (get_late_point(1) == get_late_point(1)).all()
    assert (get_late_point(1) != get_late_point(2)).all()


def test_generation_limit_applies_to_all_runs_together():
    result, batches = minimize_and_record(
        compute_rastrigin, [(-5, 5)] * 2, target=-1, generations=400
    )
    assert len(list_population_sizes(batches)) > 1
    assert (result.nit, result.message) == (400, "reached the limit of 400 generations")


@pytest.mark.parametrize("fun", [compute_rastrigin, lambda x: np.zeros(len(x))])
def test_unreachable_target_terminates_at_maximum_population(fun):
    result, batches = minimize_and_record(fun, [(-5, 5)] * 2, population=6, target=-1)
    assert not result.success
    assert "set max_evaluations" in result.message
    assert len(batches[-1]) == 6 * 256


def test_no_restart_if_all_inputs_are_fixed():
    assert minimize_and_record(compute_rastrigin, [(2, 2)], max_evaluations=100)[0].nfev == 1


def create_detector(minima, median_offset):
    detector = StagnationDetector(dim=5, population=10)
    for minimum in minima:
        detector.record(minimum, minimum + median_offset)
    return detector


def test_restart_is_triggered_only_by_convergence_far_above_incumbent():
    converging = create_detector(10 + 1e-3 * 0.9 ** np.arange(20), median_offset=1e-3)
    assert converging.should_restart(incumbent=9)
    assert not converging.should_restart(incumbent=9.999)
    assert not converging.should_restart(incumbent=np.inf)
    assert not create_detector(100 - np.arange(20), median_offset=1e-3).should_restart(incumbent=9)


def test_run_with_improving_median_is_not_stalled_by_outlier_minimum():
    detector = create_detector([0], median_offset=1000)
    for minimum in range(200, 0, -1):
        detector.record(minimum, minimum + 1)
    assert not detector.is_stalled
    assert create_detector([0] + [5] * 200, median_offset=1).is_stalled
