"""Custom regressors, training distributions, selectors, operators, targets and modes."""

import sqlite3
from contextlib import closing
from dataclasses import replace

import numpy as np
import pytest
from sklearn.dummy import DummyRegressor
from sklearn.ensemble import ExtraTreesRegressor
from sklearn.linear_model import Ridge
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import PolynomialFeatures

from surrevo.errors import InputError
from surrevo.report.surrogate import write_report
from surrevo.studies.surrogate import JeneticsOperator, JeneticsSelector, SurrogateStudy, run_study
from surrevo.studies.surrogate.regressors import fit_regressor
from surrevo.studies.surrogate.support import count_density_effects
from surrevo.studies.surrogate.training import Source
from surrevo.surrogate import MODES, Gaussian, Linear, Surrogate, SvrSettings

pytestmark = pytest.mark.usefixtures("jvm")

STUDY = SurrogateStudy(
    functions=["weighted-sphere"],
    distributions={"upper": lambda rng, shape: rng.uniform(0, 1, shape)},
    regressors={
        "quadratic": make_pipeline(PolynomialFeatures(2), Ridge(1e-6)),
        "mean": DummyRegressor(),
    },
    selectors={"elite": "elite", "blind": JeneticsSelector("MonteCarloSelector")},
    fits=["good", "bad"],
    encodings=["real"],
    modes=["predicted"],
    targets=2,
    runs=4,
    dimension=2,
    rows=60,
    folds=2,
    noise=0,
    population=20,
    generations=15,
)


def run_variant(directory, **changes):
    return run_study(replace(STUDY, **changes), directory, jobs=1, progress=False)


def test_custom_regressor_distribution_and_selector_take_effect(tmp_path):
    results = run_variant(tmp_path)
    assert results.surrogates["regressor"].tolist() == ["quadratic", "mean"]
    assert Source(STUDY, "weighted-sphere", "upper").sample_table()[0].min() >= 0
    errors = results.runs.groupby(["fit", "selector"])["true_error"].mean()
    assert errors["good", "elite"] < min(errors["good", "blind"], errors["bad", "elite"]) / 3
    with pytest.raises(InputError, match="only SVRs are stored"):
        results.model("weighted-sphere", "upper", "good")


def test_unseeded_regressor_resumes_to_the_same_results(tmp_path):
    options = {"regressors": {"trees": ExtraTreesRegressor(2)}, "fits": ["good"], "runs": 2}
    expected = run_variant(tmp_path, **options).runs["true_error"]
    with closing(sqlite3.connect(tmp_path / "surrogate.sqlite")) as connection, connection:
        connection.execute("DELETE FROM records WHERE kind = 'search'")
    assert run_variant(tmp_path, **options).runs["true_error"].equals(expected)


def test_regressor_accepts_an_empty_batch():
    model = fit_regressor(np.eye(2), np.ones(2), regressor=Ridge(), seed=0)
    assert model.predict(np.empty((0, 2))).shape == (0,)


def test_store_detects_a_changed_part_with_the_same_name(tmp_path):
    run_variant(tmp_path, generations=1)
    for message, changes in {
        "regressor mean": {
            "regressors": STUDY.regressors | {"mean": DummyRegressor(strategy="median")}
        },
        "distribution upper": {
            "distributions": {"upper": lambda rng, shape: rng.random(shape) / 2}
        },
        "selector blind": {"selectors": {"elite": "elite", "blind": "stochastic"}},
    }.items():
        with pytest.raises(InputError, match=message):
            run_variant(tmp_path, generations=1, **changes)


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"regressors": [Ridge()]}, "map names"),
        ({"regressors": {"class": Ridge}}, "such as Ridge"),
        ({"modes": ["interval"]}, "leave it out"),
        ({"distributions": {"wide": lambda rng, shape: rng.normal(size=shape)}}, "from -1 to 1"),
        ({"distributions": {"named": 3}}, "must be a function"),
        ({"selectors": {"odd": JeneticsSelector("Odd")}}, "Odd"),
        ({"selectors": {"odd": "odd"}}, "elite, stochastic"),
    ],
)
def test_invalid_part_is_rejected_before_any_file_is_written(tmp_path, changes, message):
    with pytest.raises(InputError, match=message):
        run_variant(tmp_path, **changes)
    assert not list(tmp_path.iterdir())


