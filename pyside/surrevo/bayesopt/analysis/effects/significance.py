"""Which effects are clearly real, and which are significant but confounded."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from surrevo.bayesopt.analysis.effects.basis import Basis, Block
from surrevo.bayesopt.analysis.effects.posterior import ModelPosterior
from surrevo.objective import Array

FAMILY_ERROR_RATE = 0.05
"""Bonferroni's level for each of three families: main effects, curvatures and pairs."""
LEADING_BLOCK_WEIGHT = 0.8
"""The part of a term's level that its block of order 2 gets. Higher blocks share the rest."""
MIN_MODEL_FRACTION = 0.9
"""A clear effect has p < `FAMILY_ERROR_RATE` in this fraction of the sampled models, and is below
its Bonferroni level in most of them."""
MIN_TESTED_FRACTION = 0.05
"""A block above order 1 is tested if this fraction of the sampled models includes part of it."""
PRETEST_STRIDE = 9
"""Most blocks are far from significant, which a few of the models already show."""


class Source(NamedTuple):
    """A main effect, an interaction or a curvature, by the columns of its parameters."""

    columns: tuple[int, ...]
    is_curvature: bool = False


def get_source(basis: Basis, block: Block) -> Source:
    columns = tuple(basis.factors[j].column for j in block.term)
    return Source(columns, len(columns) == 1 and block.order > 1)


class SignificanceTests:
    """Tests of each block in the models of `posterior`, with Bonferroni's correction."""

    def __init__(self, posterior: ModelPosterior) -> None:
        self._posterior = posterior

    def classify_sources(self) -> tuple[set[Source], list[tuple[Source, ...]]]:
        """Return the clear sources, and the groups of confounded ones."""
        basis = self._posterior.basis
        blocks = [block for block in basis.blocks if self._is_tested(block)]
        aliases = {block: self._posterior.list_aliases(block) for block in blocks}
        clear: set[Source] = set()
        for block in blocks:
            if not (aliases[block] or get_source(basis, block) in clear) and self._is_clear(block):
                clear.add(get_source(basis, block))
        groups: list[tuple[Source, ...]] = []
        for block in sorted((b for b in blocks if b.order <= 2), key=lambda block: block.order):
            rivals = [*self._posterior.list_rivals(block), *aliases[block]]
            group = tuple(dict.fromkeys(get_source(basis, each) for each in [block, *rivals]))
            is_new = not any(group[0] in each for each in groups)
            is_unexplained = aliases[block] or not clear.intersection(group)
            if rivals and is_new and is_unexplained and self._is_significant(block, rivals):
                groups.append(group)
        return clear, groups

    def _is_tested(self, block: Block) -> bool:
        if block.order > 2 and self._posterior.is_blend(block.term):
            return False  # Any function of two components is also one of the others.
        is_included = np.isfinite(
            self._posterior.models[:, self._posterior.basis.columns[block]]
        ).any(axis=1)
        return block.order == 1 or (
            len(block.term) <= 2 and float(is_included.mean()) >= MIN_TESTED_FRACTION
        )

    def _is_clear(self, block: Block) -> bool:
        """Test it again without the other shapes of its term, which may be masking it."""
        if self._is_significant(block, ()):
            return True
        siblings = [
            b for b in self._posterior.basis.list_blocks(block.term) if b.order > 1 and b != block
        ]
        is_masked = any(map(self._is_tested, siblings))
        return is_masked and self._is_significant(block, siblings)

    def _is_significant(self, block: Block, excluded: Sequence[Block]) -> bool:
        if np.median(self._compute_p_values(block, excluded, PRETEST_STRIDE)) > FAMILY_ERROR_RATE:
            return False
        basis, term = self._posterior.basis, block.term
        level = FAMILY_ERROR_RATE / (len(basis.factors) if len(term) == 1 else basis.pair_count)
        higher_count = sum(each.order > 2 for each in basis.list_blocks(term))
        if block.order == 2 and higher_count:
            level *= LEADING_BLOCK_WEIGHT
        elif block.order > 2:
            level *= (1 - LEADING_BLOCK_WEIGHT) / higher_count
        p_values = self._compute_p_values(block, excluded, 1)
        median, worst = np.quantile(p_values, [0.5, MIN_MODEL_FRACTION])
        return bool(median < level and worst < FAMILY_ERROR_RATE)

    def _compute_p_values(self, block: Block, excluded: Sequence[Block], stride: int) -> Array:
        posterior = self._posterior.condition(block, excluded, stride)
        if block.order > 1 or self._posterior.basis.factors[block.term[0]].is_nominal:
            return posterior.compute_block_p_values()
        low, high = self._posterior.get_cells(block.term)
        return posterior.compute_contrast_p_values(high - low)
