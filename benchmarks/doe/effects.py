"""Coverage of `model.effects`, and its true and false detection rates for interactions.

    python -m benchmarks.doe.effects [--seeds 20] [--first-seed 3000] [--families lhs30 pb12]
    python -m benchmarks.doe.effects --tables seal.csv:Leakage golf.csv:y
    python -m benchmarks.doe.effects --speed

A simulated response has coded inputs in [-1, 1] and, by default, noise of standard deviation 1.
Its true effects are integrated over the observed ranges. `--tables` compares each
interval that excludes 0 with a least-squares fit of a second-order model.
"""

import time
from collections import Counter
from collections.abc import Callable
from functools import partial
from itertools import combinations, product
from typing import NamedTuple

import numpy as np
import pandas as pd
from scipy.linalg import hadamard
from scipy.stats import qmc

import surrevo
from benchmarks.harness import add_seed_flags, create_parser, get_seeds
from surrevo.objective import Array

type Function = Callable[[Array], Array]

NAMES = [f"x{j}" for j in range(40)]
LEVELS = np.array(["amber", "blue", "cyan", "dun"])


class Case(NamedTuple):
    """A simulated table. The first `category_count` columns of `x` are level codes."""

    x: Array
    y: Array
    compute_response: Function
    interactions: set[str]
    category_count: int = 0


def build_factorial(count: int, generators: tuple[str, ...] = ()) -> Array:
    """Return a two-level design, with a further column for each product such as "012"."""
    x = np.array(list(product([-1.0, 1.0], repeat=count)))
    return np.column_stack(
        [x, *(x[:, [*map(int, generator)]].prod(axis=1) for generator in generators)]
    )


def build_plackett_burman(count: int) -> Array:
    row = np.array([1, 1, -1, 1, 1, 1, -1, -1, -1, 1, -1.0])
    return np.array([*(np.roll(row, shift) for shift in range(11)), -np.ones(11)])[:, :count]


def build_central_composite(count: int) -> Array:
    corners = build_factorial(count) / 2 ** (count / 4)
    return np.vstack([corners, np.eye(count), -np.eye(count), np.zeros((5, count))])


def build_box_behnken(count: int) -> Array:
    x = np.array(list(product([-1.0, 0.0, 1.0], repeat=count)))
    return np.vstack([x[np.abs(x).sum(axis=1) == 2], np.zeros((3, count))])


def sample_hypercube(rng: np.random.Generator, row_count: int, count: int) -> Array:
    return (2 * qmc.LatinHypercube(count, rng=rng).random(row_count) - 1).round(3)


def simulate_quadratic(
    rng: np.random.Generator,
    x: Array,
    *,
    slope_count: int = 3,
    interaction: float = 0.0,
    curvature: float = 0.0,
    noise: float = 1.0,
) -> Case:
    """Slopes are from 1 to 4. The interaction's inputs are the first two active ones, if any."""
    order = rng.permutation(x.shape[1])
    slopes, (i, j) = np.zeros(x.shape[1]), sorted(order[:2])
    slopes[order[:slope_count]] = rng.uniform(1, 4, slope_count) * rng.choice([-1, 1], slope_count)
    interaction *= rng.choice([-1, 1])

    def compute_response(x: Array) -> Array:
        return 50 + x @ slopes + interaction * x[:, i] * x[:, j] - curvature * x[:, order[0]] ** 2

    interactions = {f"x{i}:x{j}"} if interaction else set()
    return Case(
        x, compute_response(x) + noise * rng.normal(size=len(x)), compute_response, interactions
    )


def simulate_function(
    compute_response: Function,
    interactions: set[str],
    shape: tuple[int, int],
    noise: float,
    rng: np.random.Generator,
) -> Case:
    x = rng.uniform(-1, 1, shape).round(3)
    return Case(
        x, compute_response(x) + noise * rng.normal(size=len(x)), compute_response, interactions
    )


