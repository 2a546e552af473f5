"""Nonlinear constraints, robust optimisation and operating windows, on simulated processes.

    python -m benchmarks.suggest.robustness [--seeds 20]

Gain is the true objective of the first suggestion, normalised to 0 at the median of the feasible
points and 1 at their maximum. A pass rate is the fraction of the input perturbations for which the
true outcomes satisfy the outcome constraints.
"""

from collections.abc import Callable
from typing import Any

import numpy as np
import pandas as pd

import surrevo
from benchmarks.harness import add_seed_flags, create_parser, get_seeds
from surrevo.objective import Array

type Simulator = Callable[[pd.DataFrame], dict[str, pd.Series]]

BOUNDS = {"speed": (1000, 4000), "anneal": (60, 160), "dose": (0.5, 3)}
RELATIVE_NOISE_STD = 0.03
"""As a fraction of each outcome's standard deviation."""


def simulate_film(points: pd.DataFrame) -> dict[str, pd.Series]:
    dryness = np.log(points.speed / 1000) + 2.2 * np.tanh((points.anneal - 60) / 70)
    return {"y": dryness - (points.dose - 1 - points.anneal / 160) ** 2}


def simulate_cure(points: pd.DataFrame) -> dict[str, pd.Series]:
    """Return a response with a narrow global maximum and a wide, lower plateau."""
    scaled_anneal, dose_penalty = (points.anneal - 60) / 100, ((points.dose - 1.8) / 1.6) ** 2
    ridge = np.exp(-(((scaled_anneal - 0.2) / 0.09) ** 2))
    plateau = np.exp(-(((scaled_anneal - 0.7) / 0.2) ** 4))
    return {"y": (1.3 * ridge + plateau) * (1 - dose_penalty)}


def simulate_drying(points: pd.DataFrame) -> dict[str, pd.Series]:
    """Return a quality y that peaks in `anneal`, and a moisture z that rises with `humidity`."""
    moisture = points.dose * (0.5 + points.humidity / 50) * np.exp(-(points.anneal - 60) / 60)
    return {
        "y": 70 + 8 * points.dose - ((points.anneal - 90) / 15) ** 2 - points.humidity / 20,
        "z": moisture,
    }


def sample_points(bounds: dict[str, Any], count: int, rng: np.random.Generator) -> pd.DataFrame:
    return pd.DataFrame({name: rng.uniform(*limits, count) for name, limits in bounds.items()})


def simulate_trials(
    simulate: Simulator, bounds: dict[str, Any], count: int, seed: int
) -> pd.DataFrame:
    table = sample_points(bounds, count, rng := np.random.default_rng(seed)).round(2)
    noisy = {
        name: y + rng.normal(0, RELATIVE_NOISE_STD * y.std(), count)
        for name, y in simulate(table).items()
    }
    return table.assign(**noisy)


def is_feasible(simulate: Simulator, points: pd.DataFrame, require: list[str]) -> Array:
    return pd.DataFrame(simulate(points)).eval(" and ".join(require)).to_numpy()


def score_constrained(constraint: str, seed: int) -> dict[str, float]:
    table = simulate_trials(simulate_film, BOUNDS, 50, seed)
    suggestions = surrevo.suggest(
        table, maximize="y", bounds=BOUNDS, constraints=constraint, seed=seed
    ).table
    feasible_points = sample_points(BOUNDS, 400_000, np.random.default_rng(0)).query(constraint)
    median, maximum = simulate_film(feasible_points)["y"].agg(["median", "max"])
    gain = (simulate_film(suggestions)["y"][0] - median) / (maximum - median)
    return {"violations": (~suggestions.eval(constraint + " * (1 + 1e-11)")).sum(), "gain": gain}


def score_robust(
    simulate: Simulator, row_count: int, seed: int, **options: Any
) -> dict[str, float]:
    rng, bounds = np.random.default_rng(seed), options["bounds"]
    ranges = {name: bounds[name] for name in options.get("nuisance", ())}
    offsets = {name: (-size, size) for name, size in options.get("tolerance", {}).items()}
    perturbations = sample_points(ranges | offsets, 300, rng).reindex(range(300))
    require = options["require"]

    def compute_pass_rates(points: pd.DataFrame) -> Array:
        centers = points.reindex(columns=list(bounds), fill_value=0).assign(
            **dict.fromkeys(ranges, 0)
        )
        perturbed = (
            centers.to_numpy(float)[:, None]
            + perturbations.reindex(columns=list(bounds), fill_value=0).to_numpy()
        )
        scenarios = pd.DataFrame(perturbed.reshape(-1, len(bounds)), columns=list(bounds))
        return is_feasible(simulate, scenarios, require).reshape(len(points), -1).mean(axis=1)

    table = simulate_trials(simulate, bounds, row_count, seed)
    suggestions = surrevo.suggest(table, maximize="y", explore=False, count=1, seed=seed, **options)
    [rate] = compute_pass_rates(suggestions.table)
    best_rate = compute_pass_rates(sample_points(bounds, 3_000, rng)).max()
    metrics = {
        "pass rate": rate,
        "below the best": best_rate - rate,
        "chance": suggestions.table.chance[0],
    }
    if len(window := suggestions.window.dropna()):
        window_points = sample_points(
            ranges | dict(zip(window.index, window.to_numpy(), strict=True)), 2_000, rng
        )
        metrics["pass in the window"] = is_feasible(simulate, window_points, require).mean()
    return metrics


TWO_INPUT_BOUNDS = {name: BOUNDS[name] for name in ("anneal", "dose")}
HUMIDITY_OPTIONS = {"bounds": TWO_INPUT_BOUNDS | {"humidity": (25, 70)}, "nuisance": ["humidity"]}
SCENARIOS: dict[str, Callable[[int], dict[str, float]]] = {
    "a product": lambda seed: score_constrained("speed * anneal <= 200000", seed),
    "a ratio": lambda seed: score_constrained("anneal / dose <= 50", seed),
    "ridge or plateau": lambda seed: score_robust(
        simulate_cure,
        80,
        seed,
        bounds=TWO_INPUT_BOUNDS,
        require=["y >= 0.8"],
        tolerance={"anneal": 10, "dose": 0.2},
    ),
    "any humidity": lambda seed: score_robust(
        simulate_drying, 60, seed, require=["y >= 72", "z <= 1.6"], **HUMIDITY_OPTIONS
    ),
    "none always passes": lambda seed: score_robust(
        simulate_drying,
        60,
        seed,
        require=["y >= 79", "z <= 1.6"],
        tolerance={"anneal": 5},
        **HUMIDITY_OPTIONS,
    ),
    "no variation": lambda seed: score_robust(
        simulate_film, 50, seed, bounds=BOUNDS, require=["y >= 2.7"]
    ),
}


def main() -> None:
    parser = create_parser(__doc__)
    add_seed_flags(parser, count=20)
    args = parser.parse_args()
    for name, score_scenario in SCENARIOS.items():
        runs = pd.DataFrame(map(score_scenario, get_seeds(args)))
        print(name, runs.agg(["mean", "min", "max", "count"]).T.round(3), sep="\n", end="\n\n")


if __name__ == "__main__":
    main()
