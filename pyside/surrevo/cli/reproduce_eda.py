"""`surrevo reproduce eda`: the bounds on k."""

import argparse
from pathlib import Path

lazy from surrevo.report.eda import build_eda_sections
lazy from surrevo.report.eda_text import format_summary
lazy from surrevo.report.page import Section
lazy from surrevo.studies.eda import EdaStudy, load_results, run_study

LISTS = {
    "dims": (int, "D", "dimensions"),
    "taus": (float, "TAU", "selected fractions"),
    "tournament_sizes": (int, "SIZE", "tournament sizes; give none to skip tournaments"),
}
COUNTS = {
    "population": "points per generation",
    "runs": "runs for each value of k",
    "generations": "generations per run",
    "steps": "bisection steps",
    "ddof": "divide the variance by n - 1 (1, the default) or by n (0)",
}


def add_arguments(parser: argparse.ArgumentParser) -> None:
    for name, (value_type, metavar, help_text) in LISTS.items():
        flag = "--" + name.replace("_", "-")
        parser.add_argument(flag, type=value_type, nargs="*", metavar=metavar, help=help_text)
    for name, help_text in COUNTS.items():
        parser.add_argument(f"--{name}", type=int, metavar="N", help=help_text)
    parser.add_argument(
        "--average",
        choices=["log", "sigma"],
        help="fit the runs' mean log sigma (log, the default) or the log of their mean (sigma)",
    )


def run(args: argparse.Namespace) -> None:
    names = (*LISTS, *COUNTS, "average", "seed")
    changes = {name: getattr(args, name) for name in names if name in args}
    study = EdaStudy.preset(args.preset, **changes)
    results = run_study(
        study,
        args.out,
        jobs=args.jobs,
        scheduler=args.scheduler,
        worker_timeout=args.worker_timeout,
    )
    print(format_summary(results))
    print(f"Tables: {args.out / 'bounds.csv'}, {args.out / 'tournament.csv'}")


def build_sections(directory: Path) -> list[Section]:
    return build_eda_sections(load_results(directory))
