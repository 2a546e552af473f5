"""The extent of a search space in scaled coordinates, with a random sample of it."""

from dataclasses import dataclass
from functools import cached_property

from surrevo.arrays import Mask
from surrevo.domain.encoding import Encoding
from surrevo.objective import Array


@dataclass(frozen=True, eq=False)
class SearchRegion:
    """`extent` has two rows, the minimum and the maximum. `samples` are random feasible points."""

    encoding: Encoding
    extent: Array
    samples: Array

    @cached_property
    def scaled_extent(self) -> Array:
        return self.encoding.scale(self.extent)

    @cached_property
    def is_free(self) -> Mask:
        return self.scaled_extent[1] > self.scaled_extent[0]
