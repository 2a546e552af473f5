"""Objectives that are formulas of outcomes and parameters."""

import pandas as pd
import pytest

import surrevo
from surrevo import InputError


def test_objective_can_be_weighted_sum_of_outcomes(simulate, tmp_path):
    table = (
        simulate(lambda frame: 0)
        .eval("taste = a - b**2\nfat = 10 * a**2 - 10 * b")
        .drop(columns="y")
    )
    objective = "2*taste - 0.2*fat"
    result = surrevo.suggest(table, maximize=objective, count=2)
    model_result = surrevo.fit(table, ["taste", "fat"]).suggest(maximize=objective, count=2)
    for first in result.table.iloc[0], model_result.table.iloc[0]:
        assert (first.a, first.b, first[f"{objective} predicted"]) == pytest.approx(
            (0.5, 0.5, 1), abs=0.06
        )
    result.write(tmp_path / "next.csv")
    extended_table = pd.concat([table, pd.read_csv(tmp_path / "next.csv")], ignore_index=True)
    assert surrevo.draft(extended_table, maximize=objective).columns("input") == ["a", "b"]
    result.report(tmp_path / "report.html")


def test_parameter_in_objective_formula_raises_question_and_stays_parameter(simulate):
    table = simulate(lambda frame: frame.b - (frame.a - 0.5) ** 2).rename(columns={"b": "time"})
    [question] = surrevo.draft(table, maximize="y - 2 * time").questions
    assert question.subject == "time"
    result = surrevo.suggest(table, maximize="y - 2 * time", settable="time", count=1)
    assert result.table.time[0] < 0.1
    design = surrevo.design(bounds={"a": (0, 1), "time": (0, 1)}, maximize="y - 2 * time")
    assert design.count().to_dict() == {"a": 12, "time": 12, "y": 0}


def test_standard_errors_propagate_through_objective_formula(simulate):
    table = simulate(lambda frame: frame.a).eval("z = y * b\nsem = 0.01 + b / 10")
    options = {"inputs": ["a", "b"], "errors": {"y": "sem"}, "count": 1}
    data = surrevo.suggest(table, maximize="3 * y - z", **options).model.data
    assert data.standard_errors["3 * y - z"] == pytest.approx(3 * data.standard_errors["y"])
    with pytest.raises(InputError, match="'a' is an input"):
        surrevo.fit(table, "y", errors={"a": "sem"}, ignore="z")
