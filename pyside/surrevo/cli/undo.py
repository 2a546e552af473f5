"""`surrevo undo`: revert or redo a campaign's last change."""

import argparse
from pathlib import Path

from surrevo.cli.campaigns import open_campaign


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("directory", type=Path, help="a campaign")
    parser.add_argument("--redo", action="store_true", help="make the last undone change again")
    parser.add_argument("--dry-run", action="store_true", help="only say what would change")


def run(args: argparse.Namespace) -> int:
    verb = "redo" if args.redo else "undo"
    with open_campaign(args.directory) as campaign:
        version = campaign.state.version
        preview = campaign.preview_redo() if args.redo else campaign.preview_undo()
        if args.dry_run:
            print(f"Would {verb} {preview}." if preview else f"There is nothing to {verb}.")
        else:
            (campaign.redo if args.redo else campaign.undo)(expected_version=version)
            print(f"{'Redid' if args.redo else 'Undid'} {preview}.")
    return 0
