"""`optimize`, on an `Optimizer` and on a `Campaign`."""

import itertools
import multiprocessing
import os
import signal
import subprocess
import sys
import threading
import time
from collections import Counter
from concurrent.futures import ProcessPoolExecutor, ThreadPoolExecutor
from decimal import Decimal
from functools import partial

import numpy as np
import pytest

import surrevo
from surrevo.bayesopt.models import surrogate_set
from surrevo.campaign.store import Store, StoreUnavailable
from surrevo.errors import JvmError, WorkerError
from surrevo.optimize import loop
from surrevo.optimize.lookahead import Lookahead

pytestmark = pytest.mark.usefixtures("jvm")
OPTIONS = {
    "minimize": "loss",
    "bounds": {"rate": (0.0, 1.0), "layers": (1, 8)},
    "integers": ["layers"],
    "levels": {"salt": ["P", "Q"]},
}


def compute_loss(params):
    return (params["rate"] - 0.3) ** 2 + (params["layers"] - 5) ** 2 / 50 + (params["salt"] == "P")


@pytest.fixture(params=["optimizer", "campaign"])
def store(request, tmp_path):
    if request.param == "optimizer":
        return surrevo.Optimizer(**OPTIONS)
    return surrevo.Campaign.start(tmp_path / "campaign", **OPTIONS)


def get_trials(store):
    """Return the trials by number, with `Optimizer`'s statuses and each failure's `reason`."""
    if isinstance(store, surrevo.Optimizer):
        trials = store.trials.set_index("number")
        return trials.assign(reason=trials.index.map(store.failures))
    trials = store.runs.set_index("run").rename(columns={"note": "reason"})
    return trials.replace({"status": {"done": "completed", "planned": "pending"}})


def test_loop_reaches_the_optimum_and_counts_existing_trials(store):
    calls = []

    def record_call(params):
        calls.append(params)
        return compute_loss(params)

    store.optimize(record_call, 8)
    store.optimize(record_call, 22)
    store.optimize(record_call, 22)
    trials = get_trials(store)
    assert trials["status"].tolist() == ["completed"] * 22
    assert trials["loss"].tolist() == pytest.approx([*map(compute_loss, calls)])
    assert {tuple(type(call[n]) for n in ("rate", "layers", "salt")) for call in calls} == {
        (float, int, str)
    }
    assert trials["loss"].min() < 0.005


def test_each_kind_of_failure_fails_only_its_own_trial(store, tmp_path):
    def fail_in_turn(params):
        for kind in ("raise", "nan", "hang", "crash", "name"):
            try:
                (tmp_path / kind).touch(exist_ok=False)
            except FileExistsError:
                continue
            if kind == "raise":
                raise ArithmeticError("mesh is\ninvalid")
            if kind == "crash":
                os._exit(1)
            time.sleep(600 * (kind == "hang"))
            return float("nan") if kind == "nan" else {"rate": 0.5}
        return params["rate"]

    store.optimize(fail_in_turn, 9, workers=2, timeout=3)
    trials = get_trials(store)
    assert Counter(trials["status"]) == {"failed": 5, "completed": 4}
    assert sorted(reason[:34] for reason in trials["reason"].dropna()) == [
        "ArithmeticError: mesh is invalid",
        "InputError: there is no outcome 'r",
        "returned nan",
        "the worker process died",
        "timed out after 3 s",
    ]
    completed = trials[trials["status"] == "completed"]
    assert completed["loss"].tolist() == completed["rate"].tolist()


@pytest.mark.parametrize(("max_evaluations", "expected_count"), [(3, 3), (30, 5)])
def test_function_that_always_raises_fails_no_trial(store, max_evaluations, expected_count):
    with pytest.raises(KeyError, match="ratee") as caught:
        store.optimize(lambda params: params["ratee"], max_evaluations)
    assert "return NaN" in caught.value.__notes__[0]
    assert get_trials(store)["status"].tolist() == ["pending"] * expected_count
    store.optimize(compute_loss, expected_count)
    assert get_trials(store)["status"].tolist() == ["completed"] * expected_count


