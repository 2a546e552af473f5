"""Surrogate stores of format version 2. Later releases must open them: never regenerate them."""

import shutil
from pathlib import Path

import pytest

from surrevo.cli import reproduce_surrogate
from surrevo.studies.surrogate import load_results


@pytest.fixture
def directory(tmp_path):
    return shutil.copytree(Path(__file__).parents[1] / "fixtures/store-v2", tmp_path / "store")


@pytest.mark.parametrize(
    ("name", "errors"),
    [
        ("svr", [145.48023240205123, 6.155985362172885]),
        ("regressor", [131.50272200133352, 3235.748298163895]),
    ],
)
def test_store_loads_completely(directory, name, errors):
    results = load_results(directory / name)
    assert results.complete
    choices = [results.settings[name] for name in ("direction", "target_rule", "thinned")]
    assert choices == ["maximize", "data", ["authors-input"]]
    assert results.runs["true_error"].iloc[[0, -1]].tolist() == errors
    assert len(reproduce_surrogate.build_sections(directory / name)) == 4


def test_stored_models_load(directory):
    model = load_results(directory / "svr").model("rosenbrock", "normal", "good")
    assert model.predict([[0.5, 0.5]]) == pytest.approx([13.880898484043513])
    assert load_results(directory / "regressor").surrogates["regressor"].tolist() == ["ridge"]
