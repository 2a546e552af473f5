"""How often the verdict "stop" is wrong, and how often it is withdrawn, in simulated campaigns.

    python -m benchmarks.suggest.stopping [--seeds 6] [--set MAX_DISPERSION=1]

Each campaign has a first design of 12 runs, and then rounds of 5, with noise of 3% of the range.
Each round has a search seed of its own. A round has high regret while the best run's true result
is a tenth of the range or more below the optimum.
"""

from typing import NamedTuple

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
from surrevo.objective import Array

SOLVENTS = list("ABCDEFGHIJKLMNOP")
NOISE_STD, HIGH_REGRET = 0.03, 0.1


def compute_gaussian(x: Array, center: Array, width: float) -> Array:
    return np.exp(-(((x - center) / width) ** 2).sum(axis=1))


def compute_bimodal(x: Array, optimum: Array) -> Array:
    local_peak = 0.7 * compute_gaussian(x, 1 - optimum, 0.5)
    return np.maximum(compute_gaussian(x, optimum, 0.25), local_peak)


PROBLEMS = {
    "wide peak": (5, lambda x, optimum: compute_gaussian(x, optimum, 0.7)),
    "narrow peak": (3, lambda x, optimum: compute_gaussian(x, optimum, 0.2)),
    "two peaks": (3, compute_bimodal),
    "solvents": (2, lambda x, optimum: compute_gaussian(x, optimum, 0.6)),
}
"""The number of numeric parameters, and a function from 0 to 1 with its maximum at `optimum`."""


class RoundRecord(NamedTuple):
    problem: str
    seed: int
    run_count: int
    regret: float
    verdict: str


def simulate_campaign(problem: str, seed: int, round_count: int) -> list[RoundRecord]:
    rng, (dimension, function) = np.random.default_rng(seed), PROBLEMS[problem]
    names = list("abcde"[:dimension])
    optimum = rng.choice([0.2, 0.8], dimension) + rng.normal(0, 0.05, dimension)
    limits = {"bounds": dict.fromkeys(names, (0, 1))}
    limits |= {"levels": {"solvent": SOLVENTS}} if problem == "solvents" else {}
    factors = dict(zip(rng.permutation(SOLVENTS), [1, *rng.uniform(0.1, 0.5, 15)], strict=True))

    def measure_runs(runs: pd.DataFrame) -> pd.DataFrame:
        true_y = function(runs[names].to_numpy(), optimum)
        true_y *= runs["solvent"].map(factors).to_numpy() if "solvent" in runs else 1
        return runs.assign(true_y=true_y, y=true_y + rng.normal(0, NOISE_STD, len(runs)))

    design = surrevo.design(count=12, seed=seed, **limits)
    table, records = measure_runs(design), []
    for index in range(round_count):
        result = surrevo.suggest(table, maximize="y", ignore="true_y", seed=seed + index, **limits)
        regret = 1 - table["true_y"].max()
        records.append(RoundRecord(problem, seed, len(table), regret, result.verdict.action))
        table = pd.concat([table, measure_runs(result.table[list(design)])], ignore_index=True)
    return records


def summarize_rounds(rounds: pd.DataFrame) -> pd.DataFrame:
    """Return counts of rounds for each problem, and their totals."""
    is_stop, has_high_regret = rounds["verdict"] == "stop", rounds["regret"] >= HIGH_REGRET
    next_verdicts = rounds.groupby(["problem", "seed"])["verdict"].shift(-1)
    is_followed = is_stop & next_verdicts.notna()
    indicators = {
        "high regret": has_high_regret,
        "wrong stop": has_high_regret & is_stop,
        "low regret": ~has_high_regret,
        "right stop": ~has_high_regret & is_stop,
        "stop, then a round": is_followed,
        "withdrawn": is_followed & (next_verdicts != "stop"),
    }
    counts = pd.DataFrame(indicators).groupby(rounds["problem"]).sum()
    counts.loc["all"] = counts.sum()
    return counts


def main() -> None:
    parser = create_parser(__doc__)
    add_seed_flags(parser, count=6)
    parser.add_argument("--rounds", type=int, default=10)
    parser.add_argument("--problems", nargs="+", choices=PROBLEMS, default=[*PROBLEMS])
    parser.add_argument(
        "--set",
        action="append",
        default=[],
        metavar="NAME=VALUE",
        help="override a constant of surrevo.bayesopt.analysis.convergence",
    )
    args = parser.parse_args()
    seeds = get_seeds(args)
    with override_constants(parse_assignments(args.set), "surrevo.bayesopt.analysis.convergence"):
        rounds = pd.DataFrame(
            record
            for problem in args.problems
            for seed in seeds
            for record in simulate_campaign(problem, seed, args.rounds)
        )
    print(summarize_rounds(rounds).to_string())
    first_stops = (
        rounds[rounds["verdict"] == "stop"].groupby(["problem", "seed"])["run_count"].min()
    )
    campaign_count = len(args.problems) * len(seeds)
    print(
        f"{len(first_stops)} of {campaign_count} campaigns stopped, "
        f"first after a median of {first_stops.median():g} runs."
    )


if __name__ == "__main__":
    main()
