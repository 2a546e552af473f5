from itertools import product
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import surrevo
from surrevo.advisor.presentation import answer
from surrevo.advisor.presentation.effects import describe_effects, estimate_table_effects

FIXTURES = Path(__file__).parents[2] / "fixtures"


def build_factorial(names):
    return pd.DataFrame(product([-1.0, 1.0], repeat=len(names)), columns=list(names))


def fit_noisy(frame, y, noise=0.1, **options):
    y = y + np.random.default_rng(0).normal(0, noise, len(frame))
    inputs = [name for name in frame if name not in options.get("nuisance", ())]
    return surrevo.fit(frame.assign(y=y), "y", inputs=inputs, accept=True, **options)


def get_effects(model):
    return model.effects.set_index("term")


def describe_model(model):
    surrogates = model.models.surrogates
    effects = estimate_table_effects(model.data, surrogates)
    return " ".join(describe_effects(model.data, surrogates, effects))


def assert_covered(effects, expected):
    for term, value in expected.items():
        _, effect, lower, upper, _ = effects.loc[term]
        assert effect == pytest.approx(value, abs=upper - lower), term
        assert upper - lower < 0.5 * max(map(abs, expected.values())), term


@pytest.fixture(scope="module")
def uniform():
    return pd.DataFrame(np.random.default_rng(1).random((40, 3)).round(3), columns=list("abc"))


def test_a_factorial_gives_the_classical_contrasts():
    frame = build_factorial("abcd")
    y = 10 + 3 * frame.a - frame.b + 2 * frame.a * frame.c + np.sin(np.arange(16) ** 2) / 3
    effects = fit_noisy(frame, y, noise=0).effects
    assert list(effects) == ["result", "term", "effect", "lower", "upper", "share"]
    assert effects["term"].tolist() == ["a", "b", "c", "d", "a:c"]
    expected = frame.assign(ac=frame.a * frame.c).T @ y / 8
    np.testing.assert_allclose(effects["effect"], expected, atol=1e-4)
    np.testing.assert_allclose(effects["share"], (expected / 2) ** 2 / y.var(ddof=0), atol=0.01)


def test_a_pure_interaction_is_named_only_in_verbose_output(uniform, jvm, monkeypatch):
    result = fit_noisy(uniform, 8 * (uniform.a - 0.5) * (uniform.b - 0.5)).suggest(maximize="y")
    with monkeypatch.context() as patch:
        patch.setattr(answer, "estimate_table_effects", None)
        assert "a:b" not in repr(result)
    assert "Clear interactions on y, with 90% intervals: a:b +" in result.explain()
    assert any("a:b +" in line for line in result.build_document().explanation)
    assert "a:b +" in result.overview
    assert "a:b is an interaction" in result.overview


def test_a_central_peak_has_a_large_share_and_no_slope():
    frame = pd.DataFrame(product([0, 1, 2, 3, 4], [0, 1, 2]), columns=["a", "b"])
    model = fit_noisy(frame, frame.b / 2 - (frame.a - 2) ** 2)
    assert_covered(get_effects(model), {"a": 0, "b": 1})
    assert get_effects(model).loc["a", "share"] > 0.85
    assert "a acts through a curve" in describe_model(model)


def test_aliased_pairs_are_confounded_and_not_named():
    frame = build_factorial("abce").eval("d = a * b * c")
    model = fit_noisy(frame, 2 * frame.a + 2 * frame.b + 3 * frame.a * frame.b)
    assert model.effects["term"].tolist() == list("abced")
    assert model.effects.attrs["confounded"] == {"y": [["a:b", "c:d"]]}
    assert "cannot tell apart: a:b or c:d." in describe_model(model)


def test_a_main_effect_that_is_an_alias_of_a_pair_is_not_clear():
    frame = build_factorial("abde").eval("c = a * b")
    text = describe_model(fit_noisy(frame, 3 * frame.c + frame.d))
    assert "c or a:b" in text
    assert "Clear effects on y, with 90% intervals: d from -1 to 1" in text
    assert "confounded with are small: c from -1 to 1" in text
    assert text.count("c from") == 1


def test_a_saturated_screening_design_shows_its_few_large_effects():
    frame = surrevo.design(levels={f"x{j}": [-1, 1] for j in range(15)}, count=16)
    effects = get_effects(fit_noisy(frame, 3 * frame.x0 - 2 * frame.x2))
    assert 4 < effects["lower"]["x0"] < effects["upper"]["x0"] < 8
    assert -6 < effects["lower"]["x2"] < effects["upper"]["x2"] < -2


def test_an_alias_of_two_active_inputs_is_not_likely():
    frame = build_factorial("abde").eval("c = a * b")
    model = fit_noisy(frame, 3 * frame.a + 3 * frame.b + 3 * frame.a * frame.b)
    assert get_effects(model)["lower"]["c"] < 1
    assert "c from" not in describe_model(model)


