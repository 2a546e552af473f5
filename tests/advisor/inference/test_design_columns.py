"""The columns that design software adds: model terms, level codes, patterns and replicates."""

from itertools import product

import numpy as np
import pandas as pd
import pytest

from surrevo import InputError, suggest


def make_factorial(factor_count=3):
    points = product([-1.0, 1.0], repeat=factor_count)
    return pd.DataFrame(points, columns=list("abcde")[:factor_count])


def make_central_composite(alpha=1.682):
    points = np.vstack([make_factorial(), alpha * np.eye(3), -alpha * np.eye(3), np.zeros((3, 3))])
    return pd.DataFrame(points, columns=list("abc"))


def to_natural_units(coded):
    return pd.DataFrame({"temp": 60 + 10 * coded.a, "time": 30 + 5 * coded.b, "ph": 7 + coded.c})


def add_outcome(table, coded):
    noise = np.random.default_rng(0).normal(0, 0.4, len(table))
    return table.assign(y=(70 + 2 * coded.a - 1.5 * coded.b + coded.c + noise).round(1))


@pytest.mark.parametrize("alpha", [1, 1.682])
@pytest.mark.parametrize(
    "formulas",
    [
        {"ab": "a * b", "a2": "a ** 2"},
        {"u": "a * c", "v": "b ** 2"},
        {"ab": "a * b", "ac": "a * c", "bc": "b * c", "abc": "a * b * c", "cc": "c ** 2"},
    ],
)
def test_model_terms_follow_their_factors(tables, alpha, formulas):
    coded = make_central_composite(alpha)
    terms = {name: coded.eval(formula).round(3) for name, formula in formulas.items()}
    table = add_outcome(coded.round(2).assign(**terms), coded)
    dataset = tables.load_dataset(table)
    assert (dataset.setup.columns("input"), dataset.setup.questions) == (list("abc"), ())
    point = {"a": np.array([0.5]), "b": np.array([-0.4]), "c": np.array([0.8])}
    for derived in dataset.derived:
        point[derived.name] = derived.evaluate(point)
    for name, formula in formulas.items():
        assert point[name] == pytest.approx(pd.DataFrame(point).eval(formula).item(), abs=0.01)


@pytest.mark.parametrize(
    "formula",
    ["temp ** 2", "temp * time", "(temp - 60) * (time - 30)", "((ph - 7) / 2) ** 2 - 0.2"],
)
def test_term_of_natural_factors_is_derived(tables, formula):
    coded = make_central_composite(1.5)
    table = add_outcome(to_natural_units(coded).eval(f"u = {formula}"), coded)
    setup = tables.infer_setup(table)
    assert (setup.columns("input"), setup.columns("derived")) == (["temp", "time", "ph"], ["u"])


@pytest.mark.parametrize(
    ("heading", "expected_role"),
    [("d", "input"), ("speed", "input"), ("ABC", "derived"), ("a*b*c", "derived")],
)
def test_generator_is_a_factor_unless_its_heading_names_the_product(tables, heading, expected_role):
    coded = make_factorial()
    table = add_outcome(coded.assign(**{heading: coded.prod(axis=1)}), coded)
    assert tables.infer_setup(table).roles == dict.fromkeys("abc", "input") | {
        heading: expected_role,
        "y": "result",
    }


def test_generator_with_centre_points_is_a_factor(tables):
    coded = pd.concat([make_factorial(4), 0 * make_factorial(4)[:3]], ignore_index=True)
    table = add_outcome(coded.assign(e=coded.prod(axis=1)), coded)
    assert tables.infer_setup(table).columns("input") == list("abcde")


@pytest.mark.parametrize("replicate_count", [1, 3])
@pytest.mark.parametrize("labels", [("-", "+"), ("−", "+"), ("Low", "High"), ("L", "H")])
def test_level_labels_follow_their_factors(tables, labels, replicate_count):
    coded = pd.concat([make_factorial()] * replicate_count, ignore_index=True)
    codes = coded.map(lambda level: labels[level > 0]).rename(columns=str.upper)
    setup = tables.infer_setup(add_outcome(codes.join(to_natural_units(coded)), coded))
    assert (setup.columns("input"), setup.questions) == (["temp", "time", "ph"], ())
    assert setup.options["derived"] == {"A": "lookup(temp)", "B": "lookup(time)", "C": "lookup(ph)"}


