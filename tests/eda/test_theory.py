import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import integrate, optimize, special, stats

from surrevo import InputError, eda
from surrevo.studies.eda.paper import get_table_1

taus = st.floats(-9, -0.001).map(lambda exponent: 10.0**exponent)
dims = st.integers(1, 10_000)


def test_table_1_is_reproduced_to_three_decimals():
    table = get_table_1()
    assert np.round(eda.k_min(table.tau), 3).tolist() == table.k_min_paper.tolist()
    assert np.round(eda.k_max(table.tau, 1), 3).tolist() == table.k_max_paper.tolist()


@given(st.floats(-3, 2), st.floats(0.2, 5))
def test_variance_ratio_is_equation_11(z1, width):
    z2 = z1 + width
    pdf, mass = stats.norm.pdf, special.ndtr(z2) - special.ndtr(z1)
    expected = 1 - (z2 * pdf(z2) - z1 * pdf(z1)) / mass - ((pdf(z2) - pdf(z1)) / mass) ** 2
    assert eda.variance_ratio(z1, z2) == pytest.approx(expected, rel=1e-9)


def test_variance_ratio_is_accurate_on_narrow_and_tail_intervals():
    assert eda.variance_ratio(-1e-9, 1e-9) == pytest.approx(1e-18 / 3, rel=1e-12, abs=0)
    assert eda.variance_ratio(-np.inf, -1e4) == pytest.approx(1e-8 - 6e-16, rel=1e-11, abs=0)
    assert eda.variance_ratio(-np.inf, np.inf) == pytest.approx(1, rel=1e-12)


@given(taus)
def test_k_min_is_equation_13(tau):
    cutoff = special.ndtri(tau)
    hazard = stats.norm.pdf(cutoff) / tau
    assert eda.k_min(tau) ** -2 == pytest.approx(1 - cutoff * hazard - hazard**2, rel=1e-9)


@given(taus)
def test_k_max_in_one_dimension_is_equation_15(tau):
    radius = np.sqrt(2) * special.erfinv(tau)
    assert eda.k_max(tau, 1) == pytest.approx(
        eda.variance_ratio(-radius, radius) ** -0.5, rel=1e-11
    )


@pytest.mark.parametrize("dim", [2, 6, 100, 10_000])
@pytest.mark.parametrize("tau", [1e-9, 0.01, 0.9])
def test_k_max_agrees_with_integrating_over_the_ball(tau, dim):
    radius = eda.selection_radius(tau, dim)
    density = stats.chi(dim).pdf
    start = max(0, radius - 12)
    mass, second_moment = (
        integrate.fixed_quad(lambda r, p=power: r**p * density(r), start, radius, n=200)[0]
        for power in (0, 2)
    )
    assert mass == pytest.approx(tau, rel=1e-8, abs=0)
    assert eda.k_max(tau, dim) == pytest.approx(np.sqrt(dim * mass / second_moment), rel=1e-10)


@given(taus, dims.filter(lambda dim: dim < 10_000))
def test_k_max_exceeds_one_and_decreases_with_tau_and_dimension(tau, dim):
    assert 1 < eda.k_max(tau, dim + 1) < eda.k_max(tau, dim) < eda.k_max(tau / 2, dim)


@given(taus, st.one_of(st.integers(1, 15), dims))
def test_interval_is_nonempty_exactly_below_critical_tau(tau, dim):
    interval = eda.admissible_interval(tau, dim)
    if tau < eda.critical_tau(dim):
        assert interval == (eda.k_min(tau), eda.k_max(tau, dim))
    else:
        assert np.isnan(interval).all()


def test_k_min_equals_k_max_at_critical_tau():
    dims = np.arange(2, 80)
    tau = eda.critical_tau(dims)
    np.testing.assert_allclose(eda.k_min(tau), eda.k_max(tau, dims), rtol=1e-10)
    assert eda.critical_tau(1) == 1


def test_log_critical_tau_follows_its_asymptote_where_tau_underflows():
    # Asymptotically, k_max² = (D + 2)/r² for small r, and k_min² = z² + 6 in the tail.
    dim = 10_000

    def compute_residual(log_tau):
        x = (dim + 2) / (special.ndtri_exp(log_tau) ** 2 + 6) / 2
        return dim / 2 * np.log(x) - x - special.gammaln(dim / 2 + 1) - log_tau

    assert eda.log_critical_tau(dim) == pytest.approx(
        optimize.brentq(compute_residual, -1e6, -10), rel=1e-8
    )
    assert (np.diff(eda.log_critical_tau(np.arange(1, dim + 1))) < 0).all()


def test_tournament_bounds_match_known_order_statistics():
    assert eda.tournament_k_min(2) ** -2 == pytest.approx(1 - 1 / np.pi)
    assert eda.tournament_k_min(3) ** -2 == pytest.approx(1 + (2 * 3**0.5 - 9) / (4 * np.pi))
    assert eda.tournament_k_max(2, 1) ** -2 == pytest.approx(1 - 2 / np.pi)
    sizes = np.array([2, 7, 1_000_000])
    # In two dimensions the squared distance is exponential, and so is the minimum of several.
    np.testing.assert_allclose(eda.tournament_k_max(sizes, 2), np.sqrt(sizes), rtol=1e-9)


def test_arrays_broadcast():
    grid = eda.k_max([[0.1], [0.5]], [1, 2, 3])
    assert grid.shape == (2, 3)
    assert grid[1, 2] == eda.k_max(0.5, 3)
    assert eda.k_min([[0.1], [0.5]]).shape == (2, 1)


@pytest.mark.parametrize(
    ("function", "arguments", "message"),
    [
        *((eda.k_min, [tau], "tau") for tau in (0, 1, -0.1, np.nan, [0.5, 2], "0.5", None, 1e-200)),
        *((eda.k_max, [0.5, dim], "dim") for dim in (0, 2.5, 10_001, np.inf, True)),
        (eda.k_max, [[0.1, 0.2], [1, 2, 3]], "broadcast"),
        (eda.k_min, [[[0.1], [0.2, 0.3]]], "rectangular"),
        (eda.critical_tau, [0], "dim"),
        (eda.tournament_k_min, [1], "size"),
        (eda.variance_ratio, [1, 1], "below z2"),
    ],
)
def test_invalid_arguments_raise_input_error(function, arguments, message):
    with pytest.raises(InputError, match=message):
        function(*arguments)
