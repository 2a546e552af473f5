from dataclasses import replace

import numpy as np
import pandas as pd
import pytest

from surrevo import InputError, eda
from surrevo.studies.eda import EdaStudy, load_results, run_study, tasks
from surrevo.studies.eda.findings import Claim

TINY = EdaStudy.preset(
    "quick", dims=[1, 3], taus=[0.1, 0.45], tournament_sizes=[2, 3], population=100, generations=8
)


def run_quietly(study, out, jobs=1):
    return run_study(study, out, jobs=jobs, progress=False)


@pytest.fixture(scope="module")
def results(tmp_path_factory):
    return run_quietly(TINY, tmp_path_factory.mktemp("tiny"))


def test_bounds_include_the_closed_form_and_published_values(results):
    bounds = results.bounds
    assert list(zip(bounds.dim, bounds.tau, strict=True)) == [
        (1, 0.1),
        (1, 0.45),
        (3, 0.1),
        (3, 0.45),
    ]
    assert bounds.k_max_theory.tolist() == eda.k_max(bounds.tau, bounds.dim).tolist()
    np.testing.assert_array_equal(bounds.k_max_paper, [13.755, np.nan, 2.976, np.nan])
    np.testing.assert_allclose(bounds.k_max, bounds.k_max_theory, rtol=0.15)
    assert bounds.admissible[0] == "yes"
    (agreement,) = results.agreements
    assert agreement.cells == 4


def test_simulation_does_not_call_the_closed_form(results, monkeypatch):
    for module in (eda, eda.theory, tasks):
        for name in ("k_min", "k_max", "tournament_k_min", "tournament_k_max"):
            monkeypatch.setattr(module, name, pytest.fail, raising=False)
    actual = {cell["k"] for task in tasks.list_bound_tasks(TINY) for cell in task.run()}
    assert actual >= {*results.bounds.k_min, *results.bounds.k_max}


def test_cell_depends_neither_on_workers_nor_on_other_cells(results, tmp_path):
    isolated = run_quietly(
        replace(TINY, dims=[3], taus=[0.45], tournament_sizes=[3]), tmp_path, jobs=2
    )
    for part, full in (
        (isolated.bounds, results.bounds),
        (isolated.tournament, results.tournament),
    ):
        pd.testing.assert_frame_equal(part, full.tail(1).reset_index(drop=True), check_exact=True)


def test_interrupted_study_resumes_where_it_stopped(results, tmp_path, monkeypatch):
    started_keys, original = [], tasks.BoundTask.run

    def run_once(task):
        started_keys.append(task.key)
        if len(started_keys) == 4:
            raise KeyboardInterrupt
        return original(task)

    monkeypatch.setattr(tasks.BoundTask, "run", run_once)
    with pytest.raises(KeyboardInterrupt):
        run_quietly(TINY, tmp_path)
    with pytest.raises(InputError, match="unfinished"):
        load_results(tmp_path)
    pd.testing.assert_frame_equal(
        run_quietly(TINY, tmp_path).bounds, results.bounds, check_exact=True
    )
    assert len(started_keys) == len(tasks.list_bound_tasks(TINY)) + 1
    with pytest.raises(InputError, match="seed is 0 there, 1 here"):
        run_quietly(replace(TINY, seed=1), tmp_path)


@pytest.mark.parametrize(
    ("cells", "verdict"),
    [
        ([(4, "yes")], "untested"),
        ([(4, "yes"), (5, "no")], "consistent"),
        ([(5, "unclear"), (6, "no")], "undecided"),
        ([(5, "unclear"), (6, "yes")], "contradicted"),
    ],
)
def test_verdict_on_the_papers_claim_follows_the_data(cells, verdict):
    claim = Claim.from_bounds(pd.DataFrame(cells, columns=["dim", "admissible"]))
    assert claim.verdict == verdict
    assert claim.in_paper[["dim", "tau"]].to_numpy().tolist() == [[5, 0.01]]


def test_smallest_admissible_tournament_matches_a_linear_scan(results):
    sizes = np.arange(2, 130)
    low = eda.tournament_k_min(sizes)
    for row in results.model.critical.head(8).itertuples():
        admissible = low < eda.tournament_k_max(sizes, row.dim)
        assert np.array_equal(admissible, sizes >= row.smallest_tournament)


@pytest.mark.parametrize(
    ("changes", "cause"),
    [
        ({"dims": []}, "dims must have from 1"),
        ({"dims": range(1, 10**12)}, "to 200 entries"),
        ({"dims": 3}, "list of numbers"),
        ({"dims": [0]}, "dim must"),
        ({"dims": [10_000]}, "the limit is"),
        ({"taus": [1.0]}, "tau must"),
        ({"population": 100}, "selects 1 of"),
        ({"tournament_sizes": [501]}, "at least 1002"),
        ({"runs": 1}, "runs"),
        ({"average": "median"}, "average"),
        ({"tau": 0.5}, "a setting must be one of"),
    ],
)
def test_invalid_settings_are_rejected(changes, cause):
    with pytest.raises(InputError, match=cause):
        EdaStudy.preset("paper", **changes)
