import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

from surrevo.advisor.table import read_table
from surrevo.advisor.table.numbers import parse_number, parse_plain_numbers
from surrevo.errors import InputError


def make_csv(*cells, other_cell="7"):
    return "a;b\n" + "".join(f"{cell};{other_cell}\n" for cell in cells)


@pytest.mark.parametrize(
    ("cells", "expected"),
    [
        (["1,234.5", "1,234", "12,34,567"], [1234.5, 1234, 1234567]),
        (["1.234,5", "1.234", "1.234.567"], [1234.5, 1234, 1234567]),
        (["1\u202f234,5", "1'234.5", "1 234"], [1234.5, 1234.5, 1234]),
        (["0,123", "1,234", ",5"], [0.123, 1.234, 0.5]),
        (["1.5", "2,5", "3."], [1.5, 2.5, 3]),
        (["−1.5", "(2.5)", "3.5-", "+4"], [-1.5, -2.5, -3.5, 4]),
        (["1.234E+03", "1,5e-3", "2.0D+01"], [1234, 0.0015, 20]),
        (["12.3%", "7 %", "0"], [0.123, 0.07, 0]),
        (["$1,200.50", "-$3", "4 €", "5"], [1200.5, -3, 4, 5]),
        (["5.1 ± 0.2", "6+/-1"], [5.1, 6]),
        (["25 °C", "30°C", "-5 °C"], [25, 30, -5]),
        (["１２．５", "3\u200b"], [12.5, 3]),
    ],
)
def test_number_formats_are_parsed(read_text, cells, expected):
    assert read_text(make_csv(*cells)).frame["a"].tolist() == expected


@pytest.mark.parametrize(
    "invalid_text",
    [
        "",
        "n/a",
        "<LOD",
        "<5 g",
        "inf",
        "1e999",
        "#DIV/0!",
        "ca. 5",
        "5 g",
        "5%",
        "10²",
        "1_0",
        "3-5",
    ],
)
def test_invalid_cell_is_reported_and_column_remains_numeric(read_text, invalid_text):
    table = read_text(make_csv("1.5", invalid_text, "2", "4"))
    assert table.kinds["a"] == "number"
    assert table.bad_cells == ((3, "a", invalid_text),)
    np.testing.assert_array_equal(table.frame["a"], [1.5, np.nan, 2, 4])


def test_ambiguous_number_requires_inferred_mark_or_decimal_option(read_text):
    cells = ("120", "1.234")
    with pytest.raises(InputError, match=r"row 3, column 'a': '1.234' could be 1.234 or 1234; set"):
        read_text(make_csv(*cells))
    for mark, expected in ((".", 1.234), (",", 1234)):
        assert read_text(make_csv(*cells), decimal=mark).frame["a"][3] == expected
        assert read_text(make_csv(*cells, other_cell=f"0{mark}5")).frame["a"][3] == expected
    assert read_text(make_csv(*cells).replace(";", ",")).frame["a"][3] == 1.234


def test_mistyped_decimal_mark_is_not_parsed_as_thousands_separator(read_text):
    with pytest.raises(InputError, match=r"row 4.*'1,234' could be"):
        read_text(make_csv("0.987", "1.105", "1,234"))


def test_decimal_option_contradicted_by_column_is_rejected(read_text):
    with pytest.raises(InputError, match="contradict the decimal option"):
        read_text(make_csv("0.987", "1.105"), decimal=",")


@given(
    st.text("0123456789.,+-eE", min_size=1, max_size=9)
    | st.from_regex(r"\A-?[0-9]{1,4}[.,][0-9]{3}\Z")
)
def test_fast_path_matches_full_parser(text):
    actual, expected = parse_plain_numbers([text]), parse_number(text)
    if actual is None:
        assert expected is None or text.endswith("-") or text.count(".") + text.count(",") > 1
    else:
        np.testing.assert_array_equal(actual[:, 0], expected[:2])


@given(
    st.lists(st.floats(allow_nan=False, allow_infinity=False), min_size=1, max_size=8),
    st.sampled_from([",.", ";,", "\t.", "\t,", " .", "|."]),
)
def test_floats_round_trip_bit_for_bit(read_text, values, separators):
    frame = pd.DataFrame({"a": values, "b": 0.5})
    text = frame.to_csv(index=False, sep=separators[0], decimal=separators[1])
    for table in (read_text(text), read_table(frame), read_table(frame.map(repr))):
        assert table.frame["a"].to_numpy().tobytes() == np.array(values).tobytes()


@given(
    st.lists(st.integers(-(10**11), 10**11), min_size=1), st.sampled_from([",.", ".,", " ,", "'."])
)
def test_numbers_with_thousands_separators_round_trip(read_text, cents, separators):
    cells = [f"{cent / 100:,.2f}".translate(str.maketrans(",.", separators)) for cent in cents]
    assert read_text(make_csv(*cells)).frame["a"].tolist() == [cent / 100 for cent in cents]