def compute_additive(x: Array) -> Array:
    return 3 * np.sin(3 * x[:, 0]) + 6 * np.exp(-6 * x[:, 1] ** 2) + 2 * np.exp(1.5 * x[:, 2])


def compute_friedman(x: Array) -> Array:
    a, b, c, d, e = (x[:, :5].T + 1) / 2
    return 10 * np.sin(np.pi * a * b) + 20 * (c - 0.5) ** 2 + 10 * d + 5 * e


def compute_skewed_sum(x: Array) -> Array:
    return 8 + 4 * np.exp(3 * x[:, 0]) + 3 * x[:, 1]


def simulate_lognormal(rng: np.random.Generator) -> Case:
    """Simulate a multiplicative response, whose inputs interact on the untransformed scale."""

    def compute_response(x: Array) -> Array:
        return 10 * np.exp(1.5 * x[:, 0] + x[:, 1])

    x = sample_hypercube(rng, 50, 4)
    return Case(
        x, compute_response(x) * rng.lognormal(-0.02, 0.2, len(x)), compute_response, {"x0:x1"}
    )


def simulate_categories(rng: np.random.Generator) -> Case:
    x = sample_hypercube(rng, 60, 5)
    x[:, :3] = np.floor((x[:, :3] + 1) / 2.001 * [4, 2, 3])
    offsets, slopes = rng.normal(0, 2, 4), rng.permutation([-2.0, 0.0, 1.0, 3.0])

    def compute_response(x: Array) -> Array:
        codes = x[:, 0].astype(int)
        return 50 + offsets[codes] + slopes[codes] * x[:, 3] + 2 * x[:, 1]

    return Case(
        x,
        compute_response(x) + rng.normal(size=len(x)),
        compute_response,
        {"x0:x3"},
        category_count=3,
    )


def simulate_correlated(rng: np.random.Generator) -> Case:
    x = rng.uniform(-1, 1, (40, 5))
    x[:, 1] = 0.9 * x[:, 0] + 0.1 * x[:, 1]
    x[:, 3] = 0.6 * x[:, 2] + 0.4 * x[:, 3]
    return simulate_quadratic(rng, x.round(3))


def simulate_binary(rng: np.random.Generator) -> Case:
    def compute_response(x: Array) -> Array:
        return 1 / (1 + np.exp(-3 * x[:, 0]))

    x = sample_hypercube(rng, 80, 4)
    return Case(
        x, (rng.random(len(x)) < compute_response(x)).astype(float), compute_response, set()
    )