def test_keyboard_interrupt_keeps_finished_evaluations(store):
    calls = []

    def interrupt_fourth(params):
        calls.append(params)
        if len(calls) == 4:
            raise KeyboardInterrupt
        return compute_loss(params)

    with pytest.raises(KeyboardInterrupt):
        store.optimize(interrupt_fourth, 6)
    assert get_trials(store)["status"].tolist() == ["completed"] * 3 + ["pending"]
    store.optimize(interrupt_fourth, 6)
    assert (len(calls), calls[4]) == (7, calls[3])


def test_workers_run_concurrently_and_never_more(store):
    barrier, lock, active_counts = threading.Barrier(3, timeout=60), threading.Lock(), [0]

    def wait_for_others(params):
        with lock:
            active_counts.append(active_counts[-1] + 1)
        barrier.wait()
        with lock:
            active_counts.append(active_counts[-1] - 1)
        return compute_loss(params)

    with ThreadPoolExecutor(8) as executor:
        store.optimize(wait_for_others, 9, workers=3, executor=executor)
    assert max(active_counts) == 3
    assert get_trials(store)["status"].tolist() == ["completed"] * 9


@pytest.fixture
def set_planning_hook(monkeypatch):
    """Return a function that makes the next plan call `hook` before it selects its points."""
    hooks, recommend = [], surrevo.Optimizer._recommend

    def call_hook_and_recommend(*args, **kwargs):
        if hooks:
            hooks.pop()()
        return recommend(*args, **kwargs)

    monkeypatch.setattr(surrevo.Optimizer, "_recommend", call_hook_and_recommend)
    return hooks.append


def add_pending(store, count):
    return store.ask(count) if isinstance(store, surrevo.Optimizer) else store.next(count)


def wait_until(condition):
    deadline = time.monotonic() + 60
    while not condition():
        assert time.monotonic() < deadline, "the condition is still false"
        time.sleep(0.02)


def test_dispatch_results_errors_and_timeouts_do_not_wait_for_a_plan(
    store, set_planning_hook, monkeypatch
):
    add_pending(store, 5)
    monkeypatch.setattr(Lookahead, "compute_plan_size", lambda *_: 1)
    is_planning, is_released, indices = threading.Event(), threading.Event(), itertools.count()

    def evaluate(params):
        index = next(indices)
        assert (is_released if index == 0 else is_planning).wait(60)
        return compute_loss(params) / (index != 2)

    def wait_for_all_pending():
        is_planning.set()
        try:
            wait_until(lambda: "pending" not in {*get_trials(store)["status"]})
        finally:
            is_released.set()

    set_planning_hook(wait_for_all_pending)
    with ThreadPoolExecutor(2) as executor:
        store.optimize(evaluate, 6, workers=2, executor=executor, timeout=3)
    trials = get_trials(store)
    assert Counter(trials["status"]) == {"completed": 4, "failed": 2}
    assert trials["reason"].dropna().tolist() == [
        "timed out after 3 s",
        "ZeroDivisionError: division by zero",
    ]


def test_interrupted_plan_keeps_results_and_fails_no_trial(store, set_planning_hook, monkeypatch):
    """Ctrl-C also ends the subprocess of an evaluation, which then raises."""
    monkeypatch.setattr(loop, "INTERRUPT_TIMEOUT_SECONDS", 600)
    add_pending(store, 2)
    is_planning, has_raised, indices = threading.Event(), threading.Event(), itertools.count()

    def evaluate(params):
        assert is_planning.wait(60)
        if next(indices):
            assert has_raised.wait(60)
            return compute_loss(params)
        raise subprocess.CalledProcessError(-signal.SIGINT, "solver")

    class ObservedExecutor(ThreadPoolExecutor):
        def submit(self, *args):
            future = super().submit(*args)
            future.add_done_callback(lambda _: has_raised.set())
            return future

    def interrupt():
        is_planning.set()
        wait_until(lambda: "completed" in {*get_trials(store)["status"]})
        raise KeyboardInterrupt

    set_planning_hook(interrupt)
    with ObservedExecutor(3) as executor, pytest.raises(KeyboardInterrupt):
        store.optimize(evaluate, 9, workers=3, executor=executor)
    assert sorted(get_trials(store)["status"]) == ["completed", "pending"]


