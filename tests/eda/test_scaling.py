import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from surrevo import eda
from surrevo.eda.scaling import make_scaling
from surrevo.eda.step_size import CumulativeStepSize


def update_and_get_variance(rule, improved, repeat_count=1, sdr=2.0):
    for _ in range(repeat_count):
        rule.update(improved, lambda: sdr)
    return rule.k**2


def test_two_stage_switches_once_from_above_k_min_to_below_k_max():
    tau = 0.3
    rule = make_scaling("two-stage", tau, 30)
    update_and_get_variance(rule, False, 9)
    update_and_get_variance(rule, True)
    assert update_and_get_variance(rule, False, 9) > eda.k_min(tau) ** 2
    assert 1 < update_and_get_variance(rule, False) < eda.k_max(tau, 30) ** 2
    assert update_and_get_variance(rule, True, 5) < eda.k_max(tau, 30) ** 2


def test_avs_adapts_variance_within_its_limits():
    rule = make_scaling("avs", 0.3, 5)
    assert update_and_get_variance(rule, True) == pytest.approx(1 / 0.9)
    assert update_and_get_variance(rule, True, 50) == pytest.approx(10)
    assert update_and_get_variance(rule, False, 43) == pytest.approx(10 * 0.9**43)
    assert update_and_get_variance(rule, False) == pytest.approx(10)


def test_sdr_increases_k_only_if_ratio_exceeds_one():
    rule = make_scaling("sdr", 0.3, 5)
    assert update_and_get_variance(rule, True, sdr=0.9) == 1
    assert update_and_get_variance(rule, True, 2, sdr=1.1) == pytest.approx(0.9**-2)
    assert update_and_get_variance(rule, False) == pytest.approx(1 / 0.9)


def test_sdr_decreases_k_after_stall_limit_and_resets_on_improvement():
    rule = make_scaling("sdr", 0.3, 5)
    assert update_and_get_variance(rule, False, 29) == 1
    assert update_and_get_variance(rule, False) == pytest.approx(0.9)
    assert rule.is_centered_on_best
    assert not rule.is_exhausted
    assert update_and_get_variance(rule, False, 220) < 1e-10
    assert rule.is_exhausted
    assert update_and_get_variance(rule, True, sdr=0) == 1


@given(
    st.sampled_from(["guarded-sdr", "guarded-avs"]),
    st.floats(0.05, 0.9),
    st.integers(1, 40),
    st.lists(st.booleans(), max_size=40),
)
def test_guarded_rule_clamps_k_to_slope_or_valley_bound(name, tau, dim, improvements):
    rule = make_scaling(name, tau, dim)
    for improved in improvements:
        update_and_get_variance(rule, improved)
        assert rule.k >= eda.k_min(tau) if improved else rule.k <= eda.k_max(tau, dim)


def test_guarded_rule_adapts_within_the_bounds():
    rule = make_scaling("guarded-sdr", 0.3, 1)
    assert update_and_get_variance(rule, True, 3) == pytest.approx(eda.k_min(0.3) ** 2 / 0.9**2)
    assert update_and_get_variance(rule, False) == pytest.approx(eda.k_min(0.3) ** 2 / 0.9)


def compute_log_k(steps):
    adaptation = CumulativeStepSize(steps.shape[1], mu_eff=3)
    k_values = []
    for step in steps:
        adaptation.update(step)
        k_values.append(adaptation.k)
    return np.log(k_values)


@pytest.mark.parametrize("dim", [1, 5, 40])
def test_csa_follows_step_correlation_and_is_unbiased_for_random_steps(dim):
    constant_steps = np.ones((40, dim))
    assert compute_log_k(constant_steps)[2:].min() > 0.01
    assert compute_log_k(constant_steps * (-1) ** np.arange(40)[:, None])[2:].max() < -0.01
    random_log_k = compute_log_k(np.random.default_rng(0).standard_normal((10_000, dim)))
    assert abs(random_log_k.mean()) < 0.15 * random_log_k.std()
