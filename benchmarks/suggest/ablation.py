"""An ablation study of the recommender: the same problems with and without each component.

    python -m benchmarks.suggest.ablation RUNS.csv [FILE:+COL:-COL ...] [--without PART ...]

Results are appended to RUNS.csv, and jobs that it already contains are skipped. The report pairs
each variant with the reference by problem and seed. To compare another release, run this script
with its Python, the same file and `--label NAME`.

campaign  Regret, as in suggest/campaigns.py.
one-off   The mean regret of five exploitation points, from 30, 100 and 300 rows of a table's
          worst 90%, or from 8, 20 and 40 rows per input of a function.
error     The RMSE of `predict` on held-out rows, divided by their standard deviation.
covered   The coverage of the 90% intervals of the held-out rows.
selected  The coverage of the 90% intervals of the exploitation points.
interval  Gneiting and Raftery's interval score of those points: the width plus 20 times any miss.
"""

import multiprocessing
import warnings
from collections.abc import Iterator
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path
from typing import NamedTuple

import numpy as np
import pandas as pd

import surrevo
from benchmarks.harness import add_seed_flags, create_parser, get_seeds, override_constants
from benchmarks.suggest.campaigns import (
    RELATIVE_NOISE_STD,
    build_simulators,
    read_lookup_table,
    recommend_with_surrevo,
)
from benchmarks.suggest.components import ABLATIONS
from benchmarks.suggest.functions import estimate_regret_scale
from surrevo.objective import Array, Fitness

JOB_COLUMNS = ["variant", "trial", "kind", "problem", "seed"]
METRIC_COLUMNS = ["campaign", "one-off", "error", "covered", "selected", "interval"]
BATCH_SIZE = 5

type Metrics = dict[str, float]


class Job(NamedTuple):
    variant: str
    trial: str
    kind: str
    problem: str
    seed: int


def score_predictions(
    model: surrevo.FittedModel, held_out: pd.DataFrame, batch: pd.DataFrame
) -> Metrics:
    """Return error and calibration metrics. In both tables, `y` is the measured regret."""
    predicted, y_std = model.predict(held_out.drop(columns="y")), held_out.y.std()
    lower, upper = batch["y lower"], batch["y upper"]
    miss_distance = np.maximum(np.maximum(lower - batch.y, batch.y - upper), 0)
    return {
        "error": np.sqrt(np.mean((predicted["y predicted"] - held_out.y) ** 2)) / y_std,
        "covered": held_out.y.between(predicted["y lower"], predicted["y upper"]).mean(),
        "selected": (miss_distance == 0).mean(),
        "interval": (upper - lower + 20 * miss_distance).mean() / y_std,
    }


