"""`Optimizer` as its users call it: declaring a problem, asking for trials and telling results."""

import copy
import itertools
import math
import pickle
from decimal import Decimal

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.spatial.distance import pdist

from surrevo import InputError, Optimizer

pytestmark = [pytest.mark.usefixtures("jvm"), pytest.mark.filterwarnings("error")]

UNIT_SQUARE = {"a": (0.0, 1.0), "b": (0.0, 1.0)}


def compute_bowl(params):
    return (params["a"] - 0.3) ** 2 + (params["b"] - 0.6) ** 2


def create_optimizer(**options):
    return Optimizer(**{"minimize": "y", "bounds": UNIT_SQUARE} | options)


def run_batches(optimizer, counts, function=compute_bowl):
    """Ask for and evaluate a batch of each size, and return the finished trials."""
    return [
        optimizer.tell(trial, function(trial.params))
        for count in counts
        for trial in optimizer.ask(count)
    ]


def list_points(trials):
    return [tuple(trial.params.values()) for trial in trials]


# Problems


def test_mixed_parameters_are_optimized_on_their_own_scales():
    def compute_loss(params):
        rate_error = math.log10(params["rate"]) + 4
        return rate_error**2 + (params["layers"] - 3) ** 2 / 4 + 2 * (params["salt"] == "P")

    optimizer = create_optimizer(
        bounds={"rate": (1e-6, 1.0), "layers": (1, 8)},
        integers=["layers"],
        levels={"salt": ["P", "Q"]},
        log_scale=["rate"],
    )
    trials = run_batches(optimizer, [10, 4, 4, 4], compute_loss)
    assert {type(trial.params["layers"]) for trial in trials} == {int}
    assert 3 <= sum(trial.params["rate"] < 1e-3 for trial in trials[:10]) <= 7
    assert optimizer.best_trial.outcomes["y"] < 0.5


def test_derived_parameter_follows_its_formula_within_its_bounds():
    bounds = {"a": (0, 60), "b": (0, 60), "c": (10, 30)}
    optimizer = Optimizer(maximize="y", bounds=bounds, derived={"c": "100 - a - b"})
    run_batches(optimizer, [8, 2], lambda params: params["a"] * params["c"])
    assert optimizer.add_trial({"a": 50, "b": 25}).params["c"] == 25
    trials = optimizer.trials
    np.testing.assert_allclose(trials["a"] + trials["b"] + trials["c"], 100)
    assert trials["c"].between(10, 30).all()


def test_target_is_approached():
    optimizer = Optimizer(target={"y": 0.7}, bounds=UNIT_SQUARE)
    trials = run_batches(optimizer, [8, 1], lambda params: params["a"] + params["b"])
    assert trials[-1].outcomes["y"] == pytest.approx(0.7, abs=0.02)


def test_outcome_constraint_limits_the_best_trial():
    optimizer = create_optimizer(require="z >= 0.5")
    run_batches(optimizer, [8, 4], lambda params: {"y": compute_bowl(params), "z": params["a"]})
    optimizer.add_trial({"a": 0.3, "b": 0.6}, {"y": 0.0, "z": 0.3})
    best = optimizer.best_trial
    assert best.outcomes["z"] >= 0.5
    assert best.outcomes["y"] < 0.06


def test_two_objectives_lead_to_the_pareto_set():
    # The Pareto set is b = 0.6, with a from 0.3 to 1.
    optimizer = create_optimizer(maximize="z")
    trials = run_batches(optimizer, [12, 4], lambda p: {"y": compute_bowl(p), "z": p["a"]})
    a, b = np.transpose(list_points(trials[12:]))
    assert np.median(np.abs(b - 0.6)) < 0.1
    assert np.ptp(a) > 0.2
    assert optimizer.best_trial.outcomes["z"] == optimizer.trials["z"].max()


