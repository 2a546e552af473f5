"""The regret of campaigns of 10 random trials and 8 rounds of 5, compared with baselines.

    python -m benchmarks.suggest.campaigns [FILE:+COL:-COL ...] [--advisors surrevo random baybe]

A table has the outcomes of every candidate, so a trial is a lookup; +COL is maximised and -COL
minimised. Six test functions are searched over the unit cube, with noise of 3% of their scale.

Regret is the best value so far, normalised to 0 at the optimum and 1 at the median, and averaged
over the rounds. With several objectives it is the relative hypervolume deficit, with the medians as
the reference point. `baybe` requires that package, and uses its default recommender.

To compare two revisions, run one with `--save FILE.csv` and the other with `--against FILE.csv`.
"""

import time
import warnings
from collections.abc import Callable, Iterator
from functools import cache, partial
from pathlib import Path
from typing import NamedTuple

import moocore
import numpy as np
import pandas as pd
lazy import baybe
lazy from baybe import objectives, parameters, recommenders, searchspace, targets

import surrevo
from benchmarks.harness import add_seed_flags, create_parser, get_seeds
from benchmarks.suggest.functions import (
    BOUNDARY_FUNCTIONS,
    INTERIOR_FUNCTIONS,
    estimate_regret_scale,
)
from surrevo.objective import Array, Fitness

INITIAL_TRIAL_COUNT, ROUND_COUNT, BATCH_SIZE = 10, 8, 5
RELATIVE_NOISE_STD = 0.03


class RecommendationRequest(NamedTuple):
    trials: pd.DataFrame
    maximize: list[str]
    minimize: list[str]
    candidates: pd.DataFrame | None
    """The unevaluated points, or None for a continuous search of the unit cube."""
    seed: int

    @property
    def inputs(self) -> list[str]:
        return [name for name in self.trials if name not in self.maximize + self.minimize]


type Recommender = Callable[[RecommendationRequest], pd.DataFrame]
"""Returns the next batch. Rows from `candidates` keep their index labels."""


def recommend_with_surrevo(request: RecommendationRequest) -> pd.DataFrame:
    objective_options = {"maximize": request.maximize, "minimize": request.minimize}
    suggest = partial(
        surrevo.suggest, inputs=request.inputs, seed=request.seed, **objective_options
    )
    if request.candidates is None:
        bounds = dict.fromkeys(request.inputs, (0, 1))
        return suggest(request.trials, bounds=bounds).table[request.inputs]
    batch = suggest(request.trials, candidates=request.candidates).table
    return request.candidates.loc[batch["candidate row"]]


def recommend_at_random(request: RecommendationRequest) -> pd.DataFrame:
    rng = np.random.default_rng([request.seed, 1])
    if request.candidates is None:
        return pd.DataFrame(rng.random((BATCH_SIZE, len(request.inputs))), columns=request.inputs)
    return request.candidates.sample(BATCH_SIZE, random_state=rng)


def recommend_with_baybe(request: RecommendationRequest) -> pd.DataFrame:
    if request.candidates is None:
        continuous_parameters = [
            parameters.NumericalContinuousParameter(name, (0, 1)) for name in request.inputs
        ]
        space = searchspace.SearchSpace.from_product(continuous_parameters)
    else:
        discrete_parameters = []
        for name, values in pd.concat([request.trials[request.inputs], request.candidates]).items():
            if values.dtype.kind in "if":
                parameter_class = partial(parameters.NumericalDiscreteParameter, tolerance=0)
            else:
                parameter_class = parameters.CategoricalParameter
            discrete_parameters.append(parameter_class(name, values=sorted(set(values))))
        subspace = searchspace.SubspaceDiscrete.from_dataframe(
            request.candidates.reset_index(drop=True), discrete_parameters
        )
        space = searchspace.SearchSpace(discrete=subspace)
    baybe_targets = [
        targets.NumericalTarget(name, minimize=name in request.minimize)
        for name in request.maximize + request.minimize
    ]
    objective = (
        objectives.ParetoObjective(baybe_targets)
        if len(baybe_targets) > 1
        else baybe_targets[0].to_objective()
    )
    with baybe.Settings(random_seed=request.seed):
        recommendations = recommenders.BotorchRecommender().recommend(
            BATCH_SIZE, space, objective, request.trials
        )
    if request.candidates is None:
        return recommendations[request.inputs]
    return request.candidates.iloc[recommendations.index.unique()]


class LookupTable(NamedTuple):
    rows: pd.DataFrame
    """One row per point, with replicates averaged."""
    maximize: list[str]
    minimize: list[str]

    @property
    def points(self) -> pd.DataFrame:
        return self.rows.drop(columns=self.maximize + self.minimize)

    @property
    def losses(self) -> Array:
        """Shape (rows, objectives), normalised to 0 at each optimum and 1 at each median."""
        maximized, minimized = (self.rows[names].to_numpy(float) for names in self[1:])
        loss = np.hstack([-maximized, minimized])
        return (loss - loss.min(axis=0)) / (np.median(loss, axis=0) - loss.min(axis=0))


