"""Flags, constant overrides and table output that the benchmarks share.

It imports only the standard library, because other installations' interpreters load it too.
"""

import argparse
import ast
from collections.abc import Iterable, Iterator, Mapping
from contextlib import ExitStack, contextmanager
from unittest.mock import patch


def create_parser(docstring: str) -> argparse.ArgumentParser:
    """Return a parser whose help starts with `docstring`, with its line breaks preserved."""
    return argparse.ArgumentParser(
        description=docstring, formatter_class=argparse.RawDescriptionHelpFormatter
    )


def add_seed_flags(parser: argparse.ArgumentParser, count: int, first_seed: int = 0) -> None:
    """Add `--seeds` and `--first-seed`, with the defaults `count` and `first_seed`."""
    parser.add_argument("--seeds", type=int, default=count, help=f"their number (default: {count})")
    parser.add_argument("--first-seed", type=int, default=first_seed, help=f"default: {first_seed}")


def get_seeds(args: argparse.Namespace) -> range:
    return range(args.first_seed, args.first_seed + args.seeds)


def parse_size(text: str) -> list[int]:
    """Parse a table size such as "60x5"."""
    return [int(part) for part in text.split("x")]


def parse_assignments(assignments: Iterable[str]) -> dict[str, object]:
    """Parse NAME=VALUE strings. VALUE is a Python literal, or "inf"."""
    values = {}
    for assignment in assignments:
        name, text = assignment.split("=", 1)
        values[name] = float(text) if text in ("inf", "-inf") else ast.literal_eval(text)
    return values


@contextmanager
def override_constants(values: Mapping[str, object], prefix: str = "surrevo") -> Iterator[None]:
    """Set the attributes at the dotted paths `values`, relative to the module `prefix`.

    Raises:
        AttributeError: If a path does not exist, for example after a rename.
    """
    with ExitStack() as stack:
        for path, value in values.items():
            stack.enter_context(patch(f"{prefix}.{path}", value))
        yield


def print_row(*cells: object) -> None:
    """Print one row of a Markdown table."""
    print("|", " | ".join(map(str, cells)), "|", flush=True)


def print_header(*headings: object) -> None:
    print_row(*headings)
    print_row(*["--"] * len(headings))
