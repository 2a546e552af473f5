import numpy as np
import pandas as pd
import pytest

from surrevo.advisor.inference.scales import is_log_scaled


def test_unexplained_outlier_is_kept(tables):
    table = tables.make_table(50)
    table.loc[(table.y - 27).abs().idxmin(), "y"] = 72.0
    table.loc[table.y.idxmax(), "y"] = 0.0
    assert tables.get_dropped_rows(table) == []


def test_three_decimal_shifts_do_not_mask_each_other(tables):
    table = tables.make_table(30)
    table["y"] = (table.y**2 / 80).round(1)
    rows = sorted(table.index[table.y.between(25, 60)][:3])
    table.loc[rows, "y"] *= 10
    assert tables.get_dropped_rows(table) == rows


def test_left_decimal_shift_is_detected_in_ten_rows(tables):
    table = tables.make_table(10)
    table.loc[3, "y"] = round(table.y[3]) / 10 + 0.03
    assert tables.get_dropped_rows(table) == [3]
    table.loc[3, "y"] = 4.7
    assert tables.get_dropped_rows(table) == []


def test_outlier_confirmed_by_replicate_is_kept(tables):
    table = tables.make_table(30)
    table.loc[5, "y"] *= 10
    assert tables.get_dropped_rows(table) == [5]
    assert tables.get_dropped_rows(table.iloc[[*range(30), 5]].reset_index(drop=True)) == []


def test_yield_far_above_100_is_a_decimal_shift_in_eight_rows(tables):
    table = tables.make_table(8).rename(columns={"y": "yield"})
    table.loc[(row := table["yield"].idxmax()), "yield"] *= 10
    assert list(tables.infer_setup(table, maximize="yield").reasons["leave_out"]) == [str(row + 1)]


def test_grid_row_equal_to_a_running_total_is_kept(tables):
    grid = pd.MultiIndex.from_product([range(7)] * 2, names=list("ab")).to_frame(index=False)
    assert tables.get_dropped_rows(grid.eval("y = a + b")) == []


def test_trial_with_the_minimum_of_every_column_is_kept(tables):
    columns = {"a": [0.06, 0.1, 0.1, 0.15, 0.06], "y": [0, 71.25, 16.4, 0, 4.81]}
    assert tables.get_dropped_rows(pd.DataFrame(columns)) == []


def test_large_outcome_among_zeros_is_kept(tables):
    table = tables.make_table(30).assign(y=0.0)
    table.loc[[3, 7, 9], "y"] = [1.2, 0.5, 62.0]
    assert tables.get_dropped_rows(table) == []


def test_outcome_far_outside_declared_bounds_is_excluded(tables):
    table = tables.make_table(11)
    table.loc[2, "y"] = 147.3
    assert tables.get_dropped_rows(table) == []
    assert tables.get_dropped_rows(table, bounds={"y": (0, 100)}) == [2]


@pytest.mark.parametrize(("high", "expected"), [(140, [4]), (1000, [])])
def test_parameter_outlier_is_kept_only_within_declared_bounds(tables, high, expected):
    table = tables.make_table(20)
    table.loc[4, "a"] = 850
    assert tables.get_dropped_rows(table, bounds={"a": (40, high)}) == expected


@pytest.mark.parametrize(("last", "expected"), [(100, []), (2800, [11])])
def test_parameter_value_in_a_geometric_series_is_kept(tables, last, expected):
    assert (
        tables.get_dropped_rows(tables.make_table(12).assign(b=[3, 7, 14, *[28] * 8, last]))
        == expected
    )


def test_sparse_additive_column_is_a_parameter(tables):
    table = tables.make_table(30)
    table.insert(0, "g", [None] * 18 + ["LiCl", "KBr"] * 6)
    table.insert(1, "z", [np.nan] * 18 + [3, 8, 1, 5] * 3)
    dataset = tables.load_dataset(table)
    assert (dataset.parameters[0].levels, len(dataset.numbers)) == (("KBr", "LiCl", "none"), 30)
    assert not any("taken for notes" in note for note in dataset.notes)


@pytest.mark.parametrize(
    ("values", "expected"),
    [
        ([0, 0.1, 1, 10], True),
        ([0.1, 25, 50, 75, 100], False),
        (np.linspace(0.001, 1, 500), False),
        ([*np.logspace(-6, 0, 7), *np.linspace(0.002, 0.003, 80)], True),
    ],
    ids=["with zero", "uniform levels", "uniform and dense", "clustered later trials"],
)
def test_parameter_spanning_decades_is_log_scaled(values, expected):
    assert is_log_scaled(np.array(values, float)) == expected
