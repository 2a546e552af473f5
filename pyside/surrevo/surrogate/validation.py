"""Held-out error: k-fold cross-validation and the three-way holdout (the paper's II-B)."""

from collections.abc import Callable, Sequence
from typing import NamedTuple, Protocol

import numpy as np
from numpy.typing import ArrayLike, NDArray

from surrevo.errors import InputError, check_count
from surrevo.objective import Array


class Model(Protocol):
    def predict(self, x: Array, /) -> Array: ...


type Trainer = Callable[[Array, Array], Model]
"""Fits a model to x and y, as `functools.partial(fit_svr, settings=...)` does."""


class Holdout(NamedTuple):
    chosen: int
    """The index of the trainer with the lowest validation error."""
    validation_rmse: list[float]
    test_rmse: float


def assign_folds(groups: ArrayLike, k: int, *, seed: int = 0) -> NDArray[np.intp]:
    """Return a fold from 0 to k − 1 for each row. Equal rows of `groups` share a fold."""
    distinct, group = np.unique(groups, axis=0, return_inverse=True)
    if len(distinct) < check_count("the number of folds", k, 2):
        raise InputError(f"{k} folds need {k} different settings; there are {len(distinct)}")
    # Numbered by first appearance, so the folds do not depend on the inputs' units or signs.
    appearance = np.unique(group, return_index=True)[1].argsort().argsort()
    return np.random.default_rng(seed).permutation(len(distinct))[appearance[group]] % k


def predict_by_fold(
    predict_fold: Callable[[NDArray[np.bool_]], Array], folds: NDArray[np.intp]
) -> Array:
    """Return `predict_fold(mask)` of each fold, in row order. Rows of fold −1 get NaN."""
    masks = [folds == fold for fold in np.unique(folds[folds >= 0])]
    parts = [predict_fold(mask) for mask in masks]
    predictions = np.full((len(folds), *parts[0].shape[1:]), np.nan)
    for mask, part in zip(masks, parts, strict=True):
        predictions[mask] = part
    return predictions


def predict_out_of_fold(train: Trainer, x: Array, y: Array, folds: NDArray[np.intp]) -> Array:
    """Return each row's prediction by the model that was trained without its fold."""
    return predict_by_fold(lambda mask: train(x[~mask], y[~mask]).predict(x[mask]), folds)


def k_fold_rmse(train: Trainer, x: Array, y: Array, *, k: int = 10, seed: int = 0) -> float:
    """Return the cross-validation RMSE. Replicates of one point stay in one fold."""
    return compute_rmse(predict_out_of_fold(train, x, y, assign_folds(x, k, seed=seed)), y)


def three_way_holdout(trainers: Sequence[Trainer], x: Array, y: Array, *, seed: int = 0) -> Holdout:
    """Train on 60% of the points, select a model on 20%, and test it on the last 20%."""
    folds = assign_folds(x, 5, seed=seed)
    training, validation, test = folds < 3, folds == 3, folds == 4
    models = [train(x[training], y[training]) for train in trainers]
    errors = [compute_rmse(model.predict(x[validation]), y[validation]) for model in models]
    chosen = int(np.argmin(errors))
    return Holdout(chosen, errors, compute_rmse(models[chosen].predict(x[test]), y[test]))


def compute_rmse(predicted: Array, measured: Array) -> float:
    return float(np.sqrt(np.mean((predicted - measured) ** 2)))
