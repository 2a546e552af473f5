"""The CPU time of a `suggest` command with a date column, relative to that without one.

    python -m benchmarks.suggest.drift_speed [--sizes 60x5 1000x12] [--repeats 5]

The runs come in daily batches. "drifting" results fall by two standard deviations over the table.
Each time is the minimum over the repeats.
"""

import resource
import subprocess
import sys
import tempfile
from pathlib import Path

import numpy as np
import pandas as pd

from benchmarks.harness import create_parser, parse_size
from benchmarks.synthetic_table import simulate_table


def time_command(path: Path) -> float:
    before = resource.getrusage(resource.RUSAGE_CHILDREN)
    command = sys.executable, "-m", "surrevo", "suggest", path, "--maximize=y0"
    subprocess.run(command, check=True, capture_output=True)
    after = resource.getrusage(resource.RUSAGE_CHILDREN)
    return after.ru_utime + after.ru_stime - before.ru_utime - before.ru_stime


def main() -> None:
    parser = create_parser(__doc__)
    parser.add_argument("--sizes", nargs="+", default=["60x5", "1000x12"], metavar="ROWSxINPUTS")
    parser.add_argument("--repeats", type=int, default=5)
    args = parser.parse_args()
    for size in args.sizes:
        runs = simulate_table(*parse_size(size))
        days = np.arange(len(runs)) // max(len(runs) // 40, 5)
        dated = runs.assign(date=pd.Timestamp("2026-01-05") + pd.to_timedelta(days, "D"))
        drifting = dated.assign(y0=(runs.y0 - 2 * runs.y0.std() * days / days.max()).round(3))
        tables = {"undated": runs, "dated": dated, "drifting": drifting}
        with tempfile.TemporaryDirectory() as directory:
            paths = {name: Path(directory, f"{name}.csv") for name in tables}
            for name, path in paths.items():
                tables[name].to_csv(path, index=False)
            times = [
                {name: time_command(path) for name, path in paths.items()}
                for _ in range(args.repeats)
            ]
        min_seconds = pd.DataFrame(times).min()
        print(
            f"{size}: {min_seconds['undated']:.2f} s;",
            (min_seconds / min_seconds["undated"])[1:].round(2).to_dict(),
        )


if __name__ == "__main__":
    main()
