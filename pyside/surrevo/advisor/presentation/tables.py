"""DataFrames of candidates, their predictions and their nearest observed points."""

import math
from collections.abc import Collection, Mapping
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, Self

import numpy as np
import pandas as pd

from surrevo.advisor.loading.dataset import Dataset
from surrevo.advisor.loading.request import Request
from surrevo.advisor.table.generated_columns import find_user_columns
from surrevo.bayesopt.acquisition.context import AcquisitionContext
from surrevo.bayesopt.analysis.incumbent import ObservedTrials
from surrevo.bayesopt.analysis.replication import OutlyingIncumbent, find_outlying_incumbents
from surrevo.bayesopt.analysis.window import compute_operating_window
from surrevo.bayesopt.models.constant import ConstantSurrogate
from surrevo.bayesopt.models.prediction import Prediction, clip_to_assumed_limits, predict_interval
from surrevo.bayesopt.models.surrogate_set import SurrogateSet
from surrevo.bayesopt.recommendation import Recommendation
from surrevo.domain.parameter import Parameter, to_frame
from surrevo.domain.problem import Problem
from surrevo.domain.search_space import FiniteSpace
from surrevo.domain.trial import Purpose
from surrevo.formatting import format_list
from surrevo.objective import Array
from surrevo.optimize.optimizer import Optimizer

NEIGHBOR_COUNT = 3
NON_PREDICTIVE_LABEL = "no better than mean"
"""The value of the "support" column if `has_predictive_model` is false."""


@dataclass(frozen=True, eq=False)
class BatchPredictions:
    """A recommendation, with lazily computed predictions for its candidates.

    Attributes:
        dataset: The trials, with the layout of their table.
        request: The problem, the search space and the requested batch size.
        optimizer: The optimiser that produced `batch`.
        batch: A model-based recommendation, so its `context` is not None.
    """

    dataset: Dataset
    request: Request
    optimizer: Optimizer
    batch: Recommendation

    @property
    def context(self) -> AcquisitionContext:
        assert self.batch.context
        return self.batch.context

    @property
    def models(self) -> SurrogateSet:
        return self.context.fitted

    @property
    def problem(self) -> Problem:
        """The request's problem, without any outcome that has no surrogate yet."""
        return self.context.problem

    @cached_property
    def observed(self) -> ObservedTrials:
        return ObservedTrials(self.dataset, self.problem, self.context.normalizer.adjusted_y)

    @cached_property
    def predictions(self) -> dict[str, pd.DataFrame]:
        """By outcome name, with a row per candidate and the columns of `Prediction`."""
        frames = {}
        for name, prediction in self._prediction_intervals.items():
            clipped = clip_to_assumed_limits(prediction, self.context.surrogates[name].outcome)
            frames[name] = pd.DataFrame(clipped._asdict())
        return frames

    @cached_property
    def unclipped_predictions(self) -> dict[str, pd.DataFrame]:
        """`predictions`, before they are clipped to the outcomes' assumed limits."""
        return {
            name: pd.DataFrame(prediction._asdict())
            for name, prediction in self._prediction_intervals.items()
        }

    @cached_property
    def outlying_incumbents(self) -> list[OutlyingIncumbent]:
        return find_outlying_incumbents(self.models, self.problem)

    @cached_property
    def applicability_grades(self) -> list[str]:
        """For each candidate "good", "thin" or "poor", by its distance from the training data."""
        return self.models.applicability.grade_points(self.batch.x)

    @property
    def has_predictive_model(self) -> bool:
        """Whether any active outcome that varies, if one does, is predicted better than by mean."""
        active = [self.context.surrogates[name] for name in self.problem.active_outcomes]
        varying = [each for each in active if not isinstance(each, ConstantSurrogate)]
        return not varying or any(each.calibration.quality.beats_mean for each in varying)

    @cached_property
    def metadata_columns(self) -> dict[str, Any]:
        """The output columns that follow the predictions, by column name."""
        problem, x, space = self.problem, self.batch.x, self.request.space
        columns: dict[str, Any] = {}
        if problem.cost:
            columns["cost"] = [float(f"{cost:.12g}") for cost in problem.cost(x)]
        if problem.outcome_constraints:
            columns["chance"] = np.exp(self.context.feasibility(x))
        columns["purpose"] = [purpose.value for purpose in self.batch.purposes]
        if self.has_predictive_model:
            columns["support"] = self.applicability_grades
        else:
            columns["support"] = [NON_PREDICTIVE_LABEL] * len(x)
        columns["nearest rows"] = [*map(format_list, self.nearest_rows)]
        if isinstance(space, FiniteSpace):
            columns["candidate row"] = [space.find_label(candidate) for candidate in x]
        return columns

    @cached_property
    def nearest_rows(self) -> list[list[int]]:
        """For each candidate, the first trial number of each of its nearest observed points."""
        return [
            [self.observed.get_trial_numbers(index)[0] for index in indices]
            for indices in self._nearest_neighbors[1]
        ]

    @cached_property
    def operating_window(self) -> pd.DataFrame:
        """The first candidate's feasible range, "low" to "high", with a row per parameter."""
        bounds = compute_operating_window(self.context, self.batch.x[0])
        indices = [j for j in self.dataset.table_order if j in bounds]
        names = pd.Index([self.dataset.names[j] for j in indices], name="input")
        return pd.DataFrame([bounds[j] for j in indices], names, ["low", "high"], dtype=float)

    def encode_points(self, frame: pd.DataFrame) -> Array:
        """Return the rows of `frame` as points, with NaN where a cell is not a valid value.

        A nuisance, and a parameter that `frame` lacks, has its value in the first candidate.
        """
        x = np.tile(self.batch.x[0], (len(frame), 1))
        for j, parameter in enumerate(self.problem.parameters):
            if parameter.name in frame and not parameter.is_nuisance:
                x[:, j] = parameter.encode(frame[parameter.name])
        return x

    def with_candidates(self, x: Array, purposes: list[Purpose]) -> Self:
        """Return it with the points `x` as its candidates."""
        batch = replace(self.batch, x=x, purposes=purposes)
        return replace(self, request=replace(self.request, count=len(x)), batch=batch)

    def build_table(self, *, printed: bool = False) -> pd.DataFrame:
        """Build the table of candidates.

        Args:
            printed: Round for output to a file, and avoid the names of the user's columns.

        Returns:
            A row per candidate, with its parameters, predictions and `metadata_columns`.
        """
        frame = build_parameter_frame(self.dataset, self.problem.parameters, self.batch.x)
        columns = build_prediction_columns(self.predictions, printed=printed)
        columns |= self.metadata_columns
        if printed and "chance" in columns:
            columns["chance"] = columns["chance"].round(3)
        reserved_names = find_user_columns(self.dataset.columns) if printed else ()
        return append_columns(frame, columns, reserved_names)

    def build_neighbor_table(self) -> pd.DataFrame:
        """Build the table of each candidate's `NEIGHBOR_COUNT` nearest observed points.

        Returns:
            A row per candidate and neighbour, with the neighbour's row numbers, distance, mean
            outcomes and parameters.
        """
        dataset, observations = self.dataset, self.dataset.observed
        distances, neighbor_indices = self._nearest_neighbors
        candidate_count, neighbor_count = neighbor_indices.shape
        indices = neighbor_indices.ravel()
        columns: dict[str, Any] = {
            "recipe": np.arange(1, candidate_count + 1).repeat(neighbor_count),
            "rows": [format_list(observations.get_trial_numbers(index), 5) for index in indices],
            "distance": distances.ravel(),
        }
        replicate_masks = [observations.group_ids == index for index in indices]
        observed_y = dataset.y[observations.trial_indices]
        for outcome, y in zip(dataset.outcomes, observed_y.T, strict=True):
            means = [pd.Series(y[mask]).mean() for mask in replicate_masks]
            columns[f"{outcome.name} measured"] = means
        points = build_parameter_frame(dataset, dataset.parameters, observations.unique_x[indices])
        frame = append_columns(points, columns)
        return frame[[*frame.columns[points.shape[1] :], *points]]

    @cached_property
    def _prediction_intervals(self) -> dict[str, Prediction]:
        return {
            name: predict_interval(surrogate, self.batch.x)
            for name, surrogate in self.context.surrogates.items()
        }

    @cached_property
    def _nearest_neighbors(self) -> tuple[Array, np.ndarray]:
        """The distances, and the indices into `observed.x`, each with a row per candidate."""
        return self.models.applicability.find_nearest(self.batch.x, NEIGHBOR_COUNT)


