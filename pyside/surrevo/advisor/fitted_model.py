"""`FittedModel` and `Suggestions`: the results of `fit` and `suggest`."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from functools import cached_property
from os import PathLike
from pathlib import Path
from typing import Any, Unpack

import numpy as np
import pandas as pd

from surrevo.advisor.loading.dataset import Dataset
from surrevo.advisor.loading.formula_objectives import add_formula_outcomes, check_formula_outcomes
from surrevo.advisor.loading.point_table import (
    PointTable,
    extract_points,
    list_label_names,
    read_point_table,
)
from surrevo.advisor.loading.request import Request, parse_request
from surrevo.advisor.loading.sufficiency import check_not_constant
from surrevo.advisor.pipeline import list_paths, read_candidates
from surrevo.advisor.presentation.answer import Answer
from surrevo.advisor.presentation.findings import build_findings
from surrevo.advisor.presentation.requirements import add_requirement_findings
from surrevo.advisor.presentation.sheets import MODEL_SUFFIXES, check_output
from surrevo.advisor.presentation.tables import (
    BatchPredictions,
    append_columns,
    build_importance_frame,
    build_prediction_columns,
)
from surrevo.advisor.setup import Setup
from surrevo.bayesopt.models.calibration import Quality
from surrevo.bayesopt.models.surrogate_set import SurrogateSet
from surrevo.config.options import (
    ReadKeywords,
    RecommendKeywords,
    TableSource,
    check_keywords,
    select_options,
)
from surrevo.config.requirements import list_formulas
from surrevo.config.schema import to_list
from surrevo.errors import InputError, TooLittleData
from surrevo.formatting import format_list
from surrevo.objective import Array
from surrevo.optimize.optimizer import Optimizer
from surrevo.threads import limit_blas_threads
lazy from surrevo.advisor.persistence.model_file import write_model
lazy from surrevo.advisor.presentation.effects import build_effect_frame, estimate_table_effects


@dataclass(frozen=True, eq=False, repr=False)
class FittedModel:
    """A model of each result of a table. `surrevo.fit` and `surrevo.load` return one.

    Attributes:
        data, models: The trials and their surrogates. These types are internal.
        sources: The files that it was read from, which it never overwrites.
        read_options: How its table was read. They apply to later files too.
    """

    data: Dataset
    models: SurrogateSet
    sources: tuple[Path, ...] = ()
    read_options: Mapping[str, Any] = frozendict()

    @property
    def setup(self) -> Setup:
        """How the table was interpreted."""
        return self.data.setup

    @property
    def qualities(self) -> dict[str, Quality]:
        """The held-out accuracy for each result."""
        return {name: each.calibration.quality for name, each in self.models.surrogates.items()}

    @property
    def quality(self) -> Quality:
        """The held-out accuracy for the first result."""
        return next(iter(self.qualities.values()))

    @cached_property
    @limit_blas_threads()
    def importance(self) -> pd.DataFrame:
        """Fractions of the predicted variance, with a row per input and a column per result."""
        return build_importance_frame(self.data, self.models)

    @cached_property
    @limit_blas_threads()
    def effects(self) -> pd.DataFrame:
        """The effect of each input on each result, and of each pair that clearly interacts.

        The columns are "result", "term" ("a" or "a:b"), "effect" (in the result's units), "lower"
        and "upper" (a 90% interval), and "share" (of the result's variance). A numeric input's
        effect is the mean change from its lowest to its highest value.

        `attrs["ends"][result][term]` has the values that were compared, and
        `attrs["confounded"][result]` the groups of terms that the runs cannot tell apart.
        """
        effects = estimate_table_effects(self.data, self.models.surrogates)
        return build_effect_frame(self.data, effects)

    @limit_blas_threads()
    def suggest(self, **options: Unpack[RecommendKeywords]) -> Suggestions:
        """Propose the next experiments, as `surrevo.suggest` does, without fitting again.

        Args:
            **options: The keywords of `surrevo.suggest` for the goals and the limits on recipes.

        Raises:
            InputError: If an option is invalid, or no point satisfies the constraints.
        """
        check_keywords("suggest", options, RecommendKeywords)
        for column in to_list(options.get("results")):
            self.data.schema.find_outcome(column)
        reading = {**self.read_options, **select_options(options, ReadKeywords)}
        candidates = read_candidates(
            options, self.data.columns, reading, list_label_names(self.models.parameters)
        )
        integers = [*to_list(self.setup.options.get("integers")), *to_list(options.get("integers"))]
        declared = {**options, "integers": integers, "words": self.setup.options.get("words")}
        dataset = add_formula_outcomes(self.data, list_formulas(declared, self.data.schema))
        model = self
        if dataset is not self.data:
            check_formula_outcomes(dataset)
            model = replace(self, data=dataset, models=replace(self.models, trials=dataset))
        request = parse_request(dataset, declared, candidates)
        for objective in request.problem.objectives:
            check_not_constant(dataset, objective.outcome)
        # A file of an earlier format predicts as it did, but its recipes are selected too.
        inflated = {n: replace(each, is_inflated=True) for n, each in model.models.models.items()}
        is_current = all(each.is_inflated for each in model.models.models.values())
        models = model.models if is_current else replace(model.models, models=inflated)
        optimizer = Optimizer.from_problem(request.problem, request.space, models, options)
        return build_suggestions(optimizer, request, model, list_paths(options.get("candidates")))

    def predict(self, settings: TableSource, **reading: Unpack[ReadKeywords]) -> pd.DataFrame:
        """Predict each result, with a 90% interval for one new measurement.

        Args:
            settings: A table with a column for each input.
            **reading: How to read it, if it is a file.

        Returns:
            For each row: "<result> predicted", "<result> lower", "<result> upper" and "support".

        Raises:
            InputError: If a column is missing, or a cell is not a value of its input.
        """
        table, x = self._read_points(settings, reading)
        if np.isnan(x).any():
            index, j = np.argwhere(np.isnan(x))[0].tolist()
            row, name = table.frame.index[index], self.data.names[j]
            message = f"row {row} has no usable value, or an unknown level, for {name!r}"
            raise InputError(message, column=name, row=row)
        return self._predict(x, self._get_nuisance_values(table)).set_axis(table.frame.index)

    def annotate(self, rows: TableSource, **reading: Unpack[ReadKeywords]) -> pd.DataFrame:
        """Return all of `rows`, in order, with the columns of `predict` added where possible.

        Args:
            rows, **reading: As `settings` and `reading` in `predict`. If a row cannot be
                predicted, its "support" gives the cause.

        Raises:
            InputError: If no row can be predicted.
        """
        table, x = self._read_points(rows, reading)
        frame, indices = table.frame, np.arange(len(table.frame))
        if table.table is not None:
            frame = table.table.raw
            indices = frame.index.get_indexer(table.frame.index)
        is_valid, names = ~np.isnan(x).any(axis=1), np.array(self.data.names)
        causes = [
            f"no usable {format_list(names[np.isnan(row)].tolist(), 3)}" for row in x[~is_valid]
        ]
        if not is_valid.any():
            raise InputError(f"no row can be predicted: the first has {causes[0]}")
        added = self._predict(x[is_valid], self._get_nuisance_values(table)[is_valid], printed=True)
        added = added.set_axis(indices[is_valid]).reindex(range(len(frame)))
        added.loc[indices[~is_valid].tolist(), "support"] = causes
        return append_columns(
            frame, {str(name): column.to_numpy() for name, column in added.items()}
        )

    def save(self, path: str | PathLike[str], *, force: bool = False) -> None:
        """Write a .json file that `surrevo.load` reads. It contains the rows that were used.

        Args:
            path: The output file.
            force: Replace a file that surrevo did not write.

        Raises:
            InputError: If `path` cannot be written, or the model has a caller's own regressor.
        """
        path = check_output(path, MODEL_SUFFIXES, self.sources)
        write_model(path, self.data, self.models, force=force)

    def __repr__(self) -> str:
        fits = [f"{name!r} (held-out R² {q.explained:.2f})" for name, q in self.qualities.items()]
        return f"<model of {format_list(fits)} from {len(self.data.observed.y):,} rows>"

    def _read_points(self, source: TableSource, reading: ReadKeywords) -> tuple[PointTable, Array]:
        check_keywords("predict", reading, ReadKeywords)
        options = {**self.read_options, **select_options(reading, ReadKeywords)}
        table = read_point_table(
            source,
            self.data.columns,
            "the settings",
            options,
            list_label_names(self.models.parameters),
        )
        return table, extract_points(table, self.data, self.models.parameters, {})

    def _get_nuisance_values(self, table: PointTable) -> Array:
        """Return a column per parameter: a nuisance's value where a row has one, else NaN."""
        values = np.full((len(table.frame), len(self.data.parameters)), np.nan)
        for j, parameter in enumerate(self.data.parameters):
            if parameter.is_nuisance and parameter.name in table.column_indices:
                values[:, j] = table.encode(parameter, self.data)
        return values

    @limit_blas_threads()
    def _predict(self, x: Array, nuisance_values: Array, *, printed: bool = False) -> pd.DataFrame:
        predictions = self.models.predict(x, nuisance_values)
        frames = {name: pd.DataFrame(each._asdict()) for name, each in predictions.items()}
        support = self.models.applicability.grade_points(x)
        return pd.DataFrame(
            {**build_prediction_columns(frames, printed=printed), "support": support}
        )


@dataclass(frozen=True, eq=False, repr=False)
class Suggestions(Answer):
    """The experiments that `suggest` proposes, with predictions, diagnostics and a verdict.

    `table` has them as a DataFrame. Printing gives a summary, and `explain()` the full text.

    Attributes:
        model: The fitted model, for further calls of `suggest` and `predict`, or to `save`.
    """

    model: FittedModel


def build_suggestions(
    optimizer: Optimizer, request: Request, model: FittedModel, sources: tuple[Path, ...] = ()
) -> Suggestions:
    """Ask `optimizer`, and present its recommendation.

    Args:
        model: Its `models` may be unfitted, and are replaced by the optimiser's.
        sources: Files that were read besides the model's own.
    """
    if (recommendation := optimizer.recommend(request.count)).context is None:
        raise TooLittleData("no goal or requirement has enough results to learn from")
    batch = BatchPredictions(model.data, request, optimizer, recommendation)
    if batch.models is not model.models:
        model = replace(model, models=batch.models)
    findings = add_requirement_findings(build_findings(batch), batch)
    return Suggestions(batch, findings, model.sources + sources, model)
