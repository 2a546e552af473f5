"""Model files of every format version still load. Never regenerate the fixture files."""

from pathlib import Path

import pandas as pd
import pytest

import surrevo
from surrevo.advisor.pipeline import read_setup_options
from surrevo.config.options import METHODS

FIXTURES = Path(__file__).parents[2] / "fixtures"


@pytest.fixture(scope="module")
def model_v1():
    """Fitted to 30 rows: a mixture, a category, replicates, an invalid cell and a log scale."""
    return surrevo.load(FIXTURES / "model_v1.json")


@pytest.fixture(scope="module")
def model_v2():
    """Fitted to 34 rows: two outcomes, percentages, a log scale, a descriptor, a nuisance,
    censored values, a sentinel, and pending and failed trials."""
    return surrevo.load(FIXTURES / "model_v2.json")


def test_version_1_predictions_are_unchanged(model_v1):
    expected = pd.read_csv(FIXTURES / "model_v1_predictions.csv")
    actual = model_v1.predict(expected.iloc[:, :4])
    pd.testing.assert_frame_equal(actual, expected.iloc[:, 4:], rtol=1e-6)


@pytest.mark.parametrize("method", METHODS)
def test_version_1_supports_every_method(jvm, model_v1, method):
    result = model_v1.suggest(minimize="impurity", fixed={"solvent": "oil"}, count=1, method=method)
    assert result.table.a[0] + result.table.b[0] == pytest.approx(1)
    assert "Dropped 1 of 30 rows" in result.explain()
    assert "log scale" in result.explain()


def test_version_2_predictions_are_unchanged(model_v2):
    expected = pd.read_csv(FIXTURES / "model_v2_predictions.csv")
    actual = model_v2.predict(expected.iloc[:, :4])
    pd.testing.assert_frame_equal(actual, expected.iloc[:, 4:], rtol=1e-6)


def test_version_2_preserves_inferred_structure_and_statuses(jvm, model_v2):
    result = model_v2.suggest(maximize="yield", require="impurity <= 3", constraints="b <= 70%")
    table, text = result.table, result.explain()
    assert (table.a + table.b).tolist() == pytest.approx([1] * 5)
    assert table.cone.equals(table.ligand.map({"L1": 145, "L2": 170, "L3": 182}))
    assert "operator" not in table
    for expected in ("row 21 (yield -999)", "keep clear: rows 4, 10", "their region: rows 6, 13"):
        assert expected in text


def test_version_3_preserves_predictions_and_setup():
    """Fitted to 30 rows: a mixture, a descriptor, a ratio, a unit, a token and a sentinel."""
    model = surrevo.load(FIXTURES / "model_v3.json")
    expected = pd.read_csv(FIXTURES / "model_v3_predictions.csv")
    pd.testing.assert_frame_equal(model.predict(expected), expected.iloc[:, 5:], rtol=1e-6)
    assert model.setup.keywords() == read_setup_options(FIXTURES / "setup_v3.toml")
    assert (model.data.notation.units, len(model.data.derived)) == ({"water": "g"}, 2)


@pytest.mark.parametrize("version", [4, 5, 6, 7])
def test_later_version_predictions_are_unchanged(version):
    """Fitted to 16 rows with a block. Version 5 adds `history`, 6 `errors`, and 7 a drift."""
    expected = pd.read_csv(FIXTURES / f"model_v{version}_predictions.csv")
    actual = surrevo.load(FIXTURES / f"model_v{version}.json").predict(expected)
    pd.testing.assert_frame_equal(actual, expected.iloc[:, 4:], rtol=1e-6)


@pytest.mark.parametrize("version", [1, 2, 3, 4, 5, 6, 7])
def test_resaved_model_gives_same_predictions(version, tmp_path):
    points = pd.read_csv(FIXTURES / f"model_v{version}_predictions.csv")
    model = surrevo.load(FIXTURES / f"model_v{version}.json")
    model.save(tmp_path / "resaved.json")
    assert surrevo.load(tmp_path / "resaved.json").predict(points).equals(model.predict(points))
