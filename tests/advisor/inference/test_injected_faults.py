"""A fault injected into a generated table is detected, and a clean table is unchanged."""

import itertools

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import seed as fixed_seed
from hypothesis import strategies as st

seeds = st.integers(0, 10_000)
few_examples = settings(max_examples=25)


@few_examples
@given(seeds, st.integers(8, 100), st.floats(0, 3), st.permutations("ab"), st.booleans())
def test_clean_table_keeps_all_rows_and_columns(
    tables, seed, row_count, noise_std, parameter_names, is_objective_first
):
    table = tables.make_table(row_count, seed, noise_std)[
        ["y", *parameter_names] if is_objective_first else [*parameter_names, "y"]
    ]
    dataset = tables.load_dataset(table)
    assert (dataset.names, dataset.warnings, len(dataset.numbers)) == (
        parameter_names,
        (),
        row_count,
    )
    assert not dataset.derived
    assert not dataset.inferred.hard


@few_examples
@given(seeds, st.integers(2, 4), st.integers(1, 4), st.floats(0, 1))
def test_a_design_keeps_its_centre_points(tables, seed, parameter_count, centre_count, noise_std):
    rng = np.random.default_rng(seed)
    x_unit = np.array(
        [
            *itertools.product([0, 1], repeat=parameter_count),
            *[[0.5] * parameter_count] * centre_count,
        ]
    )
    table = pd.DataFrame(
        10 + x_unit * rng.integers(1, 30, parameter_count), columns=list("abcd")[:parameter_count]
    )
    table["y"] = (
        50 + x_unit @ rng.uniform(5, 15, parameter_count) + rng.normal(0, noise_std, len(x_unit))
    ).round(1)
    assert tables.get_dropped_rows(table) == []


# Detection is statistical (see the next test), so keep the examples independent of this source.
@fixed_seed(0)
@few_examples
@given(seeds, st.integers(25, 100), st.sampled_from([10, 100, 1000]), st.data())
def test_decimal_shift_is_detected(tables, seed, row_count, factor, data):
    table = tables.make_table(row_count, seed)
    row = data.draw(st.sampled_from(table.index[table.y >= table.y.median()].tolist()))
    table.loc[row, "y"] *= factor
    assert tables.get_dropped_rows(table) == [row]
    assert tables.get_dropped_rows(table, trust=row + 1) == []


@pytest.mark.xfail(strict=True, reason="known false negative: 488 is kept among values of 26 to 76")
def test_tenfold_shift_is_detected_in_25_rows(tables):
    table = tables.make_table(25, seed=4459)
    table.loc[1, "y"] *= 10
    assert tables.get_dropped_rows(table) == [1]


@few_examples
@given(
    seeds, st.integers(12, 100), st.sampled_from("ay"), st.sampled_from([-999, 9999, -1]), st.data()
)
def test_sentinels_are_detected(tables, seed, row_count, column, sentinel, data):
    table = tables.make_table(row_count, seed)
    injected_rows = sorted(
        data.draw(st.sets(st.integers(0, row_count - 1), min_size=1, max_size=3))
    )
    table.loc[injected_rows, column] = sentinel
    assert tables.get_dropped_rows(table) == injected_rows


@few_examples
@given(
    seeds,
    st.integers(10, 100),
    st.sampled_from(["sum", "mean", "std"]),
    st.booleans(),
    st.text("合計итогΣ", min_size=1),
)
def test_summary_row_is_detected(tables, seed, row_count, statistic, on_top, label):
    table = tables.make_table(row_count, seed)
    summary = table.agg([statistic]).round(2).assign(sample=label)
    parts = [table.assign(sample=[f"S{k}" for k in range(row_count)]), summary]
    table = pd.concat(parts[::-1] if on_top else parts, ignore_index=True)
    assert tables.get_dropped_rows(table[["sample", "a", "b", "y"]]) == [0 if on_top else row_count]


@few_examples
@given(seeds, st.integers(20, 100), st.integers(0, 5000), st.integers(0, 3), st.booleans())
def test_row_counter_is_detected(tables, seed, row_count, start, column_index, is_reordered):
    table = tables.make_table(row_count, seed)
    table.insert(column_index, "z", start + np.arange(row_count))
    assert tables.load_dataset(table.sort_values("a") if is_reordered else table).names == [
        "a",
        "b",
    ]


@few_examples
@given(
    seeds,
    st.integers(30, 100),
    st.sampled_from(["1.8 * y + 32", "100 * y / a", "log(y)"]),
    st.integers(0, 3),
)
def test_column_derived_from_objective_raises_a_question(
    tables, seed, row_count, formula, column_index
):
    table = tables.make_table(row_count, seed)
    table.insert(column_index, "z", table.eval(formula).round(3))
    assert "z" in tables.get_default_answers(table)


@few_examples
@given(seeds, st.integers(25, 100), st.sampled_from(["a * b", "b / a", "a + b"]), st.data())
def test_formula_of_parameters_is_inferred_despite_one_violation(
    tables, seed, row_count, formula, data
):
    table = tables.make_table(row_count, seed)
    table.insert(2, "z", table.eval(formula).round(3))
    row = data.draw(st.integers(0, row_count - 1))
    table.loc[row, "z"] += table.z.std().round(3)
    dataset = tables.load_dataset(table)
    actual = [constraint.names for constraint in dataset.inferred.hard]
    actual += [{derived.name, *derived.sources} for derived in dataset.derived]
    assert actual == [{"a", "b", "z"}]
    assert tables.get_dropped_rows(table) == [row]


@pytest.mark.parametrize("bounds", [{}, {"a": (40, 140), "b": (5, 90)}])
def test_trials_clustered_near_the_optimum_are_all_kept(tables, bounds):
    for seed in range(8):
        table = tables.make_table(48, seed)
        contraction = np.r_[np.ones(8), np.geomspace(0.6, 0.03, 40)]
        table["a"], table["b"] = (
            100 + contraction * (table.a - 100),
            40 + contraction * (table.b - 40),
        )
        table["y"] = tables.compute_true_outcome(table) + np.random.default_rng(seed).normal(
            0, 0.5, 48
        )
        dataset = tables.load_dataset(table.round(1), bounds=bounds)
        assert (dataset.names, dataset.warnings) == (["a", "b"], ())


def test_repeated_second_value_under_one_level_is_kept(tables):
    table = tables.make_table(200)
    table.insert(0, "g", list("KLMN") * 50)
    table.insert(1, "z", [1.5, 2.0, 3.5, 6.0] * 50)
    table.loc[[0, 4, 8], "z"] = 0.8
    assert (tables.get_dropped_rows(table), tables.infer_setup(table).roles["z"]) == ([], "input")