@pytest.mark.parametrize("first_code", [0, 1])
def test_numbered_levels_follow_their_factors(tables, first_code):
    coded = make_factorial()
    codes = ((coded + 1) / 2 + first_code).rename(columns=str.upper)
    setup = tables.infer_setup(add_outcome(to_natural_units(coded).join(codes), coded))
    assert (setup.columns("input"), setup.questions) == (["temp", "time", "ph"], ())
    assert setup.options["derived"]["A"] == f"(temp - {50 - 20 * first_code}) / 20"


def test_interaction_of_sign_columns_is_ignored_but_a_generator_is_not(tables):
    coded = make_factorial()
    signs = coded.eval("ab = a * b").eval("d = a * b * c").map({-1: "-", 1: "+"}.get)
    setup = tables.infer_setup(add_outcome(signs, coded))
    assert (setup.columns("input"), setup.columns("ignored")) == (list("abcd"), ["ab"])


def test_signed_code_follows_a_category(tables):
    coded = make_factorial()
    table = add_outcome(coded.assign(catalyst=np.where(coded.c > 0, "Pd", "Ni")), coded)
    assert tables.infer_setup(table).options["derived"] == {"c": "lookup(catalyst)"}


def test_level_label_does_not_restrict_declared_bounds(jvm, tables):
    coded = pd.concat([make_factorial()] * 2, ignore_index=True)
    table = add_outcome(to_natural_units(coded).assign(A=np.where(coded.a > 0, "+", "-")), coded)
    candidates = suggest(table, maximize="y", bounds={"temp": (55, 65)}, count=1).table
    assert "A" not in candidates
    assert 55 <= candidates.temp[0] <= 65


@pytest.mark.parametrize("minus", ["-", "−"])
def test_design_pattern_is_ignored_and_keeps_its_case(tables, minus):
    coded = pd.concat([make_central_composite()] * 2, ignore_index=True)
    symbols = {-1.682: "a", -1: minus, 0: "0", 1: "+", 1.682: "A"}
    table = add_outcome(to_natural_units(coded).round(2), coded)
    table.insert(0, "Muster", coded.map(symbols.get).sum(axis=1))
    dataset = tables.load_dataset(table)
    assert (dataset.names, dataset.setup.questions) == (["temp", "time", "ph"], ())
    assert not [text for text in dataset.decisions if "merged" in text]


def test_code_with_a_centre_for_each_category_is_not_a_parameter(tables):
    coded = pd.concat([make_central_composite()] * 2, ignore_index=True)
    table = to_natural_units(coded).assign(strain=np.repeat(["wild", "mutant"], 17))
    table["time"] += 7 * (table.strain == "wild")
    table = add_outcome(table.round(1), coded).assign(time_level=np.sign(coded.b))
    setup = tables.infer_setup(table)
    assert setup.columns("input") == ["temp", "time", "ph", "strain"]
    assert setup.reason("roles", "time_level") == "it seems to be a coded copy of time"


@pytest.mark.parametrize(("effect", "expected_role"), [(0, "ignored"), (2, "input")])
def test_numbered_column_without_an_effect_defaults_to_a_replicate(tables, effect, expected_role):
    coded = pd.concat([make_factorial()] * 3, ignore_index=True)
    table = add_outcome(to_natural_units(coded).assign(toisto=np.repeat([1, 2, 3], 8)), coded)
    table["y"] += effect * table.toisto - table.groupby("toisto").y.transform("mean")
    assert tables.get_default_answers(table) == {"toisto": expected_role}


def test_screen_with_too_many_levels_names_their_count(tables):
    names = ["".join(letters) + "ine" for letters in product("bcdfgh", "aeiouy", "klmnpr")]
    table = pd.DataFrame({"solvent": "DMF", "dopant": names})
    table["y"] = np.random.default_rng(0).random(len(table))
    [question] = tables.infer_setup(table).questions
    assert (question.subject, question.drafted) == ("dopant", "input")
    assert "216 different values" in question.reason
    with pytest.raises(InputError, match="'dopant' has 216 levels"):
        suggest(table, maximize="y", accept=True)
    assert tables.load_dataset(table[:40]).names == ["solvent", "dopant"]


def test_unique_names_under_a_parameter_heading_raise_a_question(tables):
    table = tables.make_table(36)
    table.insert(0, "ligand", ["".join(letters) for letters in product("bcdfgh", "aeiouy")])
    assert list(tables.get_default_answers(table)) == ["ligand"]
