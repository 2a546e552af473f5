import numpy as np
import pandas as pd
import pytest

from surrevo import suggest


@pytest.fixture
def rng():
    return np.random.default_rng(1)


@pytest.mark.parametrize("order", ["abyz", "abzy", "zaby", "yzab"])
def test_second_outcome_raises_a_question_in_any_column_order(tables, rng, order):
    table = tables.make_table(50)
    table["z"] = ((table.a / 30 - 3) ** 2 + (table.b / 30 - 2) ** 2 + rng.normal(0, 0.1, 50)).round(
        2
    )
    assert "z" in tables.get_default_answers(table[list(order)])
    assert order == "zaby" or tables.load_dataset(table[list(order)]).names == ["a", "b"]
    assert "z" in tables.load_dataset(table[list(order)], settable="z").names


def test_replicate_and_std_columns_are_not_parameters_in_eight_rows(tables, rng):
    table = tables.make_table(8)
    replicates = (table.pop("y").to_numpy()[:, None] + rng.normal(0, 2, (8, 3))).round(1)
    table[["p", "q", "r"]] = replicates
    table = table.assign(
        s=replicates.std(axis=1, ddof=1).round(2), y=replicates.mean(axis=1).round(2)
    )
    assert tables.load_dataset(table).names == ["a", "b"]


def test_binned_objective_is_not_a_parameter_but_a_dominant_category_is(tables):
    table = tables.make_table()
    table.insert(2, "z", np.where(table.y > 50, "gut", "schlecht"))
    assert tables.load_dataset(table).names == ["a", "b"]
    table = table.assign(z=["p", "q"] * 20, y=table.y + [0, 100] * 20)
    assert tables.load_dataset(table).names == ["a", "b", "z"]


@pytest.mark.parametrize("formula", ["2 * b", "a + b", "a * b", "b / a", "b + 0.01 * a"])
def test_noise_free_outcome_keeps_its_parameters(tables, formula):
    table = tables.make_table()
    assert tables.load_dataset(table.assign(y=table.eval(formula))).names == ["a", "b"]


def test_dominant_parameter_is_kept_despite_collinearity(rng, tables):
    x = 0.65 * rng.random((60, 1)) + 0.35 * rng.random((60, 3))
    table = pd.DataFrame(x.round(3), columns=list("abc"))
    assert tables.load_dataset(table.assign(y=50 * table.c + rng.normal(0, 1, 60))).names == list(
        "abc"
    )


@pytest.mark.parametrize(("other", "expected"), [(50, "input"), (None, "ignored")])
def test_sweep_over_consecutive_integers_raises_a_question(tables, other, expected):
    table = tables.make_table(20).assign(a=range(1, 21))
    table = table.assign(b=other or table.b).eval("y = 100 - (a - 12) ** 2 + b / 10")
    assert tables.get_default_answers(table) == {"a": expected}
    assert tables.get_default_answers(table, bounds={"a": (1, 20)}) == {}


def test_design_factor_after_the_objective_is_a_parameter(tables):
    table = pd.MultiIndex.from_product([[1, 2]] * 3, names=list("abc")).to_frame(index=False)
    table.insert(1, "y", [31, 33, 45, 46, 52, 51, 70, 74])
    assert tables.load_dataset(table).names == list("abc")


def test_shared_heading_prefix_does_not_imply_an_outcome(tables, rng):
    x = 0.7 * rng.random((40, 1)) + 0.3 * rng.random((40, 3))
    table = pd.DataFrame(np.c_[x, np.sin(4 * x).sum(axis=1)], columns=["x1", "x2", "x3", "x4"])
    assert tables.load_dataset(table, maximize="x4").names == ["x1", "x2", "x3"]


def test_outcome_heading_raises_a_question_unless_declared(tables, rng):
    table = tables.make_table(15)
    table.insert(0, "purity", rng.uniform(80, 99, 15).round(1))
    assert tables.get_default_answers(table[:9])["purity"] == "result"
    assert tables.get_default_answers(table) == {"purity": "result"}
    bounds = {"purity": (80, 99), "a": (40, 140), "b": (5, 90)}
    for options, expected in [
        ({"results": "purity", "inputs": ["a", "b"]}, ["a", "b"]),
        ({"measured": "purity"}, ["a", "b"]),
        ({"settable": "purity"}, list(bounds)),
        ({"bounds": bounds}, list(bounds)),
    ]:
        assert (
            tables.get_default_answers(table, **options),
            tables.load_dataset(table, **options).names,
        ) == ({}, expected)


def test_bounds_override_a_heading_similar_to_the_objective(tables):
    table = tables.make_table().eval("c = a + b * b / 200")
    table = table[["a", "b", "c", "y"]].rename(columns={"c": "drug input", "y": "drug loading"})
    objective = {"maximize": "drug loading"}
    assert "drug input" not in tables.load_dataset(table, **objective).names
    assert (
        "drug input"
        in tables.load_dataset(table, **objective, bounds={"drug input": (40, 200)}).names
    )


def test_ratio_is_derived_from_integer_columns(tables):
    table = tables.make_table().assign(b=lambda t: t.b.round())
    table.insert(2, "z", (table.b / table.a).round(3))
    assert [derived.name for derived in tables.load_dataset(table).derived] == ["z"]


def test_ratio_of_preceding_columns_is_derived_without_a_question(tables, rng):
    table = tables.make_table().assign(a=rng.integers(230, 480, 40), b=rng.integers(130, 200, 40))
    table.insert(2, "z", (table.b / table.a).round(3))
    setup = tables.infer_setup(table)
    assert (setup.options["derived"], setup.questions) == ({"z": "b / a"}, ())


