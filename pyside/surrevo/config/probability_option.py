"""An option whose value is a probability."""

import math
from contextlib import suppress
from numbers import Real
from typing import Any, override

from surrevo.config.option_spec import Option
from surrevo.errors import InputError


class ProbabilityOption(Option):
    """Takes a number in the open interval (0, 1), or text such as "0.9", "0,9" or "90%"."""

    @override
    def parse_scalar(self, keyword: str, value: Any) -> Any:
        if value is None:
            return self.default
        probability = float(value) if isinstance(value, Real) else math.nan
        if isinstance(value, str):
            text = value.strip().replace(",", ".")
            with suppress(ValueError):
                probability = float(text.removesuffix("%")) / (100 if text.endswith("%") else 1)
        if not 0 < probability < 1:
            message = f"{keyword} must be above 0 and below 1, as in 0.9 or 90%; got {value!r}"
            raise InputError(message, option=keyword, value=value)
        return probability
