import pytest
from hypothesis import given
from hypothesis import strategies as st

from surrevo.advisor.table import find_column
from surrevo.errors import InputError
from surrevo.names import make_unique_names

NAMES = ["t", "T", "Water (kg)", "Water ratio", "Size (µm)", "400", "Concrete strength (MPa)"]


@pytest.mark.parametrize(
    ("reference", "expected_index"),
    [
        ("t", 0),
        (" T ", 1),
        ("water  (KG) ", 2),
        ("size(μm)", 4),
        ("con", 6),
        ("400", 5),
        (1, 0),
        ("3", 2),
        (-1, 6),
        ("-2", 5),
    ],
)
def test_find_column_resolves_reference(reference, expected_index):
    assert find_column(NAMES, reference) == NAMES[expected_index]


@pytest.mark.parametrize(
    ("reference", "message"),
    [
        ("water", r"ambiguous; it could be 'Water \(kg\)', 'Water ratio'"),
        ("strength", "the nearest are 'Concrete strength"),
        ("szie", "the nearest are 'Size"),
        (0, "use 1 to 7"),
        (8, "use 1 to 7"),
        (400, "write '400'"),
        ("", "name or position"),
        (True, "name or position"),
    ],
)
def test_find_column_rejects_invalid_reference(reference, message):
    with pytest.raises(InputError, match=message):
        find_column(NAMES, reference)


@given(st.lists(st.sampled_from(["", "a", "A", "a_2", "x1", "x2"]), max_size=8))
def test_generated_names_are_unique_and_resolvable(headings):
    names = make_unique_names(headings)
    assert len(set(names)) == len(headings)
    assert [find_column(names, name) for name in names] == names
    assert all(names[headings.index(heading)] == heading for heading in headings if heading)
