"""The `Document` of a recommendation, of a design, and of predictions for given rows."""

import math
from typing import Any

import numpy as np
import pandas as pd

from surrevo.advisor.loading.dataset import Dataset
from surrevo.advisor.loading.point_table import extract_points, read_point_table
from surrevo.advisor.presentation.document import Document, DocumentRow, Incumbent
from surrevo.advisor.presentation.sheets import build_annotated_sheet
from surrevo.advisor.presentation.tables import BatchPredictions
from surrevo.advisor.presentation.text import Summary
from surrevo.advisor.table import TypedTable
from surrevo.bayesopt.analysis.incumbent import COST_KEY
from surrevo.bayesopt.models.prediction import Prediction
from surrevo.bayesopt.models.surrogate_set import SurrogateSet
from surrevo.domain.levels import format_level
from surrevo.domain.parameter import Parameter
from surrevo.domain.problem import Problem
from surrevo.domain.trial import Purpose
from surrevo.objective import Array
from surrevo.optimize.verdict import Verdict


def build_batch_document(batch: BatchPredictions, summary: Summary, verdict: Verdict) -> Document:
    """Return the content of `summary`, with the numbers of `batch` unrounded."""
    keys = ("purpose", "cost", "chance", "support", "candidate row")
    metadata = {k.replace(" ", "_"): v for k, v in batch.metadata_columns.items() if k in keys}
    rows = [
        DocumentRow(
            row=index + 1,
            parameters=_decode_point(batch.dataset, batch.problem.parameters, point),
            predictions={name: dict(each.iloc[index]) for name, each in batch.predictions.items()},
            nearest_rows=batch.nearest_rows[index],
            **{key: values[index] for key, values in metadata.items()},
        )
        for index, point in enumerate(batch.batch.x)
    ]
    return Document(
        verdict=verdict,
        results=[outcome.name for outcome in batch.dataset.outcomes],
        rows=rows,
        best_measured=[_build_incumbent(batch, key) for key in batch.observed.objective_keys],
        warnings=summary.warnings,
        notes=[*summary.decisions, *summary.notes],
        explanation=[
            summary.title,
            *summary.problem_statement,
            summary.batch_order,
            *summary.findings,
        ],
    )


def build_design_document(table: pd.DataFrame, problem: Problem) -> Document:
    """Return the content of `table`, which `DesignRequest.plan` gave for `problem`."""
    parameters, rows = [each for each in problem.parameters if not each.is_nuisance], []
    for index, cells in enumerate(table.to_dict("records")):
        values = {each.name: _convert_parameter(each, cells[each.name]) for each in parameters}
        first_column = table.columns[0]
        batch = None if first_column in values else cells[first_column]
        rows.append(
            DocumentRow(row=index + 1, batch=batch, purpose=Purpose.DESIGN, parameters=values)
        )
    results = [outcome.name for outcome in problem.outcomes if outcome.formula is None]
    notes, diagnostics = list(table.attrs.get("notes", ())), table.attrs["diagnostics"]
    return Document(results=results, rows=rows, notes=notes, diagnostics=diagnostics)


def build_prediction_document(
    annotated: pd.DataFrame, table: TypedTable, dataset: Dataset, models: SurrogateSet
) -> Document:
    """Return the content of `annotated`, which `FittedModel.annotate` gave for `table`."""
    outcomes, parameters = list(models.surrogates), models.parameters
    point_table = read_point_table(table, dataset.columns, "the settings", {}, ())
    x = extract_points(point_table, dataset, parameters, {})
    points = dict(zip(table.frame.index, x, strict=True))  # A row of units has no point.
    annotated = build_annotated_sheet(annotated, table, dataset.notation, as_numbers=True).frame
    field_count, rows = len(Prediction._fields), []
    # By position, since an added column is renamed if the input has its name.
    input_count = annotated.shape[1] - field_count * len(outcomes) - 1
    names = annotated.columns[:input_count]
    for number, *cells, support in annotated.itertuples(name=None):
        predicted = np.array(cells[input_count:], dtype=float).reshape(-1, field_count)
        inputs = zip(names, cells[:input_count], strict=True)
        point = points.get(number, np.full(len(parameters), np.nan))
        row = DocumentRow(
            row=number,
            parameters=_decode_point(dataset, parameters, point),
            predictions={
                name: Prediction(*values)._asdict()
                for name, values in zip(outcomes, predicted, strict=True)
            },
            support=support,
            cells={name: None if cell == "" else cell for name, cell in inputs},
        )
        rows.append(row)
    return Document(results=outcomes, rows=rows, notes=table.notes)


def _build_incumbent(batch: BatchPredictions, key: str | None) -> Incumbent:
    observed, problem = batch.observed, batch.problem
    index = observed.find_best(key)
    signs = {name: values[index] for name, values in observed.censoring.items()}
    return Incumbent(
        goal="cost" if key == COST_KEY else key,
        rows=observed.get_trial_numbers(index),
        parameters=_decode_point(batch.dataset, problem.parameters, observed.x[index]),
        results={name: means[index] for name, means in observed.means.items()},
        censored={name: "<" if sign < 0 else ">" for name, sign in signs.items() if abs(sign) > 0},
        cost=observed.losses[COST_KEY][index] if problem.cost else None,
        meets_requirements=observed.meets_requirements[index],
    )


def _decode_point(dataset: Dataset, parameters: tuple[Parameter, ...], x: Array) -> dict[str, Any]:
    """Return the parameters in table order, without the nuisances, and with None for NaN."""
    pairs = ((parameters[j], x[j]) for j in dataset.table_order)
    return {
        each.name: None if math.isnan(value) else _convert_parameter(each, each.decode(value))
        for each, value in pairs
        if each.name not in dataset.nuisance_names
    }


def _convert_parameter(parameter: Parameter, value: Any) -> Any:
    """Return a level as text, and a whole number as an int."""
    if parameter.levels:
        return format_level(value)
    return int(value) if float(value).is_integer() and abs(value) < 2**53 else value
