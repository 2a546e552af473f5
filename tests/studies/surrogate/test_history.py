import shutil
import sqlite3
from contextlib import closing
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

from surrevo.errors import InputError
from surrevo.report.surrogate import build_surrogate_sections
from surrevo.studies.surrogate import SurrogateStudy, history, load_results, run_study, runner
from surrevo.studies.surrogate.searches import _score_history
from surrevo.surrogate import Gaussian, SvrSettings

STUDY = SurrogateStudy(
    functions={'a "quoted", name': "rastrigin"},
    distributions=["uniform"],
    regressors=[SvrSettings(Gaussian(1))],
    fits=["good"],
    encodings=["gray", "real"],
    modes=["standard", "predicted"],
    mode_targets={"standard": 1},
    targets=2,
    runs=3,
    dimension=3,
    rows=20,
    folds=2,
    population=20,
    generations=12,
    keep_history=True,
)


def run_variant(directory, reuse=(), **changes):
    return run_study(replace(STUDY, **changes), directory, reuse=reuse, jobs=1, progress=False)


def execute_sql(directory, statement):
    with closing(sqlite3.connect(directory / "surrogate.sqlite")) as connection, connection:
        connection.execute(statement)


@pytest.fixture(scope="module")
def root(jvm, tmp_path_factory):
    directory = tmp_path_factory.mktemp("history")
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(history, "CHUNK_ROWS", 200)  # A chunk ends inside a search.
        run_variant(directory / "with")
    run_variant(directory / "without", keep_history=False)
    return directory


@pytest.fixture(scope="module")
def results(root):
    return load_results(root / "with")


def test_last_generation_is_the_score_and_history_changes_no_run(root, results):
    plain = load_results(root / "without")
    last = results.history.query("generation == 12").drop(columns="generation")
    expected = plain.runs.drop(columns="seconds").astype(object)
    assert last.reset_index(drop=True).astype(object).equals(expected)
    assert results.runs["true_error"].equals(plain.runs["true_error"])
    assert results.settings == plain.settings
    assert not (root / "without/history.csv.gz").exists()
    with pytest.raises(InputError, match=r"0 of the 36 stored runs .* keep_history=True"):
        _ = plain.history


@pytest.mark.parametrize("generations", [1, 7])
def test_each_generation_is_the_score_of_a_run_that_stops_there(results, tmp_path, generations):
    shorter = run_variant(tmp_path, generations=generations, keep_history=False)
    actual = results.history.loc[results.history["generation"] == generations, "true_error"]
    assert actual.tolist() == pytest.approx(shorter.runs["true_error"].tolist(), rel=1e-9)


def test_stochastic_selection_loses_the_best_individual_and_elitism_does_not(results):
    for selector, can_rise in (("elite", False), ("stochastic", True)):
        rows = results.history.query(f"mode == 'standard' and selector == '{selector}'")
        curves = rows["true_error"].to_numpy().reshape(-1, 12)
        assert (np.diff(curves) > 1e-9).any() == can_rise


def test_file_holds_the_table(root, results):
    table = pd.read_csv(root / "with/history.csv.gz")
    assert table.astype(object).equals(results.history.astype(object))


def test_quartiles_use_only_the_setups_that_all_modes_share(results):
    rows = results.history.query("target_index == 0")
    expected = rows.groupby(["selector", "mode", "generation"])["true_error"].describe()
    actual = results.compute_history_quartiles()[["q1", "median", "q3"]]
    np.testing.assert_allclose(actual, expected[["25%", "50%", "75%"]])


def test_resuming_with_history_adds_it_and_keeps_the_stored_runs(root, results, tmp_path):
    directory = shutil.copytree(root / "without", tmp_path / "study")
    resumed = run_variant(directory)
    assert resumed.runs.equals(load_results(root / "without").runs)
    assert resumed.history.equals(results.history)


def test_resuming_without_history_still_completes_it(root, results, tmp_path):
    directory = shutil.copytree(root / "with", tmp_path / "study")
    execute_sql(directory, "DELETE FROM records WHERE key LIKE '%stochastic%'")
    assert len(load_results(directory).history) == len(results.history) // 2
    assert run_variant(directory, keep_history=False).history.equals(results.history)


def test_run_that_does_not_repeat_is_kept_and_the_partial_history_is_reported(root, tmp_path):
    directory = shutil.copytree(root / "without", tmp_path / "study")
    change = "json_set(value, '$.true_error[0]', 1.0)"
    execute_sql(directory, f"UPDATE records SET value = {change} WHERE key LIKE '%real%elite%'")
    expected = load_results(directory).runs
    with pytest.raises(InputError, match="other errors than the stored ones"):
        run_variant(directory)
    resumed = run_variant(directory, keep_history=False)
    assert resumed.runs.equals(expected)
    assert not (directory / "history.csv.gz").exists()
    with pytest.raises(InputError, match="18 of the 36 stored runs"):
        _ = resumed.history
    assert "Only some runs have a history" in str(build_surrogate_sections(resumed))


@pytest.mark.parametrize(("source", "expected_count"), [("with", 0), ("without", 12)])
def test_reuse_copies_only_searches_with_a_history(
    root, results, tmp_path, monkeypatch, source, expected_count
):
    searches, run_search = [], runner.run_search
    monkeypatch.setattr(runner, "run_search", lambda s: searches.append(s) or run_search(s))
    assert run_variant(tmp_path, reuse=[root / source]).history.equals(results.history)
    assert len(searches) == expected_count


def test_damaged_record_is_reported(root, tmp_path):
    directory = shutil.copytree(root / "with", tmp_path / "study")
    execute_sql(directory, "UPDATE records SET value = substr(value, 1, 9) WHERE kind = 'history'")
    with pytest.raises(InputError, match="damaged"):
        _ = load_results(directory).history


@given(st.lists(st.tuples(st.integers(0, 1), st.integers(0, 1)), min_size=1, max_size=8))
def test_skipping_repeated_points_changes_no_error(rows):
    points = np.array(rows, dtype=float)
    expected = points @ [2, 1]
    assert np.array_equal(_score_history(points, expected[-1], lambda x: x @ [2, 1]), expected)
