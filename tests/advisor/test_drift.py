"""Drift, batch offsets and nuisances: predictions are for now, and runs are judged net of them."""

import numpy as np
import pandas as pd
import pytest

import surrevo
from surrevo import Campaign, InputError
from surrevo.gp import regression

pytestmark = pytest.mark.usefixtures("jvm")


def compute_response(frame):
    return 80 - (frame["temp"] - 110) ** 2 / 150 - 2 * (frame["conc"] - 3) ** 2


def simulate_days(slope, count=40, runs_per_day=1):
    rng = np.random.default_rng(1)
    table = pd.DataFrame(
        {"temp": rng.uniform(60, 140, count).round(), "conc": rng.uniform(1, 5, count).round(1)}
    )
    days = np.arange(count) // runs_per_day
    table.insert(0, "date", pd.Timestamp("2026-03-01") + pd.to_timedelta(days, "D"))
    return table.assign(y=compute_response(table) + slope * days + rng.normal(0, 0.4, count))


def find_drift_warnings(suggestions):
    return [text for text in suggestions.warnings if "judged net" in text]


def test_prediction_is_for_the_next_day_and_the_drift_is_named():
    suggestions = surrevo.suggest(simulate_days(-0.3), maximize="y", explore=False, count=1)
    recipe = suggestions.table.iloc[0]
    assert recipe.temp == pytest.approx(110, abs=4)
    assert recipe["y lower"] < compute_response(recipe) - 12 < recipe["y upper"] < 71
    [warning] = find_drift_warnings(suggestions)
    assert warning.startswith("y drifts down by about 0.3")


def test_without_drift_the_dates_change_nothing():
    table = simulate_days(0)
    dated, undated = (surrevo.suggest(t, maximize="y") for t in (table, table.drop(columns="date")))
    pd.testing.assert_frame_equal(dated.table, undated.table)


@pytest.mark.parametrize(
    "spelling", ["%d.%m.%Y", "%m/%d/%y", "%d/%m/%Y", "%d %b %Y", "%Y-%m-%d 09:30", "serial"]
)
@pytest.mark.parametrize("runs_per_day", [1, 4])
def test_spelling_of_dates_and_order_of_rows_change_nothing(spelling, runs_per_day):
    table = simulate_days(-1, runs_per_day=runs_per_day)
    dates = table.date.dt.strftime(spelling)
    if spelling == "serial":
        dates = (table.date - pd.Timestamp("1899-12-30")).dt.days
    other = table.assign(date=dates)[::-1]
    expected, actual = (surrevo.fit(t, "y").predict(table[:3]) for t in (table, other))
    pd.testing.assert_frame_equal(actual, expected)


def test_time_option_takes_numbers_and_refuses_words():
    table = simulate_days(-0.3)
    numbered = table.drop(columns="date").assign(order=np.arange(40)[::-1] * -2.5)
    model = surrevo.fit(numbered, "y", time="order")
    assert model.setup.roles["order"] == "ignored"
    pd.testing.assert_frame_equal(model.predict(table), surrevo.fit(table, "y").predict(table))
    with pytest.raises(InputError, match="must hold dates or numbers"):
        surrevo.fit(numbered.assign(order=["early", "late"] * 20), "y", time="order")


def test_saved_model_keeps_its_drift(tmp_path):
    model = surrevo.fit(table := simulate_days(-1, runs_per_day=4), "y")
    model.save(tmp_path / "model.json")
    reloaded = surrevo.load(tmp_path / "model.json")
    pd.testing.assert_frame_equal(reloaded.predict(table), model.predict(table))
    assert find_drift_warnings(reloaded.suggest(maximize="y", count=1))


def test_sparse_fit_removes_the_drift(monkeypatch):
    monkeypatch.setattr(regression.fit_gaussian_process, "__defaults__", (60,))
    table = simulate_days(-0.5, 200, runs_per_day=10)
    predicted = surrevo.fit(table, "y").predict(table)["y predicted"].to_numpy()
    assert predicted == pytest.approx(compute_response(table) - 10, abs=1.2)


@pytest.mark.parametrize("shift", [0, 6])
def test_shifted_round_is_named_and_progress_is_not_absorbed(tmp_path, shift):
    rng = np.random.default_rng(0)
    campaign = Campaign.start(tmp_path, maximize="y", bounds={"a": (0, 10), "b": (0, 10)})

    def compute_truth(frame):
        return 20 - ((frame["a"] - 7) ** 2 + (frame["b"] - 3) ** 2) / 8

    for offset in (shift, 0, 0, 0, 0):
        table = campaign.next().table
        values = compute_truth(table) + offset + rng.normal(0, 0.3, len(table))
        campaign.edit({(run, "y"): y for run, y in zip(table["run"], values, strict=True)})
    suggestions = campaign.next().suggestions
    assert suggestions.table["y predicted"][0] == pytest.approx(20, abs=0.8)
    assert compute_truth(suggestions.best_measured.setting) > 19.5
    assert suggestions.quality.beats_mean
    named = ["higher in round 1." in text for text in find_drift_warnings(suggestions)]
    assert named == ([True] if shift else [])
    from_sheet = surrevo.suggest(campaign.directory.sheet, maximize="y", count=1)
    assert find_drift_warnings(from_sheet) == find_drift_warnings(suggestions)


def test_best_run_is_judged_within_its_block():
    doses = [0, 2, 3, 4, 0, 1, 2.5, 5, 0, 3.5, 6, 7, 0, 8, 9, 10]
    table = pd.DataFrame({"week": np.repeat(["W1", "W2", "W3", "W4"], 4), "dose": doses})
    noise = np.random.default_rng(0).normal(0, 0.1, 16)
    table["y"] = np.repeat([100, 140, 180, 220], 4) + 10 * np.exp(-((table.dose - 3) ** 2) / 5)
    suggestions = surrevo.suggest(table.assign(y=table.y + noise), maximize="y", nuisance="week")
    assert suggestions.best_measured.setting == {"dose": 3}


@pytest.mark.parametrize("slope", [0, -0.5])
def test_large_table_is_screened_for_drift(slope):
    model = surrevo.fit(simulate_days(slope, 200, runs_per_day=10), "y")
    assert bool(find_drift_warnings(model.suggest(maximize="y", count=1))) == bool(slope)