def test_planning_error_is_raised_after_running_trials_are_stored(store, set_planning_hook):
    add_pending(store, 1)
    has_failed = threading.Event()

    def fail():
        has_failed.set()
        raise JvmError("no Java")

    set_planning_hook(fail)
    with ThreadPoolExecutor(2) as executor, pytest.raises(JvmError, match="no Java"):
        store.optimize(lambda _: float(has_failed.wait(60)), 5, workers=2, executor=executor)
    assert get_trials(store)["loss"].tolist() == [1.0]


@pytest.mark.parametrize("value", [np.array([np.nan]), {"loss": Decimal("Infinity")}, np.ma.masked])
def test_non_finite_result_of_any_type_fails_its_trial(store, value):
    store.optimize(lambda _: value, 1)
    assert get_trials(store)[["status", "reason"]].to_numpy().tolist() == [
        ["failed", f"returned {value}"]
    ]


def test_reason_has_no_control_characters(store):
    def raise_after_first(params):
        if len(get_trials(store)) > 1:
            raise OSError("solver said \0\udc80stop")
        return 1.0

    store.optimize(raise_after_first, 2)
    assert get_trials(store)["reason"][2] == "OSError: solver said stop"


def test_campaign_gives_levels_as_declared(tmp_path):
    options = {"levels": {"size": [16, 32], "is_cached": [True, False]}, "fixed": {"depth": 3}}
    calls = []
    campaign = surrevo.Campaign.start(tmp_path, minimize="y", **options)
    campaign.optimize(lambda params: calls.append(params) or params["size"], 4)
    assert {tuple(type(call[n]) for n in ("size", "is_cached", "depth")) for call in calls} == {
        (int, bool, int)
    }
    assert [str(call["is_cached"]) for call in calls] == campaign.runs["is_cached"].tolist()


@pytest.mark.parametrize(
    ("levels", "expected"),
    [
        (["007", "12"], {"007", "12"}),
        (["1.9", "1.10"], {"1.9", "1.10"}),
        (["40 °C", "60 °C"], {"40 °C", "60 °C"}),
        (["0.5", "16"], {0.5, 16}),
    ],
)
def test_campaign_keeps_text_that_a_number_would_lose(tmp_path, levels, expected):
    calls = []
    options = {"levels": {"version": levels}, "bounds": {"rate": (0, 1)}}
    campaign = surrevo.Campaign.start(tmp_path, minimize="y", **options)
    campaign.optimize(lambda params: calls.append(params["version"]) or params["rate"], 4)
    assert set(calls) == expected


def test_levels_that_are_equal_as_numbers_require_categories(tmp_path):
    options = {"minimize": "y", "levels": {"version": ["1.1", "1.10", "1.2"]}}
    for create in (partial(surrevo.Campaign.start, tmp_path), surrevo.Optimizer):
        with pytest.raises(surrevo.InputError, match="equal as numbers") as caught:
            create(**options)
        calls = []
        store = create(**options, **caught.value.remedy)
        store.optimize(lambda params, calls=calls: calls.append(params["version"]) or 1.0, 3)
        assert sorted(calls) == options["levels"]["version"]


def test_campaign_is_planned_again_if_its_setup_changes_meanwhile(tmp_path, set_planning_hook):
    campaign = surrevo.Campaign.start(tmp_path, **OPTIONS)
    set_planning_hook(lambda: surrevo.Campaign(tmp_path).change(bounds={"rate": (2.0, 3.0)}))
    assert campaign.optimize(compute_loss, 2)["rate"].between(2, 3).tolist() == [True, True]


