"""The server's time for the requests of What if and Progress.

    python -m benchmarks.campaign.profiler_speed [--sizes 60x5 5000x12 60x13x12] [--moves 20]

Each campaign has an outcome constraint and a pending round. The requests run in this process, in
the order shown, so "first opening" includes the fit. Times are in milliseconds.
"""

import tempfile
import time
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

import surrevo
from benchmarks.harness import create_parser, parse_size
from benchmarks.synthetic_table import simulate_table
from surrevo.campaign.progress import get_progress
from surrevo.campaign.what_if import WhatIf
from surrevo.web.app import create_app


def time_requests(directory: Path, size: list[int], move_count: int) -> dict[str, float]:
    runs = simulate_table(*size)
    inputs, results = (list(runs.filter(regex=f"^{prefix}")) for prefix in "xy")
    campaign = surrevo.Campaign.start(
        directory / "c",
        runs,
        inputs=inputs,
        maximize="y0",
        require=f"{results[-1]} >= {runs[results[-1]].median():.3f}",
        results=results[1:-1],
        accept=True,
    )
    campaign.next()
    client = create_app(directory, "key").test_client()

    def time_request(path: str, body: dict[str, Any] | None = None) -> float:
        start_time = time.perf_counter()
        response = client.open(f"/key/c/c/{path}", method="POST" if body else "GET", json=body)
        assert response.status_code == 200, response.text
        return 1000 * (time.perf_counter() - start_time)

    timings = {
        "Progress opens": time_request("progress"),
        "What if, first opening": time_request("what-if"),
    }
    what_if = WhatIf.create(get_progress(campaign))
    body = {"signature": what_if.signature, "settings": what_if.list_starts()[0].settings}
    changes = [{"index": k % len(inputs), "position": k / move_count} for k in range(move_count)]
    slider_times = [
        time_request("what-if/profile", body | {"change": change}) for change in changes
    ]
    return timings | {
        "slider, median": np.median(slider_times),
        "slider, slowest": max(slider_times),
        "map": time_request("what-if/map", body | {"response": 0, "pair": [0, 1]}),
        "Progress: where things stand": time_request("progress/standing"),
        "Progress: one result's effects": time_request("progress/response?index=0"),
        "Progress: the grounds": time_request("progress/grounds"),
    }


def main() -> None:
    parser = create_parser(__doc__)
    parser.add_argument(
        "--sizes",
        nargs="+",
        default=["60x5", "5000x12", "60x13x12"],
        metavar="ROWSxINPUTS[xRESULTS]",
    )
    parser.add_argument("--moves", type=int, default=20)
    args = parser.parse_args()
    timings = {}
    for size in args.sizes:
        with tempfile.TemporaryDirectory() as directory:
            timings[size] = time_requests(Path(directory), parse_size(size), args.moves)
    print(pd.DataFrame(timings).round().astype(int).to_string())


if __name__ == "__main__":
    main()
