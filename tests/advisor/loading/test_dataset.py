"""The sum constraints and derived parameters that a `Dataset` gets from its table."""

import numpy as np
import pandas as pd
import pytest

from surrevo import draft
from surrevo.advisor.inference.statuses import infer_dataset
from surrevo.advisor.table import read_table


def build_dataset(**columns):
    frame = pd.DataFrame(columns)
    table = read_table(frame.assign(y=np.arange(len(frame)) ** 1.5))
    return infer_dataset(table, draft(table, maximize="y", inputs=list(columns)))


def sample_uniform(*shape):
    return np.random.default_rng(0).random(shape)


def sample_mixture(component_count, row_count=60):
    fractions = np.random.default_rng(component_count).dirichlet(
        np.ones(component_count), row_count
    )
    return {f"f{component_count}_{j}": column for j, column in enumerate(fractions.T)}


def infer_sum_constraints(**columns):
    return [constraint.text for constraint in build_dataset(**columns).inferred.hard]


def test_two_mixtures_are_inferred_without_unrelated_parameter():
    assert infer_sum_constraints(
        **sample_mixture(2), heat=sample_uniform(60), **sample_mixture(3)
    ) == [
        "f2_0 + f2_1 == 1",
        "f3_0 + f3_1 + f3_2 == 1",
    ]


@pytest.mark.parametrize(("total", "decimals"), [(1, 2), (1, 4), (100, 0), (100, 1)])
def test_sum_is_inferred_despite_rounding(total, decimals):
    columns = {name: (total * x).round(decimals) for name, x in sample_mixture(4).items()}
    assert infer_sum_constraints(heat=sample_uniform(60), **columns) == [
        f"f4_0 + f4_1 + f4_2 + f4_3 == {total}"
    ]


def test_sum_includes_trace_component():
    major, trace = sample_uniform(2, 40)
    assert infer_sum_constraints(a=major, b=2 - major - trace / 1000, c=trace / 1000) == [
        "a + b + c == 2"
    ]


def test_weighted_sum_is_derived_parameter():
    wall, roof = sample_uniform(2, 30)
    dataset = build_dataset(area=wall + 2 * roof, wall=wall, roof=roof)
    assert dataset.setup.options["derived"] == {"area": "wall + 2 * roof"}


def test_sum_is_inferred_from_fewer_rows_than_components():
    [text] = infer_sum_constraints(**sample_mixture(12, row_count=8))
    assert text.count("+") == 11


@pytest.mark.parametrize("row_count", [5, 7, 9, 12, 100])
def test_no_sum_is_inferred_from_random_or_correlated_columns(row_count):
    for seed in range(20):
        a, b, c, d = np.random.default_rng(seed).random((4, row_count))
        assert infer_sum_constraints(a=a.round(2), b=b.round(2), c=c, d=100 - c + d) == []


def test_sum_tolerates_one_violating_row_but_not_many():
    columns = sample_mixture(3)
    columns["f3_0"][5] += 0.2
    assert infer_sum_constraints(**columns) == ["f3_0 + f3_1 + f3_2 == 1"]
    assert "row 6 " in build_dataset(**columns).warnings[0]
    columns["f3_0"][10:22] += 0.2
    assert infer_sum_constraints(**columns) == []
