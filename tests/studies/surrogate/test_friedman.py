import math

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import stats

from surrevo.errors import InputError
from surrevo.studies.surrogate.friedman import (
    adjust_holm,
    run_default_tests,
    run_friedman_test,
    tabulate_tests,
)
from surrevo.studies.surrogate.statistics import SETUP


def build_runs(**errors_by_mode):
    """Two runs per setup, whose mean is the given error. A shorter list has fewer targets."""
    rows = [
        (index, mode, run, error + offset)
        for mode, errors in errors_by_mode.items()
        for index, error in enumerate(errors)
        for run, offset in enumerate((-len(mode), len(mode)))
    ]
    runs = pd.DataFrame(rows, columns=["target_index", "mode", "run", "true_error"])
    return runs.assign(**dict.fromkeys(SETUP[:-1], ""))


def test_worked_example_with_a_tie():
    # The ranks are (3, 1, 2), (3, 2, 1), (3, 1, 2) and (2.5, 1, 2.5), with sums 11.5, 5 and 7.5.
    test = run_friedman_test(build_runs(predicted=[9, 70, 5, 4], a=[1, 60, 3, 2], b=[8, 50, 4, 4]))
    uncorrected = 12 / (4 * 3 * 4) * (11.5**2 + 5**2 + 7.5**2) - 3 * 4 * 4
    assert test.chi_square == pytest.approx(uncorrected / (1 - (2**3 - 2) / (4 * 3 * 8)))
    assert test.chi_square == pytest.approx(86 / 15)
    # With 2 degrees of freedom, the survival functions of χ² and F have closed forms.
    assert test.p == pytest.approx(math.exp(-43 / 15))
    assert test.iman_davenport == pytest.approx(129 / 17)
    assert test.iman_davenport_p == pytest.approx((1 + 43 / 17) ** -3)
    assert test.holm["mode"].tolist() == ["a", "b", "predicted"]
    assert test.holm["mean_rank"].tolist() == [1.25, 1.875, 2.875]
    assert test.holm["z"][:2].tolist() == pytest.approx([-1.625 * 2**0.5, -(2**0.5)])
    assert test.holm["p_holm"][:2].tolist() == pytest.approx([2 * math.erfc(1.625), math.erfc(1)])
    assert test.holm.loc[2, ["z", "p", "p_holm"]].isna().all()


@settings(max_examples=15)
@given(seed=st.integers(0, 999), k=st.integers(3, 6), n=st.integers(8, 30))
def test_statistics_match_scipy_on_tied_data(seed, k, n):
    errors = np.random.default_rng(seed).integers(0, 4, (k, n))
    test = run_friedman_test(build_runs(**dict(zip("abcdef", errors, strict=False))))
    assert (test.chi_square, test.p) == pytest.approx(tuple(stats.friedmanchisquare(*errors)))
    # Iman and Davenport's F is that of a two-way analysis of variance of the ranks.
    ranks = stats.rankdata(errors, axis=0)
    between = n * k * ranks.mean(axis=1).var() / (k - 1)
    residual = n * ranks.var(axis=1).sum() / ((k - 1) * (n - 1))
    assert test.iman_davenport == pytest.approx(between / residual)


@given(st.lists(st.floats(0, 1), min_size=1, max_size=8), st.floats(0.001, 0.999))
def test_adjusted_p_values_reject_what_the_step_down_procedure_rejects(p_values, alpha):
    expected = set()
    for step, index in enumerate(np.argsort(p_values)):
        if p_values[index] * (len(p_values) - step) > alpha:
            break
        expected.add(index)
    adjusted = adjust_holm(np.array(p_values))
    assert set(np.flatnonzero(adjusted <= alpha)) == expected
    assert adjusted.max() <= 1


def test_two_modes_give_the_normal_approximation_of_the_sign_test():
    test = run_friedman_test(build_runs(predicted=[1] * 16, a=[0] * 12 + [2] * 4))
    assert (test.chi_square, test.holm["z"][0]) == pytest.approx((4, -2))
    assert test.holm["p_holm"][0] == pytest.approx(test.p)


def test_all_tied_data_has_p_1():
    test = run_friedman_test(build_runs(a=[1, 2], b=[1, 2], c=[1, 2]))
    assert (test.chi_square, test.p, test.iman_davenport, test.iman_davenport_p) == (0, 1, 0, 1)
    assert test.holm["p_holm"][1:].tolist() == [1, 1]


def test_identical_rankings_have_an_exact_p_and_one_setup_has_no_f():
    test = run_friedman_test(build_runs(a=[1] * 3, b=[2] * 3, c=[3] * 3))
    assert (test.iman_davenport, test.iman_davenport_p) == pytest.approx((math.inf, 1 / 36))
    assert math.isnan(run_friedman_test(build_runs(a=[1], b=[2])).iman_davenport_p)


def test_nan_error_ranks_last():
    holm = run_friedman_test(build_runs(a=[math.nan, math.nan], b=[5, 5])).holm
    assert holm["mode"].tolist() == ["b", "a"]


def test_only_setups_that_the_selected_modes_share_are_ranked():
    runs = build_runs(predicted=[1, 1, 1, 1], a=[0, 0, 2, 2], interval=[3, 3])
    assert run_friedman_test(runs).holm["mean_rank"].tolist() == [1, 2, 3]
    pair = run_friedman_test(runs, ["predicted", "a"], control="a")
    assert (run_friedman_test(runs).setups, pair.setups, pair.p, pair.control) == (2, 4, 1, "a")


def test_standard_is_never_the_default_control_and_is_omitted_from_a_second_test():
    tests = run_default_tests(build_runs(standard=[0], a=[2, 1], b=[1, 0]))
    omnibus, holm = tabulate_tests(tests)
    assert omnibus[["modes", "setups"]].to_numpy().tolist() == [["standard a b", 1], ["a b", 2]]
    assert holm["control"].tolist() == ["b"] * 5
    assert len(run_default_tests(build_runs(standard=[0], a=[1]))) == 1
    assert run_default_tests(build_runs(a=[1])) == []


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"modes": ["a", "a"]}, "at least two modes"),
        ({"modes": ["a", "z"]}, "one of a, b, c; got 'z'"),
        ({"modes": ["a", "b"], "control": "c"}, "control must be one of a, b"),
    ],
)
def test_invalid_arguments_are_rejected(arguments, message):
    with pytest.raises(InputError, match=message):
        run_friedman_test(build_runs(a=[1], b=[2], c=[3]), **arguments)
