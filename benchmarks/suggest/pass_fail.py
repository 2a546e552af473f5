"""The calibration of `chance` on a pass/fail result, at best bets.

The objective increases towards the failing region, so a best bet lies near its boundary. Each
problem is a random direction and offset. `--set` takes several alternatives, such as
`bayesopt.models.prediction.BINARY_SCORE_BIAS=0`, and each is measured on the same fitted models.
"""

from collections.abc import Callable
from itertools import product

import numpy as np
import pandas as pd
from scipy.special import expit

import surrevo
from benchmarks.harness import (
    add_seed_flags,
    create_parser,
    get_seeds,
    override_constants,
    parse_assignments,
)
from surrevo.objective import Array

type Margin = Callable[[Array, Array], Array]
"""Maps points in the unit cube and a direction to values that increase towards failure."""

MARGINS: dict[str, Margin] = {
    "plane": lambda x, direction: x @ direction,
    "sphere": lambda x, direction: np.linalg.norm(x - 0.5 + direction / 4, axis=1),
    "corner": lambda x, direction: ((x - 0.5) * np.sign(direction))[:, :2].max(axis=1),
}
SIZES = [(16, 2), (30, 3), (80, 5)]
"""Rows and inputs."""


def run_problem(
    family: str, size: tuple[int, int], noise: float, seed: int, alternatives: list[str]
) -> list[dict[str, object]]:
    """Return the stated and the true probability of passing, for each of `alternatives`."""
    row_count, dim = size
    rng = np.random.default_rng([seed, row_count, list(MARGINS).index(family)])
    direction = rng.normal(size=dim)
    direction /= np.linalg.norm(direction)
    random_points = rng.random((500, dim))
    margins = MARGINS[family](random_points, direction)
    limit = np.quantile(margins, rng.uniform(0.4, 0.7))
    slope = direction + rng.normal(0, 0.3, dim)

    def compute_probability(x: Array) -> Array:
        return expit((limit - MARGINS[family](x, direction)) / (margins.std() * noise + 1e-9))

    bounds = {f"x{j}": (0, 1) for j in range(dim)}
    table = surrevo.design(bounds=bounds, count=row_count, seed=seed)
    x = table.to_numpy(float)
    table["y"] = 50 + 10 * x @ slope + rng.normal(0, 0.1, row_count)
    table["ok"] = (rng.random(row_count) < compute_probability(x)).astype(int)
    model = surrevo.fit(table, ["y", "ok"], inputs=list(bounds))
    true_probabilities, values = compute_probability(random_points), random_points @ slope
    records = []
    for alternative in alternatives:
        with override_constants(parse_assignments(alternative.split())):
            options = {"bounds": bounds, "explore": False, "count": 1}
            recipe = model.suggest(maximize="y", require="ok == 1", **options).table[:1]
        point = recipe[list(bounds)].to_numpy(float)
        best_value = values[true_probabilities > 0.5].max()
        records.append(
            {"alternative": alternative, "family": family, "rows": row_count, "noise": noise}
            | {"stated": recipe["chance"].iloc[0], "true": compute_probability(point)[0]}
            | {"regret": (best_value - point[0] @ slope) / values.std()}
        )
    return records


def main() -> None:
    parser = create_parser(__doc__)
    add_seed_flags(parser, 10)
    parser.add_argument("--set", nargs="+", default=[""], metavar="PATH=VALUE")
    args = parser.parse_args()
    problems = product(MARGINS, SIZES, [0.0, 0.2], get_seeds(args))
    table = pd.DataFrame([row for each in problems for row in run_problem(*each, args.set)])
    measures = ["stated", "true", "regret"]
    for factors in ([], ["rows"], ["family"], ["noise"]):
        means = table.groupby(["alternative", *factors], sort=False)[measures].mean()
        print(means.round(3).to_string(), end="\n\n")


if __name__ == "__main__":
    main()
