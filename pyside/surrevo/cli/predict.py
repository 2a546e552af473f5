"""`surrevo predict`: append a saved model's predictions to the rows of a table."""

import argparse
from collections.abc import Callable
from pathlib import Path

from surrevo.cli.json_output import add_json_flag
from surrevo.cli.options import add_option_flags, add_output_flags, parse_flags
from surrevo.cli.tables import write_table
from surrevo.config.options import ReadKeywords
lazy from surrevo.advisor import api
lazy from surrevo.advisor.loading.point_table import list_label_names, parse_point_source
lazy from surrevo.advisor.presentation.document import Document
lazy from surrevo.advisor.presentation.document_builders import build_prediction_document
lazy from surrevo.advisor.presentation.sheets import Sheet, build_annotated_sheet


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("model", type=Path, help="a .json file from 'surrevo suggest --save-model'")
    parser.add_argument("rows", type=Path, help="a CSV, TSV or Excel table of settings")
    add_option_flags(parser, ReadKeywords)
    add_json_flag(parser)
    add_output_flags(parser, "the rows with their predictions")


def run(args: argparse.Namespace) -> int:
    model, read_options = api.load(args.model), parse_flags(args, ReadKeywords)

    def build_table() -> tuple[Sheet, Callable[[], Document]]:
        label_names = list_label_names(model.models.parameters)
        rows = parse_point_source(args.rows, model.data.columns, read_options, label_names)
        as_numbers = args.out is not None and args.out.suffix.lower() == ".xlsx"
        annotated = model.annotate(rows)
        sheet = build_annotated_sheet(annotated, rows, model.data.notation, as_numbers=as_numbers)
        return sheet, lambda: build_prediction_document(annotated, rows, model.data, model.models)

    write_table(args, "Predictions", build_table, [args.model, args.rows])
    return 0
