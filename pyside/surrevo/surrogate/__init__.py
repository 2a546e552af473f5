"""Fitted models as NumPy batch functions, and the fitness modes built on them."""

from surrevo.surrogate.density import Density
from surrevo.surrogate.interval import PredictionInterval
from surrevo.surrogate.kernels import Gaussian, Kernel, Laplacian, Linear, Polynomial
from surrevo.surrogate.modes import ALL_MODES, MODES, Goal, Mode, Surrogate, adjust
from surrevo.surrogate.scaling import Scaling
from surrevo.surrogate.svr import Svr, SvrSettings, fit_svr
from surrevo.surrogate.validation import k_fold_rmse, three_way_holdout

__all__ = [
    "ALL_MODES",
    "MODES",
    "Density",
    "Gaussian",
    "Goal",
    "Kernel",
    "Laplacian",
    "Linear",
    "Mode",
    "Polynomial",
    "PredictionInterval",
    "Scaling",
    "Surrogate",
    "Svr",
    "SvrSettings",
    "adjust",
    "fit_svr",
    "k_fold_rmse",
    "three_way_holdout",
]
