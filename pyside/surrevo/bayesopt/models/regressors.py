"""Regressors that can override an outcome's posterior mean: SMILE's SVR, or a user's estimator."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np
lazy from sklearn.base import clone

from surrevo.arrays import Mask, sample_indices
from surrevo.domain.encoding import Encoding
from surrevo.errors import InputError
from surrevo.gp.data import TrainingData
from surrevo.gp.warping import apply_warp, estimate_warp
from surrevo.objective import Array
from surrevo.surrogate.validation import Model
lazy from surrevo.bayesopt.models.svr_tuning import fit_scaled_svr, tune_svr
lazy from surrevo.surrogate.svr import Svr

MAX_SVR_POINTS = 500
"""The maximum size of an SVR's training set, because SMILE's training time is superlinear."""
MAX_TUNING_POINTS = 240
"""The maximum number of points in the SVR's hyperparameter search."""

type Learner = Callable[[TrainingData], ScaledRegressor]
"""Fits a regressor with fixed hyperparameters, to the full training set or to a subset."""


@dataclass(frozen=True, eq=False)
class ScaledRegressor:
    """A regressor from scaled points to standardised outcome values.

    Attributes:
        model: The fitted regressor, on f features.
        encoding: The one-hot encoding of the d parameters.
        input_warp: The warp of each feature, shape (f,).
    """

    model: Model
    encoding: Encoding
    input_warp: Array

    def build_features(self, x_scaled: Array) -> Array:
        """Return the warped one-hot features, shape (n, f), of `x_scaled`, shape (n, d)."""
        return apply_warp(self.encoding.encode_one_hot(x_scaled), self.input_warp)

    def predict(self, x_scaled: Array) -> Array:
        """Predict standardised outcome values.

        Args:
            x_scaled: Shape (n, d).

        Returns:
            Shape (n,).

        Raises:
            InputError: If `model` does not return n finite numbers.
        """
        features = self.build_features(x_scaled)
        predictions: Array = np.asarray(self.model.predict(features), dtype=float).ravel()
        if len(predictions) != len(x_scaled) or not np.isfinite(predictions).all():
            raise InputError(
                f"the model must predict one finite number for each row; for {len(x_scaled):,} "
                f"rows it returned {len(predictions):,} values, "
                f"of which {np.isfinite(predictions).sum():,} are finite",
                option="model",
            )
        return predictions

    @property
    def is_svr(self) -> bool:
        return isinstance(self.model, Svr)


def make_svr_learner(
    data: TrainingData, encoding: Encoding, seed: int, is_train_only: Mask
) -> Learner:
    """Tune an SVR's hyperparameters, and return a learner that uses them.

    Args:
        data: The full training set of n points.
        encoding: The encoding of `data.x`.
        seed: The seed of the caller's cross-validation folds.
        is_train_only: The points that are in no validation fold, shape (n,).

    Returns:
        The learner. With at least `MAX_SVR_POINTS` train-only points, it returns one SVR, fitted
        to those, for every fold.
    """
    features = encoding.encode_one_hot(data.x)
    input_warp = estimate_warp(features)
    indices = sample_indices(len(features), MAX_TUNING_POINTS)
    # A different seed, so that the tuning folds differ from the caller's validation folds.
    hyperparameters = tune_svr(apply_warp(features[indices], input_warp), data.y[indices], seed + 1)

    def fit_regressor(subset: TrainingData) -> ScaledRegressor:
        sample = subset.take(sample_indices(len(subset.y), MAX_SVR_POINTS))
        x = apply_warp(encoding.encode_one_hot(sample.x), input_warp)
        return ScaledRegressor(fit_scaled_svr(x, sample.y, hyperparameters), encoding, input_warp)

    if is_train_only.sum() < MAX_SVR_POINTS:
        return fit_regressor
    shared_regressor = fit_regressor(data.take(is_train_only))
    return lambda _: shared_regressor


def make_estimator_learner(estimator: Any, encoding: Encoding, seed: int) -> Learner:
    """Return a learner that fits clones of a user's estimator.

    Args:
        estimator: An instance with `fit` and `predict` methods. It is not modified.
        encoding: The encoding of the training points.
        seed: The value for each `random_state` parameter that is None.

    Returns:
        The learner, which applies no input warp.

    Raises:
        InputError: If `estimator` is a class, or lacks one of those methods.
    """
    has_methods = all(hasattr(estimator, method) for method in ("fit", "predict"))
    if isinstance(estimator, type) or not has_methods:
        raise InputError(
            f"model must be a scikit-learn regressor, such as SVR(); got {estimator!r}",
            option="model",
            value=estimator,
        )

    def fit_regressor(subset: TrainingData) -> ScaledRegressor:
        # scikit-learn is an optional dependency, which this first use of `clone` imports.
        model = clone(estimator, safe=False)
        for name, value in getattr(model, "get_params", dict)().items():
            if name.endswith("random_state") and value is None:
                model.set_params(**{name: seed % 2**32})
        x = encoding.encode_one_hot(subset.x)
        model.fit(x, subset.y)
        return ScaledRegressor(model, encoding, np.zeros(x.shape[1]))

    return fit_regressor