FAMILIES: dict[str, Callable[[np.random.Generator], Case]] = {
    "full8": lambda rng: simulate_quadratic(rng, build_factorial(3), slope_count=2, interaction=3),
    "full8x2": lambda rng: simulate_quadratic(rng, build_factorial(4)[:, 1:], interaction=1.5),
    "full16": lambda rng: simulate_quadratic(rng, build_factorial(4), interaction=1.5),
    "half16": lambda rng: simulate_quadratic(rng, build_factorial(4, ("0123",)), interaction=1.5),
    "half32": lambda rng: simulate_quadratic(rng, build_factorial(5, ("01234",)), interaction=1),
    "saturated8": lambda rng: simulate_quadratic(
        rng, build_factorial(3, ("01", "02", "12", "012"))
    ),
    "saturated16": lambda rng: simulate_quadratic(rng, hadamard(16)[:, 1:].astype(float)),
    "saturated16-pair": lambda rng: simulate_quadratic(
        rng, hadamard(16)[:, 1:].astype(float), interaction=2
    ),
    "aliased16": lambda rng: simulate_quadratic(
        rng, build_factorial(4, ("012", "013", "023")), interaction=2
    ),
    "pb12": lambda rng: simulate_quadratic(rng, build_plackett_burman(11)),
    "pb12-pair": lambda rng: simulate_quadratic(rng, build_plackett_burman(6), interaction=3),
    "ccd19": lambda rng: simulate_quadratic(
        rng, build_central_composite(3), interaction=6, curvature=4
    ),
    "bbd27": lambda rng: simulate_quadratic(rng, build_box_behnken(4), interaction=3, curvature=3),
    "lhs20": lambda rng: simulate_quadratic(rng, sample_hypercube(rng, 20, 4), interaction=5),
    "lhs30-pure-pair": lambda rng: simulate_quadratic(
        rng, sample_hypercube(rng, 30, 4), slope_count=0, interaction=4
    ),
    "lhs100-inert": lambda rng: simulate_quadratic(
        rng, sample_hypercube(rng, 100, 10), interaction=2, curvature=2
    ),
    "categories60": simulate_categories,
    "additive50": partial(simulate_function, compute_additive, set(), (50, 5), 1.0),
    "friedman80": partial(simulate_function, compute_friedman, {"x0:x1"}, (80, 7), 1.0),
    "lognormal50": simulate_lognormal,
    "skewed-sum50": partial(simulate_function, compute_skewed_sum, set(), (50, 4), 1.0),
    "correlated40": simulate_correlated,
    "pass-fail80": simulate_binary,
    "noise16": lambda rng: simulate_quadratic(rng, build_factorial(4), slope_count=0),
    "noise30": lambda rng: simulate_quadratic(rng, sample_hypercube(rng, 30, 6), slope_count=0),
    "exact30": lambda rng: simulate_quadratic(
        rng, sample_hypercube(rng, 30, 4), interaction=1, noise=0
    ),
    "exact-additive50": partial(simulate_function, compute_additive, set(), (50, 5), 0.0),
}


def fit_case(case: Case) -> surrevo.FittedModel:
    table = pd.DataFrame(case.x, columns=NAMES[: case.x.shape[1]])
    for name in NAMES[: case.category_count]:
        table[name] = LEVELS[table[name].astype(int)]
    return surrevo.fit(table.assign(y=case.y), inputs=list(table), results="y")


def compute_true_effect(case: Case, columns: list[int]) -> float:
    """Average over a Sobol sample. Three or more levels give the largest contrast."""
    x_unit = qmc.Sobol(case.x.shape[1], rng=0).random(4096)
    x = case.x.min(axis=0) + x_unit * np.ptp(case.x, axis=0)
    levels = [np.array([column.min(), column.max()]) for column in case.x.T]
    for j in range(case.category_count):
        levels[j] = np.unique(case.x[:, j])
        x[:, j] = np.floor(x_unit[:, j] * len(levels[j]))
    contrasts = []
    for steps in product(*(combinations(levels[j], 2) for j in columns)):
        total = 0.0
        for sides in product([0, 1], repeat=len(columns)):
            x[:, columns] = [step[side] for step, side in zip(steps, sides, strict=True)]
            total += (-1) ** sides.count(0) * case.compute_response(x).mean()
        contrasts.append(total / len(columns))
    return contrasts[0] if len(contrasts) == 1 else max(np.abs(contrasts))


def score_case(case: Case, effects: pd.DataFrame) -> Counter[str]:
    counts = Counter(tables=1, real=len(case.interactions))
    for row in effects.itertuples():
        true_effect = compute_true_effect(case, [*map(NAMES.index, row.term.split(":"))])
        is_covered = row.lower - 1e-9 <= true_effect <= row.upper + 1e-9
        counts.update(intervals=1, covered=is_covered)
        if abs(true_effect) > 1e-9:
            counts.update(nonzero=1, nonzero_covered=is_covered)
            counts.update(signed=row.lower > 0 or row.upper < 0)
    detected = {term for term in effects["term"] if ":" in term}
    confounded = {term for group in effects.attrs["confounded"]["y"] for term in group}
    counts.update(
        named=len(detected & case.interactions), grouped=len(confounded & case.interactions)
    )
    counts.update(false=bool(detected - case.interactions))
    return counts


