"""Statistics that distinguish controlled columns from measured ones."""

from collections.abc import Collection, Sequence
from itertools import product

import numpy as np
import pandas as pd
from scipy.linalg import lapack
from scipy.spatial.distance import cdist
from scipy.special import fdtrc

from surrevo.advisor.loading.parameters import build_parameter
from surrevo.arrays import Indices, get_duplicate_group_ids, sample_indices
from surrevo.config.outcome_words import BOOLEAN_WORDS
from surrevo.domain.encoding import Encoding
from surrevo.objective import Array

MAX_ROWS, MAX_KERNEL_ROWS = 2_000, 150
MAX_DESIGN_LEVELS = 5
"""The number of levels of a central composite design."""
RARE_FRACTION = 0.2
"""A value is rare if its count is below this fraction of the mean count."""
MAX_BALANCED_CORRELATION = 0.06
"""Maximum correlation between balanced factors, which allows for a few missing trials."""
NOISE_VARIANCES = (0.01, 0.1, 1.0)


class ColumnRoleStatistics:
    """Column statistics over the completed trials. Blanks are imputed with the column median."""

    def __init__(
        self, frame: pd.DataFrame, objective_values: Array, categories: Collection[str]
    ) -> None:
        self.parameters = [build_parameter(frame[n], is_categorical=n in categories) for n in frame]
        x = np.column_stack(
            [parameter.encode(frame[parameter.name]) for parameter in self.parameters]
        )
        for column in (column for column in x.T if np.isnan(column).any()):
            column[np.isnan(column)] = np.nanquantile(column, 1 / 2, method="lower")
        self.has_all_rows, rows = len(x) <= MAX_ROWS, sample_indices(len(x), MAX_ROWS)
        self.x, self.objective_values = x[rows], objective_values[rows]
        self.values = {
            parameter.name: column
            for parameter, column in zip(self.parameters, self.x.T, strict=True)
        }
        self.counts = {n: np.unique(v, return_counts=True)[1] for n, v in self.values.items()}
        self.numeric_names = {
            parameter.name for parameter in self.parameters if not parameter.levels
        }
        self._continuous_names = {
            name for name in self.numeric_names if _has_rare_values(self.counts[name])
        }
        ranks = _standardize(
            pd.DataFrame(np.column_stack([self.objective_values, self.x])).rank().to_numpy()
        )
        self._rank_correlations = dict(
            zip(self.values, ranks[:, 0] @ ranks[:, 1:] / len(rows), strict=True)
        )
        self._features = {}
        for parameter in self.parameters:
            encoding = Encoding([parameter])
            self._features[parameter.name] = encoding.encode_one_hot(
                encoding.scale(self.values[parameter.name][:, None])
            )

    def count_levels(self, name: str) -> int:
        return len(self.counts[name])

    def is_boolean(self, name: str) -> bool:
        [parameter] = [parameter for parameter in self.parameters if parameter.name == name]
        return (
            bool(parameter.levels)
            and {str(level).casefold() for level in parameter.levels} <= BOOLEAN_WORDS.keys()
        )

    def is_continuous(self, name: str) -> bool:
        """Return whether the column is numeric, with many values that rarely repeat."""
        return name in self._continuous_names

    def is_balanced(self, name: str, others: Sequence[str]) -> bool:
        """Return whether the column is discrete and orthogonal to all `others`, as in a design."""
        if not others or self.is_continuous(name):
            return False
        features, other_features = (
            _standardize(self._stack_features(names)) for names in ([name], others)
        )
        tolerance = MAX_BALANCED_CORRELATION if self.has_all_rows else 2 * MAX_BALANCED_CORRELATION
        return bool(np.abs(features.T @ other_features).max(initial=0) < tolerance * len(self.x))

    def is_design(self, names: Sequence[str]) -> bool:
        """Return whether `names` are mutually balanced, with symmetric level counts."""
        tolerance = len(self.x) * MAX_BALANCED_CORRELATION / (2 if self.has_all_rows else 1)
        is_symmetric = all(
            np.abs(self.counts[n] - self.counts[n][::-1]).max() <= tolerance + 1 for n in names
        )
        balanced = (self.is_balanced(name, names[:k]) for k, name in enumerate(names) if k)
        return len(names) > 1 and is_symmetric and all(balanced)

    def compute_ks_statistic(self, name: str) -> float:
        """Return the Kolmogorov-Smirnov statistic for uniformity, about 1 for uniform data."""
        ordered = np.sort(self.values[name])
        max_deviation = np.abs(ordered - np.linspace(ordered[0], ordered[-1], len(ordered))).max()
        return float(max_deviation / np.ptp(ordered) * np.sqrt(min(len(ordered), MAX_KERNEL_ROWS)))

    def get_rank_correlation(self, name: str) -> float:
        """Return the absolute Spearman correlation between the column and the objective."""
        return abs(float(self._rank_correlations[name]))

    def has_outlying_correlation(self, name: str, others: Sequence[str]) -> bool:
        """Return whether `name` correlates with one of `others` far more than they do mutually."""
        x = _standardize(
            self._stack_features(
                [name, *(other for other in others if other in self.numeric_names)]
            )
        )
        correlations = np.abs(np.triu(x.T @ x / len(x), 1))
        threshold = max(3.5 / np.sqrt(len(x) + 2), 2 * RARE_FRACTION)
        return bool(correlations[0].max() > max(threshold, 2 * correlations[1:].max(initial=0)))

    def is_binned_objective(self, name: str) -> bool:
        """Return whether the levels partition the objective's range where it has no gaps."""
        order = np.argsort(self.objective_values, stable=True)
        is_boundary = np.diff(self.values[name][order]) != 0
        is_partition = (
            is_boundary.sum() + 1 == self.count_levels(name) <= len(order) // MAX_DESIGN_LEVELS
        )
        is_partition &= bool(self.counts[name].min() > 2)
        return bool(
            is_partition
            and np.diff(self.objective_values[order])[is_boundary].max()
            < self.objective_values.std() / 2
        )

    def compute_unexplained_variance(
        self, names: Sequence[str], predictors: Sequence[str]
    ) -> Array:
        """Return the variance fraction of each of `names` that `predictors` do not explain.

        It is the minimum of the replicate variance and the leave-one-out errors of several kernel
        ridge regressions.
        """
        x = self._stack_features(predictors)
        y = _standardize(np.column_stack([self.values[name] for name in names]))
        group_ids = get_duplicate_group_ids(x)
        sizes, first_indices = np.bincount(group_ids), np.unique(group_ids, return_index=True)[1]
        means = np.column_stack([np.bincount(group_ids, column) / sizes for column in y.T])
        within_squares = np.column_stack(
            [np.bincount(group_ids, c) for c in ((y - means[group_ids]) ** 2).T]
        )
        # An outcome varies within replicate groups, but less than between them.
        fractions = within_squares.sum(axis=0) / max(len(y) - len(sizes), 1)
        fractions[(2 * len(sizes) > len(y)) | np.isclose(fractions, 0)] = 1
        rows = sample_indices(len(sizes), MAX_KERNEL_ROWS)
        x, means, sizes = x[first_indices[rows]] - x.mean(axis=0), means[rows], sizes[rows]
        if len(rows) > MAX_DESIGN_LEVELS:
            distances, pure_error = cdist(x, x, "sqeuclidean"), within_squares[rows].sum(axis=0)
            rbf = np.exp(-distances / distances.mean())
            for kernel, noise in product((linear := 1 + x @ x.T, linear + rbf), NOISE_VARIANCES):
                cholesky = lapack.dpotrf(kernel + noise * np.eye(len(rows)), lower=1)[0]
                inverse_cholesky = lapack.dtrtri(cholesky, lower=1)[0]
                loo_residuals = (
                    inverse_cholesky.T
                    @ (inverse_cholesky @ means)
                    / (inverse_cholesky**2).sum(axis=0)[:, None]
                )
                residual_squares = sizes @ loo_residuals**2 + pure_error
                fractions = np.minimum(
                    fractions, residual_squares / (sizes @ means**2 + pure_error + 1 / len(y))
                )
        return fractions

    def compute_effect_p_value(self, name: str, others: Sequence[str]) -> float:
        """Return the F-test's p-value for an effect of `name` on the objective, at equal `others`.

        It is 0 if `others` repeat too rarely for a test, in which case `name` counts no repeats.
        """
        group_ids = get_duplicate_group_ids(self._stack_features(others))
        level_ids = np.unique(self.values[name], return_inverse=True)[1]
        frame = pd.DataFrame(np.eye(self.count_levels(name))[level_ids, 1:])
        frame["objective"] = self.objective_values
        deviations = (frame - frame.groupby(group_ids).transform("mean")).to_numpy()
        x, y = deviations[:, :-1], deviations[:, -1]
        residual_dof = len(y) - len(np.unique(group_ids)) - x.shape[1]
        residual_squares = float(((y - x @ np.linalg.lstsq(x, y)[0]) ** 2).sum())
        if residual_dof < 1 or not residual_squares:
            return float(residual_dof > 0 and not y.any())
        statistic = max(y @ y / residual_squares - 1, 0) * residual_dof / x.shape[1]
        return float(fdtrc(x.shape[1], residual_dof, statistic))

    def find_mixture_suffix(self, names: Sequence[str]) -> list[str]:
        """Return the shortest suffix of `names` with a nearly constant sum, or an empty list."""
        components = np.array([self.values[name] for name in reversed(names)])
        max_stds = np.maximum.accumulate(components.std(axis=1))
        constant_indices = np.flatnonzero(
            components.cumsum(axis=0).std(axis=1) < RARE_FRACTION * max_stds
        )
        return list(names[-1 - int(constant_indices[0]) :]) if len(constant_indices) else []

    def has_equal_counts(self, name: str) -> bool:
        counts = self.counts[name]
        return bool(counts.min() > 1 and (counts == counts.max()).sum() >= max(2, len(counts) - 1))

    def compute_independence(self, names: Sequence[str]) -> float:
        """Return a low quantile of 1 - adjusted R², regressing each numeric column on the rest."""
        x = np.unique(
            self._stack_features([name for name in names if name in self.numeric_names]), axis=0
        )
        if not 1 < x.shape[1] < len(x) - 2:
            return 1.0
        correlations = np.corrcoef(x, rowvar=False) + np.eye(x.shape[1]) / MAX_ROWS
        fractions = (len(x) - 1) / (len(x) - x.shape[1]) / np.linalg.inv(correlations).diagonal()
        return min(float(np.quantile(fractions, RARE_FRACTION)), 1.0)

    def _stack_features(self, names: Sequence[str]) -> Array:
        return np.hstack([self.x[:, :0], *(self._features[name] for name in names)])


def _has_rare_values(counts: Indices) -> bool:
    is_rare = counts.mean() < 2 or np.quantile(counts, RARE_FRACTION) <= max(
        1, RARE_FRACTION * counts.mean()
    )
    return bool(is_rare and len(counts) > min(MAX_DESIGN_LEVELS, int(counts.sum()) - 1))


def _standardize(x: Array) -> Array:
    return (x - x.mean(axis=0)) / np.where(np.ptp(x, axis=0) > 0, x.std(axis=0), 1)
