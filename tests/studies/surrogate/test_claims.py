from itertools import product

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

from surrevo.studies.surrogate.choices import GRID, Choices
from surrevo.studies.surrogate.claims import (
    FAILS,
    HOLDS,
    IN_PART,
    TOO_SMALL,
    UNSUPPORTED,
    evaluate_claims,
)
from surrevo.studies.surrogate.statistics import SETUP, compare_modes, summarize_run_times
from surrevo.studies.surrogate.verdicts import compute_verdict, compute_verdicts


def simulate_findings(gain, mode="density", targets=20):
    """`gain(runs)` is how much lower the mode's errors are, in standard deviations."""
    modes = ["predicted", mode, "interval", "standard"]
    levels = ["ackley", "rosenbrock"], ["normal", "uniform"], ["good", "average"], ["real"]
    grid = product(*levels, ["elite", "stochastic"], range(targets), modes, range(10))
    runs = pd.DataFrame(grid, columns=[*SETUP, "mode", "run"])
    noise = np.random.default_rng(0).normal(20, 1, len(runs))
    runs["true_error"] = (
        noise - gain(runs) * (runs["mode"] == mode) - 4 * (runs["mode"] == "standard")
    )
    runs["seconds"] = np.where(runs["mode"] == "interval", 0.5, 0.1)
    actual = evaluate_claims(
        compare_modes(runs), summarize_run_times(runs), dict.fromkeys(modes, targets)
    )
    return actual[actual["mode"] == mode]


def is_worst_case(runs):
    return (runs["fit"] == "average") & (runs["distribution"] == "uniform")


@pytest.mark.parametrize(
    ("gain", "expected"),
    [
        (lambda _: 3, {"RQ 1": HOLDS, "RQ 2": HOLDS, "RQ 3": HOLDS, "Ackley": FAILS}),
        (lambda _: 0, dict.fromkeys(["RQ 1", "elitism", "unimodal", "worst"], UNSUPPORTED)),
        (lambda _: 3, {"close": HOLDS, "ranking": HOLDS, "fits": HOLDS}),
        (lambda r: np.where(r["distribution"] == "normal", 1, -1), {"ranking": FAILS}),
        (lambda r: -3 * (r["fit"] == "good"), {"close": FAILS, "fits": FAILS, "decided": HOLDS}),
        (lambda _: 0.4, {"RQ 1": IN_PART}),
        (lambda _: -3, {"RQ 1": FAILS, "RQ 2": FAILS}),
        (lambda r: 3 * (r["function"] != "ackley"), {"Ackley": HOLDS, "unimodal": HOLDS}),
        (lambda r: 3 * (r["function"] == "ackley"), {"unimodal": FAILS}),
        (lambda r: 3 * (r["selector"] == "elite"), {"elitism": HOLDS}),
        (lambda r: 3 * (r["selector"] != "elite"), {"elitism": FAILS}),
        (lambda r: 3 * ~is_worst_case(r), {"worst": HOLDS}),
        (lambda r: 3 * is_worst_case(r), {"worst": FAILS}),
        (lambda r: np.where(r["fit"] == "good", 3, 0.5 * is_worst_case(r)), {"worst": IN_PART}),
    ],
)
def test_findings_follow_the_data(gain, expected):
    actual = simulate_findings(gain).set_index("claim")["finding"]
    assert actual[list(expected)].to_dict() == expected


@pytest.mark.parametrize(("targets", "has_verdict"), [(4, False), (5, True)])
def test_custom_mode_gets_every_verdict_with_enough_targets(targets, has_verdict):
    actual = simulate_findings(lambda _: 3, "mine", targets).assign(
        part="main", **GRID[0]._asdict()
    )
    claims = compute_verdicts(actual)
    assert claims["claim"].str.contains("mode mine").sum() == len(claims) == 11
    assert ((claims["verdict"] != TOO_SMALL) == has_verdict).all()
    assert "wins" in claims["measured"][0]


def build_cells(finding, grid=GRID, modes=("density", "authors-input")):
    rows = [(mode, *choices, finding(mode, choices)) for mode, choices in product(modes, grid)]
    return pd.DataFrame(rows, columns=["mode", *Choices._fields, "finding"])


@pytest.mark.parametrize(
    ("holds", "expected"),
    [
        (lambda m, c: c.direction == "minimize", (UNSUPPORTED, "direction")),
        (lambda m, c: c.target_rule == "data", (IN_PART, "target rule")),
        (lambda m, c: c.coverage < 1 and m != "density", ("mostly fails", "reading, coverage")),
    ],
)
def test_verdict_follows_the_majority_and_names_the_deciding_factors(holds, expected):
    actual, count = compute_verdict(build_cells(lambda m, c: IN_PART if holds(m, c) else FAILS))
    assert (actual, count.split("depends on ")[1]) == expected


@given(
    st.lists(
        st.just(FAILS) | st.sampled_from([HOLDS, UNSUPPORTED, TOO_SMALL]), min_size=1, max_size=6
    )
)
def test_only_a_claim_that_fails_under_every_choice_is_contradicted(actual):
    for outcomes in (actual, [FAILS] * len(actual)):
        table = build_cells(
            lambda m, c, o=outcomes: o[GRID.index(c)], GRID[: len(outcomes)], ["density"]
        )
        assert (compute_verdict(table)[0] == "contradicted") == (outcomes == [FAILS] * len(GRID))
