"""Errors from inference and loading are located by their attributes."""

import pandas as pd
import pytest

from surrevo import InputError
from surrevo.advisor.history import read_history
from surrevo.advisor.loading.matching import TargetSchema
from surrevo.errors import TooLittleData

SCHEMA = TargetSchema(("a", "b"), ("y",), (), frozendict())


def get_location(error):
    return error.option, error.column, error.row, error.value


@pytest.mark.parametrize(
    ("options", "expected"),
    [
        ({"ignore": "y"}, ("ignore", "y", None, None)),
        ({"trust": 99}, ("trust", None, 99, 99)),
        ({"leave_out": 99}, ("leave_out", None, 99, 99)),
        ({"words": {"foamed": "bad"}}, ("words", "y", None, "bad")),
        ({"errors": {"y": "y"}}, ("errors", "y", None, "y")),
    ],
)
def test_invalid_option_is_located(tables, options, expected):
    with pytest.raises(InputError) as caught:
        tables.infer_setup(tables.make_table(), **options)
    assert get_location(caught.value) == expected


def test_negative_standard_error_is_located(tables):
    table = tables.make_table().assign(sem=1.0)
    table.loc[4, "sem"] = -2.0
    with pytest.raises(InputError) as caught:
        tables.infer_setup(table, errors={"y": "sem"})
    assert get_location(caught.value) == ("errors", "sem", 5, -2.0)


def test_property_table_error_keeps_its_location_under_the_prefix(tables):
    table = tables.make_table()
    table.insert(0, "ligand", ["K", "L"] * 20)
    properties = pd.DataFrame({"name": ["K", "L", "K"], "cone": [145, 170, 182]})
    with pytest.raises(InputError, match=r"^in the properties of 'ligand': ") as caught:
        tables.infer_setup(table, properties={"ligand": properties})
    assert get_location(caught.value) == ("properties", "ligand", 3, "K")


def test_source_task_error_keeps_its_location_under_the_prefix(tables):
    source = tables.make_table().assign(y=["red", "blue"] * 20)
    with pytest.raises(InputError, match=r"^in the history, campaign 1: ") as caught:
        read_history([source], SCHEMA)
    assert get_location(caught.value) == ("history", "y", None, "red")


def test_short_source_task_is_not_reported_as_too_little_target_data(tables):
    with pytest.raises(InputError) as caught:
        read_history([tables.make_table(3)], SCHEMA)
    assert not isinstance(caught.value, TooLittleData)
    assert get_location(caught.value) == ("history", "y", None, None)
