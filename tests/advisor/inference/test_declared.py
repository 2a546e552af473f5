"""A column in `integers` is declared a parameter exactly as one in `steps` is."""

import pytest

from surrevo.advisor.inference.declared import get_declared_roles
from surrevo.advisor.table import read_table


@pytest.mark.parametrize(
    ("column", "options", "expected_role"),
    [
        ("a", {"maximize": ["y"]}, "input"),
        ("a", {"maximize": ["y"], "inputs": ["b"]}, "input"),
        ("a", {"maximize": ["y / a"]}, "input"),
        ("a", {"maximize": ["y"], "ignore": ["a"]}, "ignored"),
        ("y", {"maximize": ["y"]}, "result"),
    ],
    ids=["plain", "not in inputs", "formula operand", "ignored", "objective"],
)
def test_integers_and_steps_declare_the_same_roles(tables, column, options, expected_role):
    table = read_table(tables.make_table())
    actual = get_declared_roles(table, {**options, "integers": [column]}, ())
    expected = get_declared_roles(table, {**options, "steps": {column: 1}}, ())
    assert actual == expected
    assert actual.roles[column] == expected_role


@pytest.mark.parametrize("options", [{"integers": ["a"]}, {"integers": "a"}, {"steps": {"a": 1}}])
def test_declared_column_is_not_inferred_to_be_a_row_counter(tables, options):
    table = tables.make_table(20).assign(a=range(1, 21))
    assert tables.get_default_answers(table) == {"a": "ignored"}
    setup = tables.infer_setup(table, **options)
    assert (setup.roles["a"], setup.questions) == ("input", ())
