"""The failure rate and the best objective value, on problems with a region of failing trials.

    python -m benchmarks.suggest.failures [--problems NAME ...] [--seeds 8] [--set NAME=VALUE ...]

`strength` and `cost` are noisy campaigns of `suggest`, with a first design of 12 runs in five
inputs, and then 6 rounds of 5. A twentieth of the box fails, beside the optimum. A failed run has
no strength, but still has a viscosity. The first design does not count toward the failure rate.

The others are noise-free, and get 30 trials from an `Optimizer`, one at a time. The optimum is on
the boundary of the failing region, except in `bowl`, where it is far from that region.

A score is the true objective of the best trial that succeeded, as a fraction of the optimum.
"""

import math
from collections.abc import Callable, Mapping
from functools import partial
from typing import Any

import numpy as np
import pandas as pd

import surrevo
from benchmarks.harness import (
    add_seed_flags,
    create_parser,
    get_seeds,
    override_constants,
    parse_assignments,
)

NAMES = list("abcde")
BOUNDS = dict.fromkeys(NAMES, (0, 1))
TRIAL_COUNT = 30
ROTOR_WEIGHTS, ROTOR_RADIUS = np.array([1.0, 0.8, 0.6, 0.4]), 1.2

type Params = Mapping[str, Any]
type Simulator = Callable[[Params], dict[str, float]]
"""Returns a `score` whose feasible maximum is 1, or NaN if the trial fails."""


def is_failure(runs: pd.DataFrame) -> pd.Series:
    return runs.a + runs.b > 2 - np.sqrt(0.1)


def compute_strength(runs: pd.DataFrame) -> pd.Series:
    """Return the true strength, which increases toward the failing corner."""
    cure = np.minimum((runs.a + runs.b) / (2 - np.sqrt(0.1)), 1) ** 2
    return cure * np.exp(-3 * (runs.c - 0.4) ** 2 - 2 * (runs.d - 0.6) ** 2)


def run_campaign(seed: int, **options: Any) -> tuple[float, float]:
    """Return the fraction of the suggested trials that failed, and the score."""
    rng = np.random.default_rng(seed)

    def measure_runs(runs: pd.DataFrame) -> pd.DataFrame:
        noisy = (compute_strength(runs) + rng.normal(0, 0.03, len(runs))).astype(object)
        viscosity = (runs.d + runs.e) / 2 + rng.normal(0, 0.02, len(runs))
        return runs.assign(strength=noisy.mask(is_failure(runs), "failed"), viscosity=viscosity)

    table = measure_runs(surrevo.design(bounds=BOUNDS, count=12, seed=seed))
    for _ in range(6):
        suggestions = surrevo.suggest(table, bounds=BOUNDS, seed=seed, **options).table[NAMES]
        table = pd.concat([table, measure_runs(suggestions)], ignore_index=True)
    return is_failure(table[12:]).mean(), compute_strength(table[~is_failure(table)]).max()


def simulate_beam(params: Params) -> dict[str, float]:
    """The beam buckles if it is over 6 times as high as wide. The lightest one is just stable."""
    width, height = params["width"], params["height"]
    if height > 6 * width:
        return {"mass": math.nan}
    modulus, density = {"steel": (200, 7.8), "aluminium": (70, 2.7)}[params["metal"]]
    return {"mass": density * width * height, "sag": 5e4 / (modulus * width * height**3)}


def simulate_reactor(params: Params) -> dict[str, float]:
    """The reaction runs away beyond a plane. The highest rate is on it, at a feed of 2/3."""
    feed, heat = params["feed"], params["heat"]
    if heat + feed / 2 > 1.1:
        return {"rate": math.nan}
    activity = {"P": 0.7, "Q": 1.0, "R": 0.5}[params["catalyst"]]
    return {"rate": activity * feed * math.exp(3 * heat - 4 * (params["acid"] - 0.3) ** 2)}


def simulate_rotor(params: Params) -> dict[str, float]:
    """The power is linear in four loads, and the rotor bursts outside a sphere."""
    loads = np.array([params[name] for name in "abcd"])
    return {"power": ROTOR_WEIGHTS @ loads if np.linalg.norm(loads) <= ROTOR_RADIUS else math.nan}


def simulate_bowl(params: Params) -> dict[str, float]:
    """A third of the box fails, away from the peak."""
    x = np.array([params[name] for name in "abcd"])
    height = math.exp(-3 * np.sum((x - [0.3, 0.4, 0.7, 0.5]) ** 2))
    return {"height": height if x[0] + x[1] <= 1.2 else math.nan}


def run_optimizer(
    simulate: Simulator, optimum: float, seed: int, **options: Any
) -> tuple[float, float]:
    """Return the fraction of the trials that failed, and the score."""
    optimizer = surrevo.Optimizer(seed=seed, **options)
    best = optimizer.optimize(simulate, TRIAL_COUNT)
    ratio = best.outcomes[options.get("maximize") or options["minimize"]] / optimum
    failure_rate = (optimizer.trials.status == "failed").mean()
    return failure_rate, ratio if "maximize" in options else 1 / ratio


PROBLEMS: dict[str, Callable[[int], tuple[float, float]]] = {
    "strength": partial(run_campaign, maximize="strength", results="viscosity"),
    "cost": partial(
        run_campaign, require=["strength >= 0.9", "viscosity <= 0.7"], cost="a + c + d"
    ),
    "beam": partial(
        run_optimizer,
        simulate_beam,
        2.7 * 6 * math.sqrt(5e4 / (70 * 6**3)),
        minimize="mass",
        require="sag <= 1",
        bounds={"width": (1, 5), "height": (2, 15)},
        levels={"metal": ["steel", "aluminium"]},
    ),
    "reactor": partial(
        run_optimizer,
        simulate_reactor,
        2 / 3 * math.exp(3 * (1.1 - 1 / 3)),
        maximize="rate",
        bounds=dict.fromkeys(["feed", "heat", "acid"], (0, 1)),
        levels={"catalyst": list("PQR")},
    ),
    "rotor": partial(
        run_optimizer,
        simulate_rotor,
        ROTOR_RADIUS * float(np.linalg.norm(ROTOR_WEIGHTS)),
        maximize="power",
        bounds=dict.fromkeys("abcd", (0, 1)),
    ),
    "bowl": partial(
        run_optimizer, simulate_bowl, 1.0, maximize="height", bounds=dict.fromkeys("abcd", (0, 1))
    ),
}


def main() -> None:
    parser = create_parser(__doc__)
    parser.add_argument("--problems", nargs="+", choices=PROBLEMS, default=list(PROBLEMS))
    add_seed_flags(parser, count=8)
    parser.add_argument(
        "--set",
        nargs="+",
        default=[],
        metavar="NAME=VALUE",
        help="override constants of surrevo.bayesopt.acquisition.context",
    )
    args = parser.parse_args()
    overrides = parse_assignments(args.set)
    seeds = get_seeds(args)
    for name in args.problems:
        with override_constants(overrides, "surrevo.bayesopt.acquisition.context"):
            failure_rates, scores = np.array([PROBLEMS[name](seed) for seed in seeds]).T
        error = scores.std(ddof=1) / math.sqrt(len(scores))
        print(
            f"{name:9} {failure_rates.mean():4.0%} failed, score {scores.mean():.3f} ± {error:.3f},"
            f" worst {scores.min():.3f}",
            flush=True,
        )


if __name__ == "__main__":
    main()
