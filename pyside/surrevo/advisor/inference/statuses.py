"""Deriving each row's status from its cells, where the caller does not know it."""

from collections.abc import Mapping

import numpy as np

from surrevo.advisor.loading.columns import convert_column_types
from surrevo.advisor.loading.dataset import Dataset
from surrevo.advisor.loading.load import UNKNOWN_STATUS, load_dataset, read_outcomes
from surrevo.advisor.setup import Setup
from surrevo.advisor.table import TypedTable
from surrevo.domain.trial import TrialStatus

MIN_CANDIDATE_FRACTION, MIN_CANDIDATE_ROWS = 0.8, 30

type KnownStatuses = Mapping[int, TrialStatus]
"""By row number."""


def is_candidate_list(unmeasured_count: int, row_count: int) -> bool:
    """Return whether so many unmeasured rows list the allowed points, and not pending trials."""
    return unmeasured_count >= max(MIN_CANDIDATE_ROWS, MIN_CANDIDATE_FRACTION * row_count)


def infer_statuses(table: TypedTable, setup: Setup, known: KnownStatuses) -> np.ndarray:
    """Return each row's `TrialStatus` value, or `UNKNOWN_STATUS`. `known` takes precedence."""
    cells = read_outcomes(convert_column_types(table, setup.results, ()), setup).values()
    values, _, is_pending, is_failed = map(np.array, zip(*cells, strict=True))
    declared = np.array([known.get(row, UNKNOWN_STATUS) for row in table.frame.index], dtype=str)
    is_declared = declared != UNKNOWN_STATUS
    is_unmeasured = is_pending.all(axis=0) & ~is_declared
    is_list = is_candidate_list(is_unmeasured.sum(), len(declared))
    return np.select(
        [is_declared, is_failed.any(axis=0), ~np.isnan(values).all(axis=0), is_unmeasured],
        [
            declared,
            TrialStatus.FAILED.value,
            TrialStatus.COMPLETED.value,
            (TrialStatus.CANDIDATE if is_list else TrialStatus.PENDING).value,
        ],
        UNKNOWN_STATUS,
    )


def infer_dataset(
    table: TypedTable,
    setup: Setup,
    known: KnownStatuses = frozendict(),
    *,
    allow_sparse: bool = True,
) -> Dataset:
    """Return `load_dataset` with inferred statuses."""
    return load_dataset(
        table, setup, infer_statuses(table, setup, known), allow_sparse=allow_sparse
    )
