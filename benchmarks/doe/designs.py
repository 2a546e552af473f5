"""Measure designs against classical ones, against exact uniform samples, and for speed.

    python -m benchmarks.doe.designs [orthogonality | variance | uniformity | ablation]
    python -m benchmarks.doe.designs speed [--baseline DIRECTORY]

The criteria are computed here, from the tables that `surrevo.design` returns. `--baseline` is the
`pyside` directory of another revision, whose `design` command is timed alternately with this one's.
"""

import os
import subprocess
import sys
import time
from collections.abc import Callable, Iterator
from itertools import combinations_with_replacement, product
from typing import Any

import numpy as np
import pandas as pd
import pydoe
from scipy.stats import ks_2samp

import surrevo
from benchmarks.harness import create_parser, override_constants

SEEDS = range(5)
REFERENCE_SIZE = 20_000


def make_bounds(dim: int, low: float = 0, high: float = 100) -> dict[str, tuple[float, float]]:
    return {f"x{j}": (low, high) for j in range(dim)}


def format_sum(dim: int) -> str:
    return " + ".join(make_bounds(dim))


def expand_quadratic(x: np.ndarray) -> np.ndarray:
    x = np.column_stack([np.ones(len(x)), x])
    pairs = combinations_with_replacement(range(x.shape[1]), 2)
    return np.column_stack([x[:, i] * x[:, j] for i, j in pairs])


def compute_mean_variance(x: np.ndarray, points: np.ndarray, weights: Any = None) -> float:
    """Return the quadratic model's prediction variance of the design `x`, averaged on `points`."""
    inverse = np.linalg.pinv(expand_quadratic(x))
    return float(
        np.average(((expand_quadratic(points) @ inverse) ** 2).sum(axis=1), weights=weights)
    )


def compute_box_variance(x: np.ndarray) -> float:
    """Integrate over [-1, 1]^d exactly, by Gauss–Legendre quadrature."""
    nodes, weights = np.polynomial.legendre.leggauss(3)
    indices = np.array(list(product(range(3), repeat=x.shape[1])))
    return compute_mean_variance(x, nodes[indices], weights[indices].prod(axis=1))


def measure_orthogonality() -> pd.DataFrame:
    """Count the orthogonal designs, over every number of two-level factors that a size allows."""
    rows = []
    for count in range(4, 49, 4):
        for dim in range(1, count):
            table = surrevo.design(levels=dict.fromkeys(make_bounds(dim), (-1, 1)), count=count)
            matrix = np.column_stack([np.ones(count), table])
            is_orthogonal = np.array_equal(matrix.T @ matrix, count * np.eye(dim + 1))
            rows.append({"runs": count, "designs": 1, "orthogonal": int(is_orthogonal)})
    return pd.DataFrame(rows).groupby("runs", as_index=False).sum()


def list_classical_designs(dim: int) -> Iterator[tuple[str, np.ndarray]]:
    axial = np.vstack([np.eye(dim), -np.eye(dim)])
    yield "face-centred", np.vstack([pydoe.ff2n(dim), axial])
    if dim >= 5:
        yield "face-centred, fraction", np.vstack([pydoe.fracfact_by_res(dim, 5), axial])
    if dim >= 3:
        yield "Box–Behnken", pydoe.bbdesign(dim, center=0)


def measure_variance() -> pd.DataFrame:
    """Return mean prediction variances relative to classical designs with 1 to 6 centre points."""
    rows = []
    for dim in range(2, 8):
        for name, classical in list_classical_designs(dim):
            ratios = []
            for center_count, seed in product(range(1, 7), SEEDS[:2]):
                reference = np.pad(classical, ((0, center_count), (0, 0)))
                table = surrevo.design(
                    bounds=make_bounds(dim, -1, 1),
                    kind="quadratic",
                    count=len(reference),
                    seed=seed,
                )
                ratios.append(
                    compute_box_variance(table.to_numpy()) / compute_box_variance(reference)
                )
            rows.append({"factors": dim, "design": name, "min": min(ratios), "max": max(ratios)})
    return pd.DataFrame(rows)


