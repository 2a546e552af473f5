"""The latency of the Runs screen in Chromium, compared with a `suggest` command on the same runs.

    python -m benchmarks.campaign.page_speed [--sizes 60x5 5000x12] [--rounds 5]

"opening" is the time from the request until the grid accepts input. "round" pastes five results and
immediately plans five runs, so no suggestions are prefetched. "after a pause" gives the server time
to prefetch them. Times are medians, in seconds, after one warm-up round.
"""

import shutil
import sys
import tempfile
import time
from collections.abc import Callable
from pathlib import Path

import pandas as pd
from playwright.sync_api import Page, sync_playwright

import surrevo
from benchmarks.campaign.server import serve_campaign
from benchmarks.harness import create_parser, parse_size
from benchmarks.suggest.speed import measure_command
from benchmarks.synthetic_table import simulate_table


def time_call(function: Callable[[], object]) -> float:
    start_time = time.perf_counter()
    function()
    return time.perf_counter() - start_time


def time_rounds(
    page: Page, directory: Path, row_count: int, input_count: int, round_count: int
) -> pd.Series:
    runs = simulate_table(row_count, input_count)
    runs.to_csv(table_path := directory / "table.csv", index=False)
    surrevo.Campaign.start(directory / "c", table_path, maximize="y0").next()
    round_timings = []

    def open_runs() -> None:
        page.goto(url)
        page.wait_for_function("() => document.querySelector('#grid[data-ready]')")

    def paste_results() -> None:
        page.keyboard.press("Control+v")
        page.wait_for_function("() => document.querySelector('h1').textContent.startsWith('Ready')")

    def plan_round() -> None:
        page.locator("#plan button").click()
        page.wait_for_function("() => document.querySelector('h1').textContent.includes('waiting')")

    with serve_campaign(directory / "c") as (url, _):
        for round_index in range(round_count + 1):
            timings = {"opening": time_call(open_runs)}
            timings["command"] = measure_command(
                sys.executable, ["suggest", table_path, "--maximize=y0"]
            )[0]
            results = runs.y0.sample(5, random_state=round_index).to_csv(index=False, header=False)
            page.evaluate("text => navigator.clipboard.writeText(text)", results)
            timings["saving"] = time_call(paste_results)
            timings["round"] = timings["saving"] + time_call(plan_round)
            paste_results()
            page.wait_for_timeout(2_000 * timings["command"])
            timings["planning, after a pause"] = time_call(plan_round)
            round_timings.append(timings)
        page.goto("about:blank")
    medians = pd.DataFrame(round_timings[1:]).median()
    medians["round / command"] = medians["round"] / medians["command"]
    return medians


def main() -> None:
    parser = create_parser(__doc__)
    parser.add_argument("--sizes", nargs="+", default=["60x5", "5000x12"], metavar="ROWSxINPUTS")
    parser.add_argument("--rounds", type=int, default=5)
    args = parser.parse_args()
    timings = {}
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(
            executable_path=shutil.which("chromium"), args=["--disable-background-networking"]
        )
        page = browser.new_context(permissions=["clipboard-read", "clipboard-write"]).new_page()
        page.set_default_timeout(120_000)
        for size in args.sizes:
            with tempfile.TemporaryDirectory() as directory:
                timings[size] = time_rounds(page, Path(directory), *parse_size(size), args.rounds)
    print(pd.DataFrame(timings).round(2).to_string())


if __name__ == "__main__":
    main()