@cache
def read_lookup_table(spec: str) -> LookupTable:
    path, *signed_columns = spec.split(":")
    table = LookupTable(
        pd.read_csv(path, keep_default_na=False),
        *([column[1:] for column in signed_columns if column[0] == sign] for sign in "+-"),
    )
    return table._replace(rows=table.rows.groupby(list(table.points), as_index=False).mean())


def simulate_table_campaign(spec: str, recommend: Recommender, seed: int) -> Iterator[float]:
    table = read_lookup_table(spec)
    loss = table.losses

    def compute_quality(losses: Array) -> float:
        return moocore.hypervolume(losses, ref=1) if loss.shape[1] > 1 else max(1 - losses.min(), 0)

    observed_rows = list(
        np.random.default_rng(seed).choice(len(loss), INITIAL_TRIAL_COUNT, replace=False)
    )
    for round_index in range(ROUND_COUNT):
        if compute_quality(loss[observed_rows]) < compute_quality(loss):
            trials, candidates = table.rows.loc[observed_rows], table.points.drop(observed_rows)
            request = RecommendationRequest(
                trials, table.maximize, table.minimize, candidates, 100 * seed + round_index
            )
            observed_rows += list(recommend(request).index)
        yield 1 - compute_quality(loss[observed_rows]) / compute_quality(loss)


def simulate_function_campaign(
    function: Fitness, dim: int, recommend: Recommender, seed: int
) -> Iterator[float]:
    (minimum, scale), rng = estimate_regret_scale(function, dim), np.random.default_rng(seed)
    batch = pd.DataFrame(rng.random((INITIAL_TRIAL_COUNT, dim)).round(4)).add_prefix("x")
    trials = None
    best_value = function(batch.to_numpy()).min()
    for round_index in range(ROUND_COUNT):
        y = function(batch.to_numpy(float)) + rng.normal(0, RELATIVE_NOISE_STD * scale, len(batch))
        trials = pd.concat([trials, batch.assign(y=y)], ignore_index=True)
        batch = recommend(RecommendationRequest(trials, [], ["y"], None, 100 * seed + round_index))
        best_value = min(best_value, function(batch.to_numpy(float)).min())
        yield min((best_value - minimum) / scale, 1)


RECOMMENDERS = {
    "surrevo": recommend_with_surrevo,
    "random": recommend_at_random,
    "baybe": recommend_with_baybe,
}


def build_simulators(specs: list[str]) -> dict[tuple[str, str], partial[Iterator[float]]]:
    """Return simulators by (kind, name). Each maps a recommender and a seed to regrets."""
    problems = {
        (kind, name): partial(simulate_function_campaign, *function)
        for kind, functions in (
            ("optimum inside", INTERIOR_FUNCTIONS),
            ("optimum on bounds", BOUNDARY_FUNCTIONS),
        )
        for name, function in functions.items()
    }
    for spec in specs:
        kind = "several results" if spec.count(":") > 1 else "one result"
        problems[kind, Path(spec.split(":")[0]).stem] = partial(simulate_table_campaign, spec)
    return problems


def main() -> None:
    parser = create_parser(__doc__)
    parser.add_argument("tables", nargs="*", metavar="FILE:+COL:-COL")
    parser.add_argument(
        "--advisors", nargs="+", choices=RECOMMENDERS, default=["surrevo", "random"]
    )
    add_seed_flags(parser, count=10)
    parser.add_argument("--save", type=Path, metavar="FILE.csv")
    parser.add_argument("--against", type=Path, metavar="FILE.csv")
    args = parser.parse_args()
    warnings.simplefilter("ignore")

    runs = []
    for seed in get_seeds(args):
        for (kind, problem), simulate_campaign in build_simulators(args.tables).items():
            for name in args.advisors:
                start_time = time.process_time()
                regret = np.mean(list(simulate_campaign(RECOMMENDERS[name], seed)))
                seconds = (time.process_time() - start_time) / ROUND_COUNT
                runs.append((kind, problem, name, seed, regret, seconds))
    run_keys = ["kind", "problem", "advisor", "seed"]
    frame = pd.DataFrame(runs, columns=[*run_keys, "regret", "seconds per round"])
    for keys in (["kind", "problem"], ["kind"]):
        print(
            frame.pivot_table(["regret", "seconds per round"], keys, "advisor").round(3), end="\n\n"
        )
    if args.save:
        frame.to_csv(args.save, index=False)
    if args.against:
        pairs = frame.merge(pd.read_csv(args.against), on=run_keys, suffixes=("", " before"))
        pairs["change"] = pairs["regret"] - pairs["regret before"]
        by_advisor = pairs.groupby("advisor")[["regret", "regret before", "change"]]
        print(by_advisor.agg(["mean", "sem"]).round(4))


if __name__ == "__main__":
    main()
