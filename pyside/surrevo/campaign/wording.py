"""`CampaignWording`: the advisor's sentences, in the terms of a campaign's page."""

import re
from collections.abc import Iterable, Sequence

from surrevo.advisor.presentation.wording import Wording
from surrevo.campaign.rounds import Round
from surrevo.campaign.state import State
from surrevo.config.options import OPTIONS

_RULES = {
    "quoted": r"(?<!\w)(?:'[^']*'|\"[^\"]*\")(?!\w)|candidate row",
    "code": r"`(?:[^`]|``)+`",
    "advice": r" or backticks",
    "flag": r"(?P<verb>give )?(?<![\w-])(?P<name>--[a-z][a-z-]+|min_chance\b)(?: [A-Z]{3,}\b)?",
    "imperative": r"\b[Rr]un (?=(?:row|recipe) \d)",
    "recipes": r"\b[Rr]ecipes? \d++(?:, \d++(?![.%]\d|%| for))*",
    "rows": r"\b[Rr]ows?\b",
    "count": r"\b\d{1,3}(?:,\d{3})+(?= (?:rows|runs|settings|measured|more|of)\b)",
    "point": r"(?<=\d)\.(?=\d)",
}
"""By name, what `CampaignWording` replaces or skips. The first that matches applies."""
_PATTERN = "|".join(f"(?P<{name}>{pattern})" for name, pattern in _RULES.items())


class CampaignWording(Wording):
    """Says "run" for a row, a run's number for a recipe's, and a field of Setup for a flag.

    Numbers get the campaign's decimal mark. Quoted texts, and the names of the campaign's inputs,
    results and levels, are never changed.

    Args:
        runs: The run that each recipe became, if they were planned.
    """

    trial_noun = "run"

    def __init__(self, state: State, runs: Sequence[int] = ()) -> None:
        self.decimal, self._runs = state.snapshot.decimal, runs
        names = {*state.parameter_columns, *state.named_columns}
        for name in names & state.runs.label_columns:
            names.update(state.runs.rules[name].texts)
        # The other names need no protection, and would only slow the search.
        affected = sorted((n for n in names if re.search(_PATTERN, n)), key=len, reverse=True)
        protected = [rf"(?<![\w.]){re.escape(name)}(?!\w)" for name in affected]
        self._pattern = re.compile("|".join([*protected, _PATTERN]))

    def reword(self, text: str) -> str:
        return self._pattern.sub(self._replace_match, text)

    def _replace_match(self, match: re.Match[str]) -> str:
        text = match[0]
        match match.lastgroup:
            case "code":
                return text[1:-1].replace("``", "`")
            case "advice":
                return ""
            case "flag" if control := _describe_control(match["name"]):
                return f"use {control}" if match["verb"] else control
            case "imperative" if self._runs or match.string.startswith("row", match.end()):
                return "Do " if text.startswith("R") else "do "
            case "recipes" if self._runs:
                numbers = [int(number) for number in re.findall(r"\d+", text)]
                if all(1 <= number <= len(self._runs) for number in numbers):
                    runs = ", ".join(str(self._runs[number - 1]) for number in numbers)
                    return f"{text[0]}un{'s' if len(numbers) > 1 else ''} {runs}"
            case "rows":
                return text.replace("ow", "un")
            case "count" if self.decimal == ",":
                return text.replace(",", "\N{THIN SPACE}")
            case "point":
                return self.decimal
        return text


def reword_for_page(texts: Iterable[str], state: State, planned: Round | None = None) -> list[str]:
    """Return warnings or a verdict's reason in `CampaignWording`.

    Args:
        planned: The round that `texts` belong to, whose recipes are then named by their runs.
    """
    wording = CampaignWording(state, planned.list_planned_runs() if planned else ())
    return [*map(wording.reword, texts)]


def _describe_control(name: str) -> str:
    """Return where Setup has the option with the flag or keyword `name`, or "" if there is none."""
    for keyword, option in OPTIONS.items():
        if name in (keyword, option.flag):
            labels = " and ".join(f"“{field.label}”" for field in option.form or ())
            return f"{labels} in Setup" if labels else "Setup"
    return ""
