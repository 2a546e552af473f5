"""The tables of a report. Each point is a column, so that any number of inputs fits on paper."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from surrevo.advisor.presentation.tables import BatchPredictions, build_importance_frame
from surrevo.advisor.presentation.wording import Wording
from surrevo.domain.parameter import Parameter
from surrevo.formatting import format_rows, format_to_precision
from surrevo.optimize.verdict import format_chance

MAX_GRID_COLUMNS = 6
CHANCE_LABEL = "Chance of passing"


class GridCell(NamedTuple):
    """`detail` is shown in small type under `text`."""

    text: str = ""
    detail: str = ""


class GridRow(NamedTuple):
    label: str
    cells: Sequence[GridCell]
    is_result: bool = False


@dataclass(frozen=True)
class Grid:
    """A table whose rows each have a cell for each of `headings`."""

    headings: Sequence[GridCell]
    rows: Sequence[GridRow]

    def split(self) -> list[Grid]:
        """Return tables of at most `MAX_GRID_COLUMNS` headings, without their empty rows."""
        part_count = -(-len(self.headings) // MAX_GRID_COLUMNS)
        parts = []
        for indices in np.array_split(range(len(self.headings)), part_count):
            rows = [row._replace(cells=[row.cells[j] for j in indices]) for row in self.rows]
            rows = [row for row in rows if any(cell.text for cell in row.cells)]
            parts.append(Grid([self.headings[j] for j in indices], rows))
        return parts


def format_prediction(prediction: Sequence[float], *, is_percent: bool) -> GridCell:
    """Format (predicted, lower, upper) to the digits that the interval supports, with no model."""
    if np.isnan(prediction).any():
        return GridCell()
    scale, unit = (100, "%") if is_percent else (1, "")
    predicted, lower, upper = (scale * float(value) for value in prediction)
    precision = (upper - lower) / 3 or abs(predicted) / 100 or 1.0
    texts = [format_to_precision(value, precision) + unit for value in (predicted, lower, upper)]
    return GridCell(texts[0], f"{texts[1]} to {texts[2]}")


def build_candidate_grid(
    batch: BatchPredictions, parameters: Sequence[tuple[int, Parameter]], headings: Sequence[str]
) -> Grid:
    """Return the candidates' `parameters` and predictions, under `headings`."""
    x, metadata = batch.batch.x, batch.metadata_columns
    rows = [
        GridRow(parameter.name, [GridCell(parameter.format_value(value)) for value in x[:, j]])
        for j, parameter in parameters
    ]
    if "candidate row" in metadata:
        rows.append(GridRow("candidate row", [GridCell(str(n)) for n in metadata["candidate row"]]))
    for name, frame in batch.predictions.items():
        is_percent = batch.context.surrogates[name].outcome.is_percent
        cells = [format_prediction(row, is_percent=is_percent) for row in frame.to_numpy().tolist()]
        rows.append(GridRow(f"{name} predicted", cells, is_result=True))
    rows += build_metadata_rows(metadata.get("cost", ()), metadata.get("chance", ()))
    return Grid([*map(GridCell, headings, metadata["purpose"], strict=True)], rows)


def build_metadata_rows(costs: Sequence[float], chances: Sequence[float]) -> list[GridRow]:
    """Return a row for each of the two that is not empty. NaN gives an empty cell."""
    rows = []
    if len(costs):
        cells = [GridCell("" if np.isnan(cost) else f"{cost:.5g}") for cost in costs]
        rows.append(GridRow("cost", cells, is_result=True))
    if len(chances):
        cells = [GridCell("" if np.isnan(each) else format_chance(each)) for each in chances]
        rows.append(GridRow(CHANCE_LABEL, cells, is_result=True))
    return rows


def build_neighbor_grid(
    batch: BatchPredictions, parameters: Sequence[tuple[int, Parameter]], wording: Wording
) -> Grid:
    """Return the nearest observed point of each candidate, with its mean outcomes."""
    observed = batch.observed
    all_distances, all_indices = batch.models.applicability.find_nearest(batch.batch.x, 1)
    distances, indices = all_distances[:, 0], all_indices[:, 0]
    headings = [
        GridCell(
            format_rows(observed.get_trial_numbers(index), 3, wording.trial_noun).capitalize(),
            f"nearest to {wording.label_candidate(candidate_index).lower()}",
        )
        for candidate_index, index in enumerate(indices)
    ]
    rows = [GridRow("distance", [GridCell(f"{distance:.2f}") for distance in distances])]
    for j, parameter in parameters:
        texts = map(parameter.format_rounded, observed.x[indices, j])
        rows.append(GridRow(parameter.name, [*map(GridCell, texts)]))
    for outcome in batch.dataset.outcomes:
        format_value = Parameter(outcome.name, 0, 0, is_percent=outcome.is_percent).format_rounded
        means = observed.means[outcome.name][indices]
        cells = [GridCell("" if np.isnan(mean) else format_value(mean)) for mean in means]
        rows.append(GridRow(f"{outcome.name} measured", cells, is_result=True))
    return Grid(headings, rows)


def build_importance_grid(batch: BatchPredictions) -> Grid:
    """Return each parameter's fraction of the predicted variance of each outcome."""
    frame = build_importance_frame(batch.dataset, batch.models)
    rows = [
        GridRow(str(name), [GridCell(f"{fraction:.0%}") for fraction in fractions])
        for name, fractions in frame.iterrows()
    ]
    return Grid([GridCell(str(name)) for name in frame.columns], rows)
