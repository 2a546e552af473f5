"""The time, memory and disk space of a campaign's storage, compared with a baseline revision.

    python -m benchmarks.campaign.storage [--baseline PYTHON] [--runs 60 5000] [--edits 2000]

PYTHON is an interpreter that imports the other revision. Each size has 12 inputs and one result.
Times are medians, in seconds. "sheet edit" is a read of the runs after a program changed a cell.
"""

import argparse
import json
import resource
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from pathlib import Path

import numpy as np
import pandas as pd

from benchmarks.harness import create_parser
from surrevo import Campaign

REPEAT_COUNT = 9


def measure_disk_usage(directory: Path) -> int:
    return sum(path.stat().st_size for path in directory.rglob("*") if path.is_file())


def time_calls(
    operation: Callable[[int], object], count: int, prepare: Callable[[int], object] = int
) -> float:
    durations = []
    for index in range(count):
        prepare(index)
        start_time = time.perf_counter()
        operation(index)
        durations.append(time.perf_counter() - start_time)
    return float(np.median(durations))


def measure_campaign(directory: Path, run_count: int, edit_count: int) -> dict[str, float]:
    rng = np.random.default_rng(0)
    table = pd.DataFrame(rng.uniform(0, 100, (run_count, 12)).round(2)).add_prefix("x")
    table["y"] = (table.sum(axis=1) + rng.normal(size=run_count)).round(2)
    campaign = Campaign.start(directory, table, maximize="y")

    def record_result(campaign: Campaign) -> None:
        campaign.record(int(rng.integers(run_count)) + 1, {"y": round(rng.normal(600, 9), 2)})

    def edit_sheet(index: int) -> None:
        sheet = pd.read_csv(path := directory / "runs.csv", dtype=str)
        sheet.loc[index, "note"] = "checked"
        sheet.to_csv(path, index=False)

    size = measure_disk_usage(directory)
    results = {"record": time_calls(lambda _: record_result(campaign), edit_count)}
    results[f"MB added by {edit_count:,} edits"] = (measure_disk_usage(directory) - size) / 1e6
    results["open and record"] = time_calls(
        lambda _: record_result(Campaign(directory)), REPEAT_COUNT
    )
    results["open and read"] = time_calls(lambda _: Campaign(directory).runs, REPEAT_COUNT)
    results["undo"] = time_calls(lambda _: campaign.undo(), REPEAT_COUNT)
    results["sheet edit"] = time_calls(lambda _: campaign.runs, REPEAT_COUNT, edit_sheet)
    results["peak MB"] = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1e3
    return results


def main() -> None:
    parser = create_parser(__doc__)
    parser.add_argument("--baseline", metavar="PYTHON")
    parser.add_argument("--runs", type=int, nargs="+", default=[60, 5_000])
    parser.add_argument("--edits", type=int, default=2_000)
    parser.add_argument("--worker", action="store_true", help=argparse.SUPPRESS)
    args = parser.parse_args()
    if args.worker:
        with tempfile.TemporaryDirectory() as directory:
            print(json.dumps(measure_campaign(Path(directory), args.runs[0], args.edits)))
        return
    interpreters = {"this": sys.executable} | ({"baseline": args.baseline} if args.baseline else {})
    for run_count in args.runs:
        flags = "-m", __spec__.name, "--worker", f"--runs={run_count}", f"--edits={args.edits}"
        outputs = {n: subprocess.check_output([path, *flags]) for n, path in interpreters.items()}
        results = pd.DataFrame({name: json.loads(output) for name, output in outputs.items()})
        if args.baseline:
            results["ratio"] = results["this"] / results["baseline"]
        print(f"{run_count:,} runs\n{results.round(3).to_string()}\n")


if __name__ == "__main__":
    main()
