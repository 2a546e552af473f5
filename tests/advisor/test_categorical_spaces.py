"""`suggest` on categorical parameters, with unobserved levels and candidate lists."""

import itertools

import numpy as np
import pandas as pd
import pytest

import surrevo

pytestmark = pytest.mark.usefixtures("jvm")
LEVELS = {"ligand": list("ABCDE"), "base": list("pqrs"), "solvent": list("xyz")}


@pytest.fixture(scope="module")
def factorial_table():
    table = pd.DataFrame(itertools.product(*LEVELS.values()), columns=list(LEVELS))
    rng = np.random.default_rng(0)
    effects = [
        table[name].map(dict(zip(levels, rng.normal(0, 8, 5), strict=False)))
        for name, levels in LEVELS.items()
    ]
    return table.assign(y=(50 + sum(effects) + rng.normal(0, 1, 60)).round(1)).sample(
        frac=1, random_state=0
    )


def get_level_combinations(table):
    return set(map(tuple, table[list(LEVELS)].to_numpy()))


def test_no_point_is_replicated_until_space_is_exhausted(factorial_table):
    for count in (12, 40):
        result = surrevo.suggest(factorial_table[:count], maximize="y", levels=LEVELS).table
        new_points = result[result.purpose != "check"]
        assert (
            len(
                get_level_combinations(new_points) - get_level_combinations(factorial_table[:count])
            )
            == len(new_points)
            >= (5 if count < 20 else 4)
        )
    result = surrevo.suggest(factorial_table[:58], maximize="y")
    assert get_level_combinations(
        result.table[result.table.purpose != "check"]
    ) == get_level_combinations(factorial_table[58:])
    assert (result.table.purpose == "check").sum() == 3
    assert str(result.verdict).startswith("Stop: no other untried setting is left")


def test_table_with_mostly_unmeasured_rows_is_candidate_list(factorial_table):
    table = factorial_table.assign(y=factorial_table.y.where(np.arange(60) < 10)).reset_index(
        drop=True
    )
    result = surrevo.suggest(table, maximize="y")
    assert get_level_combinations(
        table.loc[result.table["candidate row"] - 1]
    ) == get_level_combinations(result.table)
    assert (result.table["candidate row"] > 10).all()
    assert "50 rows without a result are taken as the settings to choose from" in result.explain()


@pytest.mark.parametrize("option", ["levels", "candidates"])
def test_unobserved_levels_are_proposed_with_wider_intervals(factorial_table, option):
    observed = factorial_table[factorial_table.ligand.isin(["A", "B", "C"])]
    option_value = {
        "levels": {"ligand": list("ABCDE")},
        "candidates": factorial_table.drop(columns="y"),
    }[option]
    for suggest in (
        surrevo.fit(observed[:30], "y").suggest,
        lambda **options: surrevo.suggest(observed[:30], **options),
    ):
        result = suggest(maximize="y", count=8, **{option: option_value})
        table, observed_level_predictions = result.table, result.model.predict(observed[30:])
        is_unobserved, widths = table.ligand.isin(["D", "E"]), table["y upper"] - table["y lower"]
        assert set(table.ligand[is_unobserved]) == {"D", "E"}
        assert (
            widths[is_unobserved].min()
            > 1.5
            * (observed_level_predictions["y upper"] - observed_level_predictions["y lower"]).max()
        )
        assert "good" not in set(table.support[is_unobserved])


def test_identifier_column_is_parameter_if_levels_are_declared(simulate):
    codes = [f"L{k:02}" for k in range(14)]
    table = simulate(lambda frame: frame.a, "a", 10).assign(ligand=codes[:10])[["ligand", "a", "y"]]
    assert [question.subject for question in surrevo.draft(table, maximize="y").questions] == [
        "ligand"
    ]
    assert "ligand" not in surrevo.suggest(table, maximize="y", count=1, accept=True).table
    assert (
        surrevo.suggest(table, maximize="y", levels={"ligand": codes}, settable="a")
        .table.ligand.isin(codes)
        .all()
    )


def test_verdict_is_continue_while_levels_are_unobserved(simulate):
    table = simulate(lambda frame: (frame.a - 0.5) ** 2, "a", 60, 0.001)
    table.insert(0, "ligand", ["A", "B"] * 30)
    assert surrevo.suggest(table, minimize="y").verdict.action == "stop"
    result = surrevo.suggest(table, minimize="y", levels={"ligand": list("ABCD")})
    assert str(result.verdict) == "Continue: 2 levels of ligand are still untried."
