"""`surrevo design`: generate a design from the options and any existing trials."""

import argparse
import sys
from collections.abc import Callable
from pathlib import Path
from typing import Any

from surrevo.cli.json_output import add_json_flag
from surrevo.cli.options import (
    add_option_flags,
    add_options_file_flag,
    add_output_flags,
    load_options,
    parse_flags,
)
from surrevo.cli.tables import write_table
from surrevo.config.options import CampaignKeywords, DesignKeywords
lazy from surrevo.advisor.design import DesignRequest
lazy from surrevo.advisor.history import list_history_files
lazy from surrevo.advisor.presentation.design_summary import describe_design
lazy from surrevo.advisor.presentation.document import Document
lazy from surrevo.advisor.presentation.document_builders import build_design_document
lazy from surrevo.advisor.presentation.sheets import Sheet
lazy from surrevo.advisor.table.notation import Notation
lazy from surrevo.config.declared_problem import select_design_options
lazy from surrevo.config.tokens import find_named_columns, list_identifiers, quote_headings
lazy from surrevo.domain.expression import quote_name


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.epilog = "Give each input bounds, levels or a fixed value. Options may be repeated."
    add_option_flags(parser, DesignKeywords, default_count="by the kind and the inputs")
    add_options_file_flag(parser)
    outputs = parser.add_argument_group("outputs")
    add_json_flag(outputs)
    add_output_flags(outputs, "the sheet to fill in")


def run(args: argparse.Namespace) -> int:
    # The file may have keywords of `suggest`, such as `require`, which name outcome columns.
    options = select_design_options(load_options(args, CampaignKeywords))
    options["existing"] = args.existing
    flag_formulas = parse_flags(args, DesignKeywords).get("derived", {})
    options["derived"] = _select_computable_formulas(options, [*flag_formulas.values()])

    def build_table() -> tuple[Sheet, Callable[[], Document]]:
        request = DesignRequest.parse(options)
        design = request.plan()
        for note in [*design.attrs.get("notes", ()), *describe_design(design.attrs["diagnostics"])]:
            print(note, file=sys.stderr)
        sheet = Sheet(design, Notation(units=request.units))
        return sheet, lambda: build_design_document(design, request.problem)

    property_tables = (options.get("properties") or {}).values()
    input_paths = [
        *list_history_files(options.get("history", ())),
        *(
            Path(source)
            for source in (*property_tables, args.existing)
            if isinstance(source, str | Path)
        ),
    ]
    write_table(args, "Experiments", build_table, input_paths)
    return 0


def _select_computable_formulas(options: dict[str, Any], required: list[str]) -> dict[str, str]:
    """Return the `derived` formulas that use only declared inputs, or are in `required`.

    An options file for `suggest` may derive a column from others that only its table has.
    """
    inputs = [name for key in ("bounds", "levels", "fixed", "properties") for name in options[key]]
    formulas = dict(options["derived"])
    while True:
        columns = list(dict.fromkeys([*inputs, *formulas]))
        computable = {
            name: text
            for name, text in formulas.items()
            if text in required
            or all(
                find_named_columns(quote_name(identifier), columns)
                for identifier in list_identifiers(quote_headings(str(text), columns))
            )
        }
        if len(computable) == len(formulas):
            return computable
        formulas = computable
