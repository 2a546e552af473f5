"""Regret, interval coverage and calibration, with drift, batch effects and outcome constraints.

    python -m benchmarks.suggest.simulated_labs SCENARIO ... [--seeds 20] [--save FILE.csv]

A campaign has 10 first runs and 6 rounds of 5. Each lab's optimum is placed uniformly at random,
and in a third of the labs half of its coordinates are on a bound. Noise is a tenth of the
response's standard deviation (sd). Regret is the distance of the best run's true result from the
optimum, with the median as 1, averaged over the rounds.

steady        A campaign
drift         The response moves by 2 sd over the campaign
shifts        Each round has an offset of up to 1 sd either way, or one round has 2 sd
requirement   A second result must be in the better half of its range
formula       The goal is a sum of squares of two results
one-off       Best bets from 15 to 80 random rows
extrapolation Predictions up to 15% of the range beyond the data
optuna        As steady, with Optuna's GPSampler, which needs that package and PyTorch
"""

import tempfile
import warnings
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property, partial
from pathlib import Path

import numpy as np
import pandas as pd
from scipy.special import ndtr
lazy import optuna

from benchmarks.harness import add_seed_flags, create_parser, get_seeds, override_constants
from benchmarks.suggest.components import ABLATIONS
lazy import surrevo

FIRST_COUNT, ROUND_COUNT, BATCH_SIZE = 10, 6, 5
NOISE_STD = 0.1
FAMILIES = {"hill": 4, "ridge": 5, "two peaks": 3, "waves": 3}
"""The dimension of each function family."""

type Record = dict[str, float]


