"""`read_table` returns the values that `write_sheets` wrote."""

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from surrevo.advisor.presentation.sheets import Sheet, write_sheets
from surrevo.advisor.table import read_table
from surrevo.advisor.table.notation import Notation
from surrevo.text import format_cell

FRAGMENTS = ["Cl", "é", "x y", "2a", *",;|\"'=+-@#%()[]{}/\\"]
AFFIXES = st.lists(st.sampled_from(FRAGMENTS), max_size=3).map("".join)
TEXTS = st.builds("{}Q{}".format, AFFIXES, AFFIXES).map(format_cell)
"""Column names and levels, normalised as `read_table` returns them."""
NUMBERS = st.one_of(
    st.integers(-5000, 5000).map(float),
    st.integers(-99_999, 99_999).map(lambda n: n / 1000),
    st.floats(1e-12, 1e12).map(lambda x: float(f"{x:.12g}")),
)


@st.composite
def generate_sheet(draw):
    names = draw(st.lists(TEXTS, min_size=4, max_size=4, unique=True))
    count = draw(st.integers(1, 4))
    columns = [
        draw(st.lists(strategy, min_size=count, max_size=count)) for strategy in (NUMBERS, TEXTS)
    ]
    columns += [draw(st.lists(NUMBERS, min_size=count, max_size=count)), [np.nan] * count]
    units = {names[2]: unit} if (unit := draw(st.sampled_from(["", "%", "mg", "°C"]))) else {}
    notation = Notation(draw(st.sampled_from(",;|\t")), draw(st.sampled_from(".,")), units)
    return Sheet(pd.DataFrame(dict(zip(names, columns, strict=True))), notation)


@settings(max_examples=200)
@given(generate_sheet(), st.sampled_from([".csv", ".tsv", ".xlsx"]))
def test_sheet_round_trips(tmp_path_factory, sheet, suffix):
    path = tmp_path_factory.getbasetemp() / f"round trip{suffix}"
    write_sheets(path, {"Recipes": sheet}, force=True)
    actual = read_table(path).frame
    assert list(actual) == list(sheet.frame)
    assert actual.iloc[:, :3].to_numpy().tolist() == [
        [first, level, pytest.approx(second, rel=1e-14)]
        for first, level, second, _ in sheet.frame.to_numpy().tolist()
    ]
