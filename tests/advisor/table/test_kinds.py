import pandas as pd
import pytest

from surrevo.advisor.table import read_table

SEQUENCE = range(1, 25)


def read_column(name, cells):
    return read_table(pd.DataFrame({name: list(cells), "b": 0.5, "y": 1.5}))


@pytest.mark.parametrize(
    ("name", "cells", "expected_kind"),
    [
        ("layers", SEQUENCE, "number"),
        ("No. of passes", SEQUENCE, "number"),
        ("batch size", [16, 32, 64] * 8, "number"),
        ("batch", [16, 32, 64] * 8, "number"),
        ("pipe ID", [10, 20, 25] * 8, "number"),
        ("order", [1, 2, 3] * 8, "number"),
        ("NO", [310, 20, 95, 640, 180], "number"),
        ("strength", [*SEQUENCE, *["failed"] * 30], "number"),
        ("lead", [1.5, 2.5, *["<0.1"] * 9], "number"),
        ("Run", SEQUENCE, "identifier"),
        ("StdOrder", reversed(SEQUENCE), "identifier"),
        ("Unnamed: 0", range(24), "identifier"),
        ("", range(24), "identifier"),
        ("", [2557, 308, 1901, 77], "identifier"),
        ("sample_id", [507, 112, 930] * 8, "identifier"),
        ("vial", [f"S-{i:03}" for i in SEQUENCE], "identifier"),
        ("sample", [f"S{i // 3}" for i in SEQUENCE], "identifier"),
        ("made", [f"{i}/01/2024" for i in SEQUENCE], "date"),
        ("made", [f"Jan {i}, 2024" for i in SEQUENCE], "date"),
        ("made", [f"{i}-Mar" for i in SEQUENCE], "date"),
        ("made", pd.date_range("2024-01-01", periods=9, freq="7h", tz="UTC"), "date"),
        ("Date", [45300 + i for i in SEQUENCE], "date"),
        ("start", [f"10:{i:02}" for i in SEQUENCE], "date"),
        ("Comments", ["ok", "redo"] * 12, "notes"),
        ("seen", [f"went cloudy after {i} minutes" for i in SEQUENCE], "notes"),
        ("flag", ["redo", *[""] * 20], "notes"),
        ("solvent", "ABC" * 8, "category"),
        ("oxide", ["TiO2", "Al2O3", "SiO2", "Fe2O3", "ZrO2", "CeO2"], "category"),
        ("steel", ["304", "316L", "430"] * 8, "category"),
        ("mesh", ["<100", ">100"] * 8, "category"),
        ("ratio", ["1:10", "1:20"] * 8, "category"),
        ("blend", ["70/20/10", "50/30/20"] * 8, "category"),
        ("time", ["30 min", "1 h", "2 h"] * 8, "category"),
        ("level", "--+" * 8, "category"),
        ("catalyst_id", ["C1", "C2", "C3"] * 8, "category"),
        ("catalyst_id", [1, 2, 3] * 8, "category"),
        ("stirred", [True, False] * 8, "category"),
    ],
)
def test_kind_is_inferred_from_heading_and_cells(name, cells, expected_kind):
    assert next(iter(read_column(name, cells).kinds.values())) == expected_kind


def test_levels_merge_into_most_frequent_variant():
    table = read_column("a", ["WATER", "water ", "water", "rape  oil", "Rape oil", "n/a", None])
    assert table.frame["a"].dropna().tolist() == ["water"] * 3 + ["rape oil"] * 2
    assert table.bad_cells == ((6, "a", "n/a"), (7, "a", ""))


@pytest.mark.parametrize(
    ("cells", "expected_levels"),
    [
        (["Co", "CO", "Ni", "Co"], ["Co", "CO", "Ni", "Co"]),
        (["Co", "Ni", "CO", "NI"], ["Co", "Ni", "Co", "Ni"]),
        (["No", "Yes", "NO", "No"], ["No", "Yes", "No", "No"]),
    ],
)
def test_chemical_formulas_are_case_sensitive_unless_other_levels_vary_in_case(
    cells, expected_levels
):
    table = read_column("additive", cells * 3)
    assert table.frame["additive"].tolist() == expected_levels * 3
    assert ("tells substances apart" if cells == expected_levels else "merged") in table.notes[0]


@pytest.mark.parametrize("levels", [["Na", "K", "None", "Nd"], ["none", "LiCl"], ["+", "-"]])
def test_valid_levels_are_not_parsed_as_missing(levels):
    assert read_column("a", levels * 3).frame["a"].tolist() == levels * 3


def test_identifiers_preserve_their_text():
    table = read_column("Run no.", ["007", 8, None])
    assert table.frame["Run no."].dropna().tolist() == ["007", "8"]
    assert table.bad_cells == ()
