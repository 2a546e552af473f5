"""Custom regressors that replace the study's SVRs. scikit-learn is not imported."""

import copy
import re
from dataclasses import dataclass
from typing import Any, Protocol

import numpy as np

from surrevo.errors import InputError
from surrevo.objective import Array


class Regressor(Protocol):
    """scikit-learn's interface."""

    def fit(self, x: Any, y: Any, /) -> Any: ...

    def predict(self, x: Any, /) -> Any: ...

    def get_params(self) -> dict[str, Any]: ...

    def set_params(self, **params: Any) -> Any: ...


@dataclass(frozen=True, eq=False)
class FittedRegressor:
    regressor: Regressor

    def predict(self, x: Array, /) -> Array:
        # A generation can lack new points, and scikit-learn rejects an empty batch.
        return np.ravel(self.regressor.predict(x)).astype(float) if len(x) else np.empty(0)


def fit_regressor(x: Array, y: Array, *, regressor: Regressor, seed: int) -> FittedRegressor:
    """Fit a copy, with `seed` for any unset `random_state`, so that resuming is deterministic."""
    clone = copy.deepcopy(regressor)
    unset = [name for name, value in clone.get_params().items() if value is None]
    clone.set_params(**{name: seed % 2**32 for name in unset if name.endswith("random_state")})
    clone.fit(x, y)
    return FittedRegressor(clone)


def describe_regressor(name: str, regressor: Regressor) -> str:
    """Return the class name and all parameters, without memory addresses."""
    if isinstance(regressor, type) or not all(
        hasattr(regressor, method) for method in ("fit", "predict", "get_params", "set_params")
    ):
        raise InputError(f"regressor {name!r} must be a scikit-learn regressor, such as Ridge()")
    parameters = sorted(regressor.get_params().items())
    return re.sub(r" at 0x\w+", "", f"{type(regressor).__name__}{parameters}")
