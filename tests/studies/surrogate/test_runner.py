import os
import signal
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from distributed import Client, LocalCluster

from surrevo.errors import InputError
from surrevo.studies.store import WritableStore
from surrevo.studies.surrogate import Benchmark, SurrogateStudy, load_results, run_study
from surrevo.studies.surrogate import runner as runner_module
from surrevo.surrogate import MODES

STUDY = SurrogateStudy(
    functions=["rastrigin"],
    distributions=["normal"],
    fits=["good", "bad"],
    targets=2,
    runs=3,
    dimension=3,
    rows=40,
    folds=2,
    population=20,
    generations=8,
)


QUICK_JIT = {"JAVA_TOOL_OPTIONS": "-XX:TieredStopAtLevel=1"}
"""The optimising JIT compiler costs a short-lived worker more than it saves."""


def drop_times(results):
    return results.runs.drop(columns="seconds").astype(object)


@pytest.fixture(scope="module")
def baseline(jvm, tmp_path_factory):
    directory = tmp_path_factory.mktemp("whole")
    return directory, run_study(STUDY, directory, jobs=1, progress=False)


def test_writes_every_run_and_the_wins(baseline):
    directory, results = baseline
    runs = pd.read_csv(directory / "runs.csv")
    assert len(runs) == 2 * 6 * 2 * 6 * 3
    assert runs["true_error"].tolist() == pytest.approx(results.runs["true_error"].tolist())
    assert runs["true_error"].nunique() > 0.9 * len(runs)
    assert runs.groupby("mode")["true_error"].mean().idxmin() == "standard"
    wins = pd.read_csv(directory / "wins.csv")
    assert len(wins) == 5 * 2 * 3
    assert (wins[["wins", "losses", "borderline"]].sum(axis=1) == 24).all()
    assert pd.read_csv(directory / "friedman.csv")["setups"].tolist() == [24, 24]
    holm = pd.read_csv(directory / "holm.csv")
    assert holm["mean_rank"][:6].tolist() == pytest.approx(
        results.friedman().holm["mean_rank"].tolist()
    )
    assert (len(holm), holm["mode"][0], set(holm["control"])) == (6 + 5, "standard", {"predicted"})
    good, bad = results.surrogates["relative_rmse"]
    assert good <= bad


def test_run_does_not_depend_on_what_else_was_selected(baseline, tmp_path):
    narrow = replace(STUDY, fits=["bad"], modes=["density"], encodings=["real"], targets=1, runs=2)
    part = drop_times(run_study(narrow, tmp_path, jobs=1, progress=False))
    assert len(part) == len(part.merge(drop_times(baseline[1]))) == 4


def test_mode_may_have_fewer_targets(jvm, tmp_path):
    study = replace(STUDY, modes=["predicted", "density", "interval"], mode_targets={"interval": 1})
    study = replace(study, population=4, generations=1)
    wins = run_study(study, tmp_path, jobs=1, progress=False).wins()
    assert set(wins.query("mode == 'density'")[["baseline", "setups"]].itertuples(index=False)) == {
        ("predicted", 24),
        ("interval", 12),
    }


def test_finished_study_is_neither_trained_nor_searched_again(baseline, monkeypatch):
    for name in ("compute_relative_rmse", "_train_model", "run_search"):
        monkeypatch.setattr(runner_module, name, lambda task: pytest.fail("work was repeated"))
    assert run_study(STUDY, baseline[0], jobs=1, progress=False).runs.equals(baseline[1].runs)


def test_another_study_is_refused(baseline):
    with pytest.raises(InputError, match="noise is"):
        run_study(replace(STUDY, noise=0.1), baseline[0], jobs=1)


def test_custom_function_and_mode_are_identified_by_their_values(jvm, tmp_path):
    def create_study(slope=1, weight=1):
        cone = Benchmark(lambda x: slope * np.abs(x).sum(1), (-1, 1), lambda dim: (0, dim))

        def create_central_fitness(surrogate, goal):
            return lambda x: MODES["predicted"](surrogate, goal)(x) + weight * x[:, 0] ** 2

        return replace(
            STUDY,
            functions={"cone": cone},
            modes={"central": create_central_fitness},
            targets=1,
            encodings=["real"],
        )

    assert run_study(create_study(), tmp_path, jobs=1, progress=False).complete
    assert run_study(create_study(), tmp_path, jobs=1, progress=False).complete
    for changed, name in (
        (create_study(slope=2), "function cone"),
        (create_study(weight=2), "mode central"),
    ):
        with pytest.raises(InputError, match=name):
            run_study(changed, tmp_path, jobs=1)


def test_two_workers_run_from_a_script_without_a_main_guard(baseline, tmp_path, run_python):
    run_python(
        f"""
        from dataclasses import replace
        from surrevo.studies.surrogate import SurrogateStudy, run_study
        from surrevo.surrogate import MODES
        modes = MODES | {{"density": lambda *arguments: MODES["density"](*arguments)}}
        run_study(replace({STUDY!r}, modes=modes, targets=1), "out", jobs=2)
        """,
        **QUICK_JIT,
    )
    expected = drop_times(baseline[1]).query("target_index == 0").reset_index(drop=True)
    assert drop_times(load_results(tmp_path / "out")).equals(expected)


def test_dask_worker_that_a_nanny_restarts_gives_identical_results(baseline, tmp_path, monkeypatch):
    put_all, search_count = WritableStore.put_all, 0

    def put_and_kill(store, records):
        nonlocal search_count
        put_all(store, records)
        search_count += "search" in records
        if "search" in records and search_count == 2:
            os.kill(worker_pid, signal.SIGKILL)

    monkeypatch.setattr(WritableStore, "put_all", put_and_kill)
    options = {"host": "127.0.0.1", "dashboard_address": "127.0.0.1:0", "threads_per_worker": 1}
    study = replace(STUDY, fits=["bad"], targets=1, keep_history=True)
    with LocalCluster(n_workers=1, env=QUICK_JIT, **options) as cluster, Client(cluster) as client:
        (worker_pid,) = client.run(os.getpid).values()
        results = run_study(study, tmp_path, scheduler=cluster.scheduler_address, progress=False)
        assert list(client.run(os.getpid).values()) not in ([], [worker_pid])
    assert results.complete
    assert results.has_history
    expected = drop_times(baseline[1]).query("fit == 'bad' and target_index == 0")
    assert drop_times(results).equals(expected.reset_index(drop=True))
