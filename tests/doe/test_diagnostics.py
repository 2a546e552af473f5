"""The diagnostics of designs, in Python and from the command."""

import json

import numpy as np
import pandas as pd
import pytest

import surrevo
from surrevo.cli.main import main


def get_diagnostics(names, **options):
    table = surrevo.design(levels={name: [-1, 1] for name in names}, **options)
    return table, table.attrs["diagnostics"]


def test_half_fraction_has_its_textbook_aliases():
    _, diagnostics = get_diagnostics("abcd", count=8)
    assert diagnostics["aliased"] == [["a:b", "c:d"], ["a:c", "b:d"], ["a:d", "b:c"]]
    assert (diagnostics["efficiency"], diagnostics["max_correlation"]) == (1, 0)
    assert get_diagnostics("abc", count=4)[1]["aliased"] == [
        ["a", "b:c"],
        ["b", "a:c"],
        ["c", "a:b"],
    ]


def test_plackett_burman_design_has_partial_aliases():
    _, diagnostics = get_diagnostics("abcdefghijk", count=12)
    assert diagnostics["aliased"] == []
    assert diagnostics["max_interaction_correlation"] == pytest.approx(1 / 3)


def test_interactions_that_batches_hide_are_named():
    _, diagnostics = get_diagnostics("abc", count=8, batches=4)
    assert diagnostics["aliased"] == [["batch", "a:b", "a:c", "b:c"]]


def test_figures_of_a_nonorthogonal_design():
    table, diagnostics = get_diagnostics("abcdef", count=10)
    matrix = np.column_stack([np.ones(10), table])
    assert diagnostics["efficiency"] == pytest.approx(
        np.linalg.det(matrix.T @ matrix / 10) ** (1 / 7)
    )
    assert diagnostics["max_correlation"] == pytest.approx(np.abs(np.triu(table.corr(), 1)).max())
    assert 0.9 < diagnostics["efficiency"] < 1


def test_small_space_filling_design_reports_its_rank():
    table = surrevo.design(bounds=dict.fromkeys("abcdef", (0, 1)), count=4)
    diagnostics = table.attrs["diagnostics"]
    assert (diagnostics["rank"], diagnostics["efficiency"]) == (4, 0)
    assert json.loads(json.dumps(diagnostics, allow_nan=False)) == diagnostics
    assert len(pd.concat([table, table])) == 8


def test_command_prints_diagnostics(capsys):
    flags = ["design", *(f"--bounds={name}=0:10" for name in "abcd"), "--kind=screening"]
    assert main([*flags, "--json"]) == 0
    output, errors = capsys.readouterr()
    assert json.loads(output)["diagnostics"]["terms"] == ["intercept", *"abcd"]
    assert "the D-efficiency is 100%" in errors
    assert "cannot tell these apart: a:b = c:d; a:c = b:d; a:d = b:c." in errors
