"""A `TrialSet` validates itself, and has an order that is independent of layout and units."""

from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays

from surrevo import InputError
from surrevo.domain.outcome import Outcome
from surrevo.domain.parameter import Parameter
from surrevo.domain.trial import TrialStatus
from surrevo.domain.trial_set import TrialSet

PARAMETERS = (
    Parameter("a", 0, 3),
    Parameter("b", 0, 3),
    Parameter("c", -1, 6),
    Parameter("solvent", 0, 3, levels=tuple("PQRS")),
)
SLOPES, INTERCEPTS = st.floats(1e-2, 1e3), st.floats(-100, 100)


@st.composite
def generate_trials(draw):
    """Draw trials from a coarse grid, so that replicates and equal columns are frequent."""
    count = draw(st.integers(2, 12))
    x = draw(arrays(float, (count, len(PARAMETERS)), elements=st.integers(0, 3)))
    statuses = draw(arrays("U9", count, elements=st.sampled_from([s.value for s in TrialStatus])))
    y = draw(arrays(float, (count, 2), elements=st.integers(-3, 3)))
    y[statuses != TrialStatus.COMPLETED] = np.nan
    return TrialSet(
        parameters=PARAMETERS,
        outcomes=(Outcome("y"), Outcome("z")),
        x=x,
        y=y,
        censoring=np.zeros_like(y),
        statuses=statuses,
        numbers=np.arange(1, count + 1),
    )


def assert_same_values(actual, expected):
    """Compare all but the trial numbers, which may differ between identical trials."""
    assert actual.parameters == expected.parameters
    for field in ("x", "y", "censoring", "statuses"):
        np.testing.assert_array_equal(getattr(actual, field), getattr(expected, field))


def permute_rows(trials, indices):
    fields = ("x", "y", "censoring", "statuses", "numbers")
    return replace(trials, **{field: getattr(trials, field)[indices] for field in fields})


@given(generate_trials(), st.sampled_from(["x", "y", "censoring", "statuses"]), st.data())
def test_array_with_wrong_shape_is_rejected(trials, field, data):
    array = getattr(trials, field)
    truncated = np.delete(array, 0, axis=data.draw(st.integers(0, array.ndim - 1)))
    with pytest.raises(InputError, match=f"^{field} must have shape"):
        replace(trials, **{field: truncated})


@given(generate_trials(), st.sampled_from([np.nan, np.inf, -np.inf]), st.data())
def test_nonfinite_parameter_value_is_rejected_with_its_location(trials, value, data):
    row, column = (data.draw(st.integers(0, size - 1)) for size in trials.x.shape)
    x = trials.x.copy()
    x[row, column] = value
    with pytest.raises(InputError) as error:
        replace(trials, x=x, numbers=trials.numbers + 100)
    assert (error.value.row, error.value.column) == (row + 101, PARAMETERS[column].name)


@given(generate_trials())
def test_canonical_sort_preserves_each_trial(trials):
    censoring = np.column_stack([trials.numbers % 3 - 1.0, trials.numbers % 2])
    trials = replace(trials, censoring=censoring, standard_errors={"y": trials.numbers / 10})
    result = trials.sort_canonically()
    indices = np.argsort(result.numbers)
    assert [*map(result.get_trial, indices)] == [*map(trials.get_trial, range(len(indices)))]
    np.testing.assert_array_equal(result.censoring[indices], censoring)
    np.testing.assert_array_equal(result.standard_errors["y"], result.numbers / 10)


@given(generate_trials(), st.data())
def test_canonical_sort_is_invariant_to_row_order(trials, data):
    shuffled = permute_rows(trials, data.draw(st.permutations(range(len(trials.x)))))
    assert_same_values(shuffled.sort_canonically(), trials.sort_canonically())


@given(generate_trials(), st.permutations(range(len(PARAMETERS))))
def test_canonical_sort_is_invariant_to_column_order(trials, indices):
    parameters = tuple(PARAMETERS[j] for j in indices)
    shuffled = replace(trials, parameters=parameters, x=trials.x[:, indices])
    assert_same_values(shuffled.sort_canonically(), trials.sort_canonically())


@given(generate_trials(), arrays(float, 4, elements=SLOPES), arrays(float, 4, elements=INTERCEPTS))
def test_canonical_sort_is_invariant_to_units(trials, slopes, intercepts):
    """The first three slopes and intercepts convert the numeric parameters, and the last `y`."""
    x, parameters = trials.x.copy(), list(PARAMETERS)
    for j, parameter in enumerate(PARAMETERS[:3]):
        low, high = slopes[j] * np.array([parameter.low, parameter.high]) + intercepts[j]
        parameters[j] = replace(parameter, low=low, high=high)
        x[:, j] = slopes[j] * x[:, j] + intercepts[j]
    y = slopes[3] * trials.y + intercepts[3]
    actual = replace(trials, parameters=tuple(parameters), x=x, y=y).sort_canonically()
    expected = trials.sort_canonically()
    assert actual.names == expected.names
    assert actual.numbers.tolist() == expected.numbers.tolist()