def score_one_off_table(spec: str, seed: int) -> Iterator[Metrics]:
    table, rng = read_lookup_table(spec), np.random.default_rng(seed)
    rows = table.points.assign(y=table.losses[:, 0])
    worst_rows = rows.sort_values("y", kind="stable")[len(rows) // 10 :]
    for count in [count for count in (30, 100, 300) if count < 0.7 * len(rows)]:
        training_rows = worst_rows.sample(count, random_state=rng)
        model = surrevo.fit(training_rows, "y", inputs=list(table.points), seed=seed)
        candidates = table.points.drop(training_rows.index)
        batch = model.suggest(
            minimize="y", candidates=candidates, count=BATCH_SIZE, explore=False
        ).table
        batch["y"] = rows.y[batch["candidate row"]].to_numpy()
        held_out = worst_rows.drop(training_rows.index)
        has_known_level = held_out.isin(training_rows.to_dict("list")) | (held_out.dtypes != "str")
        held_out = held_out[has_known_level.all(axis=1)][::3]
        yield {"one-off": batch.y.mean(), **score_predictions(model, held_out, batch)}


def score_one_off_function(function: Fitness, dim: int, seed: int) -> Iterator[Metrics]:
    (minimum, scale), rng = estimate_regret_scale(function, dim), np.random.default_rng(seed)

    def simulate_trials(x: Array) -> pd.DataFrame:
        y = (function(x) - minimum) / scale + rng.normal(0, RELATIVE_NOISE_STD, len(x))
        return pd.DataFrame(x).add_prefix("x").assign(y=y)

    for count in (8 * dim, 20 * dim, 40 * dim):
        training_rows = simulate_trials(rng.random((count, dim)).round(4))
        model = surrevo.fit(training_rows, "y", inputs=list(training_rows)[:-1], seed=seed)
        bounds = dict.fromkeys(list(training_rows)[:-1], (0, 1))
        batch = model.suggest(minimize="y", bounds=bounds, count=BATCH_SIZE, explore=False).table
        batch["y"] = simulate_trials(x := batch.iloc[:, :dim].to_numpy(float)).y
        regret = ((function(x) - minimum) / scale).mean()
        held_out = simulate_trials(rng.random((300, dim)))
        yield {"one-off": regret, **score_predictions(model, held_out, batch)}


def run_job(job: Job, specs: list[str]) -> Metrics:
    warnings.simplefilter("ignore")
    simulate_campaign = build_simulators(specs)[job.kind, job.problem]
    with override_constants(ABLATIONS.get(job.variant, {})):
        if job.trial == "campaign":
            return {"campaign": np.mean(list(simulate_campaign(recommend_with_surrevo, job.seed)))}
        score_one_off = (
            score_one_off_function if job.kind.startswith("optimum") else score_one_off_table
        )
        return pd.DataFrame(score_one_off(*simulate_campaign.args, job.seed)).mean().to_dict()


def print_report(runs: pd.DataFrame, reference: str) -> None:
    groups = runs.groupby(["variant", "kind", "problem", "seed"], sort=False)
    metrics = groups[METRIC_COLUMNS].mean()
    print(metrics.loc[reference].groupby("kind").mean().round(3), end="\n\n")
    summary = {}
    for variant in metrics.index.unique("variant").drop(reference):
        differences = metrics.loc[variant] - metrics.loc[reference]
        by_problem = differences.groupby(["kind", "problem"])
        errors = np.sqrt((by_problem.sem() ** 2).sum()) / by_problem.mean().count()
        means = by_problem.mean().mean()
        summary[variant] = {k: f"{means[k]:+.4f} ± {errors[k]:.4f}" for k in means.dropna().index}
    print(f"Minus {reference}, with standard errors:")
    print(pd.DataFrame.from_dict(summary, orient="index").to_string(na_rep=""))


def main() -> None:
    parser = create_parser(__doc__)
    parser.add_argument("runs", type=Path)
    parser.add_argument("tables", nargs="*", metavar="FILE:+COL:-COL")
    parser.add_argument("--without", nargs="+", choices=ABLATIONS, default=[], metavar="PART")
    parser.add_argument("--label", default="whole")
    trials = ["campaign", "one-off"]
    parser.add_argument("--trials", nargs="+", choices=trials, default=trials)
    add_seed_flags(parser, count=10)
    parser.add_argument("--jobs", type=int, default=2)
    args = parser.parse_intermixed_args()

    if not args.runs.exists():
        pd.DataFrame(columns=JOB_COLUMNS + METRIC_COLUMNS).to_csv(args.runs, index=False)
    finished_jobs = set(pd.read_csv(args.runs)[JOB_COLUMNS].itertuples(index=False, name=None))
    jobs = [
        job
        for variant in (args.label, *args.without)
        for seed in get_seeds(args)
        for trial in args.trials
        for kind, problem in build_simulators(args.tables)
        if (job := Job(variant, trial, kind, problem, seed)) not in finished_jobs
        and (trial, kind) != ("one-off", "several results")
    ]
    with ProcessPoolExecutor(args.jobs, multiprocessing.get_context("spawn")) as executor:
        results = executor.map(run_job, jobs, [args.tables] * len(jobs))
        for job, metrics in zip(jobs, results, strict=True):
            record = pd.DataFrame([job._asdict() | metrics], columns=JOB_COLUMNS + METRIC_COLUMNS)
            record.to_csv(args.runs, mode="a", header=False, index=False)
    print_report(pd.read_csv(args.runs), args.label)


if __name__ == "__main__":
    main()