def test_loop_follows_outside_edits_of_its_runs(tmp_path, caplog):
    campaign = surrevo.Campaign.start(tmp_path, **OPTIONS)
    campaign.next(4)
    calls = []

    def edit_runs(params):
        calls.append(params)
        if len(calls) == 1:
            campaign.edit({(2, "status"): "dropped", (3, "rate"): 0.125})
        if len(calls) == 3:
            lines = (tmp_path / "runs.csv").read_bytes().splitlines(keepends=True)
            (tmp_path / "runs.csv").write_bytes(b"".join(lines[:-1]))
        return params["rate"]

    runs = campaign.optimize(edit_runs, 4)
    assert runs["status"].tolist() == ["done", "dropped", "done"]
    assert runs["loss"][2] == 0.125
    assert (
        f"Run 4 was deleted during its evaluation, which gave {{'loss': {calls[2]['rate']}}}"
        in (caplog.text)
    )


def test_storage_error_is_not_taken_for_an_invalid_result(tmp_path, monkeypatch):
    campaign = surrevo.Campaign.start(tmp_path, **OPTIONS)
    campaign.optimize(compute_loss, 1)
    campaign.next(2)
    append_change, indices = Store.append_change, itertools.count()

    def fail_second_write(*args, **kwargs):
        if next(indices) == 1:
            raise StoreUnavailable("the disk is full")
        append_change(*args, **kwargs)

    monkeypatch.setattr(Store, "append_change", fail_second_write)
    with pytest.raises(StoreUnavailable):
        campaign.optimize(compute_loss, 3)
    assert campaign.runs["status"].tolist() == ["done", "done", "planned"]


@pytest.mark.parametrize("options", [{}, {"explore": False}, {"require": "-1 < loss < 0.5"}])
def test_campaign_that_plans_ahead_reaches_the_optimum_from_warm_starts(
    tmp_path, monkeypatch, options
):
    monkeypatch.setattr(Lookahead, "planning_fraction", 0.1)
    monkeypatch.setattr(surrogate_set, "fit_outcome_model", None)  # The cross-validated fit.
    campaign = surrevo.Campaign.start(tmp_path, **OPTIONS, **options)
    with ThreadPoolExecutor(2) as executor:
        runs = campaign.optimize(compute_loss, 36, workers=2, executor=executor)
    assert runs["status"].tolist() == ["done"] * 36
    assert runs["loss"].min() < 0.05
    last_round = campaign.rounds[-1]
    assert "planned ahead" in last_round.verdict.reason
    assert list(last_round.table) == ["run", *campaign.state.parameter_columns]


def test_finite_space_is_evaluated_once(tmp_path):
    options = {"maximize": "y", "levels": {"a": ["p", "q", "r"], "b": [1, 2]}}
    optimizer = surrevo.Optimizer(**options)
    best = optimizer.optimize(lambda params: params["b"] + (params["a"] == "q"), 20)
    assert (best.params, len(optimizer.trials)) == ({"a": "q", "b": 2}, 6)


def test_broken_executor_leaves_trials_pending():
    optimizer = surrevo.Optimizer(**OPTIONS)
    context = multiprocessing.get_context("spawn")
    with (
        ProcessPoolExecutor(1, context, os._exit, (1,)) as executor,
        pytest.raises(WorkerError, match="stay pending"),
    ):
        optimizer.optimize(len, 5, executor=executor)
    assert optimizer.trials["status"].tolist() == ["pending"]


def test_second_loop_on_a_campaign_is_refused(tmp_path):
    campaign = surrevo.Campaign.start(tmp_path, **OPTIONS)
    with pytest.raises(surrevo.InputError, match="another call of optimize"):
        campaign.optimize(lambda _: surrevo.Campaign(tmp_path).optimize(compute_loss, 1), 1)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"workers": 0}, "workers must be"),
        ({"timeout": 0}, "timeout must be"),
        ({"executor": "tcp"}, "get_executor"),
    ],
)
def test_invalid_option_adds_no_trial(store, options, message):
    with pytest.raises(surrevo.InputError, match=message):
        store.optimize(compute_loss, 5, **options)
    assert not len(get_trials(store))


