"""The reported intervals, held-out errors, incumbent and support, against known values."""

import re

import numpy as np
import pandas as pd
import pytest
from scipy.special import ndtr

import surrevo
from surrevo import InputError

pytestmark = pytest.mark.usefixtures("jvm")


def test_intervals_cover_proposed_points_with_irrelevant_parameters(simulate):
    def compute_true_outcome(frame):
        return 80 - 40 * (frame.a - 0.6) ** 2 - 30 * (frame.b - 0.4) ** 2

    coverages = []
    for seed in range(4):
        table = simulate(compute_true_outcome, "abcdefghijklmnopqrst", 100, noise=2.0, seed=seed)
        result = surrevo.suggest(table, maximize="y", count=2, explore=False).table
        cdf_at_limits = [
            ndtr((result[f"y {limit}"] - compute_true_outcome(result)) / 2)
            for limit in ("lower", "upper")
        ]
        coverages.append((cdf_at_limits[1] - cdf_at_limits[0]).mean())
    assert np.mean(coverages) > 0.8


def test_intervals_have_90_percent_coverage_on_test_data(simulate):
    def compute_outcome(frame):
        return np.sin(5 * frame.a) + frame.b * frame.c

    test_table = simulate(compute_outcome, "abc", 2000, noise=0.2, seed=99)
    coverages = []
    for seed in range(4):
        model = surrevo.fit(simulate(compute_outcome, "abc", 100, noise=0.2, seed=seed), "y")
        predicted = model.predict(test_table)
        coverages.append(test_table.y.between(predicted["y lower"], predicted["y upper"]).mean())
        true_error = np.sqrt(((predicted["y predicted"] - test_table.y) ** 2).mean())
        assert model.quality.error == pytest.approx(true_error, rel=0.3)
    assert 0.85 <= np.mean(coverages) <= 0.95


def test_permuted_outcome_is_reported_as_unpredictable(bowl):
    for seed in range(5):
        shuffled = bowl.assign(y=np.random.default_rng(seed).permutation(bowl.y))
        result = surrevo.suggest(shuffled, minimize="y", count=1)
        assert "no better than the mean" in result.warnings[0]
        assert result.table.support[0] == "no better than mean"
        assert not result.gain_exceeds_noise


def test_replicates_share_cross_validation_fold(simulate):
    """The outcomes are pure noise, so only a replicate in the training fold could predict them."""
    points = simulate(lambda frame: 0 * frame.a, "abc", 25, noise=1.0)
    table = pd.concat([points] * 12, ignore_index=True)
    table["y"] += np.random.default_rng(1).normal(0, 0.01, len(table))
    quality = surrevo.fit(table, "y").quality
    assert quality.error > 0.85 * quality.error_of_mean


def test_incumbent_has_best_replicate_mean():
    table = pd.DataFrame({"n": np.repeat([2, 4, 6, 8, 10], 3)})
    table["y"] = [10, 11, 12, 20, 21, 22, 51.5, 23.0, 20.1, 40, 41, 42, 30, 31, 32]
    result = surrevo.suggest(table, maximize="y", count=1)
    assert vars(result.best_measured) == {"setting": {"n": 8}, "mean": 41, "rows": [10, 11, 12]}
    assert re.search(r"Best measured: 41 \(the mean of rows 10, 11, 12\)", result.explain())


def test_improvement_is_compared_with_noise(slope_model, bowl_model):
    result = slope_model.suggest(minimize="y", count=1)
    assert result.gain == pytest.approx(result.best_measured.mean - result.table["y predicted"][0])
    assert result.gain_exceeds_noise
    assert "exceeds the noise" in result.explain()
    incumbent = bowl_model.suggest(minimize="y", count=1).best_measured.setting
    assert not bowl_model.suggest(minimize="y", fixed=incumbent).gain_exceeds_noise


def test_target_outside_observed_range_gives_warning(slope_model):
    assert "target 120 is beyond the data" in slope_model.suggest(target={"y": 120}).warnings[0]


def test_exact_fit_is_uncertain_far_from_data(simulate):
    model = surrevo.fit(simulate(lambda frame: (frame.a - 0.3) ** 2 + frame.b), "y")
    batch = model.suggest(minimize="y", bounds={"a": (-1e3, 1e3)}, count=1).table
    assert batch.a[0] == pytest.approx(0.3, abs=0.02)
    extrapolated = model.predict(pd.DataFrame({"a": [-3.0], "b": [0.5]})).iloc[0]
    assert (extrapolated["y upper"] - extrapolated["y lower"] > 1, extrapolated["support"]) == (
        True,
        "poor",
    )


def test_equal_replicate_means_do_not_beat_mean_predictor():
    table = pd.DataFrame({"a": [1, 1, 2, 2, 3, 3], "y": [0, 1] * 3})
    assert not surrevo.suggest(table, maximize="y", count=1).quality.beats_mean


def test_nearest_trials_use_table_row_numbers(bowl, bowl_model):
    result = bowl_model.suggest(minimize="y", fixed=bowl.iloc[6, :3])
    assert result.table.support[0] == "measured"
    assert result.table["nearest rows"][0].startswith("7, ")
    assert result.nearest.loc[0, ["rows", "y measured", "distance"]].tolist() == ["7", bowl.y[6], 0]


def test_held_out_error_matches_test_error_on_large_table(simulate):
    def compute_outcome(frame):
        return np.sin(5 * frame.a) + frame.b * frame.c

    model = surrevo.fit(simulate(compute_outcome, "abc", 1500, noise=0.2), "y")
    test_table = simulate(compute_outcome, "abc", 2000, noise=0.2, seed=1)
    predicted = model.predict(test_table)
    assert model.quality.error == pytest.approx(
        (predicted["y predicted"] - test_table.y).std(), rel=0.1
    )
    assert 0.86 < test_table.y.between(predicted["y lower"], predicted["y upper"]).mean() < 0.94


def test_trials_with_large_standard_error_are_downweighted(simulate, tmp_path):
    table = simulate(lambda frame: -((frame.a - 0.3) ** 2), "a", 40, 0.005)
    is_noisy = table.a > np.sort(table.a)[20] + 0.2
    table = table.assign(
        y=table.y + 0.6 * is_noisy * (table.index % 2),
        sem=0.005 + 0.5 * is_noisy * (table.index % 2),
    )
    result = surrevo.suggest(table, maximize="y", errors={"y": "se"}, count=1, explore=False)
    assert result.model.setup.columns("input") == ["a"]
    predicted = result.model.predict(table)
    assert predicted["y predicted"].tolist() == pytest.approx(
        (-((table.a - 0.3) ** 2)).tolist(), abs=0.04
    )
    assert result.table.a[0] == pytest.approx(0.3, abs=0.05)
    assert result.quality.beats_mean
    assert result.best_measured.mean < 0.05
    result.model.save(tmp_path / "model.json")
    assert surrevo.load(tmp_path / "model.json").quality == result.quality
    assert (
        surrevo.fit(table, "y", ignore="sem").predict(table)["y predicted"]
        - predicted["y predicted"]
    ).max() > 0.1
    with pytest.raises(InputError, match="'sem' is negative in rows"):
        surrevo.fit(table.eval("sem = -sem"), "y", errors={"y": "sem"})
