"""The `surrevo` command."""

import argparse
import gc
import importlib
import os
import signal
import sys
from collections.abc import Sequence
from typing import NoReturn

from surrevo.cli.streams import ErrorCapturingStream
from surrevo.errors import InputError, JvmError, OpenQuestions, WorkerError
lazy from surrevo.advisor.presentation.document import Document
lazy from surrevo.cli.json_output import print_document
lazy from surrevo.config.options import OPTIONS

COMMANDS = {
    "serve": "open your campaigns in the browser",
    "start": "make a campaign's directory, from a table or from nothing",
    "next": "plan a campaign's next round",
    "record": "enter a campaign's results, by run or from a filled-in export",
    "undo": "revert a campaign's last change, or make it again",
    "design": "plan the first experiments, with no data",
    "draft": "show how a table is understood, and what is ambiguous",
    "suggest": "turn a table of past experiments into settings worth trying",
    "predict": "add a saved model's predictions to rows of your own",
    "reproduce": "run the two papers' studies",
    "crosscheck": "compare the Python path with the pure-Java reference driver",
}
"""The help of each subcommand. Its module has `add_arguments(parser)` and `run(args) -> int`."""


class Parser(argparse.ArgumentParser):
    """An argument parser that raises `InputError` instead of exiting."""

    def error(self, message: str) -> NoReturn:
        raise InputError(f"{message} (see '{self.prog} --help')")


def run_console() -> NoReturn:
    """Configure the process for a short command, call `main` and exit with its status."""
    # SIGTERM unwinds the stack like SIGINT, which stops workers and removes temporary files.
    signal.signal(signal.SIGTERM, lambda signal_number, _: sys.exit(128 + signal_number))
    # Imports allocate many objects and no garbage, yet trigger about 0.1 s of garbage collection.
    gc.set_threshold(1_000_000)
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")  # More BLAS threads would be idle.
    sys.setswitchinterval(1e-4)  # The JVM starts on another thread, in many short calls.
    sys.stdout = stdout = ErrorCapturingStream(sys.stdout, 1)
    sys.stderr = ErrorCapturingStream(sys.stderr, 2)
    try:
        status: str | int | None = main()
    except SystemExit as exit_request:  # --help, or SIGTERM.
        status = exit_request.code
    stdout.flush()
    if isinstance(stdout.error, BrokenPipeError):  # The reader, such as `head`, closed the pipe.
        status = status or 141
    elif stdout.error:
        status = status or _report_error(
            f"cannot write to standard output: {stdout.error.strerror}"
        )
    gc.freeze()  # Skip the garbage collection at exit.
    sys.exit(status)


def main(argv: Sequence[str] | None = None) -> int:
    """Run a subcommand, and print any expected error on stderr.

    Args:
        argv: The arguments without the program name. None means `sys.argv[1:]`, and lets the
            subcommand change process-wide settings.

    Returns:
        The exit status: the subcommand's own, 2 on an error or 130 on an interrupt.
    """
    if hasattr(sys.stdout, "reconfigure"):
        # As on stderr, escape characters that the encoding lacks, so that σ and τ stay distinct.
        sys.stdout.reconfigure(errors="backslashreplace")
    arguments = list(sys.argv[1:] if argv is None else argv)
    parser = Parser(prog="surrevo", description="Evolutionary optimisation from past experiments.")
    subparsers = parser.add_subparsers(dest="command", required=True)
    for name, summary in COMMANDS.items():
        subparser = subparsers.add_parser(name, help=summary, description=summary)
        if arguments[:1] == [name]:
            module = importlib.import_module(f"surrevo.cli.{name}")
            module.add_arguments(subparser)
            subparser.set_defaults(run=module.run, owns_process=argv is None)
    try:
        args = parser.parse_args(arguments)
        return _run_command(args)
    except OpenQuestions as error:
        print("surrevo: error:", error, file=sys.stderr)
        return 2
    except InputError as error:
        flags = " ".join(OPTIONS[keyword].flag or "" for keyword in error.remedy)
        return _report_error(f"{error.message}; try {flags}" if flags else error.message)
    except (JvmError, WorkerError) as error:
        return _report_error(str(error))
    except MemoryError:
        return _report_error("out of memory: use fewer rows or jobs, or a machine with more memory")
    except KeyboardInterrupt:
        print("surrevo: interrupted", file=sys.stderr)
        return 130


def _run_command(args: argparse.Namespace) -> int:
    try:
        return args.run(args)
    except OpenQuestions as error:
        if getattr(args, "json", False):
            print_document(Document(questions=error.setup.questions))
        raise


def _report_error(message: str) -> int:
    print("surrevo: error:", " ".join(message.splitlines()), file=sys.stderr)
    return 2
