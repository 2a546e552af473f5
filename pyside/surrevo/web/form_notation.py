"""Numbers, lists and formulas in a form, written with the campaign's decimal mark."""

import math
import re
from collections.abc import Collection
from contextlib import suppress
from dataclasses import dataclass
from typing import Any, Self

from surrevo.campaign.state import State
from surrevo.config.schema import to_list
from surrevo.domain.levels import format_level
from surrevo.errors import InputError

LEVEL_SEPARATOR = r"\s*[;\t]\s*|,\s+|(?<=[a-z]{2}),(?=[A-Za-z]{2})"
"""It leaves "1,4-dioxane", "N,N-dimethyl" and "0,5" whole. levels.js uses it too."""


@dataclass(frozen=True)
class FormNotation:
    """Converts between the texts of a form and option values, which have decimal points.

    Attributes:
        literals: The known column names and levels, which are never split or converted.
    """

    decimal: str = "."
    literals: Collection[str] = ()

    @classmethod
    def from_state(cls, state: State) -> Self:
        declared = state.options.get("levels")
        lists = declared.values() if isinstance(declared, dict) else ()
        texts = [level for each in lists for level in to_list(each) if isinstance(level, str)]
        texts += [text for name in state.runs.label_columns for text in state.levels.get(name, ())]
        return cls(state.snapshot.decimal, {*texts, *state.snapshot.user_columns})

    def parse_number(self, text: str) -> Any:
        """Parse a number with either decimal mark. Other text is left to the option's parser.

        Raises:
            InputError: For "1,250" among decimal points, and "1.250" among decimal commas.
        """
        other_mark = re.escape("," if self.decimal == "." else ".")
        if re.fullmatch(rf"-?[1-9]\d{{0,2}}{other_mark}\d{{3}}", text):
            readings = (re.sub("[.,]", mark, text) for mark in ("", self.decimal))
            raise InputError(f"{text!r} is ambiguous; write {' or '.join(readings)}", value=text)
        normalized = text.replace(",", ".").replace("−", "-")
        with suppress(ValueError):
            if math.isfinite(number := float(normalized)):
                return int(number) if number.is_integer() and abs(number) < 2**53 else number
        return normalized if normalized.endswith("%") else text

    def format_number(self, value: Any) -> str:
        """Invert `parse_number`."""
        text = "" if value is None else format_level(value)
        with suppress(ValueError):
            float(text.removesuffix("%"))
            return text.replace(".", self.decimal)
        return text

    def parse_formula(self, text: str) -> str:
        return self._replace_marks(text, self.decimal, ".")

    def format_formula(self, text: object) -> str:
        return self._replace_marks(str(text), ".", self.decimal)

    def split_levels(self, text: str) -> list[str]:
        """Return the distinct levels in `text`, which has one or several on each line."""
        lines = [line.strip() for line in text.splitlines()]
        lists = [[n] if n in self.literals else re.split(LEVEL_SEPARATOR, n) for n in lines]
        return list(dict.fromkeys(level for levels in lists for level in levels if level))

    def _replace_marks(self, text: str, old: str, new: str) -> str:
        if old == new:
            return text
        names = [name for name in self.literals if re.search(r"\d[.,]\d", name)]
        kept = [r"`[^`]*`", *(rf"{re.escape(n)}(?!\d)" for n in sorted(names, key=len)[::-1])]
        pattern = rf"{'|'.join(kept)}|(?<![\w.,])(?P<number>\d+{re.escape(old)}\d+)"
        return re.sub(pattern, lambda m: m[0].replace(old, new) if m["number"] else m[0], text)
