"""`surrevo start`: create a campaign directory, with or without a table of past trials."""

import argparse
import sys
from pathlib import Path

from surrevo.cli.options import CAMPAIGN_DEFAULT_COUNT, add_table_flags, parse_flags
from surrevo.config.options import CampaignKeywords
lazy from surrevo.campaign.campaign import Campaign


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("directory", type=Path, help="a new directory")
    parser.add_argument("table", type=Path, nargs="?", help="past experiments, which are copied")
    add_table_flags(parser, CampaignKeywords, default_count=CAMPAIGN_DEFAULT_COUNT)


def run(args: argparse.Namespace) -> int:
    options = parse_flags(args, CampaignKeywords)
    campaign = Campaign.start(args.directory, args.table, **options, setup=args.options)
    if setup := campaign.setup:
        print(setup)
    print(
        f"Started {args.directory}. Go on with 'surrevo next' or 'surrevo serve'.", file=sys.stderr
    )
    return 0
