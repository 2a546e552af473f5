"""A token in an outcome column has a meaning only by default or by declaration."""

import numpy as np
import pytest

from surrevo import InputError
from surrevo.domain.trial import TrialStatus


@pytest.fixture
def make_table_with_token(tables):
    def insert_token(token):
        table = tables.make_table(16).astype({"y": object})
        table.loc[6, "y"] = token
        return table

    return insert_token


@pytest.mark.parametrize(
    ("token", "status", "censoring"),
    [
        ("Failed", TrialStatus.FAILED, 0),
        ("TBD", TrialStatus.PENDING, 0),
        ("", TrialStatus.PENDING, 0),
        ("trace", TrialStatus.COMPLETED, -1),
        ("<LOD", TrialStatus.COMPLETED, -1),
        ("quant.", TrialStatus.COMPLETED, 1),
        (">68", TrialStatus.COMPLETED, 1),
    ],
)
def test_default_token_raises_no_question(tables, make_table_with_token, token, status, censoring):
    dataset = tables.load_dataset(make_table_with_token(token))
    assert (dataset.statuses[6], dataset.censoring[6, 0], dataset.setup.questions) == (
        status,
        censoring,
        (),
    )


@pytest.mark.parametrize("token", ["none", "nil", "BLQ", "skipped", "n.d.", "quantitation failed"])
def test_other_token_raises_a_question_and_never_defaults_to_high(
    tables, make_table_with_token, token
):
    [question] = tables.infer_setup(make_table_with_token(token)).questions
    assert (question.topic, question.subject) == ("word", token)
    assert question.drafted in ("low", "unknown")
    assert "row 7" in str(question)


@pytest.mark.parametrize(
    ("words", "status", "value"),
    [
        ({"FOAMED": "failed"}, TrialStatus.FAILED, np.nan),
        ({"foamed": "pending"}, TrialStatus.PENDING, np.nan),
        ({"foamed": 0}, TrialStatus.COMPLETED, 0),
        ({"foamed": "failed", "y": {"foamed": "2.5"}}, TrialStatus.COMPLETED, 2.5),
    ],
)
def test_declared_token_has_its_meaning(tables, make_table_with_token, words, status, value):
    dataset = tables.load_dataset(make_table_with_token("foamed"), words=words)
    assert (dataset.statuses[6], dataset.setup.questions) == (status, ())
    np.testing.assert_equal(dataset.y[6, 0], value)


def test_declaration_overrides_defaults_and_applies_to_numbers(tables, make_table_with_token):
    assert tables.load_dataset(make_table_with_token("failed"), words={"failed": 0}).y[6, 0] == 0
    assert (
        tables.load_dataset(make_table_with_token(0), words={0: "failed"}).statuses[6]
        == TrialStatus.FAILED
    )


def test_boolean_tokens_are_numeric_only_in_a_boolean_column(tables, make_table_with_token):
    table = make_table_with_token("fail").assign(z=["pass", "fail", "pass"] * 5 + ["pass"])
    dataset = tables.load_dataset(table, results="z")
    assert (dataset.statuses[6], dataset.y[:3, 1].tolist()) == (TrialStatus.FAILED, [1, 0, 1])


def test_invalid_meaning_is_rejected(tables, make_table_with_token):
    with pytest.raises(InputError, match=r"'foamed' can mean failed.*got 'bad'"):
        tables.infer_setup(make_table_with_token("foamed"), words={"foamed": "bad"})
