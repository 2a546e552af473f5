"""Drafting, saving and reusing a `Setup`. What it declares is not inferred again."""

import pickle
import tomllib

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import surrevo
from surrevo import InputError, OpenQuestions
from surrevo.advisor.inference.statuses import infer_dataset
from surrevo.advisor.table import read_table

pytestmark = pytest.mark.usefixtures("jvm")


def simulate_raw_table(row_count=40, seed=0):
    """Return a mixture table with derived columns, a block, 2 outcomes, a token and a sentinel."""
    rng = np.random.default_rng(seed)
    p, q, water = (
        rng.integers(30, 60, row_count),
        rng.integers(10, 35, row_count),
        rng.integers(8, 30, row_count),
    )
    level = np.arange(row_count) % 4
    table = pd.DataFrame({"Block": 1 + np.arange(row_count) % 3, "p": p, "q": q, "r": 100 - p - q})
    table["ligand"], table["cone"] = np.array(list("KLMN"))[level], 140.0 + level**2 * 7
    table["water"], table["wp"] = water, (water / p).round(3)
    y = 70 - (p - 45) ** 2 / 20 - (q - 20) ** 2 / 25 + level + rng.normal(0, 0.5, row_count)
    table["y"], table["gloss"] = y.round(1).astype(object), rng.normal(50, 5, row_count).round(1)
    table.loc[[3, 8], "y"] = ["foamed", -999]
    return table


@pytest.fixture(scope="module")
def setup():
    return surrevo.draft(simulate_raw_table(), maximize="y", count=2)


COLUMN_NAMES = st.text("aé1 `'\"#=()\\%-+", min_size=1, max_size=6).map(lambda text: f"k{text}z")


def test_draft_assigns_every_role_and_lists_questions(setup):
    assert list(setup.roles) == list(simulate_raw_table())
    assert setup.columns("input") == ["p", "q", "r", "ligand", "water"]
    assert setup.options["derived"] == {"cone": "lookup(ligand)", "wp": "water / p"}
    assert setup.options["rules"] == ["p + q + r == 100"]
    assert [(question.subject, question.drafted) for question in setup.questions] == [
        ("gloss", "result"),
        ("foamed", "failed"),
    ]


@pytest.mark.parametrize(
    "entry_point",
    [lambda frame: surrevo.suggest(frame, maximize="y"), lambda frame: surrevo.fit(frame, "y")],
)
def test_open_questions_error_contains_keywords_that_resolve_them(setup, entry_point):
    with pytest.raises(OpenQuestions, match=r"(?s)'gloss'.*'foamed'.*--word foamed=failed") as info:
        entry_point(simulate_raw_table())
    error = pickle.loads(pickle.dumps(info.value))
    assert error.setup.roles == setup.roles
    keywords = eval(f"dict({str(error).splitlines()[-1]})")
    redrafted = surrevo.draft(simulate_raw_table(), maximize="y", **keywords)
    assert not redrafted.questions
    assert redrafted.columns("input", "derived") == setup.columns("input", "derived")


def test_setup_object_file_and_accept_give_same_batch(setup, tmp_path):
    setup.save(path := tmp_path / "setup.toml")
    assert '"gloss",  # CHECK THIS: it stands to the right of the goal' in path.read_text()
    expected = surrevo.suggest(simulate_raw_table(), maximize="y", count=2, accept=True).table
    for source in setup, path, str(path), tomllib.loads(path.read_text()):
        pd.testing.assert_frame_equal(
            surrevo.suggest(simulate_raw_table(), setup=source).table, expected
        )


@settings(max_examples=15)
@given(st.integers(0, 10_000), st.integers(1, 60))
def test_setup_is_stable_when_rows_are_added(setup, seed, count):
    added_rows = simulate_raw_table(70, seed)[9 : 9 + count].assign(
        gloss=lambda frame: frame.p * 2.0, wp=np.nan
    )
    table = pd.concat([added_rows, simulate_raw_table()], ignore_index=True)
    redrafted = surrevo.draft(table, setup=setup)
    assert (redrafted.roles, redrafted.questions) == (setup.roles, ())
    assert [entry["row"] for entry in redrafted.options["leave_out"]] == [count + 9]
    assert len(infer_dataset(read_table(table), redrafted).get_observations("y").y) == count + 38


