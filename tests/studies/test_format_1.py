"""Result stores of format version 1. Every later release must open them: never regenerate them."""

import shutil
from dataclasses import fields, replace
from pathlib import Path

import pytest

from surrevo.cli import reproduce_eda, reproduce_surrogate
from surrevo.errors import InputError
from surrevo.studies import eda, surrogate
from surrevo.studies.migrations import migrate_settings


@pytest.fixture
def directory(tmp_path):
    return shutil.copytree(Path(__file__).parents[1] / "fixtures/store-v1", tmp_path / "store")


def test_surrogate_store_loads_completely(directory):
    results = surrogate.load_results(directory)
    assert results.complete
    assert (len(results.runs), results.versions["jenetics"]) == (36, "9.0.0")
    assert results.runs["true_error"].iloc[[0, -1]].tolist() == [
        548.8836670050039,
        1644.3822277002319,
    ]
    model = results.model("rosenbrock", "normal", "good")
    assert model.predict([[0.5, 0.5]]) == pytest.approx([13.880898484043513])
    assert len(reproduce_surrogate.build_sections(directory)) == 4


def test_surrogate_store_migrates_to_direction_minimize(jvm, directory, tmp_path):
    before, stored = (
        (directory / "surrogate.sqlite").read_bytes(),
        surrogate.load_results(directory),
    )
    names = {field.name for field in fields(surrogate.SurrogateStudy)} & stored.settings.keys()
    study = surrogate.SurrogateStudy(**{name: stored.settings[name] for name in names})
    assert (study.direction, study.target_rule) == ("minimize", "function")
    repeated = surrogate.run_study(study, tmp_path / "again", jobs=1, progress=False)
    assert repeated.runs["true_error"].tolist() == pytest.approx(stored.runs["true_error"].tolist())
    assert surrogate.run_study(study, directory, jobs=1, progress=False).runs.equals(stored.runs)
    with pytest.raises(InputError, match="direction is minimize there, maximize here"):
        surrogate.run_study(replace(study, direction="maximize"), directory, jobs=1)
    assert (directory / "surrogate.sqlite").read_bytes() == before


def test_partial_coverage_migrates_to_target_rule_data():
    assert migrate_settings("surrogate", 1, {"coverage": 0.5})["target_rule"] == "data"


def test_eda_store_loads_completely(directory):
    results = eda.load_results(directory)
    assert results.bounds[["k_min", "k_max"]].iloc[0].tolist() == pytest.approx(
        [1.678697, 1.800799]
    )
    assert results.tournament["k_max"].tolist() == pytest.approx([1.458769])
    assert reproduce_eda.build_sections(directory)