def test_formula_objective_is_computed_from_the_told_outcomes():
    optimizer = Optimizer(maximize="mass / time", bounds=UNIT_SQUARE)
    [trial] = optimizer.ask()
    assert optimizer.tell(trial, {"mass": 6, "time": 4}).outcomes["mass / time"] == 1.5


def test_nuisance_is_told_with_the_outcomes_and_its_effect_is_modelled():
    optimizer = create_optimizer(bounds=UNIT_SQUARE | {"humidity": (0, 1)}, nuisance="humidity")
    humidities = np.random.default_rng(0).random(20)
    for trial, humidity in zip(optimizer.ask(20), humidities, strict=True):
        optimizer.tell(trial, {"y": compute_bowl(trial.params) + humidity, "humidity": humidity})
    np.testing.assert_array_equal(optimizer.trials["humidity"], humidities)
    [trial] = optimizer.ask()
    assert compute_bowl(trial.params) < 0.02


# Levels

LEVEL_LISTS = [[True, False], [16, 32, 64], ["1", "2"], [1, "auto"], [None, 5], [0.5, 2], ["007"]]


@pytest.mark.parametrize("levels", LEVEL_LISTS, ids=repr)
def test_levels_are_returned_as_declared(levels):
    optimizer = create_optimizer(levels={"c": levels})
    trials = run_batches(optimizer, [6])
    assert {repr(trial.params["c"]) for trial in trials} == set(map(repr, levels))
    assert repr(optimizer.best_trial.params["c"]) in map(repr, levels)
    assert optimizer.add_trial(trials[0].params).params == trials[0].params
    for level in levels:
        assert repr(optimizer.add_trial({"a": 0, "b": 0, "c": level}).params["c"]) == repr(level)


def test_fixed_values_and_candidates_keep_their_types():
    candidates = pd.DataFrame({"size": [1, 2, 5], "flag": [True, False, True], "x": [0.5, 1, 2]})
    optimizer = Optimizer(minimize="y", candidates=candidates, fixed={"depth": 3})
    actual = sorted((trial.params for trial in optimizer.ask(3)), key=lambda params: params["x"])
    for params, expected in zip(actual, candidates.assign(depth=3).to_dict("records"), strict=True):
        assert repr(sorted(params.items())) == repr(sorted(expected.items()))
    assert optimizer.trials["flag"].dtype == bool


# Repetition


@settings(max_examples=6)
@given(
    seed=st.integers(0, 2**32),
    low=st.floats(-100, 100),
    width=st.floats(0.01, 1000),
    limit=st.integers(4, 12),
    counts=st.lists(st.integers(1, 3), min_size=1, max_size=2),
    statuses=st.lists(st.sampled_from(["completed", "failed", "pending"]), min_size=1, max_size=4),
)
def test_asked_trials_are_feasible_and_distinct(seed, low, width, limit, counts, statuses):
    optimizer = create_optimizer(
        bounds={"x": (low, low + width), "n": (1, 8), "dose": (0, 5)},
        integers="n",
        steps={"dose": 0.5},
        levels={"salt": ["P", "Q"]},
        constraints=f"n + 2 * dose <= {limit}",
        seed=seed,
    )

    def compute_loss(params):
        return ((params["x"] - low) / width - 0.4) ** 2 - params["n"] / 8 - params["dose"] / 5

    run_batches(optimizer, [1, 2, 5], compute_loss)
    status_cycle = itertools.cycle(statuses)
    for count in counts:
        for trial, status in zip(optimizer.ask(count), status_cycle, strict=False):
            if status != "pending":
                optimizer.tell(trial, compute_loss(trial.params), status=status)
    trials = optimizer.trials
    assert len(trials) == 8 + sum(counts)
    assert trials["x"].between(low, low + width).all()
    assert trials["n"].isin(range(1, 9)).all()
    assert trials["dose"].isin(np.arange(11) / 2).all()
    assert trials["salt"].isin(["P", "Q"]).all()
    assert (trials["n"] + 2 * trials["dose"] <= limit).all()
    assert not trials.duplicated(["x", "n", "dose", "salt"]).any()


