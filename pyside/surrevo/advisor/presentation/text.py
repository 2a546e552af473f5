"""`Summary`, and its rendering for a terminal and for a notebook."""

import html
from dataclasses import dataclass
from typing import NamedTuple

import pandas as pd

TERMINAL_WIDTH, PAGE_WIDTH = 120, 150
"""The maximum width of a table, in characters."""


class ParameterRow(NamedTuple):
    """A parameter's formatted values. `operating_window` is empty if it has none."""

    name: str
    incumbent: str
    candidate: str
    operating_window: str


class OutcomeRow(NamedTuple):
    """The formatted values of an outcome, or of the cost.

    Attributes:
        name: The outcome's name, or "cost".
        criteria: Its objective and constraints, such as "highest, ≥ 45".
        measured: The incumbent's replicate mean.
        predicted: The candidate's prediction.
        interval: The 90% prediction interval.
        is_satisfied: Whether the incumbent satisfies the outcome's constraint. None if there is no
            constraint or no measurement.
        feasibility_probability: The probability that the candidate satisfies that constraint.
    """

    name: str
    criteria: str
    measured: str
    predicted: str
    interval: str = ""
    is_satisfied: bool | None = None
    feasibility_probability: float | None = None


class IncumbentComparison(NamedTuple):
    """The stopping decision, and the incumbent compared with the first candidate.

    Attributes:
        action: The action of the `Verdict`.
        reason: The reason of the `Verdict`.
        trial_counts: The number of trials of each status.
        incumbent_label: What the incumbent is best at.
        incumbent_rows: The incumbent's row numbers.
        parameters: A row per displayed parameter.
        outcomes: A row per outcome, and one for the cost if there is one.
    """

    action: str
    reason: str
    trial_counts: str
    incumbent_label: str
    incumbent_rows: str
    parameters: list[ParameterRow]
    outcomes: list[OutcomeRow]


@dataclass(frozen=True, eq=False)
class Summary:
    """The content of an answer, formatted as text.

    Attributes:
        verdict: The stopping decision.
        comparison: The tables at the top of the HTML report.
        title: The objectives.
        problem_statement: The constraints, bounds and nuisance parameters.
        recipes: A label column, then a column for each candidate and each incumbent.
        grounds: The number of trailing rows of `recipes` that only verbose output includes.
        batch_order: How the candidates are ordered.
        warnings: Problems with the data, the surrogates or the candidates.
        findings: The diagnostics, for verbose output.
        decisions: The automatic decisions that the user should review.
        notes: The search configuration, for verbose output.
    """

    verdict: str
    comparison: IncumbentComparison
    title: str
    problem_statement: list[str]
    recipes: pd.DataFrame
    grounds: int
    batch_order: str
    warnings: list[str]
    findings: list[str]
    decisions: list[str]
    notes: list[str]


def render_text(summary: Summary, *, verbose: bool = False) -> str:
    """Render a summary for a terminal.

    Args:
        summary: The content.
        verbose: Include the problem statement, the diagnostics and the notes.

    Returns:
        The verdict, the candidates, the warnings and the decisions, as plain text.
    """
    candidates = summary.recipes if verbose else summary.recipes[: -summary.grounds]
    paragraphs = [
        [summary.verdict],
        [summary.title, *summary.problem_statement] if verbose else [summary.title],
        *map(_align_columns, split_table(candidates, TERMINAL_WIDTH)),
        [*(f"Warning: {warning}" for warning in summary.warnings), *summary.decisions],
    ]
    if verbose:
        paragraphs += [[summary.batch_order, *summary.findings], summary.notes]
    # Lines are not wrapped: the terminal wraps them, and a line break would defeat grep.
    return "\n\n".join(
        "\n".join(map(_replace_control_characters, lines)) for lines in paragraphs if lines
    )


def render_html(summary: Summary, neighbor_table: pd.DataFrame) -> str:
    """Render a summary for a notebook.

    Args:
        summary: The content.
        neighbor_table: The nearest observed points of each candidate.

    Returns:
        An HTML fragment, with the verbose content in a collapsed `<details>` element.
    """
    tables = split_table(summary.recipes[: -summary.grounds], PAGE_WIDTH)
    details = [*summary.problem_statement, summary.batch_order, *summary.findings]
    return (
        # These classes stop MathJax from typesetting text between two dollar signs.
        '<div class="tex2jax_ignore mathjax_ignore">'
        + _render_paragraphs([summary.verdict, summary.title], "strong")
        + "".join(table.to_html(index=False, border=0) for table in tables)
        + _render_paragraphs(summary.warnings, "mark")
        + _render_paragraphs(summary.decisions, "span")
        + "<details><summary>Grounds</summary>"
        + _render_paragraphs(details, "span")
        + neighbor_table.to_html(index=False, border=0)
        + _render_paragraphs(summary.notes, "small")
        + "</details>"
        + "</div>"
    )


def split_table(table: pd.DataFrame, max_width: int) -> list[pd.DataFrame]:
    """Split a wide table by columns.

    Args:
        table: A table of strings, whose first column has the row labels.
        max_width: In characters, with 2 of padding per column.

    Returns:
        Tables that each have the label column and as many others as fit, but at least one.
    """
    widths = [max(map(len, [str(name), *cells])) + 2 for name, cells in table.items()]
    column_groups: list[list[int]] = [[0]]
    for index in range(1, len(widths)):
        group = column_groups[-1]
        if len(group) > 1 and sum(widths[j] for j in group) + widths[index] > max_width:
            column_groups.append([0])
        column_groups[-1].append(index)
    return [table.iloc[:, group] for group in column_groups]


def _render_paragraphs(texts: list[str], tag: str) -> str:
    return "".join(f"<p><{tag}>{html.escape(text)}</{tag}></p>" for text in texts)


def _align_columns(table: pd.DataFrame) -> list[str]:
    """Return the header and rows, with the first column left-aligned and the rest right-aligned."""
    rows: list[list[str]] = [list(table.columns), *table.to_numpy().tolist()]
    label_width, *widths = (max(map(len, column)) for column in zip(*rows, strict=True))
    return [
        "  ".join([label.ljust(label_width), *map(str.rjust, cells, widths, strict=True)]).rstrip()
        for label, *cells in rows
    ]


def _replace_control_characters(text: str) -> str:
    """Replace non-printable characters by spaces, so that a cell cannot inject escape codes."""
    return "".join(character if character.isprintable() else " " for character in text)
