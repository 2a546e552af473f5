"""Required probabilities and words on a pass/fail result."""

import numpy as np
import pandas as pd
import pytest

import surrevo
from surrevo import Campaign, InputError, Optimizer

pytestmark = pytest.mark.usefixtures("jvm")

BOUNDS = {"a": (0, 10), "b": (0, 10)}


def compute_results(a, b):
    return {"gloss": 50 + 3 * a + b, "adhesion": np.where(a + b < 11, "pass", "fail")[()]}


@pytest.fixture(scope="module")
def table():
    frame = pd.DataFrame(np.random.default_rng(0).uniform(0, 10, (40, 2)).round(1), columns=[*"ab"])
    return frame.assign(**compute_results(frame.a, frame.b))


@pytest.fixture(scope="module")
def model(jvm, table):
    return surrevo.fit(table, ["gloss", "adhesion"])


def suggest_best(model, require, **options):
    return model.suggest(maximize="gloss", require=require, explore=False, count=1, **options)


def test_limit_is_the_required_probability(model):
    probabilities = [0.5, 0.9, 0.99]
    rows = pd.concat(suggest_best(model, f"adhesion >= {p}").table for p in probabilities)
    assert (rows.chance >= probabilities).all()
    assert rows.chance.iloc[0] < 0.7
    assert (np.diff(rows["gloss predicted"]) < -0.2).all()


def test_upper_limit_is_the_allowed_probability(table):
    cracked = table.assign(cracked=(table.adhesion == "fail").astype(int)).drop(columns="adhesion")
    options = {"maximize": "gloss", "explore": False, "count": 1}
    first = surrevo.suggest(cracked, require="cracked <= 0.1", **options).table.iloc[0]
    assert 0.02 < first["cracked predicted"] <= 0.1


def test_unmet_probability_is_reported(model):
    found = suggest_best(model, "adhesion >= 0.99", bounds={"a": (6, 10), "b": (5, 10)})
    assert any("short of the 99%" in text for text in found.warnings)


@pytest.mark.parametrize("clause", ["== pass", "!= fail", "= 'PASS'", "!= 0"])
def test_word_is_equivalent_to_its_value(model, clause):
    found = suggest_best(model, f"adhesion {clause}")
    pd.testing.assert_frame_equal(found.table, suggest_best(model, "adhesion == 1").table)
    assert f"Required: adhesion {clause}" in found.explain()


def test_declared_word_is_not_a_column_prefix(table):
    table = table.replace({"pass": "held", "fail": "peeled"}).rename(columns={"b": "held time"})
    words = {"adhesion": {"held": 1, "peeled": 0}}
    found = surrevo.suggest(table, maximize="gloss", require="adhesion == held", words=words)
    assert found.table.a[0] + found.table["held time"][0] < 11


def test_unknown_word_raises_input_error(model):
    with pytest.raises(InputError, match="'maybe' means neither"):
        suggest_best(model, "adhesion == maybe")


def test_optimizer_is_told_words():
    optimizer = Optimizer(maximize="gloss", require="adhesion == pass", bounds=BOUNDS)
    for trial in optimizer.ask(12):
        optimizer.tell(trial, compute_results(**trial.params))
    assert sum(optimizer.best_trial.params.values()) < 11
    [trial] = optimizer.ask()
    with pytest.raises(InputError, match="'adhesion' must be 'pass'"):
        optimizer.tell(trial, {"gloss": 60, "adhesion": 0.4})


def test_campaign_takes_a_word_before_it_has_results(tmp_path):
    options = {"maximize": "gloss", "require": "adhesion == pass", "bounds": BOUNDS, "count": 16}
    campaign = Campaign.start(tmp_path / "campaign", **options)
    campaign.next()
    assert campaign.state.modelled_outcomes == ["gloss", "adhesion"]
    for _, run in campaign.runs.iterrows():
        campaign.record(int(run.run), compute_results(run.a, run.b))
    first = campaign.state.get_suggestions(count=1, explore=False).table.iloc[0]
    assert first.a + first.b < 11
    assert first.chance > 0.5


def test_best_bets_pass_about_as_often_as_stated():
    bets = []
    for seed in range(16):
        table = surrevo.design(bounds=BOUNDS, count=16, seed=seed)
        table = table.assign(**compute_results(table.a, table.b))
        model = surrevo.fit(table, ["gloss", "adhesion"], inputs=list(BOUNDS))
        bets.append(suggest_best(model, "adhesion == pass", bounds=BOUNDS).table.iloc[0])
    bets = pd.DataFrame(bets)
    assert (bets.a + bets.b < 11).mean() > bets.chance.mean() - 0.15