@settings(max_examples=25)
@given(st.lists(COLUMN_NAMES, min_size=8, max_size=8, unique_by=lambda name: name.replace(" ", "")))
def test_setup_file_round_trips_any_column_names(tmp_path_factory, headings):
    table = read_table(
        simulate_raw_table().set_axis(["Block", *headings[:7], "y", headings[7]], axis=1)
    )
    drafted = surrevo.draft(table, maximize="y")
    drafted.save(path := tmp_path_factory.mktemp("setup") / "setup.toml")
    expected, actual = (
        infer_dataset(table, drafted),
        infer_dataset(table, surrevo.draft(table, setup=path)),
    )
    assert (actual.setup.roles, actual.setup.questions) == (drafted.roles, ())
    assert len(actual.derived) == 2
    assert [constraint.coefficients for constraint in actual.inferred.hard] == [
        dict.fromkeys(expected.names[:3], 1)
    ]
    np.testing.assert_equal(expected.y, actual.y)


def test_keywords_override_setup_roles(setup):
    changed = surrevo.draft(
        simulate_raw_table(), setup=setup, settable="gloss", ignore=["wat", "r"]
    )
    assert changed.columns("input") == ["p", "q", "ligand", "gloss"]
    assert (list(changed.options["derived"]), changed.options["rules"]) == (["cone"], [])
    assert surrevo.draft(simulate_raw_table(), setup=setup, minimize="gloss").results == (
        "y",
        "gloss",
    )
    assert surrevo.draft(simulate_raw_table(), setup=setup, inputs=["p", "q"]).columns(
        "input", "derived"
    ) == [
        "p",
        "q",
    ]
    assert surrevo.draft(simulate_raw_table(), setup=setup, trust=9).options["leave_out"] == []


def test_new_row_that_violates_saved_sum_is_excluded(setup):
    table = simulate_raw_table()
    table.loc[20, "q"] += 18
    assert [entry["row"] for entry in surrevo.draft(table, setup=setup).options["leave_out"]] == [
        9,
        21,
    ]


def test_new_column_is_reported_and_removed_column_is_ignored(setup):
    table = simulate_raw_table().drop(columns="Block").assign(speed=np.arange(40) % 7)
    assert "speed (not among your inputs)" in surrevo.fit(table, setup=setup).data.decisions[0]


def test_loaded_model_keeps_setup_without_inference(setup, tmp_path):
    surrevo.fit(simulate_raw_table(), setup={**setup.keywords(), "rules": []}).save(
        tmp_path / "model.json"
    )
    loaded = surrevo.load(tmp_path / "model.json")
    assert (loaded.setup.roles, loaded.setup.options["words"]) == (
        setup.roles,
        {"foamed": "failed"},
    )
    assert (loaded.data.inferred.hard, len(loaded.data.derived)) == ([], 2)


def test_resaved_setup_is_unchanged(setup, tmp_path):
    setup.save(tmp_path / "first.toml")
    surrevo.draft(simulate_raw_table(), setup=tmp_path / "first.toml").save(
        tmp_path / "second.toml"
    )
    first, second = (
        tomllib.loads((tmp_path / f"{name}.toml").read_text()) for name in ("first", "second")
    )
    assert first == second


def test_parameter_derived_from_nuisance_is_not_proposed():
    drafted = surrevo.draft(simulate_raw_table(), maximize="y", nuisance=["ligand", "water"])
    assert drafted.columns("input", "derived") == ["p", "q", "r"]


def test_saved_constraint_violated_by_many_rows_gives_warning(setup):
    table = simulate_raw_table()
    table.loc[30:, "r"] += 20
    assert "is broken in rows 31, 32" in " ".join(surrevo.suggest(table, setup=setup).warnings)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"derived": {"u": "v + a", "v": "u"}}, "cannot follow from itself"),
        ({"derived": {"u": "a * y"}}, "'y'"),
        ({"derived": {"u": "sin(a)"}}, "no functions"),
        ({"derived": {"u": "a" + " + a" * 500}}, "over 400"),
        ({"leave_out": 99}, "cannot leave out row 99"),
        ({"rules": "y <= 3"}, "'y' is the result"),
        ({"setup": 3}, "a Setup or the path"),
        ({"accept": "no"}, "accept must be true or false"),
    ],
)
def test_invalid_setup_option_raises_input_error(bowl, options, message):
    with pytest.raises(InputError, match=message):
        surrevo.suggest(bowl, minimize="y", **options)
