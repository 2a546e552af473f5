"""The observed outcomes as they would be now, and under the nuisances that a problem assumes."""

from collections.abc import Mapping
from dataclasses import replace

import numpy as np

from surrevo.arrays import quantize
from surrevo.bayesopt.models.surrogate import CalibratedSurrogate
from surrevo.domain.problem import Problem
from surrevo.domain.trial_set import TrialSet
from surrevo.objective import Array


def compute_nuisance_offsets(surrogate: CalibratedSurrogate, problem: Problem) -> Array:
    """Return what each observation owes to its own nuisance values, on the model's scale."""
    x = surrogate.observations.x
    has_nuisances = any(parameter.is_nuisance for parameter in problem.parameters)
    if not has_nuisances or surrogate.outcome.is_binary:
        return np.zeros(len(x))
    assumed, scenarios = x.copy(), replace(surrogate.perturbations, offsets={})
    for j in problem.known_nuisances:
        assumed[:, j] = problem.parameters[j].fixed_value
    averaged = surrogate.predict_mean(scenarios.expand(assumed)).reshape(len(x), -1).mean(axis=1)
    return quantize(surrogate.predict_mean(x) - averaged)


def adjust_outcomes(
    trials: TrialSet, surrogates: Mapping[str, CalibratedSurrogate], offsets: Mapping[str, Array]
) -> Array:
    """Return `trials.y` net of the fitted drift, and of the nuisance `offsets` of each outcome."""
    y = trials.y.copy()
    for name, own_offsets in offsets.items():
        model, indices = surrogates[name].model, surrogates[name].observations.trial_indices
        if model.drift or own_offsets.any():
            values = model.transform.invert(model.transform.apply(model.y) - own_offsets)
            y[indices, trials.get_outcome_index(name)] = values
    return y