@pytest.fixture
def central_composite(rng):
    """A central composite design in natural units, with its outcome."""
    corners = [[a, b] for a in (-1, 1) for b in (-1, 1)]
    points = np.array([*corners, *(1.414 * np.r_[np.eye(2), -np.eye(2)]), *[[0, 0]] * 4])
    y = 80 - 3 * ((points - 0.4) ** 2).sum(axis=1) + rng.normal(0, 0.3, 12)
    return pd.DataFrame({"a": 60 + 10 * points[:, 0], "b": 5 + 2 * points[:, 1], "y": y.round(2)})


def test_design_metadata_is_ignored_without_a_question(tables, central_composite):
    kinds = ["Factorial"] * 4 + ["Axial"] * 4 + ["Center"] * 4
    metadata = {"PtType": [1] * 4 + [-1] * 4 + [0] * 4, "Blocks": [1, 2] * 6, "kind": kinds}
    setup = tables.infer_setup(pd.concat([pd.DataFrame(metadata), central_composite], axis=1))
    assert (setup.columns("ignored"), setup.questions) == (list(metadata), ())


def test_coded_factors_are_derived_from_natural_columns(jvm, tables, central_composite):
    coded = {"u": (central_composite.a - 60) / 14.14, "v": (central_composite.b - 5) / 2}
    table = pd.concat([pd.DataFrame(coded).round(3), central_composite], axis=1)
    assert tables.infer_setup(table).columns("derived") == ["u", "v"]
    candidates = suggest(table, maximize="y").table
    assert candidates.v.tolist() == pytest.approx(((candidates.b - 5) / 2).tolist(), abs=1e-3)
    assert 61 < candidates.a[0] < 68


def test_two_level_coded_factor_is_not_interpolated(jvm, tables):
    table = tables.make_table().assign(b=[-1, 1] * 20)
    assert set(suggest(table, maximize="y", count=10).table.b) <= {-1, 1}


def test_all_columns_from_the_first_noisy_outcome_raise_questions(tables, central_composite, rng):
    table = central_composite[["a", "b"]].assign(
        p=rng.normal(size=12), q=rng.normal(size=12), y=central_composite.y
    )
    assert tables.get_default_answers(table.round(2)) == {"p": "result", "q": "result"}
    assert tables.get_default_answers(table.round(2), maximize="q") == {
        "p": "result",
        "y": "result",
    }


def test_standard_error_and_count_after_the_objective_raise_no_question(tables, rng):
    setup = tables.infer_setup(
        tables.make_table().assign(sem=rng.random(40), n=rng.integers(2, 9, 40))
    )
    assert (setup.columns("input"), setup.questions) == (["a", "b"], ())


@pytest.mark.parametrize("labels", [np.arange(1, 13), [f"{k}x" for k in "ABCDEFGHIJKL"]])
def test_parameters_are_not_derived_from_a_label_column(tables, rng, labels):
    table = pd.MultiIndex.from_product([[10, 20, 30, 45], [1, 2, 4]], names=list("ab")).to_frame(
        index=False
    )
    table.insert(0, "g", labels)
    table = pd.concat([table] * 3, ignore_index=True).assign(y=rng.normal(size=36))
    assert (tables.get_default_answers(table), tables.load_dataset(table).names) == (
        {"g": "ignored"},
        ["a", "b"],
    )


def test_correlated_parameter_raises_a_question_and_can_be_declared(tables, rng):
    table = tables.make_table()
    table.insert(2, "z", (table.a + 2 * table.b + rng.normal(0, 8, 40)).round())
    assert list(tables.get_default_answers(table)) == ["z"]
    assert tables.infer_setup(table, inputs=list("abz")).columns("input") == list("abz")


def test_at_most_one_in_ten_tidy_tables_raises_a_question(tables, rng):
    ambiguous_count = 0
    for _ in range(60):
        row_count, parameter_count = rng.choice([10, 20, 40, 100]), rng.integers(2, 7)
        x = rng.integers(0, rng.choice([4, 200], parameter_count), (row_count, parameter_count))
        x_unit = x / (x.max(axis=0) + 1)
        y = (
            x_unit @ rng.normal(size=parameter_count)
            - ((x_unit - 0.5) ** 2).sum(axis=1)
            + rng.normal(0, 0.1, row_count)
        )
        table = pd.DataFrame(x, columns=list("abcdef")[:parameter_count]).assign(y=y.round(2))
        # The questions about too few rows are intended, and are tested in test_small_tables.py.
        questions = tables.infer_setup(table).questions
        ambiguous_count += any("10 rows are too few" not in each.reason for each in questions)
    assert ambiguous_count <= 6


@pytest.mark.parametrize(
    ("column_index", "heading", "cells"),
    [
        (0, "additive", [None] * 38 + ["LiCl", "KBr"]),
        (0, "carbon number", np.random.default_rng(0).permutation(40) + 1),
        (3, "ionic strength", np.random.default_rng(0).choice([1, 5, 10, 50], 40)),
        (2, "stable", ["no"] * 5 + ["yes"] * 35),
    ],
)
def test_possible_parameter_raises_a_question(tables, column_index, heading, cells):
    table = tables.make_table()
    table.insert(column_index, heading, cells)
    assert heading in tables.get_default_answers(table)


def test_replicate_numbers_and_stage_labels_default_to_ignored(tables, rng):
    levels = [[15, 25], [0.5, 2], [1, 2, 3]]
    table = pd.MultiIndex.from_product(levels, names=["temp", "acid", "n"]).to_frame(index=False)
    assert tables.get_default_answers(table.assign(y=rng.normal(size=12))) == {"n": "ignored"}
    table = tables.make_table()
    table.insert(0, "g", ["initial"] * 12 + ["optimisation"] * 28)
    assert tables.get_default_answers(table) == {"g": "ignored"}
