"""The resident memory of `surrevo serve` over many saves.

    python -m benchmarks.campaign.page_memory [--size 60x5] [--saves 200] [--interval 5]

Each save changes one result, as the Runs screen does. After every `interval` saves, Progress is
opened with all of its parts, which fits a model and estimates the effects.
"""

import json
import tempfile
from pathlib import Path
from urllib.request import ProxyHandler, Request, build_opener

import numpy as np
import pandas as pd
import psutil

import surrevo
from benchmarks.campaign.server import serve_campaign
from benchmarks.harness import create_parser, parse_size
from benchmarks.synthetic_table import simulate_table

PROGRESS_PATHS = [
    "progress",
    *(f"progress/{part}" for part in ("standing", "effects", "response", "grounds")),
]


def send_request(url: str, body: object = None) -> None:
    data = None if body is None else json.dumps(body).encode()
    request = Request(url, data, {"Content-Type": "application/json"})
    with build_opener(ProxyHandler({})).open(request) as response:
        response.read()


def measure_memory(
    directory: Path, runs: pd.DataFrame, save_count: int, interval: int
) -> pd.Series:
    """Return the server's memory in MB after each Progress page, by the number of saves."""
    surrevo.Campaign.start(directory / "c", runs, maximize="y0")
    megabytes, rng = {}, np.random.default_rng(0)
    with serve_campaign(directory / "c") as (url, server_pid):
        for save_number in range(1, save_count + 1):
            row = save_number % len(runs)
            result = runs.y0[row] + rng.normal(0, runs.y0.std() / 20)
            send_request(url + "runs/cells", {"cells": [[row + 1, "y0", f"{result:.4f}"]]})
            if save_number % interval == 0:
                for path in PROGRESS_PATHS:
                    send_request(url + path)
                megabytes[save_number] = psutil.Process(server_pid).memory_info().rss / 1e6
    return pd.Series(megabytes)


def main() -> None:
    parser = create_parser(__doc__)
    parser.add_argument("--size", default="60x5", metavar="ROWSxINPUTS")
    parser.add_argument("--saves", type=int, default=200)
    parser.add_argument("--interval", type=int, default=5)
    args = parser.parse_args()
    runs = simulate_table(*parse_size(args.size))
    with tempfile.TemporaryDirectory() as directory:
        megabytes = measure_memory(Path(directory), runs, args.saves, args.interval)
    print(megabytes[3::4].round().rename_axis("saves").to_frame("MB").T.to_string())
    second_half = megabytes[megabytes.index > args.saves / 2]
    slope = np.polyfit(second_half.index, second_half, 1)[0]
    print(f"peak {megabytes.max():.0f} MB; second half {100 * slope:+.1f} MB per 100 saves")


if __name__ == "__main__":
    main()
