"""The fraction of BBOB's targets that the GA reaches on a small budget, by `POPULATION_FACTOR`.

    python -m benchmarks.minimize.ga_population [--dims 4 10] [--instances 2]

The population is that factor times the square root of the budget, up to 100. The last factor always
gives 100.
"""

import itertools

import ioh
import numpy as np
import pandas as pd

import surrevo
from benchmarks.harness import create_parser
from benchmarks.minimize.bbob import FIRST_INSTANCE, FUNCTION_IDS, PRECISIONS
from surrevo.optimize import function

FACTORS = (0.6, function.POPULATION_FACTOR, 2.5, 100)
BUDGETS = (100, 500, 2_500)


def measure_success_rate(function_id: int, instance: int, dim: int, budget: int) -> float:
    problem = ioh.get_problem(function_id, instance, dim)
    result = surrevo.minimize(problem, [(-5, 5)] * dim, max_evaluations=budget, seed=instance)
    return float(np.mean(result.fun - problem.optimum.y <= PRECISIONS))


def main() -> None:
    parser = create_parser(__doc__)
    parser.add_argument("--dims", type=int, nargs="+", default=[4, 10])
    parser.add_argument("--instances", type=int, default=2)
    args = parser.parse_args()
    instances, rows = range(FIRST_INSTANCE, FIRST_INSTANCE + args.instances), []
    for factor, dim, budget in itertools.product(FACTORS, args.dims, BUDGETS):
        function.POPULATION_FACTOR = factor
        cases = itertools.product(FUNCTION_IDS, instances)
        success_rate = np.mean([measure_success_rate(*case, dim, budget) for case in cases])
        rows.append({"factor": factor, "dim": dim, "budget": budget, "rate": success_rate})
    print(pd.DataFrame(rows).pivot_table("rate", "factor", ["dim", "budget"]).round(3))


if __name__ == "__main__":
    main()
