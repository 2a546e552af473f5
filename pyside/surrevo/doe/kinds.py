"""The kinds of design."""

from enum import StrEnum


class DesignKind(StrEnum):
    """The values of the option `kind`."""

    SPACE_FILLING = "space-filling"
    SCREENING = "screening"
    QUADRATIC = "quadratic"
