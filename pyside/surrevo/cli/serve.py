"""`surrevo serve`: serve the web interface on the loopback address."""

import argparse
import gc
import os
import secrets
import sys
import webbrowser
from pathlib import Path
from threading import Thread

from surrevo.errors import InputError, check_count
lazy from surrevo.campaign.directory import CampaignDirectory
lazy from surrevo.cli.main import run_console
lazy from surrevo.jvm.jenetics import warm_up_jvm
lazy from surrevo.web.server import PageServer

GC_THRESHOLD = 2_000
"""The interpreter's default threshold for generation 0."""


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "directory",
        type=Path,
        nargs="?",
        help="a campaign, or a directory of them (default: surrevo in your home)",
    )
    parser.add_argument("--port", type=int, default=0, metavar="N", help="default: any free one")
    parser.add_argument("--no-browser", action="store_true", help="only print the address")


def run(args: argparse.Namespace) -> int:
    directory = args.directory or (
        Path.cwd() if CampaignDirectory(Path.cwd()).is_campaign else Path.home() / "surrevo"
    )
    if directory.exists() and not directory.is_dir():
        raise InputError(
            f"{directory} is not a directory; open the page, and start a campaign from that file"
        )
    port, key = check_count("the port", args.port, 0, 65_535), secrets.token_urlsafe(18)
    with warm_up_jvm():
        server = PageServer(directory, key, port)
        print(f"surrevo is at {server.address}", flush=True)
        print("Keep that address to yourself. Press Ctrl-C to stop.", file=sys.stderr)
        if not args.no_browser:
            Thread(target=webbrowser.open, args=[server.address], daemon=True).start()
        if args.owns_process:
            # `run_console` defers garbage collection, which suits only short commands.
            gc.freeze()
            gc.set_threshold(GC_THRESHOLD)
        server.run()
    return 0


def launch_app() -> None:
    """Run `serve` as a GUI entry point, where `sys.stdout` and `sys.stderr` may be None."""
    null_stream = Path(os.devnull).open("w", encoding="utf-8")  # noqa: SIM115
    sys.stdout, sys.stderr = sys.stdout or null_stream, sys.stderr or null_stream
    sys.argv[1:1] = ["serve"]
    run_console()
