"""Prompting for a table's open questions, and saving the answers next to the table."""

import math
import sys
from collections.abc import Callable
from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from typing import Any

from surrevo.config.option_spec import get_options
from surrevo.config.options import OBJECTIVE_KEYWORDS, RecommendKeywords
from surrevo.errors import InputError, OpenQuestions
lazy from surrevo.advisor import api
lazy from surrevo.advisor.pipeline import read_setup_options
lazy from surrevo.advisor.presentation.questions import format_other_choices
lazy from surrevo.advisor.setup import Question, Setup
lazy from surrevo.config.merging import merge_options
lazy from surrevo.config.schema import to_list

_HELP = """Press Enter to take the answer in brackets, or type the start of another.
A column: input (you set it), result (you measure it), nuisance (it varies, but you cannot choose
it), derived (it follows from others), ignored.
A word: failed, pending (under way), unknown, low or high (off the scale), or the
number that it is worth."""


def merge_saved_answers(table: Path, options: dict[str, Any]) -> dict[str, Any]:
    """Return `options` with the answers saved for `table` merged under its `setup`.

    Saved objectives and limits are omitted, and their outcomes become `measured`. With saved
    `inputs`, `ignore` is omitted too, so that the unused columns are reported again.
    """
    path, setup = _get_answers_path(table, options), options["setup"]
    if not path.is_file() or (setup and path.samefile(setup)):
        return options
    print(f"Using your answers in {path}", file=sys.stderr)
    saved = read_setup_options(path)
    outcomes = [
        name
        for keyword in (*OBJECTIVE_KEYWORDS, "results", "measured")
        for name in to_list(saved.get(keyword))
    ]
    omitted = set(get_options(RecommendKeywords))
    if "inputs" in saved:
        omitted.add("ignore")
    answers = {keyword: value for keyword, value in saved.items() if keyword not in omitted}
    answers["measured"] = outcomes
    return options | {"setup": merge_options(answers, read_setup_options(setup))}


def call_with_answers[T](
    function: Callable[..., T], table: Path, options: dict[str, Any], *, may_prompt: bool = True
) -> T:
    """Call `function` with the answers saved for `table`, and prompt for any open questions."""
    path, options = _get_answers_path(table, options), merge_saved_answers(table, options)
    try:
        return function(table, **options)
    except OpenQuestions as error:
        if not may_prompt:
            raise
        setup = error.setup
        answers: dict[str, Any] = {}
        while setup.questions:
            if (new_answers := prompt_for_answers(setup)) is None:
                raise
            answers = merge_options(answers, new_answers)
            setup = api.draft(table, **merge_options(options, answers))
        try:
            reply = _read_reply(f"Keep these answers in {path}? [yes]")
        except EOFError:
            raise error from None
    if reply.casefold() in ("", "y", "yes"):
        try:
            # Row numbers from flags are not saved: sorting the table would invalidate them.
            persistent = merge_options(options | {"trust": None, "leave_out": None}, answers)
            api.draft(table, **persistent).save(path)
        except InputError as error:
            print(f"The answers were not kept: {error}", file=sys.stderr)
    return function(table, **merge_options(options, answers))


def prompt_for_answers(setup: Setup) -> dict[str, Any] | None:
    """Return the options that answer `setup.questions`, or None without a TTY or at EOF."""
    if not (sys.stdin and sys.stdin.isatty() and sys.stderr.isatty()):
        return None
    print(f"The table as drafted:\n{replace(setup, questions=())}\n", file=sys.stderr)
    print(_HELP, file=sys.stderr)
    with suppress(EOFError):
        return setup.answers({question: _read_answer(question) for question in setup.questions})
    return None


def _get_answers_path(table: Path, options: dict[str, Any]) -> Path:
    sheet = options.get("sheet", read_setup_options(options["setup"]).get("sheet"))
    return table.parent / ".".join(filter(None, [table.stem, str(sheet or ""), "setup.toml"]))


def _read_answer(question: Question) -> str:
    while text := _read_reply(
        f"{question}\n  [{question.drafted}] or {format_other_choices(question)}:"
    ):
        if (
            len(
                matches := [
                    choice for choice in question.choices if choice.startswith(text.casefold())
                ]
            )
            == 1
        ):
            return matches[0]
        if question.topic == "blank" and "0" not in question.choices:
            return text
        with suppress(ValueError):
            if question.topic != "role" and math.isfinite(float(text)):
                return text
        print(f"{text!r} is not one of these answers, or the start of just one.", file=sys.stderr)
    return question.drafted


def _read_reply(text: str) -> str:
    print(text, end=" ", file=sys.stderr, flush=True)
    return input().strip()
