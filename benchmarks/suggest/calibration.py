"""The calibration of intervals and feasibility probabilities, on simulated problems.

    python -m benchmarks.suggest.calibration [--seeds 10]

Coverage is the probability that a measurement of a suggested point is in its 90% interval. The
minimum-cost mix with a required strength is then compared with the true optimum, and predicted
feasibility probabilities with observed frequencies.
"""

import numpy as np
import pandas as pd
from scipy.special import ndtr

import surrevo
from benchmarks.harness import add_seed_flags, create_parser, get_seeds
from surrevo.objective import Array

PROBLEMS = {
    "200 rows, 3 of 30 inputs matter": (
        (200, 30, 2.0),
        lambda x: 80 - 40 * (x[:, 0] - 0.6) ** 2 - 30 * (x[:, 1] - 0.4) ** 2 + 5 * x[:, 2],
    ),
    "50 rows, 3 of 15": ((50, 15, 1.0), lambda x: 10 * np.sin(3 * x[:, 0]) + 6 * x[:, 1] * x[:, 2]),
    "60 noisy rows, 4 of 8": ((60, 8, 0.12), lambda x: -((x[:, :4] - 0.5) ** 2).sum(axis=1)),
    "30 rows of a narrow peak": ((30, 4, 0.5), lambda x: 10 * np.exp(-4 * ((x - 0.4) ** 2).sum(1))),
    "12 rows of a bowl": ((12, 3, 0.04), lambda x: 0.3 * x[:, 0] - ((x - 0.6) ** 2).sum(axis=1)),
}
"""The row count, dimension and noise std, with the function to maximise on the unit cube."""
COST_FORMULA, MIN_STRENGTH = "0.12 * cement + 0.05 * slag", 48


def measure_coverage(name: str, seed: int) -> Array:
    """Return the coverage with `explore=False`, and of exploitation and exploration points."""
    (row_count, dim, noise_std), function = PROBLEMS[name]
    rng = np.random.default_rng(seed)
    x = rng.random((row_count, dim))
    table = (
        pd.DataFrame(x).add_prefix("x").assign(y=function(x) + rng.normal(0, noise_std, row_count))
    )
    final_batch = surrevo.suggest(table, maximize="y", explore=False)

    def compute_row_coverage(suggestions: pd.DataFrame) -> Array:
        true_values = function(suggestions.iloc[:, :dim].to_numpy(float))
        lower_cdf, upper_cdf = (
            ndtr((suggestions[f"y {end}"] - true_values) / noise_std) for end in ("lower", "upper")
        )
        return np.asarray(upper_cdf - lower_cdf)

    exploitation, *exploration = compute_row_coverage(final_batch.model.suggest(maximize="y").table)
    return np.array(
        [compute_row_coverage(final_batch.table).mean(), exploitation, np.mean(exploration)]
    )


def compute_strength(mix: pd.DataFrame) -> Array:
    binder = mix.cement + 0.6 * mix.slag
    return 90 * binder / (binder + 2 * mix.water) + mix.slag / 80


def simulate_mixes(row_count: int, rng: np.random.Generator) -> pd.DataFrame:
    values = rng.uniform([150, 0, 150], [500, 200, 220], (row_count, 3)).round(1)
    table = pd.DataFrame(values, columns=["cement", "slag", "water"])
    return table.assign(strength=compute_strength(table) + rng.normal(0, 1, row_count))


def measure_cost_minimization(seed: int) -> tuple[dict[str, float], pd.DataFrame]:
    rng = np.random.default_rng(seed)
    model = surrevo.fit(simulate_mixes(80, rng), "strength")
    test_mixes = simulate_mixes(200_000, rng)
    requirement = f"strength >= {MIN_STRENGTH}"
    suggestion = model.suggest(cost=COST_FORMULA, require=requirement, count=1).table
    min_cost = test_mixes[compute_strength(test_mixes) >= MIN_STRENGTH].eval(COST_FORMULA).min()
    borderline_mixes = test_mixes[(compute_strength(test_mixes) - MIN_STRENGTH).abs() < 4][:100]
    predictions = model.suggest(
        require=requirement, candidates=borderline_mixes, count=100, explore=False
    ).table
    predictions["passed"] = (
        borderline_mixes.strength[predictions["candidate row"]] >= MIN_STRENGTH
    ).to_numpy()
    metrics = {
        "truly passes": compute_strength(suggestion)[0] >= MIN_STRENGTH,
        "extra cost": suggestion.cost[0] / min_cost - 1,
    }
    return metrics, predictions[["chance", "passed"]]


def main() -> None:
    parser = create_parser(__doc__)
    add_seed_flags(parser, count=10)
    args = parser.parse_args()
    seeds = get_seeds(args)

    for name in PROBLEMS:
        final_batch, exploitation, exploration = np.mean(
            [measure_coverage(name, seed) for seed in seeds], axis=0
        )
        print(
            f"{name}: bets only {final_batch:.0%}, recipe 1 {exploitation:.0%}, "
            f"exploring {exploration:.0%}"
        )
    metrics, predictions = zip(*map(measure_cost_minimization, seeds), strict=True)
    print(pd.DataFrame(metrics).astype(float).agg(["mean", "max"]).round(3))
    all_predictions = pd.concat(predictions)
    bins = pd.cut(all_predictions.chance, [0, 0.1, 0.3, 0.5, 0.7, 0.9, 1], include_lowest=True)
    reliability = all_predictions.groupby(bins, observed=True).agg(["mean", "size"])
    print(reliability.round(2).iloc[:, [0, 2, 3]])


if __name__ == "__main__":
    main()