def build_parameter_frame(
    dataset: Dataset, parameters: tuple[Parameter, ...], x: Array
) -> pd.DataFrame:
    """Decode points as a table.

    Args:
        dataset: Provides the column order and the nuisance parameters, which are omitted.
        parameters: One per column of `x`.
        x: The points, shape (n, d).

    Returns:
        A row per point, with level names in place of category codes.
    """
    frame = to_frame(parameters, x).iloc[:, dataset.table_order]
    return frame.drop(columns=list(dataset.nuisance_names))


def build_prediction_columns(
    predictions: Mapping[str, pd.DataFrame], *, printed: bool = False
) -> dict[str, Array]:
    """Flatten predictions into output columns.

    Args:
        predictions: By outcome name, with the columns of `Prediction`.
        printed: Round each outcome to the third significant digit of its narrowest interval.

    Returns:
        The columns "<outcome> predicted", "<outcome> lower" and "<outcome> upper".
    """
    columns: dict[str, Array] = {}
    for name, frame in predictions.items():
        widths = frame["upper"] - frame["lower"]
        if printed and (widths > 0).any():
            frame = frame.round(2 - math.floor(math.log10(widths[widths > 0].min())))
        columns |= {f"{name} {suffix}": frame[suffix].to_numpy() for suffix in frame}
    return columns


def append_columns(
    frame: pd.DataFrame, columns: Mapping[str, Any], reserved_names: Collection[str] = ()
) -> pd.DataFrame:
    """Append columns to a table without replacing any.

    Args:
        frame: The table, which is not modified.
        columns: The new columns, by name. A name gets trailing underscores until it is unique.
        reserved_names: Names to avoid besides those of `frame`.

    Returns:
        The columns of `frame`, followed by `columns`.
    """
    new_columns: dict[str, Any] = {}
    for name, values in columns.items():
        while name in frame or name in new_columns or name in reserved_names:
            name += "_"
        new_columns[name] = values
    return pd.concat([frame, pd.DataFrame(new_columns, frame.index)], axis=1)


def build_importance_frame(dataset: Dataset, models: SurrogateSet) -> pd.DataFrame:
    """Compute each parameter's normalised total Sobol effect on each outcome.

    Args:
        dataset: Provides the parameter names and their order.
        models: The fitted surrogates.

    Returns:
        A row per parameter and a column per outcome. A column sums to 1, unless it is all 0.
    """
    variances = {name: effects**2 for name, effects in models.total_effects.items()}
    fractions = {name: values / (values.sum() or 1.0) for name, values in variances.items()}
    return pd.DataFrame(fractions, pd.Index(dataset.names, name="input")).iloc[dataset.table_order]
