"""`surrevo reproduce`: either study, or both."""

import argparse
import importlib
from pathlib import Path
from types import ModuleType

from surrevo.errors import InputError
from surrevo.files import allow_overwrite, check_writable
from surrevo.studies.cluster import WORKER_TIMEOUT
lazy from surrevo.report.page import REPORT_FILE, Section, Text, write_report_directory
lazy from surrevo.studies.eda.run import OUTPUTS as EDA_OUTPUTS
lazy from surrevo.studies.store import get_store_path
lazy from surrevo.studies.surrogate.results import OUTPUTS as SURROGATE_OUTPUTS

STUDIES = {"surrogate": "the density-adjusted surrogate study", "eda": "the EDA bounds study"}
"""Each has a module `reproduce_<name>`, with `add_arguments(parser)`, `run(args)` and
`build_sections(directory)`, which returns the report on the study stored there."""

DEFAULTS = {
    "preset": "quick",
    "out": Path("results"),
    "seed": 0,
    "jobs": None,
    "scheduler": None,
    "worker_timeout": WORKER_TIMEOUT,
    "figure_format": "png",
}


def add_arguments(parser: argparse.ArgumentParser) -> None:
    _add_shared_arguments(parser)
    parser.set_defaults(**DEFAULTS, force=False)
    studies = parser.add_subparsers(dest="study", help="by default, both")
    for name, summary in STUDIES.items():
        # An option that is not given stays out of `args`, so the preset's value holds.
        study = studies.add_parser(name, help=summary, argument_default=argparse.SUPPRESS)
        _add_shared_arguments(study)
        _import_study_command(name).add_arguments(study)


def run(args: argparse.Namespace) -> int:
    selected = [args.study] if args.study else list(STUDIES)
    check_writable(args.out / REPORT_FILE, force=args.force)
    for name in selected:
        _check_tables(args.out, name, args.force)
    for name in selected:
        _import_study_command(name).run(args)
    sections = []
    for name in _find_stored_studies(args.out):
        try:
            sections += _import_study_command(name).build_sections(args.out)
        except InputError as error:  # One unreadable store must not block the other's report.
            sections.append(Section(f"Not shown: {STUDIES[name]}", [Text(str(error))]))
    title = "surrevo: the papers, reproduced"
    report = write_report_directory(args.out, title, sections, args.figure_format, force=args.force)
    print(f"Report: {report}")
    return 0


def _add_shared_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--preset", choices=["quick", "paper"], help="default: quick")
    parser.add_argument("--out", type=Path, metavar="DIR", help="default: results")
    parser.add_argument("--seed", type=int, metavar="N", help="default: 0")
    parser.add_argument("--jobs", type=int, metavar="N", help="default: one per core")
    parser.add_argument("--scheduler", metavar="ADDRESS", help="run on this Dask cluster")
    parser.add_argument(
        "--worker-timeout",
        type=float,
        metavar="SECONDS",
        help=f"wait this long after the cluster's last worker dies; default: {WORKER_TIMEOUT:g}",
    )
    parser.add_argument(
        "--figure-format", choices=["png", "svg", "pdf"], help="of figures/; default: png"
    )
    parser.add_argument("--force", action="store_true", help="replace outputs that you have edited")


def _check_tables(directory: Path, study: str, force: bool) -> None:
    if study not in _find_stored_studies(directory):
        return  # A new study refuses a directory that contains tables of these names.
    for name in {"eda": EDA_OUTPUTS, "surrogate": SURROGATE_OUTPUTS}[study]:
        (allow_overwrite if force else check_writable)(directory / name)


def _find_stored_studies(directory: Path) -> list[str]:
    return [name for name in STUDIES if get_store_path(directory, name).exists()]


def _import_study_command(study: str) -> ModuleType:
    return importlib.import_module(f"surrevo.cli.reproduce_{study}")