def test_inputs_that_move_together_have_intervals_that_include_zero(uniform):
    frame = uniform.assign(b=(0.99 * uniform.a + 0.01 * uniform.b).round(4))
    model = fit_noisy(frame, 5 * frame.a, noise=0.5)
    assert (get_effects(model)["lower"] < 0).loc[["a", "b"]].all()
    assert ["a", "b"] in model.effects.attrs["confounded"]["y"]


def test_noise_has_no_clear_effect(uniform):
    model = fit_noisy(uniform, 0)
    assert describe_model(model) == "No effect on y stands out from the noise in these runs."
    assert model.effects["share"].sum() < 0.1


def test_tight_replicates_of_noisy_settings_do_not_narrow_the_intervals(uniform):
    frame = uniform.assign(y=np.random.default_rng(2).normal(size=40))
    repeated = frame.loc[frame.index.repeat(5)].reset_index(drop=True)
    once, five_times = (
        fit_noisy(each[list("abc")], each.y, noise=0.01).effects.eval("upper - lower")
        for each in (frame, repeated)
    )
    np.testing.assert_allclose(five_times, once, rtol=0.25)


def test_categories_compare_their_levels():
    cells = product(["oak", "elm", "ash"], ["wet", "dry"], [0, 1, 2, 3])
    frame = pd.DataFrame(cells, columns=["wood", "state", "t"])
    offsets, slopes = (frame.wood.map({"oak": x, "elm": y, "ash": 0}) for x, y in ((5, -2), (1, 3)))
    model = fit_noisy(frame, offsets + 2 * (frame.state == "wet") + slopes * (frame.t - 1.5))
    assert_covered(get_effects(model), {"wood": 7, "state": 2, "t": 4, "wood:t": 4.5})
    ends = model.effects.attrs["ends"]["y"]
    assert ends["wood"] == {"wood": ("elm", "oak")}
    assert ends["state"] == {"state": ("dry", "wet")}
    assert ends["wood:t"] == {"wood": ("ash", "elm"), "t": (0, 3)}


def test_a_mixture_component_displaces_the_others():
    counts = [(a, b, 5 - a - b) for a in range(6) for b in range(6 - a)]
    frame = pd.DataFrame(counts, columns=list("abc")) * 20
    effects = get_effects(fit_noisy(frame, frame @ [0.1, 0.04, 0.02]))
    assert_covered(effects, {"a": 7, "b": -2, "c": -5})
    assert effects["share"].idxmax() == "a"


def test_derived_inputs_follow_their_sources_and_nuisances_have_rows(uniform):
    frame = uniform.assign(total=uniform.a + uniform.b)
    y = 4 * frame.total - 2 * frame.c
    effects = get_effects(fit_noisy(frame, y, derived={"total": "a + b"}, nuisance=["c"]))
    assert effects.index.tolist() == ["a", "b", "c"]
    assert_covered(
        effects,
        (np.ptp(uniform.to_numpy(), axis=0) * pd.Series({"a": 4, "b": 4, "c": -2})).to_dict(),
    )


def test_multiplied_inputs_keep_the_results_units(uniform):
    errors = np.random.default_rng(0).normal(0, 0.1, len(uniform))
    model = fit_noisy(uniform, np.exp(2 * uniform.a + uniform.b + errors), noise=0)
    low, high = uniform.min(), uniform.max()
    mean_factor = (np.exp(high.b) - np.exp(low.b)) / (high.b - low.b)
    expected = (np.exp(2 * high.a) - np.exp(2 * low.a)) * mean_factor
    assert get_effects(model).loc["a", "effect"] == pytest.approx(expected, rel=0.15)
    assert "which is not seen on a log scale" in describe_model(model)


def test_a_constant_result_has_zero_effects(uniform):
    model = surrevo.fit(uniform.assign(y=uniform.a**2, z=3.0), ["y", "z"], accept=True)
    values = model.effects.query("result == 'z'")[["effect", "lower", "upper", "share"]]
    np.testing.assert_array_equal(values, np.zeros((3, 4)))


@pytest.mark.parametrize("path", sorted(FIXTURES.glob("model_v*.json")), ids=lambda path: path.stem)
def test_a_model_file_of_any_format_has_effects(path):
    model = surrevo.load(path)
    effects = model.effects
    assert set(effects["result"]) == set(model.qualities)
    assert effects.eval("lower <= effect <= upper").all()


@settings(max_examples=3)
@given(st.integers(0, 100), st.sampled_from([1e-6, -3.0, 1e9]))
def test_effects_do_not_depend_on_units_or_order(uniform, seed, scale):
    frame = uniform.eval("y = a + 3 * a * b + sin(99 * c + 50 * a) / 9")
    changed = frame.sample(frac=1, random_state=seed)[["c", "a", "b", "y"]]
    changed = changed.assign(a=1000 * changed.a + 273, y=scale * (changed.y + 7))
    expected, actual = (get_effects(surrevo.fit(each, "y")) for each in (frame, changed))
    assert sorted(actual.index) == sorted(expected.index)
    actual = actual.loc[expected.index]
    ends = np.sort(actual[["lower", "effect", "upper"]] / scale, axis=1)
    np.testing.assert_allclose(ends, expected[["lower", "effect", "upper"]], atol=1e-4)
