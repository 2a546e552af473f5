from itertools import combinations, product

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.stats import qmc

from surrevo.doe.latin_hypercube import sample_latin_hypercube


@settings(max_examples=25)
@given(st.integers(1, 70), st.integers(1, 30), st.booleans(), st.integers(0, 999))
def test_each_stratum_of_each_dimension_has_one_point(count, dim, jitter, seed):
    design = sample_latin_hypercube(count, dim, np.random.default_rng(seed), jitter=jitter)
    strata, offsets = np.divmod(np.sort(design, axis=0) * count, 1)
    assert strata.T.tolist() == [list(range(count))] * dim
    assert np.allclose(offsets, 0.5) != jitter


@settings(max_examples=20)
@given(st.integers(2, 8), st.integers(2, 4), st.booleans(), st.integers(0, 999))
def test_no_swap_lowers_the_discrepancy_of_a_small_design(count, dim, jitter, seed):
    design = sample_latin_hypercube(count, dim, np.random.default_rng(seed), jitter=jitter)
    for (first, second), column in product(combinations(range(count), 2), range(dim)):
        swapped = design.copy()
        swapped[[first, second], column] = design[[second, first], column]
        assert qmc.discrepancy(swapped) > qmc.discrepancy(design) - 1e-9


@pytest.mark.parametrize(("count", "dim"), [(40, 5), (150, 3)])
def test_discrepancy_is_far_below_that_of_random_latin_hypercubes(count, dim):
    rng = np.random.default_rng(0)
    baseline = [qmc.discrepancy(qmc.LatinHypercube(dim, rng=rng).random(count)) for _ in range(50)]
    design = sample_latin_hypercube(count, dim, rng, jitter=True)
    assert qmc.discrepancy(design) < 0.7 * min(baseline)
