import subprocess
import sys

import numpy as np
import pytest
from scipy import stats

from surrevo import InputError
from surrevo.eda import BoundedEda, SimpleEda, Tournament, Truncation


def create_simple_eda(**overrides):
    options = {"k": 1.5, "selection": Truncation(0.3), "population": 40} | overrides
    return SimpleEda(options.pop("mean", [1.0, -2.0]), options.pop("sigma", 0.5), **options)


def create_bounded_eda(**overrides):
    return BoundedEda([(-5, 5)] * 2, **overrides)


@pytest.fixture(params=[create_simple_eda, create_bounded_eda])
def create_eda(request):
    return request.param


def sample_second_generation(eda, transform=lambda values: values):
    eda.tell(transform((eda.ask() ** 2).sum(axis=1)))
    return eda.ask()


def test_seed_determines_the_points(create_eda):
    assert np.array_equal(
        sample_second_generation(create_eda(seed=3)), sample_second_generation(create_eda(seed=3))
    )
    assert not np.array_equal(
        sample_second_generation(create_eda(seed=3)), sample_second_generation(create_eda(seed=4))
    )
    assert not np.array_equal(create_eda(seed=None).ask(), create_eda(seed=None).ask())


def test_repeated_ask_is_unaffected_by_mutating_its_result(create_eda):
    eda = create_eda()
    points = eda.ask()
    expected = points.copy()
    points[:] = 0
    assert np.array_equal(eda.ask(), expected)


@pytest.mark.parametrize("non_finite", [np.nan, np.inf, -np.inf])
def test_non_finite_value_ranks_last(create_eda, non_finite):
    def sample_with_best_replaced(value):
        return sample_second_generation(
            create_eda(), lambda values: np.where(values == values.min(), value, values)
        )

    assert np.array_equal(sample_with_best_replaced(non_finite), sample_with_best_replaced(1e9))


def test_masked_value_ranks_last(create_eda):
    actual = sample_second_generation(
        create_eda(), lambda values: np.ma.masked_equal(values, values.min())
    )
    expected = sample_second_generation(
        create_eda(), lambda values: np.where(values == values.min(), 1e9, values)
    )
    assert np.array_equal(actual, expected)


def test_tell_requires_one_value_per_pending_point(create_eda):
    eda = create_eda()
    with pytest.raises(InputError, match="ask"):
        eda.tell([1.0])
    eda.ask()
    with pytest.raises(InputError, match="one per point"):
        eda.tell([1.0])


@pytest.mark.parametrize("ddof", [0, 1])
def test_simple_eda_update_matches_figure_1(ddof):
    eda = create_simple_eda(ddof=ddof)
    points = eda.ask()
    eda.tell(points[:, 0])
    parents = points[points[:, 0].argsort()[:12]]
    np.testing.assert_allclose(eda.mean, parents.mean(axis=0))
    np.testing.assert_allclose(eda.sigma, 1.5 * parents.std(axis=0, ddof=ddof))


@pytest.mark.parametrize("size", [2, 5])
def test_tournament_copy_counts_match_simulated_tournaments(size):
    rng, population, repeat_count = np.random.default_rng(0), 10, 2000
    actual_counts = sum(Tournament(size).count_copies(population, rng) for _ in range(repeat_count))
    expected_counts = np.bincount(
        rng.integers(population, size=(repeat_count * population, size)).min(axis=1)
    )
    assert actual_counts.sum() == repeat_count * population
    assert stats.chi2_contingency([actual_counts[:7], expected_counts[:7]]).pvalue > 0.001


@pytest.mark.parametrize(
    ("overrides", "message"),
    [
        ({"k": 0}, "k must"),
        ({"sigma": [1, 0]}, "sigma must be positive"),
        ({"sigma": [1, 1, 1]}, "one per input"),
        ({"mean": [np.nan]}, "mean must be finite"),
        ({"mean": []}, "length of mean"),
        ({"selection": 0.3}, "Truncation"),
        ({"selection": Truncation(0.01)}, "selects 0"),
        ({"selection": Tournament(30)}, "at least 60"),
        ({"population": 10**12}, "too large"),
        ({"seed": -1}, "seed"),
    ],
)
def test_invalid_arguments_raise_input_error(overrides, message):
    with pytest.raises(InputError, match=message):
        create_simple_eda(**overrides)


def test_eda_does_not_import_jpype_pandas_or_matplotlib():
    script = (
        "import sys, surrevo;"
        "surrevo.minimize(lambda x: x[:, 0], [(0, 1)], method='eda', generations=2);"
        "print({'jpype', 'pandas', 'matplotlib'} & set(sys.modules))"
    )
    assert subprocess.check_output([sys.executable, "-c", script], text=True).strip() == "set()"
