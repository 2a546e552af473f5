"""Fitted contexts for the tests of the acquisition functions."""

from functools import cache

import numpy as np
import pandas as pd
import pytest

import surrevo

IDENTITY = (1.0, 0.0)


@pytest.fixture(scope="session")
def observed_table():
    """16 trials with a < 0.6, so that part of the unit square is far from all of them."""
    rng = np.random.default_rng(0)
    a, b = 0.6 * rng.random(16), rng.random(16)
    y_noise, z_noise = rng.normal(0, 0.1, (2, 16))
    return pd.DataFrame({"a": a, "b": b, "y": np.sin(3 * a) + b + y_noise, "z": a + b + z_noise})


@pytest.fixture(scope="session")
def grid_points():
    """An 8 × 8 grid over the unit square, shape (64, 2)."""
    return np.mgrid[0:1:8j, 0:1:8j].reshape(2, -1).T


@pytest.fixture(scope="session")
def create_context(jvm, observed_table, grid_points):
    """Return a cached factory of contexts over the unit square, fitted to `observed_table`.

    The factory takes the keywords of `Optimizer`, with hashable values, and these:
        is_finite: Whether the search space is `grid_points`.
        has_failures: Whether to add three failed trials near (1, 1).
        units: By column, the slope and intercept of a change of units.
    """

    @cache
    def create(*, is_finite=False, has_failures=False, units=frozendict(), **options):
        def convert_units(columns):
            converted = {}
            for name, values in columns.items():
                slope, intercept = units.get(name, IDENTITY)
                converted[name] = slope * values + intercept
            return converted

        if is_finite:
            a, b = grid_points.T
            options["candidates"] = pd.DataFrame(convert_units({"a": a, "b": b}))
        ends = convert_units(dict.fromkeys("ab", np.array([0.0, 1.0])))
        bounds = {name: tuple(values) for name, values in ends.items()}
        optimizer = surrevo.Optimizer(bounds=bounds, **options)
        outcomes = [name for name in "yz" if name in optimizer.trials]
        for _, row in observed_table.iterrows():
            optimizer.add_trial(convert_units(row[["a", "b"]]), convert_units(row[outcomes]))
        if has_failures:
            for a, b in (0.9, 0.9), (0.8, 0.95), (0.95, 0.8):
                optimizer.add_trial(convert_units({"a": a, "b": b}), status="failed")
        return optimizer.recommend(1).context

    return create


@pytest.fixture(scope="session")
def predict_mean():
    """Return a function that gives the posterior mean of an outcome in its own units.

    It asserts that the outcome is only standardised, as the tests' reference formulas assume.
    """

    def predict(context, name, x):
        surrogate = context.surrogates[name]
        assert surrogate.model.transform.warp == 0
        return surrogate.model.transform.invert(surrogate.compute_posterior(x).mean)

    return predict
