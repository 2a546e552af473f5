"""`surrevo suggest`: recommend the next trials from a table or a saved model."""

import argparse
import sys
from contextlib import nullcontext
from pathlib import Path
from typing import Any

from surrevo.cli.json_output import add_json_flag, print_document
from surrevo.cli.lazy_imports import defer_imports, defer_numpy_tools
from surrevo.cli.options import add_output_flags, add_table_flags, load_options, parse_flags
from surrevo.cli.prompts import call_with_answers
from surrevo.config.option_spec import get_options
from surrevo.config.options import RecommendKeywords, SuggestKeywords, select_options
from surrevo.errors import InputError
from surrevo.files import check_writable
lazy from surrevo.advisor import api
lazy from surrevo.advisor.fitted_model import Suggestions
lazy from surrevo.advisor.pipeline import read_setup_options
lazy from surrevo.advisor.presentation import sheets
lazy from surrevo.config.merging import merge_options
lazy from surrevo.config.schema import key_by_column
lazy from surrevo.jvm.jenetics import warm_up_jvm
lazy from surrevo.jvm.runtime import disable_optimizing_compiler


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("file", type=Path, help="a CSV, TSV or Excel table, or a saved .json model")
    add_table_flags(parser, SuggestKeywords)
    outputs = parser.add_argument_group("outputs")
    outputs.add_argument("--verbose", action="store_true", help="print the grounds too")
    add_json_flag(outputs)
    add_output_flags(outputs, "the recipes, to fill in")
    outputs.add_argument("--report", type=Path, metavar="FILE.html", help="a page with plots")
    outputs.add_argument("--save-model", type=Path, metavar="FILE.json", help="to ask it again")


def run(args: argparse.Namespace) -> int:
    defer_numpy_tools()
    if args.owns_process:
        disable_optimizing_compiler()
    with nullcontext() if args.candidates else warm_up_jvm(), defer_imports():
        return _run_suggest(args)


def _run_suggest(args: argparse.Namespace) -> int:
    _check_output_paths(args)
    flag_options = parse_flags(args, SuggestKeywords)
    if args.file.suffix.lower() in sheets.MODEL_SUFFIXES:
        suggestions = _suggest_from_model(args.file, flag_options, args.options)
    else:
        options = flag_options | {"setup": args.options}
        suggestions = call_with_answers(api.suggest, args.file, options, may_prompt=not args.json)

    # Print first, so that a write error does not lose the suggestions.
    if args.json:
        print_document(suggestions.build_document())
    else:
        print(suggestions.explain() if args.verbose else suggestions, flush=True)
    for path, write in (
        (args.out, suggestions.write),
        (args.report, suggestions.report),
        (args.save_model, suggestions.model.save),
    ):
        if path:
            write(path, force=args.force)
            print(f"Wrote {path}", file=sys.stderr)
    return 0


def _check_output_paths(args: argparse.Namespace) -> None:
    """Raise `InputError` if an output path is an input, has a wrong suffix or is not writable."""
    options = load_options(args, SuggestKeywords)
    sources = [
        args.file,
        options.get("candidates"),
        *key_by_column("properties", options.get("properties"), str).values(),
    ]
    input_paths = [Path(source) for source in sources if isinstance(source, str | Path)]
    for path, suffixes in (
        (args.out, sheets.SHEET_SUFFIXES),
        (args.report, sheets.PAGE_SUFFIXES),
        (args.save_model, sheets.MODEL_SUFFIXES),
    ):
        if path:
            check_writable(sheets.check_output(path, suffixes, input_paths), force=args.force)


def _suggest_from_model(
    model_path: Path, flag_options: dict[str, Any], options_path: Path | None
) -> Suggestions:
    """Options of `fit` are rejected in `flag_options`, and ignored in the file `options_path`."""
    allowed = {*get_options(RecommendKeywords), "accept"}
    if rejected := [keyword for keyword in flag_options if keyword not in allowed]:
        names = ", ".join(rejected)
        raise InputError(f"these options cannot be changed for a saved model: {names}")
    model = api.load(model_path)
    options = merge_options(
        select_options(read_setup_options(options_path), RecommendKeywords),
        select_options(flag_options, RecommendKeywords),
        model.data.columns,
    )
    return model.suggest(**options)
