"""The runs that a design extends."""

from typing import NamedTuple, Self

import numpy as np

from surrevo.advisor.inference.run_table import apply_run_statuses
from surrevo.advisor.loading.dataset import Dataset
from surrevo.advisor.loading.point_table import (
    extract_points,
    list_label_names,
    parse_point_source,
    read_point_table,
)
from surrevo.advisor.setup import Setup
from surrevo.advisor.table.notation import Notation
from surrevo.arrays import Mask
from surrevo.config.options import TableSource
from surrevo.domain.problem import Problem
from surrevo.domain.trial_set import TrialSet
from surrevo.errors import InputError
from surrevo.formatting import format_list, format_rows
from surrevo.objective import Array

_DESCRIPTION = "the existing runs"


class ExistingRuns(NamedTuple):
    """Points of shape (n, d), which of them failed or were dropped, and remarks on their table."""

    x: Array
    is_failed: Mask
    remarks: tuple[str, ...] = ()

    @classmethod
    def create_empty(cls, problem: Problem) -> Self:
        return cls(np.empty((0, len(problem.parameters))), np.empty(0, bool))


def read_existing_runs(source: TableSource, problem: Problem) -> ExistingRuns:
    """Return the rows of `source` that have a usable value for each input that varies.

    Raises:
        InputError: If it is unreadable, lacks such an input, or has no usable row.
    """
    derived_names = {each.name for each in problem.derived}
    inputs = tuple(
        each
        for each in problem.parameters
        if each.name not in derived_names and each.varies and each.fixed_value is None
    )
    names, label_names = [each.name for each in inputs], list_label_names(inputs)
    table, statuses = apply_run_statuses(parse_point_source(source, names, {}, label_names), ())
    points = read_point_table(table, names, _DESCRIPTION, {}, label_names)
    # Bounds have no unit but "%", so any other unit in the cells is taken to be theirs.
    units = {
        n: table.notation.units.get(str(points.get_cells(n).name), "")
        for n in points.column_indices
    }
    units = {name: unit for name, unit in units.items() if unit != "%"}
    units |= {each.name: "%" for each in inputs if each.is_percent}
    ends = TrialSet.create_pending(inputs, (), np.array([[p.low, p.high] for p in inputs]).T)
    dataset = Dataset(
        **vars(ends), setup=Setup(dict.fromkeys(names, "input"), ()), notation=Notation(units=units)
    )
    values = extract_points(points, dataset, inputs, {})
    is_invalid = np.isnan(values)
    is_usable, remarks = ~is_invalid.any(axis=1), []
    if not is_usable.all():
        columns = format_list(np.array(names)[is_invalid.any(axis=0)].tolist())
        cause = f"no usable value, or a level that is not allowed, in {columns}"
        if not is_usable.any():
            raise InputError(f"each of {_DESCRIPTION} has {cause}")
        rows = format_rows(table.frame.index[~is_usable].tolist())
        remarks.append(f"Not counted among {_DESCRIPTION}, for {cause}: {rows}.")
    x = np.tile([float(each.low) for each in problem.parameters], (len(values), 1))
    x[:, [problem.indices[name] for name in names]] = values
    is_failed = table.frame.index.isin(list(statuses))
    return ExistingRuns(x[is_usable], is_failed[is_usable], tuple(remarks))
