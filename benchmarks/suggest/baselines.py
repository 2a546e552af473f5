"""scikit-learn regression baselines for `suggest`."""

import warnings

import numpy as np
from sklearn.compose import TransformedTargetRegressor
from sklearn.exceptions import ConvergenceWarning
from sklearn.gaussian_process import GaussianProcessRegressor
from sklearn.gaussian_process.kernels import RBF, ConstantKernel, Matern, WhiteKernel
from sklearn.linear_model import LinearRegression
from sklearn.model_selection import GridSearchCV, KFold
from sklearn.pipeline import Pipeline, make_pipeline
from sklearn.preprocessing import FunctionTransformer, StandardScaler
from sklearn.svm import SVR

from surrevo.objective import Array


def fit_tuned_svr(x: Array, y: Array, seed: int) -> TransformedTargetRegressor:
    """Fit an RBF SVR to standardised data, with a 30-point grid search and 5-fold validation."""
    grid = {
        "C": [1, 10, 100],
        "gamma": np.array([0.03, 0.1, 0.3, 1, 3]) / x.shape[1],
        "epsilon": [0.02, 0.1],
    }
    folds = KFold(5, shuffle=True, random_state=seed)
    grid_search = GridSearchCV(SVR(), grid, cv=folds, scoring="neg_mean_squared_error")
    pipeline = make_pipeline(StandardScaler(), grid_search)
    return TransformedTargetRegressor(pipeline, transformer=StandardScaler()).fit(x, y)


def fit_quadratic(x: Array, y: Array) -> Pipeline:
    """Fit linear and square terms by least squares. Interactions would outnumber the rows."""
    squares = FunctionTransformer(lambda z: np.hstack([z, z**2]))
    return make_pipeline(StandardScaler(), squares, LinearRegression()).fit(x, y)


def fit_gaussian_processes(x: Array, y: Array) -> dict[str, Pipeline]:
    """Fit GPs with RBF and ARD Matérn kernels and a noise term, by maximum likelihood."""
    length_scale, length_scale_bounds = np.sqrt(x.shape[1]), (0.1, 1e3)
    kernels = {
        "GP, RBF": RBF(length_scale, length_scale_bounds),
        "GP, Matérn per input": Matern(
            np.full(x.shape[1], length_scale), length_scale_bounds, nu=2.5
        ),
    }
    models = {}
    for name, base_kernel in kernels.items():
        kernel = ConstantKernel() * base_kernel + WhiteKernel(0.1, (1e-6, 1))
        with warnings.catch_warnings(action="ignore", category=ConvergenceWarning):
            process = GaussianProcessRegressor(kernel, normalize_y=True)
            models[name] = make_pipeline(StandardScaler(), process).fit(x, y)
    return models
