"""Run the density paper's study with your own function, mode, regressors, data and selector.

It needs scikit-learn.
"""

import numpy as np
from sklearn.linear_model import Ridge
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import PolynomialFeatures
from sklearn.tree import DecisionTreeRegressor

from surrevo.report.surrogate import write_report
from surrevo.studies.surrogate import Benchmark, JeneticsSelector, SurrogateStudy, run_study
from surrevo.surrogate import MODES


def cone(x):
    return np.abs(x).sum(axis=1)


def sample_skewed(rng, shape):
    """Inputs from -1 to 1, which the study scales to the box."""
    return 2 * rng.beta(2, 5, shape) - 1


def create_cautious_fitness(surrogate, goal):
    """The distance to the target, plus a penalty in the units of y where inputs are sparse."""
    distance, y_std = MODES["predicted"](surrogate, goal), surrogate.y.std()
    return lambda x: distance(x) - y_std * np.log(surrogate.input_support(x))


study = SurrogateStudy.preset(
    "quick",
    functions={"cone": Benchmark(cone, bounds=(-1, 1), value_range=lambda dim: (0, dim))},
    distributions={"skewed": sample_skewed},
    regressors={
        "quadratic": make_pipeline(PolynomialFeatures(2), Ridge(0.1)),
        "tree": DecisionTreeRegressor(max_depth=6),
    },
    selectors={"elite": "elite", "tournament": JeneticsSelector("TournamentSelector", 5)},
    modes={"predicted": "predicted", "cautious": create_cautious_fitness},
    fits=["good"],  # The regressor with the lowest cross-validated error.
    encodings=["real"],
    target_rule="data",
    targets=5,
    keep_history=True,
)
results = run_study(study, "results/cone", jobs=1)
print(results.surrogates.to_string(index=False))
print(results.claims[["claim", "measured", "verdict"]].to_string(index=False))
print(results.friedman().holm.to_string(index=False))
print(write_report(results, "results/cone"))