GRID = pd.DataFrame(itertools.product(range(3), range(4)), columns=["a", "b"])
INTEGER_BOX = {"bounds": {"a": (0, 2), "b": (0, 3)}, "integers": ["a", "b"]}


@pytest.mark.parametrize("is_told", [True, False], ids=["told", "pending"])
@pytest.mark.parametrize(
    ("options", "size"),
    [
        (INTEGER_BOX, 12),
        (INTEGER_BOX | {"constraints": "a + b <= 3"}, 9),
        (INTEGER_BOX | {"explore": False}, 12),
        ({"candidates": GRID}, 12),
        ({"candidates": GRID[:3]}, 3),
        ({"levels": {"a": [0, 1], "b": [2, 3]}}, 4),
    ],
)
def test_finite_space_is_enumerated_once(options, size, is_told):
    optimizer = Optimizer(minimize="y", **options)
    for requested_count in itertools.accumulate([5, 5, 5]):
        for trial in optimizer.ask(5):
            if is_told:
                optimizer.tell(trial, compute_bowl(trial.params))
        assert len(optimizer.trials) == min(requested_count, size)
    assert not optimizer.trials.duplicated(["a", "b"]).any()
    assert optimizer.ask() == []


def test_verdict_is_stop_when_a_space_too_small_to_model_is_finished():
    optimizer = Optimizer(minimize="y", levels={"salt": ["P", "Q"]})
    actions = []
    for value in (2.0, 1.0):
        [trial] = optimizer.ask()
        actions.append(optimizer.verdict.action)
        optimizer.tell(trial, value)
        actions.append(optimizer.verdict.action)
    assert actions == ["continue", "continue", "continue", "stop"]


def test_best_trial_is_not_repeated_without_exploration():
    optimizer = create_optimizer(
        bounds={"a": (0, 9), "b": (0, 9)}, integers=["a", "b"], explore=False
    )
    optimizer.add_trial({"a": 0, "b": 0}, 0)
    run_batches(optimizer, [8], lambda params: params["a"] + params["b"])
    [trial] = optimizer.ask()
    assert trial.purpose == "best bet"
    assert 0 < trial.params["a"] + trial.params["b"] <= 2


@pytest.mark.parametrize("completed_count", [0, 10])
def test_pending_trials_are_avoided(completed_count):
    optimizer = create_optimizer()
    run_batches(optimizer, [completed_count] if completed_count else [])
    pending = [optimizer.ask()[0] for _ in range(5)]
    assert pdist(list_points(pending)).min() > 0.03


@pytest.mark.parametrize("value", [math.nan, 1.0], ids=["failed", "constant"])
def test_uninformative_results_extend_the_design(value):
    trials = run_batches(create_optimizer(), [6, 3, 3], lambda params: value)
    assert {trial.purpose for trial in trials} == {"design"}
    assert pdist(list_points(trials)).min() > 0.05


@pytest.mark.parametrize(
    ("counts", "is_told"),
    [([1] * 8, True), ([1] * 8, False), ([2] * 4, True), ([4, 4], True), ([1, 3, 2, 1, 1], False)],
)
def test_one_trial_in_four_is_a_best_bet(counts, is_told):
    optimizer = create_optimizer()
    run_batches(optimizer, [8])
    if is_told:
        trials = run_batches(optimizer, counts)
    else:
        trials = [trial for count in counts for trial in optimizer.ask(count)]
    assert [trial.purpose for trial in trials] == ["best bet", *["explore"] * 3] * 2


# Reproducibility


def test_seed_determines_the_trials():
    first, second, other = (run_batches(create_optimizer(seed=s), [8, 2]) for s in (1, 1, 2))
    assert first == second
    assert set(list_points(first)).isdisjoint(list_points(other)[:8])


