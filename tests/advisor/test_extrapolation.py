"""Intervals beyond the observed ranges, and one prediction for one recipe."""

import numpy as np
import pandas as pd

import surrevo


def compute_lift(frame):
    return 10 * np.cos(np.radians(frame["angle"]))


def simulate_angles(seed):
    rng = np.random.default_rng(seed)
    table = pd.DataFrame(
        {"angle": rng.uniform(30, 335, 20).round(), "speed": rng.uniform(1, 5, 20)}
    )
    return table.assign(lift=compute_lift(table) + rng.normal(0, 0.3, 20))


def test_interval_just_beyond_the_data_holds_a_response_that_turns():
    points = pd.DataFrame({"angle": [0.0, 360.0], "speed": 3.0})
    predictions = pd.concat(
        surrevo.fit(simulate_angles(s), "lift").predict(points) for s in range(8)
    )
    assert ((predictions["lift lower"] < 10) & (predictions["lift upper"] > 10)).mean() >= 0.8


def test_recipe_has_the_same_interval_wherever_it_is_shown(jvm):
    suggestions = surrevo.suggest(simulate_angles(0), maximize="lift", bounds={"angle": (0, 360)})
    predictions = suggestions.model.predict(suggestions.table[["angle", "speed"]])
    columns = ["lift predicted", "lift lower", "lift upper"]
    np.testing.assert_allclose(predictions[columns], suggestions.table[columns])
