import numpy as np
import pytest

from surrevo.surrogate import Gaussian, Linear, Polynomial, PredictionInterval, SvrSettings, fit_svr
from surrevo.surrogate.interval import VARIANCE_FLOOR

pytestmark = pytest.mark.usefixtures("jvm")


def simulate_sine(rng, rows):
    """A sine whose noise grows towards the edges."""
    x = rng.uniform(-2, 2, (rows, 1))
    return x, np.sin(2 * x[:, 0]) + (0.2 + 0.1 * x[:, 0] ** 2) * rng.normal(size=rows)


@pytest.mark.parametrize("confidence", [0.8, 0.95])
def test_covers_new_measurements_where_noise_is_low_and_where_it_is_high(confidence):
    rng, covered, outer = np.random.default_rng(0), [], []
    for _ in range(8):
        x, y = simulate_sine(rng, 400)
        model = fit_svr(x, y, SvrSettings(Gaussian(0.5), c=10))
        new_x, new_y = simulate_sine(rng, 1000)
        lower, upper = PredictionInterval(model, x, y, confidence).bounds(new_x)
        covered.append((lower < new_y) & (new_y < upper))
        outer.append(np.abs(new_x[:, 0]) > 1)
    covered, outer = np.array(covered), np.array(outer)
    assert covered[outer].mean() == pytest.approx(confidence, abs=0.04)
    assert covered[~outer].mean() == pytest.approx(confidence, abs=0.04)


@pytest.mark.parametrize("kernel", [Gaussian(1), Polynomial(2, 0.5), Linear()], ids=repr)
def test_the_fast_form_is_the_textbook_formula(kernel):
    rng = np.random.default_rng(1)
    x, points = rng.normal(size=(60, 2)), rng.normal(size=(700, 2))
    y = 30 * (x[:, 0] * x[:, 1] + rng.normal(size=60))
    model = fit_svr(x, y, SvrSettings(kernel, c=3))
    compute_kernel = kernel.bind_vectors(model.x_scaling.apply(x))
    z = np.linalg.inv(compute_kernel(model.x_scaling.apply(x)) + np.eye(60) / 3)
    u = z.sum(axis=1)

    def compute_weights(query_points):
        return (
            compute_kernel(model.x_scaling.apply(query_points)) @ (z - np.outer(u, u) / u.sum())
            + u / u.sum()
        )

    hat = compute_weights(x)
    squared, delta = (y - hat @ y) ** 2, np.diag(hat @ hat.T - hat - hat.T)
    floor = VARIANCE_FLOOR * squared.mean() / (1 + delta.mean())

    def compute_noise(smoother):
        return np.maximum(smoother @ squared / np.maximum(1 + smoother @ delta, 1e-3), floor)

    half_width = 1.959964 * np.sqrt(
        compute_noise(compute_weights(points)) + compute_weights(points) ** 2 @ compute_noise(hat)
    )
    centre = 2 * model.predict(points) - compute_weights(points) @ y
    lower, upper = PredictionInterval(model, x, y).bounds(points)
    assert (upper - lower) / 2 == pytest.approx(half_width, rel=1e-6)
    assert (upper + lower) / 2 == pytest.approx(centre, abs=1e-6)
