"""Checks that a table is neither too large nor too uniform to be modelled."""

from collections.abc import Callable, Sequence

from surrevo.advisor.loading.dataset import Dataset
from surrevo.advisor.setup import Setup
from surrevo.advisor.table import TypedTable
from surrevo.config.options import OBJECTIVE_KEYWORDS
from surrevo.config.schema import to_list
from surrevo.domain.observations import MIN_POINTS
from surrevo.domain.parameter import Parameter
from surrevo.domain.problem import check_outcome_count
from surrevo.errors import InputError, TooLittleData

MAX_ROWS = 100_000
MAX_FEATURES = 200
"""A numeric parameter counts as one feature, and a categorical one as one per level."""
MAX_CELLS = 2_000_000
"""Rows times features."""


def check_size(table: TypedTable, setup: Setup) -> None:
    """Raise `InputError` if the table exceeds a limit. It is quick, so it can precede inference."""
    if (row_count := len(table.frame)) > MAX_ROWS:
        raise InputError(f"the table has {row_count:,} rows; the limit is {MAX_ROWS:,}")
    check_outcome_count(len(setup.results))
    numbers = table.frame[setup.columns("input")].select_dtypes(float)
    ranges = zip(numbers, numbers.min(), numbers.max(), strict=True)
    check_feature_count(
        [Parameter(str(n), low, high) for n, low, high in ranges if high > low], row_count
    )


def check_feature_count(parameters: Sequence[Parameter], row_count: int) -> None:
    count = sum(len(each.levels) or 1 for each in parameters if each.varies)
    if count > MAX_FEATURES:
        widest = max(parameters, key=lambda each: len(each.levels))
        detail = f" ({widest.name!r} has {len(widest.levels):,} levels)" if widest.levels else ""
        raise InputError(
            f"the table has {count:,} inputs and category levels; "
            f"the limit is {MAX_FEATURES}{detail}",
            column=widest.name if widest.levels else None,
        )
    if count * row_count > MAX_CELLS:
        raise InputError(
            f"the table has {row_count:,} rows of {count} inputs and category levels; "
            f"the limit is {MAX_CELLS:,} in all"
        )


def check_outcomes(check: Callable[[str], None], names: list[str], *, allow_sparse: bool) -> None:
    """Raise the first `TooLittleData` of `check`: for any outcome, or if `allow_sparse` all."""
    errors = []
    for name in names:
        try:
            check(name)
        except TooLittleData as error:
            errors.append(error)
    if errors and (not allow_sparse or len(errors) == len(names)):
        raise errors[0]


def check_not_constant(trials: Dataset, name: str) -> None:
    """Raise `TooLittleData` if the outcome `name` has had one nonzero value in every trial."""
    if _is_constant(trials, name):
        raise TooLittleData(f"{name!r} never varies, so there is nothing to learn", column=name)


def _is_constant(trials: Dataset, name: str) -> bool:
    observations = trials.get_observations(name)
    return bool(len(observations.y)) and observations.is_nonzero_constant


def check_outcome_varies(trials: Dataset, name: str) -> None:
    """Raise `TooLittleData` if the observations of the outcome `name` hold no information.

    A constant is accepted unless it is an objective, or nothing else varies or is required.
    """
    observations = trials.get_observations(name)
    if not any(parameter.varies for parameter in trials.parameters):
        raise TooLittleData(f"no input varies, so nothing can explain {name!r}", column=name)
    options = trials.setup.options
    if any(name in to_list(options.get(keyword)) for keyword in OBJECTIVE_KEYWORDS) or (
        not options.get("require") and all(_is_constant(trials, o.name) for o in trials.outcomes)
    ):
        check_not_constant(trials, name)
    if (count := len(observations.unique_x)) < MIN_POINTS:
        points = ["no setting", "one setting", "two different settings"][count]
        raise TooLittleData(f"{name!r} has {points}; it takes {MIN_POINTS} or more", column=name)
