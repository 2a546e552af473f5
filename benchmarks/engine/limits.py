"""Upper bounds on the speed-up over the Java reference driver, from runs that do less work."""

from functools import partial
from itertools import product

import numpy as np
import pandas as pd
from scipy.stats import gmean

from benchmarks.engine.study import ALGORITHMS, SETTINGS, STUDY
from benchmarks.engine.timing import measure_median_ms
from surrevo.jvm.jenetics import evolve
from surrevo.objective import Array, Fitness
from surrevo.studies.crosscheck import WARM_UP_RUN_COUNT, Case, make_cases, warm_up_engine
from surrevo.studies.reference import create_java_fitness
from surrevo.studies.surrogate import FUNCTIONS
from surrevo.surrogate import MODES
from surrevo.threads import limit_blas_threads


def create_partial_fitnesses(case: Case) -> dict[str, dict[str, Fitness]]:
    """Return, for each mode, its fitness and cheaper ones that omit parts of it."""
    vectors = np.ascontiguousarray(case.surrogate.model.vectors.T)
    weights = case.surrogate.model.weights
    shape = (STUDY.population, len(weights))
    exponents = -np.random.default_rng(0).random(shape)
    single_precision = exponents.astype(np.float32)

    def compute_product(points: Array) -> Array:
        return np.vecdot(points @ vectors, weights)

    def compute_product_and_exp(exponents: Array, points: Array) -> Array:
        np.exp(exponents[: len(points)])
        return compute_product(points)

    return {
        "standard": {
            "no computation": lambda points: points[:, 0],
            "complete": MODES["standard"](case.surrogate, case.goal),
        },
        "predicted": {
            "product only": compute_product,
            "product, float32 exp": partial(compute_product_and_exp, single_precision),
            "product, float64 exp": partial(compute_product_and_exp, exponents),
            "complete": MODES["predicted"](case.surrogate, case.goal),
        },
    }


@limit_blas_threads()
def measure_limits() -> pd.DataFrame:
    """ms per run with parts of the fitness omitted, beside the complete fitness in Java."""
    cases = make_cases(STUDY, SETTINGS, len(FUNCTIONS))
    warm_up_engine(cases[0], ALGORITHMS * WARM_UP_RUN_COUNT)
    rows = []
    for case, algorithm in product(cases, ALGORITHMS):
        for mode, fitnesses in create_partial_fitnesses(case).items():
            java = create_java_fitness(mode, case.surrogate, case.goal, case.function)
            java_ms = measure_median_ms(partial(java.evolve, case.box, algorithm, seed=0), 3)
            for name, fitness in fitnesses.items():
                run_search = partial(evolve, fitness, case.box, algorithm, seed=0)
                rows.append((mode, name, measure_median_ms(run_search, 3), java_ms))
    table = pd.DataFrame(rows, columns=["mode", "fitness", "python_ms", "java_ms"])
    times = table.groupby(["mode", "fitness"], sort=False).agg(gmean).reset_index()
    return times.assign(ratio=times["java_ms"] / times["python_ms"])
