"""The search space that `parse_request` builds from a table and options, without a model."""

import numpy as np
import pandas as pd
import pytest

from surrevo import InputError, draft
from surrevo.advisor.inference.statuses import infer_dataset
from surrevo.advisor.loading.request import parse_request
from surrevo.advisor.table import read_table


def build_dataset(**columns):
    frame = pd.DataFrame(columns)
    table = read_table(frame.assign(y=np.arange(len(frame)) ** 1.5))
    return infer_dataset(table, draft(table, maximize="y", inputs=list(columns)))


def build_space(dataset, **options):
    return parse_request(dataset, {"maximize": "y", **options}, None).space


def sample_uniform(*shape):
    return np.random.default_rng(0).random(shape)


def sample_mixture(component_count, row_count=60):
    fractions = np.random.default_rng(component_count).dirichlet(
        np.ones(component_count), row_count
    )
    return {f"f{component_count}_{j}": column for j, column in enumerate(fractions.T)}


@pytest.fixture(scope="module")
def dataset():
    a, b, c = sample_uniform(3, 30)
    return build_dataset(a=a, b=b, n=6 + 2 * (c * 4).astype(int), kind=["x", "y", "z"] * 10)


@pytest.mark.parametrize(
    ("options", "expected"),
    [
        ({}, (6, 12, 1)),
        ({"steps": {"n": 3}}, (6, 12, 3)),
        ({"steps": {"n": 5}}, (10, 10, 5)),
        ({"bounds": {"n": (6.5, None)}}, (7, 12, 1)),
        ({"bounds": {"n": (1, 21)}, "steps": {"n": 5}}, (1, 21, 5)),
        ({"constraints": ["n == 7"]}, (6, 12, 1)),
        ({"steps": {"n": 0}}, (6, 12, 0.001)),
    ],
)
def test_integer_dimension_has_expected_bounds_and_step(dataset, options, expected):
    dimension = build_space(dataset, **options).dimensions[2]
    assert (dimension.low, dimension.high, dimension.step) == expected


@pytest.mark.parametrize(
    ("levels", "expected_step"),
    [([100, 150, 200], 5), ([0.5, 1, 1.5], 0.05), ([1, 2, 3], 1), ([2, 4, 6, 10, 14], 2)],
)
def test_step_is_inferred_from_observed_values(levels, expected_step):
    assert (
        build_space(build_dataset(a=np.resize(levels, 20), b=sample_uniform(20))).dimensions[0].step
        == expected_step
    )


def test_evenly_spaced_design_does_not_imply_grid():
    dataset = build_dataset(a=np.arange(42, 120, 4), b=sample_uniform(20))
    dimension = build_space(dataset, bounds={"a": (40, 120)}).dimensions[0]
    assert (dimension.low, dimension.high, dimension.step) == (40, 120, 2)


def test_conflict_error_lists_only_conflicting_constraints(dataset):
    constraints = ["n <= 10", "a >= 0.7", "b >= 0.7", "a - b <= 0.5", "a + b == 1"]
    with pytest.raises(InputError, match=r"conflict: a >= 0\.7; b >= 0\.7; a \+ b == 1$"):
        build_space(dataset, constraints=constraints)


def test_conflicting_inferred_sum_is_reported_and_can_be_disabled():
    dataset, fixed = build_dataset(**sample_mixture(2)), {"f2_0": 0.7, "f2_1": 0.7}
    with pytest.raises(InputError, match=r"which every row obeys.*f2_0 held at 0\.7"):
        build_space(dataset, fixed=fixed)
    assert not build_space(dataset, fixed=fixed, keep_sums=False).constraints


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"constraints": ["a >= 2"]}, "a >= 2; a bounded from 0.00"),
        ({"constraints": ["n == 7.5"]}, "n == 7.5; n bounded from 6 to 12 in steps of 1"),
        ({"constraints": ["y <= 2 or a <= 0.5"]}, "require a limit on one result"),
        ({"constraints": ["kind <= 2"]}, "is a category"),
        ({"constraints": ["a <= 2"] * 201}, "the limit is 200"),
        ({"bounds": {"a": (1, 0)}}, "reversed"),
        ({"bounds": {"a": (0, np.inf)}}, "finite"),
        ({"bounds": {"a": 1}}, r"\(low, high\)"),
        ({"bounds": [(0, 1)]}, "must map columns"),
        ({"bounds": {"a": (0, 1)}, "fixed": {"a": 2}}, "outside its bounds"),
        ({"fixed": {"kind": "w"}}, "one of x, y, z"),
        ({"fixed": {"a": np.nan}}, "finite number"),
        ({"fixed": {"a": 1, "A": 2}}, "twice"),
        ({"steps": {"a": -1}}, "at least 0"),
        ({"steps": {"a": 1e-300}}, "too fine"),
        ({"steps": {"a": 5}}, "no value from"),
    ],
)
def test_invalid_option_raises_input_error(dataset, options, message):
    with pytest.raises(InputError, match=message):
        build_space(dataset, **options)