def list_regions(rng: np.random.Generator) -> Iterator[tuple[str, dict[str, Any], np.ndarray]]:
    """Yield the options of each region, with an exact uniform sample of it."""

    def sample_simplex(dim: int, size: int = REFERENCE_SIZE) -> np.ndarray:
        return 100 * rng.dirichlet(np.ones(dim), size)

    def make_options(dim: int, *constraints: str) -> dict[str, Any]:
        return {"bounds": make_bounds(dim), "constraints": constraints}

    for dim in (3, 5, 10):
        options = make_options(dim, f"{format_sum(dim)} <= 100")
        yield f"sum limit, {dim}", options, sample_simplex(dim + 1)[:, 1:]
        yield f"mixture, {dim}", make_options(dim, f"{format_sum(dim)} == 100"), sample_simplex(dim)
    x = sample_simplex(4, 10 * REFERENCE_SIZE)
    options = make_options(4, f"{format_sum(4)} == 100", "x0 <= 10 or x0 >= 50", "x1 <= x2")
    yield (
        "mixture, either/or",
        options,
        x[((x[:, 0] <= 10) | (x[:, 0] >= 50)) & (x[:, 1] <= x[:, 2])],
    )
    x = np.abs(rng.normal(size=(REFERENCE_SIZE, 10)))  # Project from the sphere to the ball.
    options = make_options(8, " + ".join(f"{name}**2" for name in make_bounds(8)) + " <= 400")
    yield "ball, 8", options, 20 * x[:, 2:] / np.linalg.norm(x, axis=1, keepdims=True)
    x = rng.uniform(0, 100, (10 * REFERENCE_SIZE, 3))
    yield "either/or", make_options(3, "x0 <= 20 or x0 >= 60"), x[np.abs(x[:, 0] - 40) >= 20]
    yield "product", make_options(3, "x0 * x1 <= 1000"), x[x[:, 0] * x[:, 1] <= 1000]


def measure_uniformity() -> pd.DataFrame:
    """Return the maximum Kolmogorov–Smirnov distance of an input or the sum from uniformity."""
    rng, rows = np.random.default_rng(0), []
    for name, options, reference in list_regions(rng):

        def compute_distance(x: np.ndarray, reference: np.ndarray = reference) -> float:
            x, reference = (np.column_stack([a, a.sum(axis=1).round(4)]) for a in (x, reference))
            return float(ks_2samp(x, reference, method="asymp").statistic.max())

        steps = dict.fromkeys(options["bounds"], 0)
        for count in (16, 200):
            tables = [surrevo.design(**options, steps=steps, count=count, seed=s) for s in SEEDS]
            distances = {
                "design": np.mean([compute_distance(table.to_numpy()) for table in tables]),
                "random": np.mean(
                    [compute_distance(rng.choice(reference, count)) for _ in range(20)]
                ),
            }
            rows.append({"region": name, "runs": count} | distances)
    return pd.DataFrame(rows)


def score_optimal_designs() -> float:
    """Return the geometric mean of the prediction variances, and the inverse D-efficiencies."""
    mixture = {"x0": (10, 50), "x1": (5, 40), "x2": (20, 80), "x3": (0, 5)}
    cases: list[dict[str, Any]] = [
        {"kind": "quadratic", "bounds": make_bounds(4), "count": 18},
        {"kind": "quadratic", "bounds": make_bounds(6), "count": 46},
        {"kind": "quadratic", "bounds": mixture, "constraints": f"{format_sum(4)} == 100"},
        {"kind": "quadratic", "bounds": make_bounds(3), "constraints": "x0 * x1 <= 2000"},
        {"kind": "quadratic", "bounds": make_bounds(5), "constraints": f"{format_sum(5)} <= 150"},
        {
            "kind": "quadratic",
            "bounds": make_bounds(4, 5, 60),
            "constraints": f"{format_sum(4)} == 100",
        },
        {"kind": "screening", "bounds": make_bounds(17), "count": 18},
        {"kind": "screening", "bounds": make_bounds(19), "count": 20},
    ]
    losses = []
    for options, seed in product(cases, SEEDS):
        diagnostics = surrevo.design(**options, seed=seed).attrs["diagnostics"]
        if options["kind"] == "quadratic":
            losses.append(diagnostics["mean_prediction_variance"])
        else:
            losses.append(1 / diagnostics["efficiency"])
    return float(np.exp(np.log(losses).mean()))


