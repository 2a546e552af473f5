"""The `--json` flag, and printing a command's JSON document."""

from typing import Any

lazy from surrevo.advisor.presentation.document import Document, format_json


def add_json_flag(group: Any) -> None:
    group.add_argument("--json", action="store_true", help="print one JSON document; never prompt")


def print_document(document: Document) -> None:
    print(format_json(document), flush=True)
