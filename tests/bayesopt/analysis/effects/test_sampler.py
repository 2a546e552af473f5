from itertools import product

import numpy as np

from surrevo.bayesopt.analysis.effects import sampler
from surrevo.bayesopt.analysis.effects.regression import Regression


def test_inclusion_frequencies_match_the_enumerated_posterior(monkeypatch):
    monkeypatch.setattr(sampler, "ITERATIONS", 4_000)
    monkeypatch.setattr(sampler, "MODEL_COUNT", 2_000)
    rng, count = np.random.default_rng(1), 15
    design = rng.normal(size=(count, 3))
    design[:, 1] = design[:, 0] + 0.2 * design[:, 1]
    regression = Regression.create(design, design[:, 0] + rng.normal(size=count), np.ones(count))
    # A class for each column, with the prior odds 1.
    prior = sampler.InclusionPrior(np.arange(3), np.full(3, 2.0), np.zeros((3, 3)))
    variances, weights = np.r_[0, sampler.SLAB_VARIANCES / count], np.r_[1, sampler.SLAB_WEIGHTS]
    states, masses = np.array(list(product(range(len(variances)), repeat=3))), []
    for state in states:
        covariance = np.eye(count) + regression.design * variances[state] @ regression.design.T
        squares = regression.targets @ np.linalg.solve(covariance, regression.targets)
        evidence = np.linalg.det(covariance) ** -0.5 * squares ** ((1 - count) / 2)
        masses.append(evidence * weights[state].prod())
    actual = np.isfinite(sampler.sample_models(regression, prior)).mean(axis=0)
    np.testing.assert_allclose(actual, np.average(states > 0, 0, masses), atol=0.04)
