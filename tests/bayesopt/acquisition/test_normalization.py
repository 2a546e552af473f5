"""`ObjectiveNormalizer` near an outcome's hard limit."""

import numpy as np
import pytest

import surrevo
from surrevo.bayesopt.acquisition.normalization import ObjectiveNormalizer
from surrevo.config.problem import parse_problem


def test_hard_limit_caps_normalized_mean_but_not_std(simulate):
    model = surrevo.fit(
        simulate(lambda frame: frame.a, noise=0.01).abs(), "y", bounds={"y": (0, None)}
    )
    surrogates = model.models.surrogates
    problem = parse_problem(model.data.schema, {"minimize": "y"})
    normalizer = ObjectiveNormalizer(model.data, problem, surrogates, None)
    [objective] = problem.objectives
    means = surrogates["y"].model.transform.apply(np.array([0.0, 0.7]))
    increase = normalizer.normalize(objective, means, 1.0) - normalizer.normalize(objective, means)
    assert increase[0] < 0.2 * increase[1]
    assert normalizer.normalize_std(objective, means, np.ones(2)) == pytest.approx(
        [increase[1]] * 2
    )
