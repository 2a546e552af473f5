"""The attributes that locate an `InputError`: option, column, row and value."""

import pandas as pd
import pytest

from surrevo.advisor.table import read_table
from surrevo.advisor.table.sizes import LIMITS
from surrevo.errors import InputError

ROWS = [["a", "y"], [1.5, 2], [3, 4], [5, 7]]
CSV_TEXT = "a,y\n1.5,2\n3,4\n5,7\n"


def get_location(error):
    """Return the location attributes of `error` that are not None."""
    attributes = {name: getattr(error, name) for name in ("option", "column", "row", "value")}
    assert error.row is None or type(error.row) is int
    return {name: value for name, value in attributes.items() if value is not None}


@pytest.mark.parametrize(
    ("options", "expected"),
    [
        ({"decimal": ";"}, {"option": "decimal", "value": ";"}),
        ({"header": 0}, {"option": "header", "value": 0}),
        ({"encoding": 3}, {"option": "encoding", "value": 3}),
        ({"encoding": "no-such-codec"}, {"option": "encoding", "value": "no-such-codec"}),
        ({"sheet": 2}, {"option": "sheet", "value": 2}),
        ({"numbers": "z"}, {"option": "numbers", "value": "z"}),
        ({"labels": 9}, {"option": "labels", "value": 9}),
        ({"numbers": "y", "labels": 2}, {"option": "labels", "column": "y", "value": 2}),
    ],
)
def test_invalid_option_is_located(read_text, options, expected):
    with pytest.raises(InputError) as caught:
        read_text(CSV_TEXT, **options)
    assert get_location(caught.value) == expected


@pytest.mark.parametrize(
    ("option", "value"), [("sheet", 1), ("header", False), ("encoding", "ascii")]
)
def test_file_option_with_a_frame_is_located(option, value):
    with pytest.raises(InputError, match=f"got {option}={value!r}") as caught:
        read_table(pd.DataFrame({"a": [1]}), **{option: value})
    assert get_location(caught.value) == {"option": option, "value": value}


@pytest.mark.parametrize(
    ("content", "expected"),
    [
        ("a;y\n120;1\n1.234;2\n", {"option": "decimal", "column": "a", "row": 3, "value": "1.234"}),
        ("temp,400,500\n1,2,3\n4,5,6\n", {"option": "header", "row": 1}),
        (bytes(range(256)) * 9, {"option": "encoding"}),
        ("a,y\n1,2\n3,4,5\n6,7\n", {"row": 3}),
        ('a,y\n1,2\n"3,4\n5,6\n', {"row": 3}),
        (CSV_TEXT + "\nb,z\n1,2\n3,4\n", {"row": 6}),
        ("a,y\n", {}),
    ],
    ids=["decimal", "header", "binary", "field count", "quote", "second table", "no rows"],
)
def test_path_prefix_preserves_location(read_text, table_directory, content, expected):
    with pytest.raises(InputError) as caught:
        read_text(content)
    assert get_location(caught.value) == expected
    assert str(caught.value).startswith(f"{table_directory / 'runs.csv'}: ")


def test_path_prefix_preserves_cause(read_text):
    with pytest.raises(InputError) as caught:
        read_text(b"a,y\n\xff,2\n", encoding="utf-8")
    assert isinstance(caught.value.__cause__, UnicodeDecodeError)


def test_unreadable_source_is_the_value(tmp_path):
    (tmp_path / "empty.csv").touch()
    for source in (tmp_path, tmp_path / "missing.csv", tmp_path / "empty.csv", [[1, 2]]):
        with pytest.raises(InputError) as caught:
            read_table(source)
        assert get_location(caught.value) == {"value": source}


@pytest.mark.parametrize(
    ("unit", "limit", "expected"),
    [("bytes", 5, {"value": len(CSV_TEXT)}), ("characters in a line", 5, {"row": 2, "value": 6})],
)
def test_exceeded_size_is_located(read_text, monkeypatch, unit, limit, expected):
    monkeypatch.setitem(LIMITS, unit, limit)
    with pytest.raises(InputError) as caught:
        read_text(CSV_TEXT)
    assert get_location(caught.value) == expected


@pytest.mark.parametrize(
    ("sheet", "expected"),
    [
        (None, {"option": "sheet"}),
        ("Mian", {"option": "sheet", "value": "Mian"}),
        ("Blank", {"option": "sheet", "value": "Blank"}),
    ],
)
def test_sheet_error_is_located(write_workbook, sheet, expected):
    with pytest.raises(InputError) as caught:
        read_table(write_workbook(Pilot=ROWS, Main=ROWS + ROWS[1:], Blank=[]), sheet=sheet)
    assert get_location(caught.value) == expected


def test_first_uncached_formula_is_located(write_workbook):
    with pytest.raises(InputError) as caught:
        read_table(write_workbook(Runs=[*ROWS, [6, "=A5"], ["=B6", 8]]))
    assert get_location(caught.value) == {"column": "y", "row": 5}


def test_duration_overflow_is_located(write_workbook):
    def edit_workbook(workbook):
        workbook.worksheets()[0].write("B3", 1e12, workbook.add_format({"num_format": "[h]:mm"}))

    with pytest.raises(InputError) as caught:
        read_table(write_workbook(edit_workbook, Runs=ROWS))
    assert get_location(caught.value) == {"row": 3}
