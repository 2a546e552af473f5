"""The interface between problems and optimisers: a box, and a fitness that scores batches."""

import warnings
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from surrevo.errors import InputError

type Array = NDArray[np.float64]
type Fitness = Callable[[Array], Array]
"""Maps an (n, d) array of points to n values. Lower is better."""
type Mapper = Callable[[Callable[[Array], Any], Iterable[Array]], Iterable[Any]]
"""Has the signature of `map`."""

MAX_DIMENSIONS = 10_000
MAX_GENERATIONS = 10_000_000

SINGLE_OBJECTIVE_HINT = "minimize has one objective; for several, use surrevo.Optimizer"
_BATCH_HINT = (
    "If f is written for one point, pass vectorized=False, "
    "or lambda points: [f(point) for point in points]"
)
_BOUNDS_HINT = "If these are (lows, highs), pass scipy.optimize.Bounds(lows, highs)"


def fill_masked(value: Any) -> NDArray[Any]:
    """Return `value` as an array, with NaN for masked numbers. `np.asarray` drops the mask."""
    if type(value) is np.ndarray:
        return value
    array = np.ma.asarray(value)
    if np.ma.is_masked(array) and array.dtype.kind in "fiub":
        return np.ma.filled(array.astype(float), np.nan)
    return np.asarray(array)


@dataclass(frozen=True, eq=False)
class Box:
    """Finite bounds. An input with low == high is held at that value."""

    low: Array
    high: Array

    @classmethod
    def from_bounds(cls, bounds: Any) -> Self:
        """Read (low, high) pairs or a `scipy.optimize.Bounds`."""
        if is_bounds_object := hasattr(bounds, "lb"):
            bounds = np.column_stack(
                np.broadcast_arrays(fill_masked(bounds.lb), fill_masked(bounds.ub))
            )
        try:
            pairs = fill_masked(bounds).astype(float)
        except (TypeError, ValueError) as error:
            raise InputError(f"bounds must be (low, high) pairs of numbers: {error}") from error
        is_transposable = not is_bounds_object and _could_be_lows_and_highs(pairs)
        hint = f". {_BOUNDS_HINT}" if is_transposable else ""
        if pairs.ndim != 2 or pairs.shape[1] != 2 or len(pairs) == 0:
            raise InputError(f"bounds must be one (low, high) pair per input; got {bounds!r}{hint}")
        if len(pairs) > MAX_DIMENSIONS:
            raise InputError(f"bounds has {len(pairs):,} inputs; the limit is {MAX_DIMENSIONS:,}")
        for index, (low, high) in enumerate(pairs.tolist()):
            if not np.isfinite(high - low):
                raise InputError(f"bounds[{index}] must span a finite range; got ({low}, {high})")
            if low > high:
                raise InputError(
                    f"bounds[{index}] is reversed: low {low} is above high {high}{hint}"
                )
        if is_transposable:
            _check_pair_ambiguity(bounds, pairs)
        return cls(pairs[:, 0].copy(), pairs[:, 1].copy())

    @property
    def dim(self) -> int:
        return len(self.low)

    def check_point(self, name: str, value: Any) -> Array:
        try:
            point = fill_masked(value).astype(float).reshape(self.dim)
        except (TypeError, ValueError) as error:
            raise InputError(f"{name} must be {self.dim} numbers, one per input") from error
        if outside := np.flatnonzero(~((self.low <= point) & (point <= self.high))).tolist():
            raise InputError(f"{name}[{outside[0]}] = {point[outside[0]]} is outside the bounds")
        return point


def _could_be_lows_and_highs(rows: Array) -> bool:
    if rows.ndim != 2 or len(rows) != 2:
        return False
    return bool((rows[0] <= rows[1]).all() and (rows[0] < rows[1]).any())


def _check_pair_ambiguity(bounds: Any, rows: Array) -> None:
    """Raise or warn if a 2 × 2 `bounds` is probably (lows, highs) instead of two pairs."""
    interpretation = (
        f"bounds are read as the (low, high) pairs {rows[0].tolist()} and {rows[1].tolist()}"
    )
    if (rows[:, 0] == rows[:, 1]).all():
        raise InputError(f"{interpretation}, which leave nothing to search. {_BOUNDS_HINT}")
    # A tuple of two lists or arrays is how SciPy's curve_fit takes (lows, highs).
    is_curve_fit_style = isinstance(bounds, tuple) and not isinstance(bounds[0], tuple)
    if is_curve_fit_style and (rows != rows.T).any():
        warnings.warn(f"{interpretation}. {_BOUNDS_HINT}; if not, a list of pairs", stacklevel=4)


class TrackedObjective:
    """Validates the values of a caller's function, and keeps the best point.

    Masked values, NaN and both infinities are returned as +inf, so such a point is never the best.

    Args:
        mapper: Applies `fun` to batches of one point each. Without it, `fun` gets whole batches.
        is_vectorized: Whether the caller's own function takes a batch, for error messages.
    """

    def __init__(
        self,
        fun: Callable[[Array], Any],
        mapper: Mapper | None = None,
        *,
        is_vectorized: bool = True,
    ) -> None:
        self._fun, self._mapper, self._is_vectorized = fun, mapper, is_vectorized
        self.best_x: Array | None = None
        self.best_value = np.inf
        self.evaluations = 0
        self.history: list[float] = []
        """The best value so far, after each batch."""

    def __call__(self, points: Array) -> Array:
        values = self._evaluate(points) if len(points) else np.empty(0)
        self.history.append(self.best_value)
        return values

    def _evaluate(self, points: Array) -> Array:
        count, dim = points.shape
        # Only a batch that is not square shows whether the function scores rows or columns.
        is_ambiguous = count == dim > 1 and not self.evaluations
        part_count = count if self._mapper else 1 + is_ambiguous
        batches = np.array_split(points, part_count) if part_count > 1 else [points]
        values = []
        try:
            # Copies, because the function may keep or change its argument.
            copies = [batch.copy() for batch in batches]
            outputs = iter((self._mapper or map)(self._fun, copies))
            for batch in batches:
                values.append(self._record(batch, fill_masked(next(outputs))))
        except Exception as error:
            if self._is_vectorized and not self.evaluations and not isinstance(error, InputError):
                shape = batches[0].shape
                note = f"The objective was given a batch of shape {shape}, one point per row"
                error.add_note(f"{note}. {_BATCH_HINT}")
            raise
        return np.concatenate(values)

    def _record(self, points: Array, output: NDArray[Any]) -> Array:
        count = len(points)
        if output.dtype.kind not in "fiub":
            raise InputError(f"the objective must return real numbers; got dtype {output.dtype}")
        if output.shape not in ((count,), (count, 1)):
            has_columns = output.ndim == 2 and len(output) == count
            raise InputError(
                f"the objective must return one value per row: given shape {points.shape}, "
                f"it returned shape {output.shape} instead of ({count},). "
                + (SINGLE_OBJECTIVE_HINT if has_columns else _BATCH_HINT)
            )
        values = output.astype(float).reshape(count)
        values[~np.isfinite(values)] = np.inf
        self.evaluations += count
        best = values.argmin()
        if values[best] < self.best_value:
            self.best_x, self.best_value = points[best].copy(), float(values[best])
        return values
