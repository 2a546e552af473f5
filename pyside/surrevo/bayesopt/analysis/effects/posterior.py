"""The sampled models of one outcome, and what each block must be adjusted for."""

from collections.abc import Sequence

import numpy as np

from surrevo.arrays import quantize
from surrevo.bayesopt.analysis.effects.basis import ALIAS_CORRELATION, Block, Term
from surrevo.bayesopt.analysis.effects.data import EffectData
from surrevo.bayesopt.analysis.effects.inference import BlockPosterior, condition_on_block
from surrevo.bayesopt.analysis.effects.sampler import InclusionPrior, sample_models
from surrevo.objective import Array

COVARIATE_CORRELATION = 0.7
"""A block is always adjusted for columns, up to its own order, that are more correlated with it."""


class ModelPosterior:
    """Equally probable models of `data`.

    Attributes:
        paths: By factor, `EffectData.evaluate_mixture_path` of each mixture component.
    """

    def __init__(self, data: EffectData) -> None:
        self.data, self.basis, self.regression = data, data.basis, data.regression
        self.models = sample_models(self.regression, InclusionPrior.from_basis(self.basis))
        self.fits = [*map(self.regression.fit, self.models)]
        squares = np.array([fit.residual_squares for fit in self.fits])
        self._pooled_variances = squares / (len(self.regression.targets) - 1)
        self.paths = {
            j: data.evaluate_mixture_path(factor)
            for j, factor in enumerate(data.factors)
            if factor.is_component
        }

    def condition(
        self,
        block: Block,
        excluded: Sequence[Block] = (),
        stride: int = 1,
        aliases: Sequence[Block] = (),
    ) -> BlockPosterior:
        """Adjust `block` for its parents, rivals and `aliases`, but not for `excluded` blocks."""
        basis, models = self.basis, self.models[::stride].copy()
        own = [block]
        if block.order == 1 and block.term[0] in self.paths:
            own = [Block((j,), (1,)) for j in self.paths]
        covariates = [*block.list_parents(), *self.list_rivals(block), *aliases]
        covariates = [each for each in covariates if each not in excluded]
        models[:, basis.get_columns(excluded)] = np.inf
        free, adjusted = basis.get_columns(own), np.unique(basis.get_columns(covariates))
        variances = self._pooled_variances[::stride]
        return condition_on_block(self.regression, models, variances, free, adjusted)

    def get_cells(self, term: Term) -> Array:
        """As `Basis.evaluate_cells`, but a mixture keeps its total."""
        if len(term) == 1 and term[0] in self.paths:
            return self.paths[term[0]][[0, -1]]
        cells = self.basis.evaluate_cells(term)
        # The corners of two components may be impossible blends, so only their product counts.
        return cells * (self.basis.orders == 2) if self.is_blend(term) else cells

    def is_blend(self, term: Term) -> bool:
        """Return whether `term` is an interaction of mixture components only."""
        return len(term) > 1 and self.paths.keys() >= set(term)

    def list_rivals(self, block: Block) -> list[Block]:
        """Return the blocks that are correlated above `COVARIATE_CORRELATION`."""
        return self._list_correlated(block, COVARIATE_CORRELATION, min(block.order, 2))

    def list_aliases(self, block: Block) -> list[Block]:
        """Return the blocks of order 2 that repeat a main effect, as in a resolution III design."""
        blocks = self._list_correlated(block, ALIAS_CORRELATION, 2) if block.order == 1 else []
        return [each for each in blocks if each.order == 2 and block.term[0] not in each.term]

    def _list_correlated(self, block: Block, threshold: float, max_order: int) -> list[Block]:
        """Return the blocks of other terms with a column that is correlated with one of `block`."""
        basis, regression = self.basis, self.regression
        correlations = np.abs(regression.gram[basis.columns[block]]) / len(regression.targets)
        is_correlated = (quantize(correlations).max(axis=0) > threshold) & (
            basis.orders <= max_order
        )
        blocks = [basis.blocks[int(index)] for index in np.unique(basis.block_ids[is_correlated])]
        blocks = [b for b in blocks if b.term != block.term and b not in block.list_parents()]
        if block.order == 1 and block.term[0] in self.paths:
            return [each for each in blocks if not self.paths.keys() >= set(each.term)]
        return blocks
