"""The time of one warm `ask` and `tell`, compared with Optuna's `GPSampler`.

    python -m benchmarks.optimizer.speed --optuna PYTHON [--seed N]

PYTHON is an interpreter that has Optuna, SciPy and PyTorch. Each optimiser runs on one thread in a
process of its own, is given the same random trials of a noisy function, and makes two untimed
iterations. The figure is the mean wall time of the iterations that follow, so it includes any
periodic refit and both purposes of a trial. The best of a few alternating runs is reported.
"""

import argparse
import os
import subprocess
import sys
import time
import warnings
from collections.abc import Callable

import numpy as np
lazy import optuna

from benchmarks.harness import create_parser
lazy import surrevo

CASES = ((60, 5, 20), (1_000, 12, 12))
"""The numbers of trials, parameters and timed iterations."""
WARM_UP_ITERATIONS = 2

type Function = Callable[[np.ndarray], float]


def make_function(dim: int, rng: np.random.Generator) -> Function:
    """Return a weighted quadratic with one interaction, and noise of about 5% of its std."""
    optimum, weights = rng.uniform(0.2, 0.8, dim), 0.8 ** rng.permutation(dim)
    return lambda x: float(
        (x - optimum) ** 2 @ weights - np.sin(4 * x[0] * x[1]) / 4 + rng.normal(0, 0.01)
    )


def prepare_surrevo(x: np.ndarray, function: Function, seed: int) -> Callable[[], object]:
    names = [f"x{j}" for j in range(x.shape[1])]
    optimizer = surrevo.Optimizer(minimize="y", bounds=dict.fromkeys(names, (0, 1)), seed=seed)
    for point in x:
        optimizer.add_trial(dict(zip(names, point, strict=True)), function(point))

    def run_iteration() -> None:
        [trial] = optimizer.ask()
        optimizer.tell(trial, function(np.array([*trial.params.values()])))

    return run_iteration


def prepare_optuna(x: np.ndarray, function: Function, seed: int) -> Callable[[], object]:
    warnings.simplefilter("ignore")
    optuna.logging.set_verbosity(optuna.logging.ERROR)
    space = {f"x{j}": optuna.distributions.FloatDistribution(0, 1) for j in range(x.shape[1])}
    study = optuna.create_study(sampler=optuna.samplers.GPSampler(seed=seed))
    for point in x:
        params = dict(zip(space, point.tolist(), strict=True))
        study.add_trial(
            optuna.trial.create_trial(params=params, distributions=space, value=function(point))
        )

    def run_iteration() -> None:
        trial = study.ask(space)
        study.tell(trial, function(np.array([trial.params[name] for name in space])))

    return run_iteration


def measure_seconds(optimizer: str, case: int, seed: int) -> float:
    trial_count, dim, iterations = CASES[case]
    rng = np.random.default_rng(seed)
    prepare = {"surrevo": prepare_surrevo, "optuna": prepare_optuna}[optimizer]
    run_iteration = prepare(rng.random((trial_count, dim)), make_function(dim, rng), seed)
    for _ in range(WARM_UP_ITERATIONS):
        run_iteration()
    start = time.perf_counter()
    for _ in range(iterations):
        run_iteration()
    return (time.perf_counter() - start) / iterations


def main() -> None:
    parser = create_parser(__doc__)
    parser.add_argument("--optuna", metavar="PYTHON")
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--repeats", type=int, default=3)
    parser.add_argument("--worker", nargs=2, help=argparse.SUPPRESS)
    args = parser.parse_args()
    if args.worker:
        print(measure_seconds(args.worker[0], int(args.worker[1]), args.seed))
        return
    if not args.optuna:
        parser.error("--optuna is required")

    single_thread_env = dict.fromkeys(
        ["OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS"], "1"
    )

    def run_worker(python: str, optimizer: str, case: int) -> float:
        command = [python, "-m", __spec__.name, f"--seed={args.seed}"]
        command += ["--worker", optimizer, str(case)]
        return float(subprocess.check_output(command, env=os.environ | single_thread_env))

    for case, (trial_count, dim, _) in enumerate(CASES):
        runs = [
            (run_worker(sys.executable, "surrevo", case), run_worker(args.optuna, "optuna", case))
            for _ in range(args.repeats)
        ]
        surrevo_ms, optuna_ms = 1e3 * np.min(runs, axis=0)
        print(
            f"{trial_count:,} x {dim}: surrevo {surrevo_ms:.1f} ms, GPSampler {optuna_ms:.1f} ms, "
            f"{optuna_ms / surrevo_ms:.2f} times as fast",
            flush=True,
        )


if __name__ == "__main__":
    main()
