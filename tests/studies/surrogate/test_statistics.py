from itertools import product

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats

from surrevo.studies.surrogate.statistics import (
    SETUP,
    compare_modes,
    compare_samples,
    count_wins,
)


@given(st.integers(0, 999), st.integers(2, 12))
def test_agrees_with_scipy_and_is_antisymmetric(seed, runs):
    rng = np.random.default_rng(seed)
    a, b = rng.normal(0, 1, (3, runs)), rng.normal(0.5, 3, (3, runs))
    forward, backward = compare_samples(a, b), compare_samples(b, a)
    welch = stats.ttest_ind(a, b, axis=1, equal_var=False, alternative="less")
    assert forward["p"] == pytest.approx(welch.pvalue)
    assert forward["a12"] == pytest.approx((a[:, :, None] < b[:, None]).mean(axis=(1, 2)))
    assert forward["p"] + backward["p"] == pytest.approx(1)
    assert forward["g"] == pytest.approx(-backward["g"])


def test_constant_samples():
    outcome = compare_samples(np.full((3, 10), [[0.1], [0.05], [0.2]]), np.full((3, 10), 0.1))
    assert outcome["p"] == pytest.approx([0.5, 0, 1])
    assert outcome["a12"].tolist() == [0.5, 1, 0]


def test_equal_modes_win_at_the_significance_level():
    grid = product(range(2000), ["predicted", "density"], range(10))
    runs = pd.DataFrame(grid, columns=["target_index", "mode", "run"])
    errors = np.random.default_rng(0).normal(20, 1, len(runs))
    wins = count_wins(
        compare_modes(runs.assign(**dict.fromkeys(SETUP[:-1], ""), true_error=errors))
    )
    assert (wins["wins"] + wins["losses"] + wins["borderline"] == 2000).all()
    assert wins["chance_wins"].tolist() == [200, 100, 20]
    assert (abs(wins["wins"] - wins["chance_wins"]) < 4 * np.sqrt(wins["chance_wins"])).all()
