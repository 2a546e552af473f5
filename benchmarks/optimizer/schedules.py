"""Regret of `Optimizer` when asked one trial at a time with three pending, and in rounds of four.

    python -m benchmarks.optimizer.schedules [--seeds 20] [--noise 0.03] [FUNCTION ...]

Each run starts from no trials and completes 60. Regret is the true value of the best trial so far,
with the optimum as 0 and the median of the box as 1. It is taken after every four results:
"mean" averages these, and "final" is the last. Noise is a fraction of the same scale.

`--set` overrides a constant, as in `--set bayesopt.recommenders.batch.EXPLOIT_PERIOD=1`.
"""

from collections import deque

import numpy as np
import pandas as pd

import surrevo
from benchmarks.harness import create_parser, override_constants, parse_assignments
from benchmarks.suggest.functions import (
    BOUNDARY_FUNCTIONS,
    INTERIOR_FUNCTIONS,
    estimate_regret_scale,
)

FUNCTIONS = INTERIOR_FUNCTIONS | BOUNDARY_FUNCTIONS
TRIAL_COUNT, WORKER_COUNT = 60, 4
BATCH_SIZES = {"rounds": WORKER_COUNT, "pending": 1}


def run_schedule(name: str, batch_size: int, noise: float, seed: int) -> tuple[float, float]:
    """Return the mean and final regret with `WORKER_COUNT` trials running at once."""
    function, dimension = FUNCTIONS[name]
    (optimum, scale), rng = estimate_regret_scale(function, dimension), np.random.default_rng(seed)
    bounds = {f"x{j}": (0.0, 1.0) for j in range(dimension)}
    optimizer = surrevo.Optimizer(minimize="y", bounds=bounds, seed=seed)
    pending, regrets = deque(), []
    while len(regrets) < TRIAL_COUNT:
        while len(pending) < min(WORKER_COUNT, TRIAL_COUNT - len(regrets)):
            pending += optimizer.ask(batch_size)
        for _ in range(batch_size):
            trial = pending.popleft()
            [value] = function(np.array([[trial.params[key] for key in bounds]]))
            optimizer.tell(trial, value + rng.normal(0, noise * scale))
            regrets.append(min((value - optimum) / scale, 1))
    simple_regrets = np.minimum.accumulate(regrets)[WORKER_COUNT - 1 :: WORKER_COUNT]
    return simple_regrets.mean(), simple_regrets[-1]


def main() -> None:
    parser = create_parser(__doc__)
    parser.add_argument("functions", nargs="*", choices=FUNCTIONS, metavar="FUNCTION")
    parser.add_argument("--schedules", nargs="+", choices=BATCH_SIZES, default=list(BATCH_SIZES))
    parser.add_argument("--seeds", type=int, default=20)
    parser.add_argument("--noise", type=float, default=0.0)
    parser.add_argument("--set", action="append", default=[], metavar="MODULE.NAME=VALUE")
    args = parser.parse_args()
    with override_constants(parse_assignments(args.set)):
        records = [
            (name, schedule, seed, *run_schedule(name, BATCH_SIZES[schedule], args.noise, seed))
            for name in args.functions or FUNCTIONS
            for schedule in args.schedules
            for seed in range(args.seeds)
        ]
    runs = pd.DataFrame(records, columns=["function", "schedule", "seed", "mean", "final"])
    print(runs.pivot_table(["mean", "final"], "function", "schedule").round(4), end="\n\n")
    by_seed = runs.groupby(["schedule", "seed"])[["mean", "final"]].mean()
    print(by_seed.groupby("schedule").agg(["mean", "sem"]).round(4))
    if len(args.schedules) > 1:
        ratios = by_seed.loc["pending"].mean() / by_seed.loc["rounds"].mean()
        print("\npending / rounds: mean {mean:.2f}, final {final:.2f}".format(**ratios))


if __name__ == "__main__":
    main()
