"""The MILP solver's threads."""

from concurrent.futures import ThreadPoolExecutor

import highspy
import numpy as np

from surrevo.domain.box_space import BoxSpace, Dimension
from surrevo.feasibility.milp import solve_nearest_steps


def solve_trivial_model(thread_count):
    highs = highspy.Highs()
    highs.setOptionValue("output_flag", False)
    highs.setOptionValue("threads", thread_count)
    highs.addVars(1, np.zeros(1), np.ones(1))
    return highs.run()


def solve_nearest_point():
    space, ones = BoxSpace([Dimension("a", 0.0, 5.0, 1.0, 0.0, False)], []), np.ones(1)
    return solve_nearest_steps(space, 3 * ones, ones, is_integer=ones > 0, max_steps=ones).tolist()


def test_solver_uses_a_pool_that_the_caller_has_started():
    with ThreadPoolExecutor(1) as executor:
        assert executor.submit(solve_trivial_model, 2).result() == highspy.HighsStatus.kOk
        assert executor.submit(solve_nearest_point).result() == [3]
