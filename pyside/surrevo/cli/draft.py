"""`surrevo draft`: print the setup inferred from a table, or save it for editing."""

import argparse
import sys
from pathlib import Path

from surrevo.cli.options import add_force_flag, add_table_flags, parse_flags
from surrevo.cli.prompts import merge_saved_answers
from surrevo.config.options import SuggestKeywords
lazy from surrevo.advisor import api


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("file", type=Path, help="a CSV, TSV or Excel table")
    add_table_flags(parser, SuggestKeywords)
    parser.add_argument("--out", type=Path, metavar="FILE.toml", help="the setup, to edit")
    add_force_flag(parser)


def run(args: argparse.Namespace) -> int:
    options = parse_flags(args, SuggestKeywords) | {"setup": args.options}
    setup = api.draft(args.file, **merge_saved_answers(args.file, options))
    print(setup, flush=True)
    if args.out:
        setup.save(args.out, force=args.force)
        print(f"Wrote {args.out}", file=sys.stderr)
    return 0
