"""An outcome that holds only words raises a question for the value of each."""

import pandas as pd
import pytest

from surrevo import InputError


@pytest.fixture
def make_graded_table(tables):
    def grade_outcome(grades):
        table = tables.make_table()
        return table.assign(y=pd.qcut(table.y, len(grades), labels=grades).astype(str))

    return grade_outcome


@pytest.mark.parametrize(
    "grades",
    [
        ["poor", "fair", "good"],
        ["Bad", "OK", "Good"],
        ["none", "slight", "moderate", "severe"],
        ["fail", "marginal", "pass"],
        ["+", "++", "+++"],
    ],
)
def test_known_grades_default_to_their_ranks(tables, make_graded_table, grades):
    table = make_graded_table(grades)
    ranks = {grade: rank for rank, grade in enumerate(grades, 1)}
    assert tables.get_default_answers(table) == {grade: str(ranks[grade]) for grade in grades}
    assert tables.load_dataset(table).y[:, 0].tolist() == table.y.map(ranks).tolist()


def test_unknown_grades_get_no_rank_and_take_the_answers(tables, make_graded_table):
    values = {"huono": 0, "kohtalainen": 4, "hyvä": 5}
    table = make_graded_table(list(values)).assign(sd=[k / 7 for k in range(40)])
    setup = tables.infer_setup(table)
    assert {each.subject: each.drafted for each in setup.questions} == dict.fromkeys(
        values, "unknown"
    )
    assert setup.columns("input") == ["a", "b"]
    answers = setup.answers({each: str(values[each.subject]) for each in setup.questions})
    dataset = tables.load_dataset(table, **answers)
    assert (dataset.y[:, 0].tolist(), dataset.setup.questions) == (table.y.map(values).tolist(), ())


def test_new_grade_does_not_default_to_a_failure(tables, make_graded_table):
    table = make_graded_table(["poor", "good", "excellent"])
    answers = tables.get_default_answers(table, words={"poor": 1, "good": 2})
    assert answers == {"excellent": "unknown"}


def test_free_text_outcome_is_rejected(tables, make_graded_table):
    with pytest.raises(InputError, match="at most 12 grades, but holds 13 different texts"):
        tables.infer_setup(make_graded_table([f"looks {letter}" for letter in "abcdefghijklm"]))
