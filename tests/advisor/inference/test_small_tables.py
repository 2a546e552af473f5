"""Below 15 rows, a column that could be an undeclared outcome raises a question."""

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import surrevo

BOUNDS = {"a": (40, 140), "b": (5, 90)}
seeds, row_counts = st.integers(0, 10_000), st.integers(5, 14)
few_examples = settings(max_examples=20)


def add_outcomes(table, seed=0):
    """Append a noise outcome `z`, which no statistic can detect, and the objective `y`."""
    rng = np.random.default_rng(seed)
    z, y = rng.normal(50, 10, (2, len(table))).round(2)
    return table.assign(z=z, y=y)


@pytest.mark.parametrize("row_count", range(5, 15))
def test_unnamed_outcome_raises_a_question(tables, row_count):
    table = add_outcomes(tables.make_table(row_count).drop(columns="y"))
    assert "z" in tables.get_default_answers(table, bounds=BOUNDS)
    assert "z" in tables.get_default_answers(table[["z", "a", "b", "y"]], bounds=BOUNDS)


def test_question_gives_the_row_count_and_ends_at_15_rows(tables):
    questions = tables.infer_setup(tables.make_table(14)).questions
    assert [(each.subject, each.drafted) for each in questions] == [("a", "input"), ("b", "input")]
    assert "14 rows are too few" in str(questions[0])
    assert tables.get_default_answers(tables.make_table(15)) == {}


def test_saved_answer_is_not_asked_again(tables, tmp_path):
    table = add_outcomes(tables.make_table(9).drop(columns="y"))
    with pytest.raises(surrevo.OpenQuestions) as raised:
        surrevo.suggest(table[:7], maximize="y")
    setup = raised.value.setup
    chosen = {each: "result" if each.subject == "z" else "input" for each in setup.questions}
    tables.infer_setup(table[:7], **setup.answers(chosen)).save(tmp_path / "setup.toml")
    reloaded = surrevo.draft(table, setup=tmp_path / "setup.toml")
    assert (reloaded.columns("input"), reloaded.questions) == (["a", "b"], ())


@pytest.mark.parametrize(
    "options",
    [
        {"inputs": ["a", "b"]},
        {"settable": ["a", "b"]},
        {"bounds": BOUNDS},
        {"steps": {"a": 1, "b": 0.1}},
        {"constraints": "a + b <= 250"},
        {"candidates": pd.DataFrame({"a": [50, 60], "b": [10, 20]})},
        {"log_scale": ["a", "b"]},
        {"ignore": "b"},
    ],
    ids=lambda options: next(iter(options)),
)
def test_declared_or_single_parameter_raises_no_question(tables, options):
    assert tables.get_default_answers(tables.make_table(8), **options) == {}


@pytest.mark.parametrize("names", [("temp", "time"), ("x1", "x2"), ("Factor A", "Factor B")])
def test_parameter_headings_raise_no_question(tables, names):
    table = tables.make_table(8).set_axis([*names, "y"], axis=1)
    assert tables.get_default_answers(table) == {}


@pytest.mark.parametrize(
    "values",
    [
        [13, 27, 27, 13, 61, 13, 61, 27],
        [15, 80, 25, 60, 100, 35, 20, 90],
        [0.5, 4.0, 1.0, 2.5, 6.0, 1.5, 5.5, 2.0],
        [200, 1500, 300, 900, 2000, 400, 1200, 1900],
        [3, 96, 12, 48, 384, 6, 192, 24],
    ],
    ids=["repeated", "fives", "halves", "hundreds", "dilution series"],
)
def test_designed_values_raise_no_question(tables, values):
    table = tables.make_table(8).assign(b=values)
    assert tables.get_default_answers(table, settable="a") == {}


@few_examples
@given(seeds, row_counts)
def test_own_design_raises_a_question_only_for_the_outcome(tables, seed, row_count):
    bounds = BOUNDS | {"c": (0.001, 10)}
    table = add_outcomes(surrevo.design(bounds=bounds, count=row_count, seed=seed), seed)
    reasons = tables.infer_setup(table).reasons.get("roles", {})
    assert not [name for name in bounds if "too few" in reasons.get(name, "")]


def test_own_design_with_further_trials_raises_no_question(tables):
    table = pd.concat([surrevo.design(bounds=BOUNDS, count=10), tables.make_table(3)[["a", "b"]]])
    table = table.assign(y=tables.compute_true_outcome(table).round(1))
    assert tables.get_default_answers(table.reset_index(drop=True)) == {}


def test_columns_filled_in_for_pending_trials_raise_no_question(tables):
    table = tables.make_table(14)
    table.loc[8:, "y"] = np.nan
    assert tables.get_default_answers(table) == {}


def test_campaign_asks_only_until_it_has_proposed_a_run(tables, tmp_path):
    table = tables.make_table(8)
    runs = pd.DataFrame({"run": range(1, 9), "round": 0, "status": "done", "purpose": ""})
    assert list(tables.get_default_answers(pd.concat([runs, table], axis=1))) == ["a", "b"]
    runs.loc[7, ["round", "purpose"]] = [1, "best bet"]
    assert tables.get_default_answers(pd.concat([runs, table], axis=1)) == {}

    pd.concat([runs, table], axis=1).to_csv(tmp_path / "runs.csv", index=False)
    (tmp_path / "setup.toml").write_text('maximize = "y"\n')
    assert surrevo.Campaign(tmp_path).setup.questions == ()


@few_examples
@given(seeds, st.integers(3, 4), st.integers(0, 2))
def test_exact_mixture_is_kept_beside_other_parameters_in_six_rows(tables, seed, size, index):
    rng = np.random.default_rng(seed)
    parts = rng.multinomial(1000, rng.dirichlet(np.full(size, 5.0), 6)) / 10
    mixture = pd.DataFrame(parts, columns=list("pqrs")[:size])
    others = pd.DataFrame(rng.uniform(20, 90, (6, 2)).round(2), columns=["temp", "time"])
    table = pd.concat([others.iloc[:, :index], mixture, others.iloc[:, index:]], axis=1)
    setup = tables.infer_setup(table.assign(y=rng.normal(50, 5, 6)), inputs=list(table))
    assert f"{' + '.join(mixture)} == 100" in setup.options["rules"]
