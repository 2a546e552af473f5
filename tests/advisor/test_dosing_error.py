"""A run that misses a limit by a dosing error still counts as a run within the limits."""

import numpy as np
import pandas as pd
import pytest

import surrevo
from surrevo.domain.dosing import is_allowed_within_tolerance
from surrevo.optimize.declared import parse_optimizer_options

BOUNDS = {"a": (10, 40), "b": (0, 60), "c": (0, 60)}


@pytest.mark.parametrize(
    ("options", "near_point", "far_point"),
    [
        ({}, (40.3, 30, 30), (42, 30, 30)),
        ({}, (9.7, 30, 30), (8, 30, 30)),
        ({"constraints": "a + b + c == 100"}, (40, 30, 30.6), (40, 30, 34)),
        ({"constraints": "a + b + c == 100"}, (40, 30, 29.4), (40, 30, 26)),
        ({"constraints": "a * b <= 600"}, (20.2, 30, 0), (25, 30, 0)),
        ({"constraints": "b == 0 or b >= 25"}, (20, 24.7, 0), (20, 0.5, 0)),
        ({"constraints": "nonzero(b, c) <= 1"}, (40.1, 30, 0), (40, 30, 0.5)),
        ({"steps": {"a": 5}}, (24.8, 30, 30), (22.5, 30, 30)),
        ({"integers": "b", "constraints": "b <= 50"}, (40.1, 50, 0), (40, 51, 0)),
    ],
)
def test_only_small_violations_are_tolerated(options, near_point, far_point):
    problem, *_ = parse_optimizer_options({"maximize": "y", "bounds": BOUNDS, **options})
    x = pd.DataFrame([near_point, far_point], columns=list("abc"))[[*problem.indices]]
    x = x.to_numpy(float)
    assert not problem.is_allowed(x).any()
    assert is_allowed_within_tolerance(problem, x).tolist() == [True, False]


def test_run_just_past_bound_is_incumbent_and_baseline(jvm):
    rng = np.random.default_rng(0)
    table = pd.DataFrame({"a": [*np.linspace(10, 38, 24), 40.3], "b": rng.random(25)})
    table["y"] = table.a + table.b / 10 + rng.normal(0, 0.1, 25)
    result = surrevo.suggest(table, maximize="y", bounds={"a": (10, 40)})
    assert result.best_measured.rows == [25]
    assert result.verdict.action == "widen"
    assert result._batch.context.normalizer.observed_front.max() == pytest.approx(1)
    assert result.table.a.max() <= 40


def test_best_trial_of_optimizer_is_strictly_feasible():
    optimizer = surrevo.Optimizer(maximize="y", bounds={"a": (10, 40)})
    optimizer.add_trial({"a": 40.3}, 2.0)
    optimizer.add_trial({"a": 30.0}, 1.0)
    assert optimizer.best_trial.params == {"a": 30.0}
