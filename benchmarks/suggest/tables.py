"""The regret of the five candidates that each method selects from a published table.

    python -m benchmarks.suggest.tables FILE:min:COLUMN FILE:max:COLUMN[:IGNORED...] ...

Replicates are averaged. Each method trains on 100 points from the worst 90% and selects 5 of all
the other points. Regret is their mean measured value, normalised to 0 at the table's optimum and 1
at its median. Coverage is measured separately, on the rows held out from 100 random points.
"""

from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd
from tqdm import tqdm

import surrevo
from benchmarks.harness import add_seed_flags, create_parser, get_seeds
from benchmarks.suggest.baselines import fit_gaussian_processes, fit_tuned_svr
from surrevo.advisor.table import find_column, read_table
from surrevo.config.options import METHODS
from surrevo.threads import limit_blas_threads

TRAINING_SIZE = 100
BATCH_SIZE = 5


def measure_regrets(rows: pd.DataFrame, sign: int, seed: int) -> dict[str, float]:
    """Return each method's regret. The last column of `rows`, times `sign`, is minimised."""
    inputs = list(rows)[:-1]
    table = rows.groupby(inputs, sort=False, as_index=False).mean()
    points, loss = table[inputs], sign * table.iloc[:, -1].to_numpy()
    regret = (loss - loss.min()) / (np.median(loss) - loss.min())
    worst_indices = np.argsort(loss, stable=True)[len(loss) // 10 :]
    training_indices = np.random.default_rng(seed).choice(
        worst_indices, TRAINING_SIZE, replace=False
    )
    candidate_indices = np.setdiff1d(np.arange(len(loss)), training_indices)

    x = points.to_numpy()
    regret_by_method = {"best known row": regret[training_indices].min()}
    for name, baseline in {
        "SVR": fit_tuned_svr(x[training_indices], loss[training_indices], seed),
        **fit_gaussian_processes(x[training_indices], loss[training_indices]),
    }.items():
        ranking = candidate_indices[np.argsort(baseline.predict(x[candidate_indices]))]
        regret_by_method[name] = regret[ranking[:BATCH_SIZE]].mean()

    model = surrevo.fit(
        points.assign(loss=loss).iloc[training_indices], "loss", inputs=inputs, seed=seed
    )
    suggest = partial(
        model.suggest, minimize="loss", candidates=points.iloc[candidate_indices], count=BATCH_SIZE
    )
    for method in METHODS:
        batch = suggest(method=method, explore=False).table
        regret_by_method[method] = regret[batch["candidate row"]].mean()
    regret_by_method["auto, exploring"] = regret[suggest().table["candidate row"]].mean()
    return regret_by_method


def measure_coverage(rows: pd.DataFrame, seed: int) -> float:
    *inputs, result = rows
    group_ids = rows.groupby(inputs, sort=False).ngroup()
    training_groups = np.random.default_rng(seed).choice(
        group_ids.max() + 1, TRAINING_SIZE, replace=False
    )
    training_rows = rows[group_ids.isin(training_groups)]
    held_out_rows = rows[~group_ids.isin(training_groups)]
    predicted = surrevo.fit(training_rows, result, inputs=inputs, seed=seed).predict(held_out_rows)
    lower, upper = predicted[f"{result} lower"], predicted[f"{result} upper"]
    return held_out_rows[result].between(lower, upper).mean()


def main() -> None:
    parser = create_parser(__doc__)
    parser.add_argument("tables", nargs="+", metavar="FILE:min|max:COLUMN[:IGNORED...]")
    add_seed_flags(parser, count=16)
    args = parser.parse_args()

    runs = {}
    for table in args.tables:
        sign = 1 if ":min:" in table else -1
        path, columns = table.rsplit(":min:" if sign > 0 else ":max:", 1)
        rows = read_table(path).frame.dropna(axis=1, how="all")
        result, *ignored = (find_column(list(rows), column) for column in columns.split(":"))
        data = rows.drop(columns=[result, *ignored]).join(rows[result])
        name = f"{Path(path).stem[:12]} {result[:8]}"
        for seed in tqdm(get_seeds(args), name, disable=None):
            runs[name, seed] = {
                **measure_regrets(data, sign, seed),
                "coverage": measure_coverage(data, seed),
            }

    frame = pd.DataFrame.from_dict(runs, orient="index")
    summary = frame.groupby(level=0, sort=False).mean().T
    summary["mean"] = summary.mean(axis=1)
    # Paired by seed, since all methods see the same rows.
    differences = frame.sub(frame["auto"], axis=0).drop(columns="coverage").groupby(level=1).mean()
    summary["minus auto"], summary["standard error"] = differences.mean(), differences.sem()
    print(summary.to_string(float_format="{:.3f}".format, na_rep=""))


if __name__ == "__main__":
    with limit_blas_threads():
        main()