RESUMED_SCRIPT = """
import os, signal, sys, surrevo

def simulate(params):
    with open("calls.txt", "a") as log:
        print(params["rate"], file=log)
    if len(open("calls.txt").readlines()) == 7:
        os.kill(os.getpid(), int(sys.argv[1]))
    return (params["rate"] - 0.3) ** 2

campaign = surrevo.Campaign.start("c", exist_ok=True, minimize="loss", bounds={"rate": (0, 1)})
campaign.optimize(simulate, 9)
"""


@pytest.mark.parametrize("signal_number", [signal.SIGINT, signal.SIGKILL])
def test_same_script_resumes_after_a_signal(tmp_path, signal_number):
    command = [sys.executable, "-c", RESUMED_SCRIPT, str(int(signal_number))]
    assert subprocess.run(command, cwd=tmp_path, capture_output=True).returncode
    subprocess.run(command, cwd=tmp_path, check=True)
    calls = [*map(float, (tmp_path / "calls.txt").read_text().split())]
    runs = surrevo.Campaign(tmp_path / "c").runs
    assert calls[6] == calls[7]
    assert runs["rate"].tolist() == calls[:7] + calls[8:]
    assert runs["status"].tolist() == ["done"] * 9


KILLED_PLANNER_SCRIPT = """
import os, signal, sys, threading, time, surrevo
from concurrent.futures import ThreadPoolExecutor

is_planning = threading.Event()

def simulate(params):
    is_planning.wait(60)
    with open("calls.txt", "a") as log:
        print(params["rate"], file=log)
    return params["rate"]

def kill_while_planning(*args, **kwargs):
    is_planning.set()
    deadline = time.monotonic() + 60
    while surrevo.Campaign("c").runs["loss"].count() < 2 and time.monotonic() < deadline:
        time.sleep(0.02)
    os.kill(os.getpid(), signal.SIGKILL)

campaign = surrevo.Campaign.start("c", exist_ok=True, minimize="loss", bounds={"rate": (0, 1)})
if len(campaign.runs):
    is_planning.set()
else:
    campaign.next(2)
    surrevo.Optimizer._recommend = kill_while_planning
with ThreadPoolExecutor(3) as executor:
    campaign.optimize(simulate, 4, workers=3, executor=executor)
"""


def test_result_that_arrives_during_a_plan_survives_sigkill(tmp_path):
    command = [sys.executable, "-c", KILLED_PLANNER_SCRIPT]
    assert subprocess.run(command, cwd=tmp_path).returncode == -signal.SIGKILL
    subprocess.run(command, cwd=tmp_path, check=True)
    calls = [*map(float, (tmp_path / "calls.txt").read_text().split())]
    assert sorted(calls) == sorted(surrevo.Campaign(tmp_path / "c").runs["loss"])


DASK_SCRIPT = """
import os, pathlib, distributed, surrevo

def simulate(params):
    if params["rate"] > 0.5 and not pathlib.Path("crashed").exists():
        pathlib.Path("crashed").touch()
        os._exit(1)
    return (params["rate"] - 0.3) ** 2

options = dict(n_workers=2, threads_per_worker=1, host="127.0.0.1", dashboard_address=None)
with distributed.LocalCluster(**options) as cluster, distributed.Client(cluster) as client:
    optimizer = surrevo.Optimizer(minimize="loss", bounds={"rate": (0, 1)})
    optimizer.optimize(simulate, 12, workers=2, executor=client.get_executor())
print(*optimizer.trials["status"])
"""


def test_dask_cluster_that_loses_a_worker_completes_every_trial(tmp_path):
    output = subprocess.check_output([sys.executable, "-c", DASK_SCRIPT], cwd=tmp_path, text=True)
    assert (tmp_path / "crashed").exists()
    assert output.split() == ["completed"] * 12