def format_counts(name: str, counts: Counter[str]) -> str:
    def format_ratio(part: str, total: str) -> str:
        return f"{counts[part] / counts[total]:.0%}" if counts[total] else "-"

    cells = [
        format_ratio("covered", "intervals"),
        format_ratio("nonzero_covered", "nonzero"),
        format_ratio("signed", "nonzero"),
        format_ratio("named", "real"),
        format_ratio("grouped", "real"),
        format_ratio("false", "tables"),
    ]
    return f"{name:<18}" + "".join(f"{cell:>12}" for cell in cells)


def run_families(names: list[str], seeds: range) -> None:
    headings = ["coverage", "of nonzero", "exclude 0", "pair named", "confounded", "false pair"]
    print(" " * 18 + "".join(f"{heading:>12}" for heading in headings))
    total: Counter[str] = Counter()
    for name in names:
        counts: Counter[str] = Counter()
        for seed in seeds:
            case = FAMILIES[name](np.random.default_rng([seed, *name.encode()]))
            counts.update(score_case(case, fit_case(case).effects))
        print(format_counts(name, counts), flush=True)
        total.update(counts)
    print(format_counts("all", total))


def compare_with_least_squares(path: str, result: str) -> None:
    """Compare the terms of numeric and two-level inputs. Other categories are only adjusted for."""
    model = surrevo.fit(path, setup=surrevo.draft(path, maximize=result))
    effects = model.effects[model.effects["result"] == result]
    observations, columns = model.data.get_observations(result), {}
    nominal = [np.ones(len(observations.y))]
    for name in effects["term"]:
        if name in model.data.names:
            values = observations.x[:, j := model.data.names.index(name)]
            if len(model.data.parameters[j].levels) > 2:
                nominal += [values == level for level in np.unique(values)]
            else:
                columns[name] = 2 * (values - values.min()) / np.ptp(values) - 1
    squares = [column**2 for column in columns.values()]
    for first, second in combinations(list(columns), 2):
        columns[f"{first}:{second}"] = columns[first] * columns[second]
    design = np.column_stack([*columns.values(), *squares, *nominal])
    if np.linalg.matrix_rank(design) < len(columns) + 1:
        # The interactions are not all estimable, so fit only the detected ones.
        columns = {term: columns[term] for term in effects["term"] if term in columns}
        design = np.column_stack([*columns.values(), *squares, *nominal])
    coefficients = dict(zip(columns, np.linalg.lstsq(design, observations.y)[0], strict=False))
    significant = effects[
        (effects["lower"] * effects["upper"] > 0) & effects["term"].isin(list(columns))
    ]
    expected = 2 * significant["term"].map(coefficients)
    print(
        f"{path}: {(expected * significant['effect'] > 0).sum()} of {len(significant)} signs agree"
    )
    for term, effect, reference in zip(
        significant["term"], significant["effect"], expected, strict=True
    ):
        print(f"  {term:<28}{effect:>10.4g}   least squares {reference:.4g}")


def time_effects() -> None:
    rng = np.random.default_rng(0)
    for shape in ((30, 5), (200, 10), (5_000, 12), (500, 40)):
        case = simulate_function(compute_friedman, set(), shape, 1.0, rng)
        start = time.perf_counter()
        model, fit_end = fit_case(case), time.perf_counter()
        term_count, end = len(model.effects), time.perf_counter()
        print(f"{shape}: fit {fit_end - start:.2f} s, {term_count} effects {end - fit_end:.2f} s")


def main() -> None:
    parser = create_parser(__doc__)
    add_seed_flags(parser, count=20, first_seed=3000)
    parser.add_argument("--families", nargs="+", choices=FAMILIES, default=list(FAMILIES))
    parser.add_argument("--tables", nargs="+", metavar="PATH:RESULT", default=[])
    parser.add_argument("--speed", action="store_true")
    args = parser.parse_args()
    for table in args.tables:
        compare_with_least_squares(*table.rsplit(":", 1))
    if args.speed:
        time_effects()
    elif not args.tables:
        run_families(args.families, get_seeds(args))


if __name__ == "__main__":
    main()
