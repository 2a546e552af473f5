"""Distributions, conditional parameters, dynamic ranges and finite spaces."""

import math
import statistics

import numpy as np
import optuna
import pytest
from optuna.distributions import CategoricalDistribution, FloatDistribution, IntDistribution

from surrevo.integrations.optuna.conditions import LevelCondition, ThresholdCondition
from surrevo.integrations.optuna.encoding import StudyEncoding
from surrevo.integrations.optuna.records import PROPOSAL_KEY, TrialRecord

DISTRIBUTIONS = {
    "status": FloatDistribution(-1e308, 1e308),
    "": FloatDistribution(1e-300, 1e300, log=True),
    "a b`c <= 1": FloatDistribution(1e9, 1e9 + 1e-3),
    "X": FloatDistribution(0.1, 0.9, step=0.1),
    "x": FloatDistribution(0, 1, step=1e-7),
    "y0": IntDistribution(-7, 23, step=5),
    "λ": IntDistribution(1, 1000, log=True),
    "cost": IntDistribution(1, 2**50, log=True),
    "x0": IntDistribution(-(2**50), 2**50),
    "number": CategoricalDistribution([None, "None", True, "", 2.5, math.nan, "a", "A", "a"]),
    "many": CategoricalDistribution(range(1_001)),
    "single": IntDistribution(3, 3),
}


def list_points(study):
    return [tuple(trial.params.items()) for trial in study.trials]


def test_unusual_names_ranges_and_choices_give_valid_values(create_study):
    study = create_study()
    for _ in range(8):
        trial = study.ask(DISTRIBUTIONS)
        for name, distribution in DISTRIBUTIONS.items():
            assert distribution._contains(distribution.to_internal_repr(trial.params[name])), name
            if isinstance(distribution, IntDistribution):
                assert type(trial.params[name]) is int
        assert trial.params["X"] == round(trial.params["X"], 1)
        study.tell(trial, trial.params["X"] + math.log(trial.params["λ"]))
    assert study.trials[-1].system_attrs[PROPOSAL_KEY]["purpose"] == "explore"
    for name in DISTRIBUTIONS.keys() - {"single"}:
        assert len({repr(trial.params[name]) for trial in study.trials}) >= 3, name


def test_a_mixed_problem_is_solved(create_study):
    def objective(trial):
        rate = trial.suggest_float("rate", 1e-6, 1, log=True)
        width = trial.suggest_int("width", 1, 1024, log=True)
        depth = trial.suggest_int("depth", 3, 33, step=3)
        offset = {None: 0, False: 1, "a": 2}[trial.suggest_categorical("kind", ["a", None, False])]
        return (
            (math.log10(rate) + 4) ** 2 + math.log(width / 8) ** 2 + offset + (depth / 9 - 1) ** 2
        )

    study = create_study()
    study.optimize(objective, n_trials=30)
    assert study.best_value < 0.1  # About one random trial in 5,000 is as good.


def evaluate_branches(trial):
    if trial.suggest_categorical("model", ["linear", "tree"]) == "linear":
        return 0.3 + (trial.suggest_float("alpha", 0, 1) - 0.2) ** 2
    loss = (trial.suggest_float("fraction", 0, 1) - 0.7) ** 2
    if trial.suggest_int("depth", 1, 3) >= 2:
        return loss + (trial.suggest_float("gain", 0, 1) - 0.35) ** 2
    return loss + 0.2


def test_nested_conditions_are_inferred():
    study = optuna.create_study(sampler=optuna.samplers.RandomSampler(0))
    study.optimize(evaluate_branches, n_trials=30)
    encoding = StudyEncoding.infer([*map(TrialRecord.from_trial, study.trials)])
    names = [dimension.name for dimension in encoding.dimensions]
    is_linear, is_tree = LevelCondition(0, (0,)), LevelCondition(0, (1,))
    assert dict(zip(names, encoding.conditions, strict=True)) == {
        "model": [],
        "alpha": [is_tree],
        "fraction": [is_linear],
        "depth": [is_linear],
        "gain": [is_linear, ThresholdCondition(names.index("depth"), 0, is_at_most=True)],
    }


def test_conditional_parameters_are_optimized(create_study):
    study = create_study()
    study.optimize(evaluate_branches, n_trials=25)
    assert study.best_value < 1e-3  # About one random trial in 1,000 is as good.


def test_a_branch_on_a_float_is_optimized(create_study):
    def objective(trial):
        if (x := trial.suggest_float("x", 0, 1)) < 0.4:
            return 1 - x
        return (x - 0.8) ** 2 + (trial.suggest_float("y", 0, 1) - 0.25) ** 2

    study = create_study()
    study.optimize(objective, n_trials=25)
    assert study.best_value < 1e-3


def test_a_finite_conditional_space_is_enumerated_and_then_repeated(create_study, caplog):
    def objective(trial):
        kind = trial.suggest_categorical("kind", ["plain", "sized", "flagged"])
        if kind == "sized":
            return trial.suggest_int("size", 1, 6)
        return 2.5 if kind == "plain" else trial.suggest_categorical("flag", [False, True]) / 2

    study = create_study()
    study.optimize(objective, n_trials=9)
    assert len(set(list_points(study))) == 9
    assert "later trials repeat" not in caplog.text
    study.optimize(objective, n_trials=3)
    assert len(study.get_trials(states=[optuna.trial.TrialState.COMPLETE])) == 12
    assert caplog.text.count("later trials repeat") == 1


def test_a_range_that_depends_on_another_parameter_is_optimized(create_study):
    def objective(trial):
        x = trial.suggest_float("x", 0.1, 1)
        y = trial.suggest_float("y", 10 * x, 11 * x)
        assert 10 * x <= y <= 11 * x
        return (x - 0.5) ** 2 + (y / x - 10.3) ** 2

    studies = [create_study(seed) for seed in range(3)]
    for study in studies:
        study.optimize(objective, n_trials=20)
    assert statistics.mean(study.best_value for study in studies) < 1e-4


@pytest.mark.parametrize(("low", "high", "optimum"), [(0.25, 0.6, 0.4), (0, 1.5, 1.25)])
def test_trials_from_before_a_range_was_edited_are_used(create_study, low, high, optimum):
    study = create_study()
    study.optimize(lambda trial: (trial.suggest_float("x", 0, 1) - optimum) ** 2, n_trials=5)
    study.optimize(lambda trial: (trial.suggest_float("x", low, high) - optimum) ** 2, n_trials=4)
    values = np.array([trial.params["x"] for trial in study.trials[5:]])
    assert study.trials[5].system_attrs[PROPOSAL_KEY]["purpose"] == "best bet"
    assert low <= values.min() <= values.max() <= high
    assert np.abs(values - optimum).min() < 0.03 * (high - low)


def test_imported_trials_with_other_choices_are_matched_by_value(create_study):
    study = create_study()
    imported = {"kind": CategoricalDistribution(["c", "b", "a"]), "x": FloatDistribution(0, 1)}
    for kind in "abc":
        for x in (0.1, 0.5, 0.9):
            params, value = {"kind": kind, "x": x}, x + (kind != "a")
            study.add_trial(optuna.create_trial(params=params, distributions=imported, value=value))
    trial = study.ask({"kind": CategoricalDistribution(["a", "b"]), "x": imported["x"]})
    assert trial.params["kind"] == "a"


def test_parameters_beyond_the_limit_are_random(create_study):
    study = create_study()
    distributions = {f"p{j}": FloatDistribution(0, 1) for j in range(203)}
    first, second = study.ask(distributions), study.ask(distributions)
    assert all(first.params[name] != second.params[name] for name in distributions)
