"""A `Parameter` validates itself on construction."""

import math
from dataclasses import replace

import pytest
from hypothesis import given
from hypothesis import strategies as st

from surrevo import InputError
from surrevo.domain.parameter import Parameter

NUMBERS = st.floats(-1e6, 1e6)
INTERVALS = st.lists(NUMBERS, min_size=2, max_size=2, unique=True).map(sorted).map(tuple)
NUMERIC = Parameter("a", 0, 10)
CATEGORICAL = Parameter("a", 0, 1, levels=("P", "Q"))


def assert_rejected(parameter, option, **changes):
    """Assert that `changes` raise an `InputError` that identifies `option` and the parameter."""
    with pytest.raises(InputError, match="'a'") as error:
        replace(parameter, **changes)
    assert (error.value.option, error.value.column) == (option, "a")


@given(INTERVALS)
def test_range_and_bounds_must_be_ordered(interval):
    low, high = interval
    assert Parameter("a", low, high).search_range == interval
    assert replace(NUMERIC, bounds=interval).search_range == interval
    assert_rejected(NUMERIC, "bounds", low=high, high=low)
    assert_rejected(NUMERIC, "bounds", bounds=(high, low))


@given(NUMBERS, st.sampled_from(["low", "high"]))
def test_range_must_not_be_nan(value, field):
    assert_rejected(Parameter("a", value, value), "bounds", **{field: math.nan})


@given(INTERVALS, NUMBERS)
def test_open_bound_gives_ordered_search_range(interval, bound):
    low, high = interval
    assert Parameter("a", low, high, bounds=(bound, None)).search_range == (bound, max(high, bound))
    assert Parameter("a", low, high, bounds=(None, bound)).search_range == (min(low, bound), bound)


@given(st.lists(NUMBERS, min_size=3, max_size=3, unique=True).map(sorted))
def test_fixed_value_must_be_within_bounds(values):
    low, middle, high = values
    for value in values:
        assert replace(NUMERIC, bounds=(low, high), fixed_value=value).search_range == (value,) * 2
    assert_rejected(NUMERIC, "fixed", bounds=(middle, high), fixed_value=low)
    assert_rejected(NUMERIC, "fixed", bounds=(low, middle), fixed_value=high)


@given(st.floats(1e-6, 1e6), st.sampled_from([("step", "steps"), ("tolerance", "tolerance")]))
def test_step_and_tolerance_must_not_be_negative(size, names):
    field, option = names
    for value in 0, size:
        assert getattr(replace(NUMERIC, **{field: value}), field) == value
    assert_rejected(NUMERIC, option, **{field: -size})


@given(st.floats(1e-3, 1e6))
def test_step_must_be_resolvable_at_magnitude_of_range(high):
    assert Parameter("a", 0, high, step=1e-8 * high).is_restricted
    assert_rejected(Parameter("a", 0, high), "steps", step=1e-10 * high)


@given(st.integers(1, 1000), st.floats(0.01, 0.99))
def test_integer_parameter_takes_only_integers(integer, fraction):
    valid = replace(
        NUMERIC, is_integer=True, step=integer, fixed_value=integer, allowed_values=(integer,)
    )
    for step in None, 0, integer + fraction:
        assert_rejected(valid, "steps", step=step)
    assert_rejected(valid, "fixed", fixed_value=integer + fraction)
    assert_rejected(valid, "levels", allowed_values=(integer, integer + fraction))


@given(st.integers(0, 10))
def test_categorical_parameter_rejects_numeric_limits(value):
    assert_rejected(CATEGORICAL, "bounds", bounds=(0, value))
    assert_rejected(CATEGORICAL, "steps", step=value)
    assert_rejected(CATEGORICAL, "tolerance", tolerance=value)
    assert_rejected(CATEGORICAL, "integers", is_integer=True, step=value)


@given(st.integers(0, 10))
def test_nuisance_takes_only_bounds_and_fixed_value(value):
    nuisance = replace(NUMERIC, is_nuisance=True, bounds=(0, 10), fixed_value=value)
    assert nuisance.build_constraints() == []
    assert_rejected(nuisance, "steps", step=value)
    assert_rejected(nuisance, "tolerance", tolerance=value)
    assert_rejected(nuisance, "levels", allowed_values=(value,))
    assert_rejected(nuisance, "same", is_shared=True)
