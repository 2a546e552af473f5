"""The contract of an optimiser of acquisition functions."""

from typing import Protocol

from surrevo.objective import Array, Fitness


class AcquisitionOptimizer(Protocol):
    """Searches one space repeatedly, once for each point of a batch. Lower losses are better."""

    @property
    def samples(self) -> Array:
        """Random points of the space, shape (n, d)."""

    def search(self, loss: Fitness, penalty: Fitness, *, thorough: bool) -> tuple[Array, Array]:
        """Minimise `loss + penalty`, and return the points evaluated with their `loss` alone."""

    def round_point(self, point: Array) -> tuple[Array, Array] | None:
        """Return a member of the space near `point`, or None if none is found.

        The second array is that member without the rounding to printed digits, which depends on
        the units and so must not affect later searches.
        """

    def fix_columns(self, point: Array, columns: list[int]) -> None:
        """Restrict later searches to the values that `point` has in `columns`."""
