"""Directions, constraints, and the states that a trial can have."""

import math
import sys

import numpy as np
import optuna
import pytest
from optuna.distributions import FloatDistribution
from optuna.trial import TrialState

from surrevo import InputError
from surrevo.integrations.optuna import SurrevoSampler
from surrevo.integrations.optuna.outcomes import collect_outcomes
from surrevo.integrations.optuna.records import PROPOSAL_KEY, TrialRecord

SQUARE = {"x": FloatDistribution(0, 1), "y": FloatDistribution(0, 1)}


def suggest_point(trial):
    return trial.suggest_float("x", 0, 1), trial.suggest_float("y", 0, 1)


def add_trials(study, function, count):
    for x, y in np.random.default_rng(0).random((count, 2)).tolist():
        params = {"x": x, "y": y}
        study.add_trial(
            optuna.create_trial(params=params, distributions=SQUARE, value=function(x, y))
        )


def test_two_objectives_follow_their_directions(create_study):
    def objective(trial):
        x, y = suggest_point(trial)
        return x - 4 * (y - 0.6) ** 2, x**2 + 4 * (y - 0.6) ** 2

    study = create_study(directions=["maximize", "minimize"])
    study.optimize(objective, n_trials=20)
    front = [trial.params["x"] for trial in study.trials if abs(trial.params["y"] - 0.6) < 0.05]
    assert len(front) >= 8  # Two random trials in 20 are.
    assert np.ptp(front) > 0.6


def test_the_search_ends_at_the_boundary_of_a_constraint(create_study):
    def objective(trial):
        x, y = suggest_point(trial)
        trial.set_constraint("radius <= 0.7", x**2 + y**2 - 0.5)
        return x + y

    study = create_study(direction="maximize")
    study.optimize(objective, n_trials=16)
    assert 0.99 < study.best_value <= 1


def test_outcomes_are_finite_and_keep_their_feasibility(create_study):
    study = create_study(direction="maximize")
    results = [
        (1.0, {"flag": 0, "signed": -math.inf}),
        (3.0, {"flag": 2, "signed": 0}),
        (math.inf, {"flag": math.inf}),
        (-math.inf, {"flag": 0, "signed": 5}),
        (-sys.float_info.max, {}),
    ]
    for value, constraints in results:
        trial = study.ask()
        for name, constraint in constraints.items():
            trial.set_constraint(name, constraint)
        study.tell(trial, value)
    study.ask()
    outcomes = collect_outcomes([*map(TrialRecord.from_trial, study.trials)], study.directions)
    assert outcomes.statuses.tolist() == [*["completed"] * 3, "failed", "failed", "pending"]
    assert outcomes.objectives[:3, 0].tolist() == [1, 3, 3]
    np.testing.assert_equal(outcomes.constraints[:3], [[-2, -1], [2, 0], [2, np.nan]])
    assert np.isnan(np.hstack([outcomes.objectives, outcomes.constraints])[3:]).all()


def test_constraints_beyond_the_outcome_limit_count(create_study):
    def objective(trial):
        x = trial.suggest_float("x", 0, 1)
        for index in range(14):
            trial.set_constraint(f"{index:02}", x - (0.4 if index == 13 else 2))
        return -x

    study = create_study()
    study.optimize(objective, n_trials=7)
    assert study.best_value == pytest.approx(-0.4, abs=0.02)


@pytest.mark.parametrize("error_type", [ValueError, optuna.TrialPruned])
def test_a_region_without_results_is_avoided(create_study, error_type):
    def objective(trial):
        x, y = suggest_point(trial)
        if x < 0.5:
            raise error_type
        return x + (y - 0.5) ** 2

    study = create_study()
    study.optimize(objective, n_trials=24, catch=[ValueError])
    # The objective's slope leads to x = 0.
    assert np.median([trial.params["x"] for trial in study.trials[-10:]]) > 0.35
    assert study.best_value < 0.6


@pytest.mark.parametrize(("direction", "sign"), [("minimize", 1), ("maximize", -1)])
def test_a_pruned_trial_is_estimated_from_its_last_report(create_study, direction, sign):
    study = create_study(direction=direction)
    for value in (1, 2, 3):
        reports = {0: 0, 1: sign * (10 * value + 5)}
        study.add_trial(optuna.create_trial(value=sign * value, intermediate_values=reports))
    for reports in (
        {0: 0, 1: sign * 30},
        {1: -sign * 99},
        {1: sign * 99},
        {1: math.nan},
        {7: 1},
        {},
    ):
        study.add_trial(optuna.create_trial(state=TrialState.PRUNED, intermediate_values=reports))
    outcomes = collect_outcomes([*map(TrialRecord.from_trial, study.trials)], study.directions)
    assert outcomes.statuses.tolist() == ["completed"] * 6 + ["failed"] * 3
    assert sign * outcomes.objectives[3:6, 0] == pytest.approx([2.5, 1, 3])