def test_reading_the_verdict_does_not_change_later_trials():
    optimizers = create_optimizer(), create_optimizer()
    for optimizer in optimizers:
        run_batches(optimizer, [8, 1])
    assert optimizers[0].verdict.action == "continue"
    assert optimizers[0].ask(2) == optimizers[1].ask(2)


@pytest.mark.parametrize("clone", [copy.deepcopy, lambda each: pickle.loads(pickle.dumps(each))])
def test_copy_continues_identically_and_independently(clone):
    original = create_optimizer(
        constraints="a * b <= 0.5", derived={"c": "a * b"}, levels={"flag": [True, False]}
    )
    run_batches(original, [8])
    [pending] = original.ask()
    restored = clone(original)
    restored.tell(pending, 0.1)
    assert original.trials["status"].iloc[-1] == "pending"
    original.tell(pending.number, 0.1)
    assert restored.ask(2) == original.ask(2)


# Results


@pytest.fixture
def optimizer():
    """An optimiser with the outcomes `y` and `z`, and pending trials 1 and 2."""
    optimizer = create_optimizer(maximize="z", integers="b", levels={"salt": ["P", "Q"]})
    optimizer.ask(2)
    return optimizer


@pytest.mark.parametrize("value", [2, np.float32(2), np.array([2.0]), Decimal(2), {"y": 2}])
def test_result_may_be_any_real_number(value):
    finished = create_optimizer().add_trial({"a": 0, "b": 0}, value)
    assert (finished.status, finished.outcomes) == ("completed", {"y": 2.0})


@pytest.mark.parametrize("value", [math.nan, math.inf, -math.inf, np.ma.masked, Decimal("NaN")])
def test_non_finite_result_fails_the_trial(optimizer, value):
    finished = optimizer.tell(1, {"y": value, "z": 1})
    assert (finished.status, finished.outcomes) == ("failed", {})
    assert optimizer.best_trial is None


@pytest.mark.parametrize("values", [{"z": 1}, {"z": 1, "y": None}, {"z": 1, "y": pd.NA}])
def test_outcome_may_be_unmeasured(optimizer, values):
    finished = optimizer.tell(1, values)
    assert (finished.status, finished.outcomes) == ("completed", {"z": 1.0})


def test_trials_table_shows_each_status(optimizer):
    optimizer.tell(2, status="failed")
    optimizer.add_trial({"a": 0.5, "b": 1, "salt": "Q"}, {"y": 3, "z": 4})
    trials = optimizer.trials
    assert trials["status"].tolist() == ["pending", "failed", "completed"]
    expected = {"number": 3, "status": "completed", "a": 0.5, "b": 1, "salt": "Q", "y": 3, "z": 4}
    assert trials.iloc[2].to_dict() == expected


def test_trial_outside_the_bounds_is_kept_but_neither_best_nor_extended():
    optimizer = create_optimizer()
    optimizer.add_trial({"a": -0.5, "b": -0.5}, -1.0)
    assert optimizer.best_trial is None
    trials = run_batches(optimizer, [8, 2], lambda params: params["a"] + params["b"])
    assert np.min(list_points(trials)) >= 0
    assert optimizer.best_trial in trials


# Errors


def get_location(error):
    return error.value.option, error.value.column, error.value.row


@pytest.mark.parametrize(
    ("trial", "values", "status", "location"),
    [
        (3, {"y": 1}, None, (None, None, None)),
        (True, {"y": 1}, None, (None, None, None)),
        ({"a": 0.5}, {"y": 1}, None, (None, None, None)),
        (2, {"loss": 1}, None, (None, "loss", 2)),
        (2, {"y": 1, "a": 0.5}, None, (None, "a", 2)),
        (2, {"z": 1, "y": "high"}, None, (None, "y", 2)),
        (2, {"y": [1, 2]}, None, (None, "y", 2)),
        (2, {"y": 1e300}, None, (None, "y", 2)),
        (2, {"y": 10**400}, None, (None, "y", 2)),
        (2, 1.0, None, (None, None, 2)),
        (2, None, None, (None, None, 2)),
        (2, {"y": None}, None, (None, None, 2)),
        (2, {"y": 1}, "done", ("status", None, 2)),
    ],
    ids=lambda value: repr(value)[:24],
)
def test_invalid_result_is_located_and_not_recorded(optimizer, trial, values, status, location):
    before = optimizer.trials
    with pytest.raises(InputError) as error:
        optimizer.tell(trial, values, status=status)
    assert get_location(error) == location
    pd.testing.assert_frame_equal(optimizer.trials, before)


