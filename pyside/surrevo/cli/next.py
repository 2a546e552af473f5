"""`surrevo next`: plan a campaign's next round."""

import argparse
import sys
from dataclasses import replace
from pathlib import Path

from surrevo.cli.campaigns import silence_log
from surrevo.cli.json_output import add_json_flag, print_document
from surrevo.cli.options import CAMPAIGN_DEFAULT_COUNT, add_flag
from surrevo.cli.prompts import prompt_for_answers
from surrevo.config.options import OPTIONS
from surrevo.errors import OpenQuestions
lazy from surrevo.campaign.campaign import Campaign
lazy from surrevo.campaign.rounds import build_round_document


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("directory", type=Path, help="a campaign")
    add_flag(parser, "count", OPTIONS["count"], default=CAMPAIGN_DEFAULT_COUNT)
    add_flag(parser, "explore", OPTIONS["explore"])
    kind_option = OPTIONS["kind"]
    kind_help = f"a design that extends the runs: {kind_option.help}"
    add_flag(parser, "kind", replace(kind_option, help=kind_help))
    accept_option = OPTIONS["accept"]
    add_flag(parser, "accept", replace(accept_option, help=f"{accept_option.help}, and keep them"))
    add_json_flag(parser)


@silence_log()
def run(args: argparse.Namespace) -> int:
    campaign = Campaign(args.directory)
    if args.accept:
        campaign.change(accept=True)
    while True:
        try:
            planned_round = campaign.next(args.count, explore=args.explore, kind=args.kind)
            break
        except OpenQuestions as error:
            if args.json or (answers := prompt_for_answers(error.setup)) is None:
                questions = " ".join(
                    f"{question} [{question.drafted}]" for question in error.setup.questions
                )
                raise OpenQuestions(
                    f"{questions} Answer in a terminal or with 'surrevo serve', or give --yes to "
                    "take the answers in brackets",
                    error.setup,
                ) from None
            campaign.change(**answers)
    if args.json:
        print_document(build_round_document(planned_round))
    else:
        print(planned_round)
    print(f"Type the results into {args.directory / 'runs.csv'}.", file=sys.stderr)
    return 0
