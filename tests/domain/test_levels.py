import pytest

from surrevo.domain.levels import extend_levels, find_levels, sort_levels


@pytest.mark.parametrize(
    ("levels", "cell", "expected"),
    [
        (("007", "012"), 7, 0),
        (("007", "012"), "7", 0),
        (("007", "012"), 12.0, 1),
        (("007", "012"), "07", None),
        (("007", "07"), 7, None),
        (("007", "7"), 7, 1),
        (("1.10", "1.1"), 1.1, 1),
        (("1.1", "A"), "1.10", None),
        (("1e3", "2,4"), 1000, 0),
        (("1e3", "2,4"), 2.4, 1),
        (("1,000", "(1)"), 1, None),
        (("10%", "40 °C"), 0.1, 0),
        (("10%", "40 °C"), 40, 1),
        (("316L", "304"), 316, None),
        (("012345678901234567", "012345678901234568"), 12345678901234568, 1),
        ((7.0, 12.0), "007", 0),
        ((1 / 3, 12.0), "0.3333333333333333", 0),
    ],
)
def test_cell_matches_by_text_and_then_by_unique_value(levels, cell, expected):
    assert find_levels(levels, [cell]) == [expected]


@pytest.mark.parametrize(
    ("levels", "cells", "expected"),
    [
        ((1.1, 1.2), ["1.1", "1.10", "A", "3"], ("1.1", "1.2", "1.10", "3", "A")),
        ((1.0, 2.0), ["1.0", "2.0", "4.0"], (1.0, 2.0, 4.0)),
        ((1.0, 2.0), ["1.0", "4.1", "4.10"], ("1", "2", "4.1", "4.10")),
        ((1.0, 2.0), ["1", "007"], ("1", "2", "007")),
        ((1.0, 2.0), ["3", "A"], (1.0, 2.0, 3.0, "A")),
        (("1.10", "A"), ["1.1", "1.10"], ("1.10", "A", "1.1")),
        (("007", "012"), [7, "12"], ("007", "012")),
    ],
)
def test_listed_levels_stay_distinct(levels, cells, expected):
    assert extend_levels(levels, cells) == expected


@pytest.mark.parametrize(
    "expected", [(2.0, 10.0), ("2.0", "10.0"), ("10", "2"), ("10", "2.0", "A"), ("10 mM", "2 M")]
)
def test_only_respelled_numbers_sort_by_value(expected):
    assert sort_levels(expected[::-1]) == expected
