import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats

from surrevo.eda.sampling import MirroredSampler
from surrevo.eda.selection import compute_rank_weights


def create_sampler(dim):
    return MirroredSampler(np.random.default_rng(0), dim)


@given(st.integers(1, 50), st.integers(3, 700))
def test_samples_are_mirrored_pairs_along_orthogonal_directions(dim, count):
    z, pair_count = create_sampler(dim).sample(count), (count + 1) // 2
    assert z.shape == (count, dim)
    assert np.array_equal(z[pair_count:], -z[: count - pair_count])
    block = z[: min(pair_count, dim)]
    np.testing.assert_allclose(np.triu(block @ block.T, 1), 0, atol=1e-10)


@pytest.mark.parametrize("dim", [1, 4, 51])
def test_marginal_distribution_is_standard_normal(dim):
    sampler = create_sampler(dim)
    first_vectors = np.array([sampler.sample(2)[0] for _ in range(20_000)])
    assert stats.kstest(first_vectors[:, 0], "norm").pvalue > 0.001
    assert stats.kstest((first_vectors**2).sum(axis=1), "chi2", (dim,)).pvalue > 0.001


@pytest.mark.parametrize("count", [6, 11])
def test_sum_std_matches_weighted_sums_in_random_order(count):
    sampler, rng = create_sampler(4), np.random.default_rng(1)
    weights = compute_rank_weights(count, count // 2)[0]
    sums = [
        weights @ sampler.sample(count)[order] / sampler.compute_sum_std(order, weights)
        for order in (rng.permutation(count) for _ in range(3000))
    ]
    assert np.std(sums) == pytest.approx(1, abs=0.03)


@given(st.integers(3, 500), st.data())
def test_rank_weights_are_normalized_monotonic_and_zero_outside_their_ranks(population, data):
    parent_count = data.draw(st.integers(2, population - 1))
    positive, negative = compute_rank_weights(population, parent_count)
    assert (positive.sum(), negative.sum()) == pytest.approx((1, 1))
    assert np.flatnonzero(positive).tolist() == list(range(parent_count))
    assert (np.diff(positive - negative) <= 0).all()
    assert not negative[: population // 2].any()