def score_uniformity() -> float:
    return float(measure_uniformity().query("runs == 200").design.mean())


def measure_ablation() -> pd.DataFrame:
    """Return the loss and CPU time of each variant, relative to those of the defaults."""
    variants: dict[Callable[[], float], list[dict[str, Any]]] = {
        score_optimal_designs: [
            {"doe.optimal.MAX_STARTS": 1},
            {"doe.optimal.MAX_STARTS": 128, "doe.optimal.START_BUDGET": 12_000_000},
            {"doe.optimal.list_templates": lambda *_, **__: []},
            {"doe.neighborhood.MOVE_FRACTIONS": np.ones(1)},
            {"doe.exchange.SWEEP_TOLERANCE": 0.01},
        ],
        score_uniformity: [
            {"feasibility.sampling.WALK_SWEEPS": 1},
            {"feasibility.sampling.WALK_SWEEPS": 32},
            {"feasibility.sampling.MAX_SHRINK_STEPS": 1},
        ],
    }
    rows = []
    surrevo.design(bounds=make_bounds(2), kind="quadratic")  # The imports are not timed.
    for score, override_sets in variants.items():
        results = []
        for overrides in [{}, *override_sets]:
            with override_constants(overrides):
                start = time.process_time()
                results.append([score(), time.process_time() - start])
        for overrides, (loss, time_ratio) in zip(
            override_sets, np.divide(results[1:], results[0]), strict=True
        ):
            label = ", ".join(
                f"{path.split('.')[-1]}={'none' if callable(value) else value}"
                for path, value in overrides.items()
            )
            rows.append({"change": label, "loss": loss, "time": time_ratio})
    return pd.DataFrame(rows)


def time_command(flags: list[str], source_directory: str | None) -> float:
    environment = os.environ | ({"PYTHONPATH": source_directory} if source_directory else {})
    start = time.perf_counter()
    command = [sys.executable, "-m", "surrevo", "design", *flags]
    subprocess.run(command, check=True, capture_output=True, env=environment)
    return time.perf_counter() - start


def measure_speed(baseline: str | None) -> pd.DataFrame:
    """Return the command's seconds, and their ratio to the baseline's, which has no `--kind`."""
    cases = [
        *product([(15, 40), (30, 200)], ["space-filling", "screening"], [False, True]),
        *product([(5, 27), (15, 142)], ["quadratic"], [False, True]),
    ]
    rows = []
    for (dim, count), kind, is_mixture in cases:
        flags = [*(f"--bounds=x{j}=0:100" for j in range(dim)), f"--count={count}"]
        if is_mixture:
            flags.append(f"--constraint={format_sum(dim)} == 100")
        times = [
            (time_command([*flags, f"--kind={kind}"], None), time_command(flags, baseline))
            for _ in range(3)
        ]
        seconds, baseline_seconds = np.median(times, axis=0)
        row = {"factors": dim, "runs": count, "kind": kind, "mixture": is_mixture}
        rows.append(row | {"seconds": seconds, "of baseline": seconds / baseline_seconds})
    return pd.DataFrame(rows)


def main() -> None:
    parser = create_parser(__doc__)
    benchmarks: dict[str, Callable[[], pd.DataFrame]] = {
        "orthogonality": measure_orthogonality,
        "variance": measure_variance,
        "uniformity": measure_uniformity,
        "ablation": measure_ablation,
        "speed": lambda: measure_speed(args.baseline),
    }
    parser.add_argument("parts", nargs="*", choices=benchmarks)
    parser.add_argument("--baseline", metavar="DIRECTORY")
    args = parser.parse_args()
    for name in args.parts or benchmarks:
        print(f"{name}\n{benchmarks[name]().round(4).to_string(index=False)}\n", flush=True)


if __name__ == "__main__":
    main()