def test_trial_cannot_be_told_twice(optimizer):
    optimizer.tell(1, {"y": 1})
    with pytest.raises(InputError, match="already completed") as error:
        optimizer.tell(1, {"y": 2})
    assert error.value.row == 1
    assert optimizer.trials["y"][0] == 1


def test_trial_of_another_optimizer_is_refused(optimizer):
    [foreign] = create_optimizer(seed=1).ask()
    with pytest.raises(InputError, match="other params") as error:
        optimizer.tell(foreign, {"y": 1})
    assert error.value.row == 1


@pytest.mark.parametrize(
    ("column", "value"), [("a", math.nan), ("a", "high"), ("a", None), ("b", 0.5), ("salt", "R")]
)
def test_invalid_parameter_value_is_located_and_not_recorded(optimizer, column, value):
    with pytest.raises(InputError) as error:
        optimizer.add_trial({"a": 0.5, "b": 1, "salt": "P", column: value}, {"y": 1})
    assert (error.value.column, repr(error.value.value)) == (column, repr(value))
    assert len(optimizer.trials) == 2


@pytest.mark.parametrize(("params", "column"), [({"a": 0}, "b"), ({"a": 0, "b": 0, "q": 0}, "q")])
def test_missing_or_unknown_parameter_is_named(params, column):
    with pytest.raises(InputError) as error:
        create_optimizer().add_trial(params, 1.0)
    assert error.value.column == column


@pytest.mark.parametrize(
    ("options", "option", "column"),
    [
        ({"bounds": {"a": (1, 0)}}, "bounds", "a"),
        ({"bounds": {"a": (0, None)}}, "bounds", "a"),
        ({"bounds": {"status": (0, 1)}}, None, "status"),
        ({"bounds": {"a": (0.2, 0.8)}, "integers": "a"}, "integers", "a"),
        ({"levels": {"c": []}}, "levels", "c"),
        ({"levels": {"c": ["mM", "MM"]}}, "levels", "c"),
        ({"levels": {"c": ["1.1", "1.10"]}}, "levels", "c"),
        ({"levels": ["P", "Q"]}, "levels", None),
        ({"constraints": "a + b >= 3"}, "constraints", None),
        ({"candidates": pd.DataFrame({"a": [0.5]})}, "candidates", "b"),
        ({"seed": -1}, "seed", None),
    ],
)
def test_invalid_option_is_located(options, option, column):
    with pytest.raises(InputError) as error:
        create_optimizer(**options)
    assert get_location(error) == (option, column, None)


@pytest.mark.parametrize("count", [0, 1.5, True, 1001])
def test_invalid_count_is_refused(count):
    with pytest.raises(InputError) as error:
        create_optimizer().ask(count)
    assert (error.value.option, error.value.value) == ("count", count)


def test_unknown_keyword_is_a_type_error():
    with pytest.raises(TypeError, match="'bound'"):
        create_optimizer(bound=UNIT_SQUARE)


def test_candidate_with_missing_value_is_refused():
    candidates = pd.DataFrame({"a": [1, 2, None], "b": [3, 4, 5]})
    with pytest.raises(InputError, match="candidate 2 has no value for 'a'"):
        Optimizer(minimize="y", candidates=candidates)


def test_nuisance_without_range_is_refused():
    with pytest.raises(InputError, match="bounds or levels") as raised:
        Optimizer(minimize="y", bounds={"a": (0, 1)}, nuisance="humidity")
    assert raised.value.option == "nuisance"
