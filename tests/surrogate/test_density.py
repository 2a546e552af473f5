import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.stats import gaussian_kde

from surrevo.jvm.runtime import to_java_array
from surrevo.surrogate import Density

pytestmark = pytest.mark.usefixtures("jvm")

SHAPES = {
    "normal": lambda rng, n: rng.normal(size=n),
    "heavy tails": lambda rng, n: rng.standard_t(2, n),
    "few levels": lambda rng, n: np.append(rng.integers(0, 3, n - 1), 5.0),
}


def test_agrees_with_scipy_at_the_same_bandwidth():
    samples = np.random.default_rng(0).gamma(2, [1, 1000], (500, 2))
    density = Density.fit(samples)
    points = np.linspace(-samples.std(0), samples.max(0) * 1.2, 400)
    for column, values in enumerate(density(points).T):
        x = samples[:, column]
        expected = gaussian_kde(x, density.bandwidths[column] / x.std(ddof=1))(points[:, column])
        # SMILE cuts each sample off at five bandwidths, where it has 4e-6 of its peak.
        assert values == pytest.approx(expected, abs=1e-5 * expected.max())


@settings(max_examples=20)
@given(st.sampled_from(list(SHAPES)), st.integers(5, 200), st.integers(-6, 6), st.integers(0, 99))
def test_the_table_is_smiles_density_on_both_sides_of_its_jumps(jvm, shape, rows, exponent, seed):
    rng = np.random.default_rng(seed)
    samples = (SHAPES[shape](rng, rows) + 20) * 10.0**exponent
    density = Density.fit(samples[:, None])
    smile = jvm("smile.stat.distribution.KernelDensity")(to_java_array(samples))
    steps = [*rng.uniform(-7, 7, 10), -5.000001, -4.999999, 4.999999, 5.000001, 1e9, -1e9]
    points = (rng.choice(samples, (8, 1)) + density.bandwidths * steps).ravel()
    expected = [smile.p(point) for point in points]
    assert density(points[:, None])[:, 0] == pytest.approx(expected, rel=1e-9, abs=0)


@pytest.mark.parametrize(("low", "high"), [(0.3, 0.1 + 0.2), (0, 0.1 + 0.2 - 0.3)])
def test_quartiles_that_differ_by_rounding_count_as_tied(low, high):
    def compute_density(upper_quartile):
        column = [-1] * 5 + [low] * 10 + [upper_quartile] * 10 + [1] * 5
        return Density.fit(np.column_stack([column, range(30)]))([[0.2, 7], [0.9, 29]])

    assert compute_density(high) == pytest.approx(compute_density(low), rel=1e-9)


def test_fit_does_not_sort_the_samples_in_place():
    samples = np.array([[3.0], [1.0], [2.0]])
    Density.fit(samples)
    assert samples.ravel().tolist() == [3, 1, 2]


@pytest.mark.parametrize(
    ("samples", "message"),
    [
        ([[1, 2], [2, 2]], "column 1 never varies"),
        ([[1], [np.nan]], "finite"),
        ([[-1e308], [1e308]], "rescale"),
        ([[0], [1e-320]], "rescale"),
    ],
)
def test_bad_samples_are_refused(samples, message):
    with pytest.raises(ValueError, match=message):
        Density.fit(samples)
