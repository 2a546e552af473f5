"""Wall time and peak memory of complete commands, on simulated tables.

    python -m benchmarks.suggest.speed [--against PYTHON] [CASE ...]

PYTHON is the interpreter of another installation, such as an earlier release. The two are
interleaved on each case, and the ratios compare their minima over the repeats.
"""

import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import numpy as np
import pandas as pd

from benchmarks.harness import create_parser
from benchmarks.synthetic_table import simulate_table

type Command = list[str]

FLAGS_BY_SCENARIO = {
    "formulas": ["--constraint=x0 * x1 <= 1500", "--constraint=x2 / x3 >= 1.2"],
    "window": ["--require=y0 >= -0.05"],
    "robust": ["--require=y0 >= -0.05", "--tolerance=x0=5", "--nuisance=x1", "--bounds=x1=30:60"],
}


def build_commands(directory: Path, seed: int) -> dict[str, Command]:
    def write_table(frame: pd.DataFrame) -> str:
        frame.to_csv(path := directory / f"{len(list(directory.iterdir()))}.csv", index=False)
        return str(path)

    def build_suggest_command(row_count: int, input_count: int, outcome_count: int = 1) -> Command:
        objective_flags = [f"--maximize=y{k}" for k in range(outcome_count)]
        table = simulate_table(row_count, input_count, outcome_count, seed)
        return ["suggest", write_table(table), *objective_flags]

    integer_table = simulate_table(100, 20, seed=seed)
    integer_table.iloc[:, :20] = (integer_table.iloc[:, :20] / 5).round()
    # Each constraint's boundary is near the centre, so few integer points satisfy all of them.
    constraint_flags = [
        "--constraint="
        + " + ".join(f"{weight}*x{j}" for j, weight in enumerate(row))
        + f" <= {limit}"
        for row in np.random.default_rng(seed).uniform(-3, 3, (200, 20)).round(2)
        for limit in [round(10 * row.sum() + 12, 1)]
    ]
    small_model_path = str(directory / "small.json")
    large_model_path = str(directory / "large.json")
    bound_flags = [f"--bounds=x{j}=0:100" for j in range(20)]
    mixture_flag = "--constraint=" + " + ".join(f"x{j}" for j in range(20)) + " == 100"
    return {
        "60x5": build_suggest_command(60, 5),
        "1000x12": build_suggest_command(1000, 12),
        "6000x25": build_suggest_command(6000, 25),
        "12x200": build_suggest_command(12, 200),
        "constraints": ["suggest", write_table(integer_table), "--maximize=y0", *constraint_flags],
        "60x5,three": build_suggest_command(60, 5, 3),
        "1000x12,three": build_suggest_command(1000, 12, 3),
        **{
            f"{row_count}x{input_count},{name}": [
                *build_suggest_command(row_count, input_count),
                *options,
            ]
            for row_count, input_count in ((60, 5), (6000, 25))
            for name, options in FLAGS_BY_SCENARIO.items()
        },
        "60x5,report": [*build_suggest_command(60, 5), f"--report={directory}/small.html"],
        "6000x25,report": [*build_suggest_command(6000, 25), f"--report={directory}/large.html"],
        "60x5,save": [*build_suggest_command(60, 5), f"--save-model={small_model_path}"],
        "6000x25,save": [*build_suggest_command(6000, 25), f"--save-model={large_model_path}"],
        "predict,10": ["predict", small_model_path, write_table(simulate_table(10, 5))],
        "predict,50000": ["predict", large_model_path, write_table(simulate_table(50_000, 25))],
        "design,12x4": ["design", *bound_flags[:4]],
        "design,200x20,mixture": ["design", *bound_flags, mixture_flag, "--count=200"],
    }


def measure_command(python: str, command: Command) -> tuple[float, float, float]:
    """Return wall seconds, CPU seconds and peak MB, or NaNs if the command fails."""
    start_time = time.perf_counter()
    null_streams = {"stdout": subprocess.DEVNULL, "stderr": subprocess.DEVNULL}
    process = subprocess.Popen([python, "-m", "surrevo", *command], **null_streams)
    _, status, usage = os.wait4(process.pid, 0)
    metrics = (
        time.perf_counter() - start_time,
        usage.ru_utime + usage.ru_stime,
        usage.ru_maxrss / 1024,
    )
    if status:
        print(f"{python} ended with {os.waitstatus_to_exitcode(status)}", file=sys.stderr)
    return (np.nan,) * 3 if status else metrics


def main() -> None:
    parser = create_parser(__doc__)
    parser.add_argument("cases", nargs="*")
    parser.add_argument("--against", metavar="PYTHON")
    parser.add_argument("--repeats", type=int, default=3)
    parser.add_argument("--seed", type=int, default=0)
    args = parser.parse_args()

    with tempfile.TemporaryDirectory() as directory:
        commands = build_commands(Path(directory), args.seed)
        for name in args.cases or commands:
            interpreters = [sys.executable, *filter(None, [args.against])]
            runs = [
                [measure_command(python, commands[name]) for python in interpreters]
                for _ in range(args.repeats)
            ]
            metrics, *baselines = np.min(runs, axis=0)
            line = "{:22} {:6.2f} s wall {:6.2f} s CPU {:5.0f} MB".format(name, *metrics)
            for baseline in baselines:
                line += " | against {:6.2f} s {:6.2f} s {:5.0f} MB".format(*baseline)
                line += f" | {baseline[0] / metrics[0]:.2f} times as fast"
            print(line, flush=True)


if __name__ == "__main__":
    main()
