"""The size of the plans of `optimize`."""

import pytest

from surrevo.optimize.lookahead import Lookahead


@pytest.mark.parametrize(
    ("worker_count", "planning_seconds", "finished_count", "unfinished_count", "expected"),
    [
        pytest.param(8, 0.01, 50, 5, 3, id="fast plans fill the free workers"),
        pytest.param(8, 0.01, 50, 8, 0, id="fast plans queue nothing"),
        pytest.param(1, 9.0, 50, 1, 0, id="one worker stays sequential"),
        pytest.param(8, 0.5, 50, 8 + 6, 0, id="the queue outlasts a plan"),
        pytest.param(8, 0.5, 50, 8 + 5, 5, id="the queue is refilled for two plans"),
        pytest.param(8, 9.0, 50, 8, 24, id="the workers limit the queue"),
        pytest.param(8, 9.0, 10, 6, 12, id="the results limit the queue"),
    ],
)
def test_plan_size(worker_count, planning_seconds, finished_count, unfinished_count, expected):
    lookahead = Lookahead(worker_count)
    lookahead.add_planning_time(100.0)  # The first is ignored.
    lookahead.add_planning_time(planning_seconds)
    for _ in range(finished_count):
        lookahead.add_evaluation_time(1.0)
    assert lookahead.compute_plan_size(unfinished_count) == expected
