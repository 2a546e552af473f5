"""The mutable state of schema inference."""

from dataclasses import dataclass, field
from typing import Any

from surrevo.advisor.setup import ROLE_KEYWORDS, Question, Role, Setup


@dataclass
class SetupBuilder:
    """Accumulates the fields of a `Setup`, with a reason for each inferred entry."""

    options: dict[str, Any]
    roles: dict[str, Role]
    results: list[str]
    reasons: dict[str, dict[str, str]] = field(default_factory=dict)
    questions: list[Question] = field(default_factory=list)

    def set_reason(self, keyword: str, subject: object, reason: str) -> None:
        """Record the `reason` why the entry `subject` of option `keyword` was inferred."""
        self.reasons.setdefault(keyword, {})[str(subject)] = reason

    def set_entry(self, keyword: str, subject: str, value: Any, reason: str) -> None:
        """Set the inferred entry `subject` of the mapping-valued option `keyword` to `value`."""
        self.options[keyword] = {**self.options.get(keyword, {}), subject: value}
        self.set_reason(keyword, subject, reason)

    def set_role(self, name: str, role: Role, reason: str, *, is_ambiguous: bool = False) -> None:
        """Set the role of column `name`.

        If `is_ambiguous`, or if the column already has a role question, the question is created or
        replaced, with `role` as its default answer.
        """
        existing = [
            question
            for question in self.questions
            if (question.topic, question.subject) == ("role", name)
        ]
        self.roles[name] = role
        self.set_reason("roles", name, reason)
        if existing or is_ambiguous:
            choices = tuple(
                each for each in ROLE_KEYWORDS if each != "derived" or role == "derived"
            )
            self.questions = [question for question in self.questions if question not in existing]
            self.questions.append(Question("role", name, choices, role, reason))

    def add_exclusion(self, entry: dict[str, Any], reason: str) -> None:
        """Append `entry` to `leave_out` unless its row is in `trust`, keeping any prior reason."""
        row, entries = entry["row"], self.options["leave_out"]
        is_duplicate = "column" in entry and str(row) in self.reasons.get("leave_out", ())
        if row not in self.options.get("trust", ()) and entry not in entries and not is_duplicate:
            entries.append(entry)
            self.reasons.setdefault("leave_out", {}).setdefault(str(row), reason)

    def build(self) -> Setup:
        """Return the current state as an immutable `Setup`, with questions in column order."""
        options = {
            key: value
            for key, value in self.options.items()
            if key not in ("inputs", "measured", "ignore")
        }
        column_indices = {name: j for j, name in enumerate(self.roles)}
        return Setup(
            frozendict(self.roles),
            tuple(name for name in self.roles if name in self.results),
            frozendict(options),
            frozendict({key: frozendict(reasons) for key, reasons in self.reasons.items()}),
            tuple(
                sorted(
                    self.questions,
                    key=lambda question: column_indices.get(question.subject, len(column_indices)),
                )
            ),
        )
