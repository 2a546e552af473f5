"""pygmo's part of `engine/speed.py minimize`, as JSON. It runs on Python 3.14, as pygmo does."""

import json
import runpy
import sys
from pathlib import Path
from types import ModuleType
from typing import Any

import pygmo

from benchmarks.engine.timing import EVALUATIONS, run_on_shifted_functions

PACKAGE = Path(__file__).parents[2] / "pyside/surrevo"


def minimize_with_pygmo(function: Any, box: Any, seed: int) -> float:
    class PointwiseProblem:  # pygmo's GA takes no batch evaluator.
        def fitness(self, x: Any) -> Any:
            return function(x[None])

        def get_bounds(self) -> Any:
            return box.low, box.high

    algorithm = pygmo.algorithm(pygmo.sga(gen=EVALUATIONS // 100 - 1, seed=seed))
    return algorithm.evolve(pygmo.population(PointwiseProblem(), 100, seed=seed)).champion_f[0]


if __name__ == "__main__":
    # The study's own functions, without the package's __init__, which needs Python 3.15.
    sys.modules["surrevo"] = package = ModuleType("surrevo")
    package.__path__ = [str(PACKAGE)]
    functions = runpy.run_path(str(PACKAGE / "studies/surrogate/functions.py"))["FUNCTIONS"]
    print(json.dumps(run_on_shifted_functions({"pygmo sga": minimize_with_pygmo}, functions)))
