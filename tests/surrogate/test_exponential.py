import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.spatial.distance import cdist

from surrevo.surrogate import Gaussian, Laplacian, kernels
from surrevo.surrogate.exponential import CUTOFF, NATIVE, TABULATED

each_implementation = pytest.mark.parametrize(
    "implementation", [NATIVE, TABULATED], ids=["native", "tabulated"]
)


def compute_tabulated_exp(z):
    return TABULATED.apply(TABULATED.scale * np.array(z, dtype=float))


@given(st.lists(st.floats(-2 * CUTOFF, 0) | st.floats(-1e300, 0), min_size=1))
def test_the_table_gives_exp_of_any_negative_number(z):
    assert compute_tabulated_exp(z) == pytest.approx(np.exp(z), rel=2e-14, abs=5e-18)


def test_the_table_is_accurate_between_all_its_entries():
    z = np.linspace(1 - CUTOFF, 0, 2_000_003)
    assert np.abs(compute_tabulated_exp(z) / np.exp(z) - 1).max() < 2e-14


def test_the_table_keeps_one_zero_and_nan():
    np.testing.assert_array_equal(compute_tabulated_exp([0, -1e6, np.nan]), [1, 0, np.nan])


@each_implementation
def test_radial_kernels_do_not_depend_on_the_processor(implementation, monkeypatch):
    monkeypatch.setattr(kernels, "EXP", implementation)
    a, b = np.random.default_rng(0).normal(size=(2, 30, 4))
    distances = cdist(a, b)
    assert Gaussian(2).bind_vectors(b)(a) == pytest.approx(np.exp(-(distances**2) / 8), rel=1e-12)
    assert Laplacian(2).bind_vectors(b)(a) == pytest.approx(np.exp(-distances / 2), rel=1e-12)
