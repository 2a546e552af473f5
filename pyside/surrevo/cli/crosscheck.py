"""`surrevo crosscheck`."""

import argparse
from pathlib import Path

lazy from surrevo.files import check_writable, write_atomically
lazy from surrevo.studies.crosscheck import compute_speedups, crosscheck, failures
lazy from surrevo.studies.surrogate.settings import SurrogateStudy


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("--out", type=Path, default=Path("results"), metavar="DIR", help="default: results")
    add("--runs", type=int, default=4, metavar="N", help="per row of the table; default: 4")
    add("--rows", type=int, default=1000, metavar="N", help="training rows; default: 1000")
    add("--seed", type=int, default=0, metavar="N", help="default: 0")
    add("--force", action="store_true", help="replace crosscheck.csv even if you have edited it")


def run(args: argparse.Namespace) -> int:
    study = SurrogateStudy(rows=args.rows, seed=args.seed)
    path = args.out / "crosscheck.csv"
    check_writable(path, force=args.force)
    table = crosscheck(study, runs=args.runs)
    with write_atomically(path, force=args.force) as temporary_path:
        table.to_csv(temporary_path, index=False)
    formats = {"max_rel_diff": "{:.1e}".format}
    print(table.to_string(index=False, formatters=formats, float_format="{:.1f}".format))
    print("\nJava's time over Python's (geometric mean):")
    for mode, ratio in compute_speedups(table).items():
        print(f"  {mode:<14} {ratio:5.2f}x")
    reasons = failures(table)
    print(f"\nFAILED: {'; '.join(reasons)}" if reasons else "\nPassed.")
    return 1 if reasons else 0