def test_an_infinitely_good_value_counts_as_the_best(create_study):
    study = create_study()
    add_trials(study, lambda x, y: -math.inf if x < 0.3 else x, 20)
    assert study.ask(SQUARE).params["x"] < 0.35


def test_a_constant_objective_gets_distinct_trials(create_study):
    study = create_study()
    study.optimize(lambda trial: 0 * sum(suggest_point(trial)) + 1, n_trials=8)
    assert len({trial.params["x"] for trial in study.trials}) == 8


@pytest.mark.parametrize(("name", "other"), ["xy", "yx"])
def test_other_parameters_adapt_to_an_enqueued_value(create_study, name, other):
    study = create_study()
    add_trials(study, lambda x, y: (x - y) ** 2 + (x + y) / 20, 30)
    study.enqueue_trial({name: 0.8})
    params = study.ask(SQUARE).params
    assert params[name] == 0.8
    assert params[other] == pytest.approx(0.75, abs=0.1)


def test_an_enqueued_value_may_be_out_of_range(create_study):
    study = create_study()
    add_trials(study, lambda x, y: (y - 0.3) ** 2, 10)
    study.enqueue_trial({"x": 7.0})
    with pytest.warns(UserWarning, match="out of range"):
        study.optimize(lambda trial: (suggest_point(trial)[1] - 0.3) ** 2, n_trials=2)
    assert study.trials[-2].params == {"x": 7.0, "y": pytest.approx(0.3, abs=0.1)}


@pytest.mark.filterwarnings("ignore::optuna.exceptions.ExperimentalWarning")
def test_a_partially_fixed_sampler_optimizes_the_other_parameters(create_study):
    def compute_loss(x, y):
        return (x - y) ** 2 + y

    study = create_study()
    add_trials(study, compute_loss, 30)
    study.sampler = optuna.samplers.PartialFixedSampler({"y": 0.8}, study.sampler)
    study.optimize(lambda trial: compute_loss(*suggest_point(trial)), n_trials=5)
    assert min(abs(trial.params["x"] - 0.8) for trial in study.trials[-5:]) < 0.05


def test_hyperband_brackets_share_one_model(create_study):
    study = create_study(study_name="brackets", pruner=optuna.pruners.HyperbandPruner(1, 81))

    def objective(trial):
        trial.report(value := sum(suggest_point(trial)), step=0)
        trial.should_prune()
        return value

    study.optimize(objective, n_trials=6)
    assert study.trials[-1].system_attrs[PROPOSAL_KEY]["purpose"] == "best bet"


def test_the_design_lasts_for_the_startup_trials(create_study):
    study = create_study(n_startup_trials=8)
    study.optimize(lambda trial: sum(suggest_point(trial)), n_trials=13)
    purposes = [trial.system_attrs[PROPOSAL_KEY]["purpose"] for trial in study.trials]
    assert purposes == [None, *["design"] * 7, "best bet", *["explore"] * 3, "best bet"]


def test_a_study_of_1200_trials_is_modelled(create_study):
    study = create_study()
    add_trials(study, lambda x, y: (x - 0.3) ** 2 + (y - 0.6) ** 2, 1_200)
    assert study.ask(SQUARE).params == pytest.approx({"x": 0.3, "y": 0.6}, abs=0.05)
    assert study.trials[-1].state is TrialState.RUNNING


@pytest.mark.parametrize(("name", "value"), [("seed", -1), ("n_startup_trials", 2.5)])
def test_an_invalid_argument_is_named(name, value):
    with pytest.raises(InputError, match=f"{name} must be a non-negative integer; got {value}"):
        SurrevoSampler(**{name: value})


def test_too_many_objectives_are_rejected_in_the_first_trial(create_study):
    with pytest.raises(InputError, match="up to 8 directions; got 9"):
        create_study(directions=["minimize"] * 9).ask(SQUARE)


def test_a_missing_optuna_names_the_extra(run_python):
    output = run_python("""
        import sys
        sys.modules["optuna"] = None
        import surrevo
        try:
            from surrevo.integrations.optuna import SurrevoSampler
        except ImportError as error:
            print(error)
    """)
    assert "surrevo[optuna]" in output
