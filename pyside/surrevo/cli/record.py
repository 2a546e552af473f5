"""`surrevo record`: enter the results of a run, or of a filled-in export."""

import argparse
import sys
from pathlib import Path

from surrevo.cli.campaigns import open_campaign
from surrevo.cli.options import add_option_flags, parse_flags
from surrevo.config.options import ReadKeywords
from surrevo.errors import InputError
from surrevo.formatting import format_rows


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("directory", type=Path, help="a campaign")
    parser.add_argument("run_number", metavar="RUN", type=int, nargs="?", help="a run's number")
    parser.add_argument(
        "entries",
        metavar="COL=VALUE",
        nargs="*",
        help="a result, a corrected setting, status=failed or note=TEXT",
    )
    parser.add_argument("--force", action="store_true", help="replace recorded results")
    modes = parser.add_mutually_exclusive_group()
    modes.add_argument("--file", type=Path, metavar="SHEET", help="a filled-in export")
    modes.add_argument("--restore", action="store_true", help="bring back the deleted RUN")
    modes.add_argument(
        "--dismiss",
        action="store_true",
        help="keep the stored values of the invalid and conflicting cells of RUN, or of all runs",
    )
    add_option_flags(parser, ReadKeywords)


def run(args: argparse.Namespace) -> int:
    run_number, has_mode = args.run_number, bool(args.file or args.restore or args.dismiss)
    is_run_number_missing = run_number is None and not (args.file or args.dismiss)
    if (
        is_run_number_missing
        or has_mode == bool(args.entries)
        or (args.file and run_number is not None)
    ):
        raise InputError(
            "give RUN COL=VALUE ..., --file SHEET, RUN --restore or [RUN] --dismiss "
            "(see 'surrevo record --help')"
        )
    values = _parse_entries(args.entries)
    with open_campaign(args.directory) as campaign:
        if args.file:
            read_options = parse_flags(args, ReadKeywords)
            runs = campaign.import_results(args.file, force=args.force, **read_options)
            message = f"Recorded {format_rows(runs, noun='run')}." if runs else "Nothing is new."
        elif args.restore:
            campaign.restore(run_number)
            message = f"Restored run {run_number}."
        elif args.dismiss:
            campaign.dismiss(run_number)
            message = "The stored values are kept."
        else:
            campaign.record(run_number, values, overwrite=args.force)
            message = f"Recorded run {run_number}."
    print(message, file=sys.stderr)
    return 0


def _parse_entries(entries: list[str]) -> dict[str, str]:
    values = {}
    for entry in entries:
        column, separator, value = entry.partition("=")
        if not separator:
            raise InputError(f"expected COL=VALUE, in quotes if it has spaces; got {entry!r}")
        if column in values:
            raise InputError(f"the column {column!r} is given twice", column=column)
        values[column] = value
    return values
