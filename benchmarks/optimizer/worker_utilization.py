"""The fraction of the time that `optimize` keeps its workers busy.

    python -m benchmarks.optimizer.worker_utilization [--workers 8] [--max-queued 0 1 3]

An evaluation sleeps for 0.5 to 1.5 s, in a local process. The fraction is taken from the first
evaluation's start to the last one's start, after which workers must fall idle.
`--max-queued` sets `MAX_QUEUED_PER_WORKER`. With 0, no trial is planned before its worker is free.
The best loss shows what planning from fewer results costs. The minimum is about -0.2287.
"""

import tempfile
import time
from functools import partial
from pathlib import Path

import numpy as np

import surrevo
from benchmarks.harness import create_parser
from surrevo.optimize import lookahead
from surrevo.processes import create_process_pool

OPTIONS = {"minimize": "loss", "bounds": {f"x{j}": (0.0, 1.0) for j in range(5)}}


def simulate_evaluation(log_path: Path, params: dict[str, float]) -> float:
    start, x = time.time(), np.array(list(params.values()))
    time.sleep(np.random.default_rng().uniform(0.5, 1.5))
    with log_path.open("a") as log:
        print(start, time.time(), file=log)
    return ((x - 0.3) ** 2).sum() - np.sin(9 * x[0] * x[1]) / 4


def measure_utilization(
    store: surrevo.Optimizer | surrevo.Campaign, worker_count: int, evaluation_count: int
) -> float:
    with tempfile.NamedTemporaryFile("r") as log:
        store.optimize(
            partial(simulate_evaluation, Path(log.name)), evaluation_count, workers=worker_count
        )
        starts, ends = np.loadtxt(log).T
    busy_seconds = (np.minimum(ends, starts.max()) - starts).sum()
    return busy_seconds / (worker_count * np.ptp(starts))


def run_benchmark(
    store_name: str, max_queued: float, worker_count: int, evaluation_count: int
) -> tuple[float, float]:
    """Return the utilisation and the best loss."""
    lookahead.MAX_QUEUED_PER_WORKER = max_queued
    with tempfile.TemporaryDirectory() as directory:
        is_campaign = store_name == "Campaign"
        store = (
            surrevo.Campaign.start(directory, **OPTIONS)
            if is_campaign
            else surrevo.Optimizer(**OPTIONS)
        )
        fraction = measure_utilization(store, worker_count, evaluation_count)
        return fraction, (store.runs if is_campaign else store.trials)["loss"].min()


def main() -> None:
    parser = create_parser(__doc__)
    parser.add_argument("--workers", type=int, default=8)
    parser.add_argument("--evaluations", type=int, default=160)
    parser.add_argument(
        "--max-queued", type=float, nargs="+", default=[lookahead.MAX_QUEUED_PER_WORKER]
    )
    args = parser.parse_args()
    for max_queued in args.max_queued:
        for store_name in ("Optimizer", "Campaign"):
            # Each gets a new process, so that it pays for its own imports and JVM.
            with create_process_pool(1) as executor:
                arguments = store_name, max_queued, args.workers, args.evaluations
                fraction, loss = executor.submit(run_benchmark, *arguments).result()
            label = f"{store_name}, up to {max_queued:g} queued per worker"
            print(f"{label}: {fraction:.0%} busy, best loss {loss:.4f}", flush=True)


if __name__ == "__main__":
    main()