def test_targets_can_be_listed_or_follow_from_the_data(tmp_path):
    listed = run_variant(tmp_path / "listed", targets=np.array([3, 40.5]))
    assert listed.runs["target"].unique().tolist() == [3, 40.5]
    y = Source(STUDY, "weighted-sphere", "upper").sample_table()[1]
    derived = run_variant(tmp_path / "derived", targets=lambda y: [np.median(y)])
    assert derived.runs["target"].unique().tolist() == [np.median(y)]
    with pytest.raises(InputError, match="target values"):
        run_variant(tmp_path / "listed", targets=[3, 41])


def test_custom_operators_take_effect_and_are_in_the_header(tmp_path):
    no_crossover = {"crossover": JeneticsOperator("MeanAlterer", 0), "generations": 40}
    static = run_variant(
        tmp_path / "still", mutator={"real": JeneticsOperator("Mutator", 0)}, **no_crossover
    )
    moving = run_variant(tmp_path / "moving", **no_crossover)
    errors = [
        r.runs.query("fit == 'good' and selector == 'elite'").true_error for r in (static, moving)
    ]
    assert errors[0].median() > 5 * errors[1].median()
    with pytest.raises(InputError, match="mutator real"):
        run_variant(tmp_path / "still", **no_crossover)


def test_custom_svrs_and_modes_appear_in_the_report(tmp_path):
    grid = [SvrSettings(Gaussian(2), c=50), SvrSettings(Linear(), c=1e-4)]
    modes = {"predicted": "predicted", "wide": "interval", "mine": MODES["density"]}
    results = run_variant(tmp_path, regressors=grid, modes=modes, fits=["good", "average", "bad"])
    assert results.surrogates["c"].tolist()[::2] == [50, 1e-4]
    assert {*results.wins()["mode"]} == {"wide", "mine"}
    page = write_report(results, tmp_path).read_text()
    assert "two levels of fit are the same model" in page
    assert "capped at 1 on" in page
    assert (tmp_path / "figures/surrogate-figure-7.png").is_file()


def test_density_shifts_a_sparse_target_but_not_a_dense_one():
    y = np.random.default_rng(0).normal(size=500)
    counts = count_density_effects(Surrogate(None, y[:, None], y), np.array([0, y.max(), 50]), 2, 2)
    assert (counts["unmoved"], counts["floored"]) == ([1, 2], [1, 3])
    assert 400 < counts["capped"][0] < 480


@pytest.mark.parametrize(
    ("changes", "cause"),
    [
        ({"targets": []}, "list of numbers"),
        ({"targets": [1, np.nan]}, "each target"),
        ({"targets": lambda y: y[y > 0.5]}, "the same number"),
        ({"modes": {"mine": "densty"}}, "densty"),
        ({"modes": {"mine": 3}}, "or a function"),
        ({"modes": ["predicted", print]}, "give a mapping"),
        ({"mutator": "Mutator"}, "such as JeneticsOperator"),
        ({"mutator": {"float": JeneticsOperator("Mutator")}}, "'float'"),
        ({"crossover": JeneticsOperator("MeanAlterer", 0.5), "encodings": ["bit"]}, "bit encoding"),
    ],
)
def test_invalid_targets_modes_or_operators_create_no_store(tmp_path, changes, cause):
    with pytest.raises(InputError, match=cause):
        run_variant(tmp_path, **changes)
    assert not (tmp_path / "surrogate.sqlite").exists()
