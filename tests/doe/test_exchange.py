"""The exchange algorithm's updates agree with its criterion."""

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from surrevo.doe.exchange import Criterion
from surrevo.doe.region import DesignRegion
from surrevo.domain.box_space import BoxSpace, Dimension

SPACE = BoxSpace(
    [
        Dimension("a", 0, 10, 1e-3, is_continuous=True),
        Dimension("b", -5, 5, 1e-3, is_continuous=True),
        Dimension("salt", 0, 2, is_categorical=True),
    ]
)
REGION = DesignRegion(SPACE, is_quadratic=True)


@settings(max_examples=20, deadline=None, derandomize=True)
@given(st.integers(0, 1_000), st.booleans(), st.integers(1, 4), st.integers(0, 5))
def test_gain_of_an_exchange_equals_the_change_in_loss(
    seed, is_integrated, batch_count, existing_count
):
    rng, model = np.random.default_rng(seed), REGION.model
    design, candidates, existing = (rng.choice(REGION.sample, n) for n in (40, 6, existing_count))
    criterion = Criterion(model, existing, np.arange(40) % batch_count, is_integrated)
    old, new = (
        criterion.build_rows(model.encode(points[None]), criterion.indicators[0])
        for points in (design[0], candidates)
    )
    inverse = np.linalg.inv(criterion.compute_information(design[None]))
    exchanged = np.array([[candidate, *design[1:]] for candidate in candidates])
    changes = criterion.compute_loss(exchanged) - criterion.compute_loss(design)
    expected = -np.expm1(changes) if is_integrated else np.expm1(-changes * len(model.terms))
    assert criterion.compute_gains(inverse, old, new)[0] == pytest.approx(expected, abs=1e-7)


def test_moments_are_the_means_over_the_region():
    matrix = REGION.model.build_matrix(REGION.sample)
    assert REGION.model.moments == pytest.approx(matrix.T @ matrix / len(matrix), abs=0.02)
