"""Matching the columns of a target table to those of a source table."""

from hypothesis import given
from hypothesis import strategies as st

from surrevo.advisor.loading.matching import match_columns


def test_columns_match_despite_case_separators_and_missing_unit():
    target_columns = ["temp (°C)", "x1", "flow rate", "time (min)", "Co", "CO"]
    source_columns = ["TEMP", "x10", "flow_rate", "time (h)", "CO", "Co"]
    expected = {"temp (°C)": "TEMP", "flow rate": "flow_rate", "Co": "Co", "CO": "CO"}
    assert match_columns(target_columns, source_columns) == expected


@given(*[st.lists(st.text("aA (1)_", min_size=1, max_size=4), max_size=6, unique=True)] * 2)
def test_matching_is_injective_and_symmetric(target_columns, source_columns):
    matches = match_columns(target_columns, source_columns)
    assert {source: target for target, source in matches.items()} == match_columns(
        source_columns[::-1], target_columns
    )
    assert all(matches[name] == name for name in target_columns if name in source_columns)
