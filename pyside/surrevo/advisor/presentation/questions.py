"""Error and warning messages for a setup's unresolved questions."""

import shlex
from collections.abc import Iterable, Mapping
from typing import Any

from surrevo.advisor.setup import Question, Setup
from surrevo.config.options import OPTIONS
from surrevo.errors import OpenQuestions
from surrevo.formatting import format_count, format_list

MAX_LISTED_QUESTIONS = 40
_ANSWER_KEYWORDS = ("inputs", "derived", "words", "blanks")
"""The options that the error lists, in order. With `inputs` given, no other role is needed:
a declared nuisance keeps its role, and the remaining columns are unused."""


def make_questions_error(setup: Setup) -> OpenQuestions:
    """Build the error that lists a setup's unresolved questions.

    Args:
        setup: The inferred setup.

    Returns:
        An error whose message gives the drafted answers as flags and as Python keywords.
    """
    answers = setup.answers()
    options = {keyword: answers[keyword] for keyword in _ANSWER_KEYWORDS if keyword in answers}
    flags = [flag for keyword, value in options.items() for flag in _format_flags(keyword, value)]
    question_lines = [
        f"  {question} Drafted: {question.drafted} (or {format_other_choices(question)})."
        for question in setup.questions
    ]
    count_text = format_count(len(question_lines), "question")
    lines = [
        f"the table leaves {count_text} that only you can answer:",
        format_list(question_lines, MAX_LISTED_QUESTIONS, "\n"),
        "Correct these options where they are wrong, and add them. --yes (accept=True) takes them "
        "as they are.",
        f"  {' '.join(flags)}",
        "In Python:",
        f"  {', '.join(f'{keyword}={value!r}' for keyword, value in options.items())}",
    ]
    return OpenQuestions("\n".join(lines), setup)


def format_other_choices(question: Question) -> str:
    """Format the alternatives to a drafted answer.

    Args:
        question: An unresolved question.

    Returns:
        The choices other than `question.drafted`, separated by commas.
    """
    choices = [choice for choice in question.choices if choice != question.drafted]
    if question.topic != "role":
        choices.append("a value")
    return ", ".join(choices)


def describe_unconfirmed_answers(questions: Iterable[Question], setup: Setup) -> list[str]:
    """Describe the drafted answers that were accepted without confirmation.

    Args:
        questions: The questions of the inferred setup.
        setup: The final setup. An answer that it overrides is omitted.

    Returns:
        One warning, or an empty list if `setup` has none of the drafted answers.
    """
    texts = []
    for question in questions:
        topic, subject = question.topic, question.subject
        answers = setup.roles if topic == "role" else setup.options.get(f"{topic}s")
        if isinstance(answers, Mapping) and answers.get(subject) == question.drafted:
            prefix = "a blank in " if topic == "blank" else ""
            texts.append(f"{prefix}{subject!r} as {question.drafted}")
    if not texts:
        return []
    return [f"Taken as drafted, unconfirmed: {format_list(texts, MAX_LISTED_QUESTIONS, '; ')}."]


def _format_flags(keyword: str, values: Mapping[str, Any] | Iterable[str]) -> list[str]:
    """Return a shell-quoted flag for each of `values`."""
    # An empty `flag` means the default: the keyword with dashes.
    flag = OPTIONS[keyword].flag or f"--{keyword.replace('_', '-')}"
    if isinstance(values, Mapping):
        values = [f"{key}={value}" for key, value in values.items()]
    # argparse would parse a separate argument that starts with "-" as another flag.
    return [f"{flag}{'=' if text.startswith('-') else ' '}{shlex.quote(text)}" for text in values]
