"""The benefit and the cost of transfer learning from earlier campaigns, and of level descriptors.

    python -m benchmarks.suggest.history regret FAMILY.csv ... [--properties COL=FILE ...]
    python -m benchmarks.suggest.history time

A family has a column `task`, then the inputs, and last an outcome to maximise. Every point of a
task is measured. A campaign on one task has 5 random trials and then 8 rounds of 2. Its history is
up to four source tasks, with 40 rows each that are biased to high values, as in a real campaign.
Regret is the best value so far, normalised to 0 at the optimum and 1 at the median, and averaged
over the rounds. The variant "unrelated" permutes the levels of the source tasks, so their models
are equally confident but uninformative.
"""

import argparse
import itertools
import multiprocessing
import time
import tracemalloc
from concurrent.futures import ProcessPoolExecutor
from functools import cache, partial
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

import surrevo
from benchmarks.harness import add_seed_flags, create_parser, get_seeds
from benchmarks.synthetic_table import simulate_table

INITIAL_TRIAL_COUNT, ROUND_COUNT, BATCH_SIZE, MAX_SOURCE_TASKS = 5, 8, 2, 4
VARIANTS = ("cold", "history", "unrelated", "design", "properties")


@cache
def read_tasks(path: Path) -> list[pd.DataFrame]:
    family = pd.read_csv(path, keep_default_na=False, na_values=[""])
    inputs = list(family)[1:-1]
    return [
        task.drop(columns="task").groupby(inputs, as_index=False).mean()
        for _, task in family.groupby("task")
    ]


def sample_source_trials(task: pd.DataFrame, rng: np.random.Generator) -> pd.DataFrame:
    """Return 20 random rows, and the best 20 of 60 others."""
    rows = task.iloc[rng.permutation(len(task))[:80]]
    return pd.concat([rows[:20], rows[20:].nlargest(20, task.columns[-1])], ignore_index=True)


def permute_levels(
    source_task: pd.DataFrame, task: pd.DataFrame, rng: np.random.Generator
) -> pd.DataFrame:
    levels = {name: values.unique() for name, values in task.select_dtypes("str").items()}
    return source_task.replace(
        {
            name: dict(zip(values, rng.permutation(values), strict=True))
            for name, values in levels.items()
        }
    )


def select_warm_start_rows(task: pd.DataFrame, history: list[pd.DataFrame], seed: int) -> list[int]:
    """Return the indices of the rows of `task` that are in a warm-started initial design."""
    *inputs, result = task
    levels = {name: task[name].unique().tolist() for name in inputs}
    runs = surrevo.design(
        levels=levels, maximize=result, history=history, count=INITIAL_TRIAL_COUNT, seed=seed
    )
    return task.reset_index().merge(runs[inputs])["index"].tolist()


def measure_regret(job: tuple[Path, str, int], properties: dict[str, str]) -> float:
    path, variant, seed = job
    tasks, rng = list(read_tasks(path)), np.random.default_rng(seed)
    task = tasks.pop(seed % len(tasks))
    *inputs, result = task
    observed_rows = rng.choice(len(task), INITIAL_TRIAL_COUNT, replace=False).tolist()
    history = [
        sample_source_trials(tasks[k], rng) for k in rng.permutation(len(tasks))[:MAX_SOURCE_TASKS]
    ]
    options: dict[str, Any] = {"maximize": result, "inputs": inputs, "count": BATCH_SIZE}
    if variant == "properties":
        options["properties"] = {name: file for name, file in properties.items() if name in inputs}
    elif variant != "cold":
        options["history"] = [
            permute_levels(source_task, task, rng) if variant == "unrelated" else source_task
            for source_task in history
        ]
    if variant == "design":
        warm_start_rows = select_warm_start_rows(task, history, seed)
        observed_rows = list(dict.fromkeys(warm_start_rows + observed_rows))[:INITIAL_TRIAL_COUNT]
    losses = (task[result].max() - task[result]) / (task[result].max() - task[result].median())
    regrets = []
    for round_index in range(ROUND_COUNT):
        if losses[observed_rows].min() > 0:
            candidates = task.drop(observed_rows)[inputs]
            suggestions = surrevo.suggest(
                task.loc[observed_rows],
                candidates=candidates,
                seed=100 * seed + round_index,
                **options,
            )
            observed_rows += suggestions.table["candidate row"].tolist()
        regrets.append(min(losses[observed_rows].min(), 1))
    return float(np.mean(regrets))


def report_regret(args: argparse.Namespace) -> None:
    properties = dict(pair.split("=", 1) for pair in args.properties)
    seeds = get_seeds(args)
    jobs = list(itertools.product(args.families, args.ways, seeds))
    with ProcessPoolExecutor(2, multiprocessing.get_context("spawn")) as executor:
        regrets = list(executor.map(partial(measure_regret, properties=properties), jobs))
    runs = pd.DataFrame(jobs, columns=["family", "variant", "seed"]).assign(regret=regrets)
    runs["family"] = [path.stem for path in runs["family"]]
    means = runs.pivot_table("regret", "variant", "family", sort=False)
    by_seed = runs.pivot_table("regret", "seed", "variant")
    baseline = by_seed[args.ways[0]]
    means["ratio"] = ratios = by_seed.mean() / baseline.mean()
    means["standard error"] = (by_seed - np.outer(baseline, ratios)).sem() / baseline.mean()
    print(means.round(3).to_string())


def report_time(args: argparse.Namespace) -> None:
    """Print the time of `suggest` with a new and with a cached history, relative to none."""
    trials = simulate_table(30, 5)
    candidates = simulate_table(500, 5, seed=1).drop(columns="y0")
    seeds = itertools.count(2)

    def time_suggest(**options: Any) -> float:
        start_time = time.perf_counter()
        surrevo.suggest(trials, maximize="y0", inputs=list(candidates), **options)
        return time.perf_counter() - start_time

    for kind, search_options in (("search", {}), ("candidates", {"candidates": candidates})):
        baseline_seconds = min(time_suggest(**search_options) for _ in range(8))
        print(f"{kind}, no history: {baseline_seconds:.2f} s")
        for task_count, row_count in ((4, 40), (5, 200), (50, 200)):
            histories = [
                [simulate_table(row_count, 5, seed=next(seeds)) for _ in range(task_count)]
                for _ in "abcd"
            ]
            times = [
                [time_suggest(history=history, **search_options) for _ in range(2)]
                for history in histories[1:]
            ]
            tracemalloc.start()
            time_suggest(history=histories[0], **search_options)
            peak_megabytes = tracemalloc.get_traced_memory()[1] / 1e6
            tracemalloc.stop()
            uncached_ratio, cached_ratio = np.min(times, axis=0) / baseline_seconds
            print(
                f"  {task_count} of {row_count} rows: first {uncached_ratio:.2f}x, "
                f"later {cached_ratio:.2f}x, {peak_megabytes:.0f} MB"
            )


def main() -> None:
    parser = create_parser(__doc__)
    parser.add_argument("benchmark", choices=["regret", "time"])
    parser.add_argument("families", nargs="*", type=Path, metavar="FAMILY.csv")
    parser.add_argument("--ways", nargs="+", choices=VARIANTS, default=VARIANTS[:-1])
    parser.add_argument("--properties", nargs="+", default=[], metavar="COL=FILE")
    add_seed_flags(parser, count=30)
    args = parser.parse_args()
    (report_regret if args.benchmark == "regret" else report_time)(args)


if __name__ == "__main__":
    main()
