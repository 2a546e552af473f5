"""The usual order of the words with which an outcome is graded."""

from collections.abc import Collection

_SCALES = (
    "terrible, awful, very poor, very bad, unacceptable, fail, bad, poor, mediocre, marginal, "
    "fair, average, medium, moderate, acceptable, satisfactory, ok, okay, pass, good, very good, "
    "great, excellent, outstanding, perfect",
    "none, very low, very slight, very weak, low, slight, mild, weak, minor, light, some, partial, "
    "mid, medium, moderate, high, strong, major, heavy, severe, very high, very strong, full, "
    "complete, extreme",
)
"""Each in ascending order."""


def is_grade(key: str) -> bool:
    """Return whether the token `key` is on a known scale."""
    return any(key in scale.split(", ") for scale in _SCALES)


def rank_grades(keys: Collection[str]) -> dict[str, int]:
    """Return the ranks, from 1, of those token `keys` that are on the best matching scale.

    Repeated symbols, such as "+" and "++", are a scale too. The result is empty unless two or more
    of `keys` share a scale.
    """
    scales = [[word for word in scale.split(", ") if word in keys] for scale in _SCALES]
    for symbol in "+*★":
        scales.append(sorted((key for key in keys if {*key} == {symbol}), key=len))
    ordered = max(scales, key=len)
    return {key: rank for rank, key in enumerate(ordered, 1)} if len(ordered) > 1 else {}
