from functools import partial

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from surrevo.surrogate import Gaussian, Linear, SvrSettings, fit_svr, k_fold_rmse, three_way_holdout
from surrevo.surrogate.validation import assign_folds


def create_trainer(kernel, c=10):
    return partial(fit_svr, settings=SvrSettings(kernel, c))


@given(st.lists(st.integers(0, 30), max_size=60), st.integers(2, 5), st.integers(0, 99))
def test_folds_are_even_group_replicates_and_ignore_units(extra, k, seed):
    groups = np.array([*range(5), *extra])
    folds = assign_folds(groups, k, seed=seed)
    assert len(set(zip(groups, folds, strict=True))) == len(set(groups))
    assert np.ptp([len(set(groups[folds == fold])) for fold in range(k)]) <= 1
    assert np.array_equal(folds, assign_folds(-2.5 * groups, k, seed=seed))


def test_k_fold_error_does_not_leak_through_replicates(jvm):
    rng = np.random.default_rng(0)
    x, noise = np.repeat(rng.normal(size=(40, 3)), 4, axis=0), np.repeat(rng.normal(size=40), 4)
    assert k_fold_rmse(create_trainer(Gaussian(0.3)), x, noise) > 0.9 * noise.std()


def test_held_out_errors_find_the_noise_and_the_better_model(jvm):
    rng = np.random.default_rng(0)
    x = rng.uniform(-2, 2, (400, 1))
    y = x[:, 0] ** 2 + rng.normal(0, 0.3, 400)
    assert k_fold_rmse(create_trainer(Gaussian(1)), x, y, k=5) == pytest.approx(0.3, abs=0.05)
    holdout = three_way_holdout([create_trainer(Linear(), 1), create_trainer(Gaussian(1))], x, y)
    assert holdout.chosen == 1
    assert holdout.test_rmse == pytest.approx(0.3, abs=0.08)
    assert holdout.test_rmse != holdout.validation_rmse[1]