@dataclass(frozen=True)
class SimulatedLab:
    """A response to maximise in the unit cube, with a standard deviation of 1."""

    family: str
    seed: int

    @cached_property
    def names(self) -> list[str]:
        return [f"x{j}" for j in range(FAMILIES[self.family])]

    @property
    def is_on_bounds(self) -> bool:
        return (self.seed + list(FAMILIES).index(self.family)) % 3 == 0

    def create_rng(self, stream: int) -> np.random.Generator:
        return np.random.default_rng([self.seed, list(FAMILIES).index(self.family), stream])

    def evaluate(self, points: pd.DataFrame) -> np.ndarray:
        return (
            self._evaluate_unscaled(points[self.names].to_numpy(float))
            / self._reference_values.std()
        )

    def compute_regret(self, value: float) -> float:
        return min(value * self._reference_values.std() / np.median(self._reference_values), 1)

    @cached_property
    def _shape_parameters(self) -> tuple[np.ndarray, ...]:
        rng, dim = self.create_rng(0), len(self.names)
        optimum, second_peak = rng.random((2, dim))
        outward_offsets = np.zeros(dim)
        if self.is_on_bounds:  # The unbounded peak lies outside, so the response is still rising.
            columns = rng.permutation(dim)[: (dim + 1) // 2]
            optimum[columns] = optimum[columns].round()
            outward_offsets[columns] = 2 * optimum[columns] - 1
        rotation = np.linalg.qr(rng.normal(size=(dim, dim)))[0] * rng.uniform(0.8, 2.5, dim)
        return optimum, second_peak, outward_offsets, rotation

    @cached_property
    def _reference_values(self) -> np.ndarray:
        return self._evaluate_unscaled(self.create_rng(1).random((20_000, len(self.names))))

    def _evaluate_unscaled(self, x: np.ndarray) -> np.ndarray:
        """The maximum is 0."""
        optimum, second_peak, outward_offsets, rotation = self._shape_parameters
        offsets = x - optimum
        squares = ((offsets @ rotation) ** 2).sum(axis=1) - 0.5 * offsets @ outward_offsets
        match self.family:
            case "hill":
                return np.exp(-squares) - 1
            case "ridge":
                return -np.log1p(squares + 9 * (offsets[:, 0] - offsets[:, 1] ** 2) ** 2)
            case "two peaks":
                lower = 0.7 * np.exp(-5 * ((x - second_peak) ** 2).sum(axis=1))
                return np.maximum(np.exp(-2.5 * squares), lower) - 1
        return -squares - 0.3 * (1 - np.cos(9 * offsets)).sum(axis=1)


def compute_coverage(table: pd.DataFrame, name: str, true_value: np.ndarray) -> np.ndarray:
    """Return the probability that a measurement falls in each row's interval."""
    lower, upper = (table[f"{name} {end}"].to_numpy() for end in ("lower", "upper"))
    return ndtr((upper - true_value) / NOISE_STD) - ndtr((lower - true_value) / NOISE_STD)


def create_offsets(lab: SimulatedLab, scenario: str) -> np.ndarray:
    """Return the additive offset of each round's measurements."""
    rng, count = lab.create_rng(2), ROUND_COUNT + 1
    if scenario == "drift":
        return rng.choice([-2, 2]) * np.linspace(0, 1, count)
    if scenario == "shifts" and lab.seed % 2:
        return rng.choice([-2, 2]) * (np.arange(count) == rng.integers(count - 1))
    return rng.uniform(-1, 1, count) * (scenario == "shifts")


def run_campaign(lab: SimulatedLab, scenario: str) -> Iterator[Record]:
    constraint_lab, rng = SimulatedLab("hill", lab.seed + 10_000), lab.create_rng(3)
    offsets, best_value = create_offsets(lab, scenario), -np.inf
    limit = round(
        float(np.median(constraint_lab._reference_values) / constraint_lab._reference_values.std())
        / 2,
        2,
    )
    options = {"bounds": dict.fromkeys(lab.names, (0, 1)), "seed": lab.seed, "maximize": "y"}
    if scenario == "requirement":
        options["require"] = f"z >= {limit}"
    formula = f"(y + 0.5)**2 + (z - {limit})**2"
    if scenario == "formula":
        options |= {"maximize": None, "minimize": formula, "results": ["y", "z"]}
    with tempfile.TemporaryDirectory() as directory:
        campaign = surrevo.Campaign.start(directory, **options)
        for index, offset in enumerate(offsets):
            table = campaign.next(BATCH_SIZE if index else FIRST_COUNT).table
            true_values = {"y": lab.evaluate(table)}
            if scenario in ("requirement", "formula"):
                columns = [*lab.names, "x0"][: len(constraint_lab.names)]
                true_values["z"] = constraint_lab.evaluate(
                    table[columns].set_axis(constraint_lab.names, axis=1)
                )
            cells = {
                (run, name): round(value + offset + rng.normal(0, NOISE_STD), 4)
                for name, values in true_values.items()
                for run, value in zip(table["run"], values, strict=True)
            }
            campaign.edit(cells)
            best_value = max(best_value, true_values["y"].max())
            if "y predicted" not in table:
                continue
            records = pd.DataFrame({"is best bet": table["purpose"] != "explore"})
            records["coverage"] = compute_coverage(table, "y", true_values["y"] + offset)
            if scenario == "requirement":
                records["chance"] = table["chance"]
                records["pass rate"] = ndtr((true_values["z"] - limit) / NOISE_STD)
                records["coverage"] += compute_coverage(table, "z", true_values["z"])
                records["coverage"] /= 2
            elif scenario == "formula":
                y, z = (true_values[n] + rng.normal(0, NOISE_STD, (400, len(table))) for n in "yz")
                values = (y + 0.5) ** 2 + (z - limit) ** 2
                lower, upper = (table[f"{formula} {e}"].to_numpy() for e in ("lower", "upper"))
                records["coverage"] = ((lower <= values) & (values <= upper)).mean(axis=0)
            else:
                records["regret"] = lab.compute_regret(best_value)
            yield from records.to_dict("records")


def create_table(
    lab: SimulatedLab, count: int, low: float = 0.0, high: float = 1.0
) -> pd.DataFrame:
    rng = lab.create_rng(4)
    table = pd.DataFrame(
        rng.uniform(low, high, (count, len(lab.names))).round(3), columns=lab.names
    )
    return table.assign(y=lab.evaluate(table) + rng.normal(0, NOISE_STD, count))


def run_one_off(lab: SimulatedLab) -> Iterator[Record]:
    for count in (15, 35, 80):
        options = {"maximize": "y", "inputs": lab.names, "explore": False, "count": 3}
        table = surrevo.suggest(create_table(lab, count), **options).table
        for coverage in compute_coverage(table, "y", lab.evaluate(table)):
            yield {"coverage": coverage, "is best bet": True}


def run_extrapolation(lab: SimulatedLab) -> Iterator[Record]:
    """One input of each point is 2% to 15% of the observed range beyond it."""
    for count in (25, 80):
        table, rng = create_table(lab, count, 0.12, 0.88), lab.create_rng(5)
        low, high = table[lab.names].min().to_numpy(), table[lab.names].max().to_numpy()
        fractions = rng.random((40, len(low)))
        outward_offsets = rng.choice([-1, 1], 40) * (0.5 + rng.uniform(0.02, 0.15, 40))
        fractions[np.arange(40), rng.integers(len(low), size=40)] = 0.5 + outward_offsets
        points = pd.DataFrame(low + fractions * (high - low), columns=lab.names)
        predictions = surrevo.fit(table, "y", inputs=lab.names).predict(points)
        for coverage in compute_coverage(predictions, "y", lab.evaluate(points)):
            yield {"coverage": coverage}


def run_optuna(lab: SimulatedLab) -> Iterator[Record]:
    optuna.logging.disable_default_handler()
    sampler = optuna.samplers.GPSampler(seed=lab.seed, n_startup_trials=FIRST_COUNT)
    study, rng = optuna.create_study(sampler=sampler, direction="maximize"), lab.create_rng(3)
    space = dict.fromkeys(lab.names, optuna.distributions.FloatDistribution(0, 1))
    best_value = -np.inf
    for index in range(ROUND_COUNT + 1):
        trials = [study.ask(space) for _ in range(BATCH_SIZE if index else FIRST_COUNT)]
        true_values = lab.evaluate(pd.DataFrame([trial.params for trial in trials]))
        for trial, true_value in zip(trials, true_values, strict=True):
            study.tell(trial, true_value + rng.normal(0, NOISE_STD))
        best_value = max(best_value, true_values.max())
        if index:
            yield {"regret": lab.compute_regret(best_value)}


CAMPAIGN_SCENARIOS = ("steady", "drift", "shifts", "requirement", "formula")
SCENARIOS = {name: partial(run_campaign, scenario=name) for name in CAMPAIGN_SCENARIOS} | {
    "one-off": run_one_off,
    "extrapolation": run_extrapolation,
    "optuna": run_optuna,
}


def print_summary(records: pd.DataFrame) -> None:
    for keys, column in ((["on bounds"], "regret"), ([], "regret"), (["is best bet"], "coverage")):
        if {column, *keys} <= {*records}:
            labs = records.groupby(["scenario", *keys, "family", "seed"])[column].mean()
            summary = labs.groupby(["scenario", *keys]).agg(["mean", "sem"]).dropna()
            print(column, summary.round(3).to_string(), "", sep="\n")
    if "coverage" in records:
        print(records.groupby("scenario")["coverage"].mean().round(3).to_string(), end="\n\n")
    if "chance" in records:
        bins = records.groupby(pd.cut(records["chance"], [0, 0.3, 0.5, 0.7, 0.9, 1]))
        print(bins[["chance", "pass rate"]].mean().assign(count=bins.size()).round(2))


def main() -> None:
    parser = create_parser(__doc__)
    parser.add_argument("scenarios", nargs="+", choices=SCENARIOS, metavar="SCENARIO")
    add_seed_flags(parser, count=20)
    parser.add_argument("--save", type=Path, metavar="FILE.csv")
    parser.add_argument("--without", choices=ABLATIONS, help="disable this tuned component")
    args = parser.parse_args()
    warnings.simplefilter("ignore")
    seeds = get_seeds(args)
    with override_constants(ABLATIONS.get(args.without, {})):
        records = pd.DataFrame(
            {"scenario": name, "family": lab.family, "seed": lab.seed}
            | {"on bounds": lab.is_on_bounds}
            | record
            for lab in [SimulatedLab(family, seed) for seed in seeds for family in FAMILIES]
            for name in args.scenarios
            for record in SCENARIOS[name](lab)
        )
    if args.save:
        records.to_csv(args.save, index=False)
    print_summary(records)


if __name__ == "__main__":
    main()
