"""The package's errors, and the checks that every entry point shares."""

import math
from collections.abc import Collection, Hashable, Iterator, Mapping
from contextlib import contextmanager
from numbers import Integral, Real
from typing import Any


class InputError(ValueError):
    """Invalid input. The message names the cause, and the attributes locate it.

    Attributes:
        message: The cause, without the remedy.
        option: The keyword at fault, such as "bounds", or None.
        column: The column, parameter or outcome at fault, or None.
        row: The row, run or trial number at fault, or None.
        value: The rejected value, or None.
        remedy: Keywords that would resolve the error. Each front end shows them in its own syntax.
    """

    def __init__(
        self,
        message: str = "",
        *,
        option: str | None = None,
        column: str | None = None,
        row: int | None = None,
        value: Any = None,
        remedy: Mapping[str, Any] = frozendict(),
    ) -> None:
        super().__init__(message)
        self.message, self.remedy = message, remedy
        self.option, self.column, self.row, self.value = option, column, row, value

    def __str__(self) -> str:
        keywords = ", ".join(f"{keyword}={value!r}" for keyword, value in self.remedy.items())
        return f"{self.message}; try {keywords}" if keywords else self.message


@contextmanager
def error_context(prefix: str = "", **location: Any) -> Iterator[None]:
    """Annotate an `InputError` that passes through.

    Args:
        prefix: Text to prepend to its message.
        **location: Values for those of `option`, `column`, `row` and `value` that are still None.
    """
    try:
        yield
    except InputError as error:
        error.message = prefix + error.message
        error.args = (error.message,)
        for attribute, value in location.items():
            if getattr(error, attribute) is None:
                setattr(error, attribute, value)
        raise


class OpenQuestions(InputError):
    """Inference is ambiguous and needs the user's answer. `setup` is the inferred draft."""

    def __init__(self, message: str, setup: Any = None) -> None:
        super().__init__(message)
        self.setup = setup


class TooLittleData(InputError):
    """There are too few observations to fit a model. An initial design provides more."""


class StaleWrite(InputError):
    """A campaign has changed since it was read, so a change to it was refused."""


class JvmError(RuntimeError):
    """This process cannot run the JVM that surrevo needs. The message says what to change."""


class WorkerError(RuntimeError):
    """A study's worker died, or the executor of `optimize` broke. Finished results are kept."""


def check_flag(name: str, value: object) -> bool:
    if not isinstance(value, Hashable) or value not in (True, False):
        raise InputError(
            f"{name} must be true or false, without quotes; got {value!r}", value=value
        )
    return bool(value)


def check_choice(name: str, value: object, choices: Collection[str]) -> str:
    if not isinstance(value, str) or value not in choices:
        raise InputError(f"{name} must be one of {', '.join(choices)}; got {value!r}", value=value)
    return value


def check_count(name: str, value: object, low: int = 1, high: int | None = None) -> int:
    """Return `value` as an int, if it is a whole number from `low` to `high`."""
    if isinstance(value, Integral) and not isinstance(value, bool):
        count = int(value)
        if count >= low and (high is None or count <= high):
            return count
    span = f"of at least {low:,}" if high is None else f"from {low:,} to {high:,}"
    raise InputError(f"{name} must be a whole number {span}; got {value!r}", value=value)


def check_number(
    name: str,
    value: object,
    *,
    above: float = -math.inf,
    at_least: float = -math.inf,
    below: float = math.inf,
    at_most: float = math.inf,
) -> float:
    """Return `value` as a float, if it is finite and within the given limits."""
    if isinstance(value, Real) and not isinstance(value, bool):
        number = float(value)
        if above < number < below and at_least <= number <= at_most:
            return number
    limits = {"above": above, "at least": at_least, "below": below, "at most": at_most}
    span = " and ".join(f"{word} {x:g}" for word, x in limits.items() if math.isfinite(x))
    raise InputError(
        f"{name} must be a finite number {span}".rstrip() + f"; got {value!r}", value=value
    )
