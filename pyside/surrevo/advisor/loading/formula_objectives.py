"""The value in each row of a goal or required formula, such as "2 * taste - 0.1 * fat"."""

from collections.abc import Iterable

import numpy as np

from surrevo.advisor.loading.dataset import Dataset
from surrevo.advisor.loading.sufficiency import check_outcome_varies
from surrevo.config.derived import parse_formula_outcome
from surrevo.errors import TooLittleData


def add_formula_outcomes(dataset: Dataset, texts: Iterable[str]) -> Dataset:
    """Return `dataset` with an outcome for each formula in `texts` that it does not have yet."""
    for text in [text for text in texts if text not in dataset.schema.by_name]:
        dataset = dataset.with_formula_outcome(parse_formula_outcome(text, dataset.schema))
    return dataset


def check_formula_outcomes(dataset: Dataset, *, has_history: bool = False) -> None:
    """Raise `TooLittleData` if one cannot be modelled. With history, a single row is enough."""
    for text in [outcome.name for outcome in dataset.outcomes if outcome.formula is not None]:
        if np.isnan(dataset.y[:, dataset.get_outcome_index(text)]).all():
            raise TooLittleData(f"no row has all that the formula {text!r} takes", value=text)
        if not (observations := dataset.get_observations(text)).is_insufficient:
            check_outcome_varies(dataset, text)
        elif not has_history:
            message = f"only {len(observations.y)} rows have all that the formula {text!r} takes"
            raise TooLittleData(message, value=text)
