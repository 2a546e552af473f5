"""Writing a command's output table to a file or to stdout."""

import argparse
import sys
from collections.abc import Callable, Iterable
from pathlib import Path

from surrevo.cli.json_output import print_document
from surrevo.files import check_writable
lazy from surrevo.advisor.presentation import sheets
lazy from surrevo.advisor.presentation.document import Document


def write_table(
    args: argparse.Namespace,
    sheet_name: str,
    build_table: Callable[[], tuple[sheets.Sheet, Callable[[], Document]]],
    input_paths: Iterable[Path],
) -> None:
    """Write a sheet to `args.out` if that is set, and print its JSON, or else an unwritten sheet.

    Args:
        build_table: Returns the sheet, and a function that builds its document for `args.json`.
            It is called after `args.out` is validated.
        input_paths: The files that `args.out` must not be.
    """
    if args.out:
        path = sheets.check_output(args.out, sheets.SHEET_SUFFIXES, input_paths)
        check_writable(path, force=args.force)
    sheet, build_document = build_table()
    if args.json:
        print_document(build_document())
    elif not args.out:
        print(sheets.format_delimited(sheet), end="")
    if args.out:
        sheets.write_sheets(args.out, {sheet_name: sheet}, force=args.force)
        print(f"Wrote {args.out}", file=sys.stderr)
