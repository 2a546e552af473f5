import numpy as np
import pandas as pd
import pytest

from surrevo.advisor.table import read_table


def make_csv(heading, cells):
    return f"time,{heading}\n" + "".join(f"{k}.5,{cell}\n" for k, cell in enumerate(cells))


@pytest.mark.parametrize(
    "heading", ["Resin (g)", "Resin [g]", "resin_g", "Resin / g", "RESIN (G)", "Resin （g）"]
)
@pytest.mark.parametrize(
    ("cells", "expected_unit"),
    [(["10.3 g", "9", "8.5", "7"], None), (["10.3", "9 g", "8.5g", "7 g"], "g")],
)
def test_cells_may_state_or_omit_heading_unit(read_text, heading, cells, expected_unit):
    table = read_text(make_csv(heading, cells))
    assert table.frame[heading].tolist() == [10.3, 9, 8.5, 7]
    assert table.notation.units.get(heading) == expected_unit


@pytest.mark.parametrize(
    ("heading", "cells", "expected"),
    [
        ("Resin (g)", ["1", "2 g", "3 mg", "4", "5"], [1, 2, np.nan, 4, 5]),
        ("Resin (g)", ["1", "2", "3 g", "4 g", *["5 mg"] * 3], [1, 2, 3, 4, *[np.nan] * 3]),
        ("Resin (g per kg)", ["1", "2 g", "3", "4"], [1, np.nan, 3, 4]),
        ("Part A (g)", ["1", "2 A", "3", "4"], [1, np.nan, 3, 4]),
        ("Dose (mM)", ["1", "2 mm", "3", "4"], [1, np.nan, 3, 4]),
        ("volume_ml", ["1", "2 mL", "3", "4"], [1, 2, 3, 4]),
        ("Temp (°C)", ["1", "2 °C", "3 C", "<4°C"], [1, 2, 3, 4]),
        ("Yield (%)", ["38.5", "40%", "12.3%", "7", "0%", ">9"], [38.5, 40, 12.3, 7, 0, 9]),
        ("Yield (%)", ["12.3", "40%", "50%", "7%", "<5"], [0.123, 0.4, 0.5, 0.07, 0.05]),
        ("Yield (%)", ["2", "95%", "3"], [2, 95, 3]),
        ("Water (wt%)", ["0.3", "1.2%", "0.5"], [0.3, 1.2, 0.5]),
        ("Yield (%)", ["0.38", "40%", "0.5", "0.6"], [0.38, np.nan, 0.5, 0.6]),
        ("Yield (%)", ["0.38", "40%", "50%", "60%"], [np.nan, 0.4, 0.5, 0.6]),
    ],
)
def test_only_heading_unit_is_equivalent_to_plain_number(read_text, heading, cells, expected):
    table = read_text(make_csv(heading, cells), numbers=[heading])
    np.testing.assert_array_equal(table.frame[heading], expected)


@pytest.mark.parametrize(("stored_value", "expected"), [(0.4, 40), (40, 40)])
def test_percent_format_among_plain_percentages(write_workbook, stored_value, expected):
    def write_percentage(workbook):
        percent_format = workbook.add_format({"num_format": "0%"})
        workbook.worksheets()[0].write(2, 1, stored_value, percent_format)

    rows = [["time", "Yield (%)"], [1, 38.5], [2, 0], [3, 44]]
    table = read_table(write_workbook(write_percentage, runs=rows))
    assert table.frame["Yield (%)"].tolist() == [38.5, expected, 44]


def test_heading_unit_applies_when_column_is_parsed_again():
    table = read_table(pd.DataFrame({"a": [1, 2, 3], "Resin (g)": ["1", "2 g", "3"]}), labels=2)
    assert read_table(table, numbers=2).frame["Resin (g)"].tolist() == [1, 2, 3]
