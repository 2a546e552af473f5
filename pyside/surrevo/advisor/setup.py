"""The configuration of a table, declared or inferred, as plain data."""

from collections.abc import Mapping
from dataclasses import dataclass
from os import PathLike
from pathlib import Path
from typing import Any, Literal

from surrevo.config.options_file import to_plain_data, write_options
from surrevo.config.tokens import drop_formulas_with_missing_inputs
from surrevo.formatting import format_list

type Role = Literal["input", "derived", "result", "nuisance", "ignored"]

ROLE_KEYWORDS: Mapping[Role, str] = {
    "input": "inputs",
    "derived": "derived",
    "result": "measured",
    "nuisance": "nuisance",
    "ignored": "ignore",
}
MEANINGS = ("failed", "pending", "unknown", "low", "high")
"""The non-numeric meanings of a token in an outcome column."""
_UNSERIALIZED_OPTIONS = ("candidates", "model", "history", "properties")
DROP = "drop"
"""The value of option `blanks` that treats a blank as missing and drops its row."""


@dataclass(frozen=True)
class Question:
    """An ambiguous inference that the user must confirm.

    Attributes:
        topic: What is ambiguous: a column's role, a word in an outcome column, or a blank cell.
        subject: The column name, or the word.
        choices: The possible answers. The topics "word" and "blank" also accept a literal value.
        drafted: The default answer.
        reason: Why the inference is ambiguous.
    """

    topic: Literal["role", "word", "blank"]
    subject: str
    choices: tuple[str, ...]
    drafted: str
    reason: str

    def __str__(self) -> str:
        templates = {"role": "What is {!r}?", "word": "What does {!r} mean?"}
        text = templates.get(self.topic, "What does a blank in {!r} mean?").format(self.subject)
        return f"{text} {self.reason[:1].upper()}{self.reason[1:]}."


@dataclass(frozen=True, repr=False)
class Setup:
    """How a table is interpreted. `surrevo.draft` returns one, and `setup=` accepts it.

    Attributes:
        roles: For every column: "input", "derived", "result", "nuisance" or "ignored".
        results: The names of the modelled outcomes.
        options: The other keywords of `suggest`, declared or inferred, with full column names.
        reasons: The reason for each inferred entry, by keyword (or "roles") and subject.
        questions: The ambiguous inferences. Their default answers are already applied.
    """

    roles: Mapping[str, Role]
    results: tuple[str, ...]
    options: Mapping[str, Any] = frozendict()
    reasons: Mapping[str, Mapping[str, str]] = frozendict()
    questions: tuple[Question, ...] = ()

    def columns(self, *roles: Role) -> list[str]:
        """Select columns by role.

        Args:
            *roles: The roles to include.

        Returns:
            The column names, in table order.
        """
        return [name for name, role in self.roles.items() if role in roles]

    def reason(self, keyword: str, subject: str) -> str:
        """Look up why an entry was inferred.

        Args:
            keyword: An option's keyword, or "roles".
            subject: The entry: a column name, token, constraint or row number.

        Returns:
            The reason, or "" if the entry was declared.
        """
        return self.reasons.get(keyword, {}).get(subject, "")

    def is_inferred(self, keyword: str, subject: str) -> bool:
        """Test whether an entry was inferred.

        Args:
            keyword: An option's keyword, or "roles".
            subject: The entry, as for `reason`.

        Returns:
            True if it was inferred, False if it was declared or is absent.
        """
        return subject in self.reasons.get(keyword, {})

    def keywords(self) -> dict[str, Any]:
        """Convert the setup to keyword arguments.

        Returns:
            The keywords of `suggest` that declare all roles and options.
        """
        roles = {key: self.columns(role) for role, key in ROLE_KEYWORDS.items() if key != "derived"}
        roles["measured"] = [name for name in roles["measured"] if name not in self.results]
        return {**self.options, **{key: names for key, names in roles.items() if names}}

    def answers(self, chosen: Mapping[Question, str] = frozendict()) -> dict[str, Any]:
        """Convert answers to keyword arguments.

        Args:
            chosen: The answer to each question. Omitted questions get their default answer.

        Returns:
            The keywords of `suggest` that resolve every question.
        """
        answers_by_topic: dict[str, dict[str, Any]] = {"role": {}, "word": {}, "blank": {}}
        for question in self.questions:
            answers_by_topic[question.topic][question.subject] = chosen.get(
                question, question.drafted
            )
        keywords: dict[str, Any] = {
            "words": answers_by_topic["word"],
            "blanks": answers_by_topic["blank"],
        }
        if answers_by_topic["role"]:
            roles = {**self.roles, **answers_by_topic["role"]}
            for name, role in roles.items():
                if role != "derived" and name not in self.results:
                    keywords.setdefault(ROLE_KEYWORDS[role], []).append(name)
            formulas = self.options.get("derived", {})
            uncontrolled = [
                name for name, role in roles.items() if role not in ("input", "derived")
            ]
            formulas = {name: text for name, text in formulas.items() if roles[name] == "derived"}
            keywords["derived"] = drop_formulas_with_missing_inputs(
                formulas, uncontrolled, list(roles)
            )
        return {key: value for key, value in keywords.items() if value}

    def save(self, path: str | PathLike[str], *, force: bool = False) -> None:
        """Write a TOML options file, with the reason for each inferred entry as a comment.

        The file contains the default answer to each question, so review those before using it.

        Args:
            path: The output file, with the suffix .toml.
            force: Overwrite an existing file.

        Raises:
            InputError: If the file cannot be written, or exists and `force` is false.
        """
        comments = {key: dict(reasons) for key, reasons in self.reasons.items()}
        for question in self.questions:
            key = {"role": "roles", "word": "words", "blank": "blanks"}[question.topic]
            comments.setdefault(key, {})[question.subject] = f"CHECK THIS: {question.reason}"
        comments |= {key: comments.get("roles", {}) for key in ROLE_KEYWORDS.values()}
        write_options(Path(path), self.keywords(), comments, force=force)

    def to_dict(self) -> dict[str, Any]:
        """Serialise the setup for a model file.

        Returns:
            The roles, reasons and options as JSON-compatible data, without the options that hold
            tables or estimators.
        """
        options = {
            key: value for key, value in self.options.items() if key not in _UNSERIALIZED_OPTIONS
        }
        reasons, roles = self.reasons, list(self.roles.items())
        return to_plain_data({"roles": roles, "options": options, "reasons": reasons})

    def __repr__(self) -> str:
        formulas, lines = self.options.get("derived", {}), []
        for role in ROLE_KEYWORDS:
            names = [f"{n} = {formulas[n]}" if n in formulas else n for n in self.columns(role)]
            if names:
                lines.append(f"{role:<9}{format_list(names, 40, '; ')}")
        lines += [f"{'rule':<9}{text}" for text in self.options.get("rules", ())]
        for entry in self.options.get("leave_out", ()):
            row = str(entry["row"] if isinstance(entry, Mapping) else entry)
            lines.append(f"{'left out':<9}row {row}: {self.reason('leave_out', row) or 'declared'}")
        return "\n".join(
            lines
            + [f"{'question':<9}{question} [{question.drafted}]" for question in self.questions]
        )
