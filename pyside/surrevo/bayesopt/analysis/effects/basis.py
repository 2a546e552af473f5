"""The candidate columns of a functional ANOVA: polynomials, level indicators and their products.

Each factor's columns have mean 0 over its reference distribution. Averaging over the other factors
therefore removes every block but a term's own.

Notation:
    n: number of points.
    p: number of columns.
"""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property, reduce
from itertools import accumulate, combinations, pairwise
from typing import NamedTuple, Self

import numpy as np
from numpy.polynomial.legendre import legvander

from surrevo.arrays import Indices, quantize
from surrevo.objective import Array

MAX_DEGREE, POINTS_PER_DEGREE = 10, 5
MAX_DISCRETE_VALUES = 5
"""A numeric factor with more values is averaged over its range, and not over those values."""
PAIR_DEGREES = ((1, 1), (1, 2), (2, 1), (2, 2), (1, 3), (3, 1))
MIN_POINTS_PER_COEFFICIENT = 2.5
MAX_PAIR_WIDTH, MAX_PAIR_COLUMNS = 150, 700
"""The number of columns in one block of a pair, and in the blocks of all pairs."""
MAX_TRIPLE_FACTORS = 6
"""With more factors, three-factor interactions are left in the residual."""
ALIAS_CORRELATION = 0.95
"""Two columns with a higher absolute correlation are aliases."""

type Term = tuple[int, ...]
"""Indices of factors, ascending."""


@dataclass(frozen=True, eq=False)
class Factor:
    """A parameter that varies independently, in the coordinates of `Encoding.scale`.

    Attributes:
        values: The distinct observed values, sorted.
        is_nominal: It is a category with three or more levels. Two levels are coded as −1 and 1.
        is_additive: It is in no interaction.
        offsets: By degree, the polynomial's mean over the reference distribution.
    """

    column: int
    values: Array
    is_nominal: bool
    is_additive: bool
    is_component: bool
    offsets: Array

    @classmethod
    def create(
        cls, column: int, x: Array, *, is_categorical: bool, is_additive: bool, is_component: bool
    ) -> Self:
        """Return the factor with the observed values `x`. `is_component` refers to a mixture."""
        values = np.unique(x)
        is_nominal = is_categorical and len(values) > 2
        degree = min(len(values) - 1, MAX_DEGREE, max(len(x) // POINTS_PER_DEGREE, 3))
        offsets = np.zeros(2 if is_nominal else degree + 1)
        if not is_nominal and (is_component or len(values) <= MAX_DISCRETE_VALUES):
            # Independent uniform components would not have the mixture's total.
            reference = x if is_component else values
            offsets = _evaluate_polynomials(reference, values, degree).mean(axis=0)
        return cls(column, values, is_nominal, is_additive, is_component, offsets)

    @property
    def max_degree(self) -> int:
        return len(self.offsets) - 1

    @property
    def is_discrete(self) -> bool:
        return self.is_nominal or len(self.values) <= MAX_DISCRETE_VALUES

    @property
    def width(self) -> int:
        """The number of columns of one degree."""
        return len(self.values) if self.is_nominal else 1

    @property
    def ends(self) -> Array:
        """The values that an effect compares: the lowest and the highest, or else every level."""
        return self.values if self.is_nominal else self.values[[0, -1]]

    def evaluate(self, x: Array) -> Array:
        """Return the columns at the values `x`, shape (`max_degree`, n, `width`)."""
        if self.is_nominal:
            return (x[:, None] == self.values)[None] - 1 / len(self.values)
        polynomials = _evaluate_polynomials(x, self.values, self.max_degree) - self.offsets
        return polynomials.T[1:, :, None]


class Block(NamedTuple):
    """The products of the columns of one degree of each factor in `term`."""

    term: Term
    degrees: tuple[int, ...]

    @property
    def order(self) -> int:
        return sum(self.degrees)

    def list_parents(self) -> list[Block]:
        """Return the blocks in which one factor's degree is lower by 1."""
        parents = []
        for lowered in self.term if self.order > 1 else ():
            pairs = [(j, degree - (j == lowered)) for j, degree in zip(*self, strict=True)]
            term, degrees = zip(*(pair for pair in pairs if pair[1]), strict=True)
            parents.append(Block(term, degrees))
        return parents


@dataclass(frozen=True, eq=False)
class Basis:
    """Blocks of columns over `factors`.

    Attributes:
        pair_count: The number of pairs that were considered, before any screening.
    """

    factors: Sequence[Factor]
    blocks: Sequence[Block]
    pair_count: int = 0

    @cached_property
    def columns(self) -> dict[Block, Indices]:
        widths = (math.prod(self.factors[j].width for j in block.term) for block in self.blocks)
        ends = pairwise(accumulate(widths, initial=0))
        return {block: np.arange(*each) for block, each in zip(self.blocks, ends, strict=True)}

    @cached_property
    def block_ids(self) -> Indices:
        """The index of each column's block, shape (p,)."""
        return np.repeat(np.arange(len(self.blocks)), [*map(len, self.columns.values())])

    @cached_property
    def orders(self) -> Indices:
        """The total degree of each column, shape (p,)."""
        return np.array([block.order for block in self.blocks])[self.block_ids]

    def list_blocks(self, term: Term) -> list[Block]:
        return [block for block in self.blocks if block.term == term]

    def get_columns(self, blocks: Sequence[Block]) -> Indices:
        """Return the columns of those `blocks` that are in the basis."""
        present = (self.columns[block] for block in blocks if block in self.columns)
        return np.concatenate([np.empty(0, np.intp), *present])

    def evaluate(self, x_scaled: Array) -> Array:
        """Return all columns at the points, shape (n, p)."""
        tables = [factor.evaluate(x_scaled[:, factor.column]) for factor in self.factors]
        return np.hstack(
            [
                reduce(_multiply_rows, (tables[j][k - 1] for j, k in zip(*block, strict=True)))
                for block in self.blocks
            ]
        )

    def evaluate_cells(self, term: Term) -> Array:
        """Return the mean of each column at each combination of the `ends` of `term`'s factors.

        Returns:
            An axis for each factor of `term`, and then one of length p.
        """
        tables = [self.factors[j].evaluate(self.factors[j].ends) for j in term]
        shape = [table.shape[1] for table in tables]
        cells = np.zeros((math.prod(shape), len(self.block_ids)))
        for block in self.list_blocks(term):
            parts = (table[k - 1] for table, k in zip(tables, block.degrees, strict=True))
            cells[:, self.columns[block]] = reduce(np.kron, parts)
        return cells.reshape(*shape, -1)


def build_basis(factors: Sequence[Factor], x_scaled: Array, y: Array) -> Basis:
    """Return the blocks that the points can estimate. `y` only screens pairs, if there are many."""
    blocks = [
        Block((j,), (degree,))
        for j, factor in enumerate(factors)
        for degree in range(1, factor.max_degree + 1)
    ]
    interacting = [j for j, factor in enumerate(factors) if not factor.is_additive]
    max_width = min(MAX_PAIR_WIDTH, len(y))
    # A design for a quadratic model cannot tell a × b² from a cubic in a, so it gets only a × b.
    quadratic_size = math.comb(len(factors) + 2, 2)
    is_small_design = all(factor.is_discrete for factor in factors) and (
        len(np.unique(x_scaled, axis=0)) < MIN_POINTS_PER_COEFFICIENT * quadratic_size
    )
    pairs: dict[Term, list[Block]] = {
        (i, j): [
            Block((i, j), degrees)
            for degrees in PAIR_DEGREES[: 1 if is_small_design else None]
            if degrees[0] <= factors[i].max_degree and degrees[1] <= factors[j].max_degree
        ]
        for i, j in combinations(interacting, 2)
        if factors[i].width * factors[j].width <= max_width
    }
    widths: dict[Term, int] = {
        (i, j): len(pairs[i, j]) * factors[i].width * factors[j].width for i, j in pairs
    }
    kept = list(pairs)
    if sum(widths.values()) > MAX_PAIR_COLUMNS:
        additive = Basis(factors, [block for block in blocks if block.order <= 2])
        ranked = _rank_pairs(additive, kept, x_scaled, y)
        totals = np.cumsum([widths[pair] for pair in ranked])
        kept = sorted(ranked[: max((totals <= MAX_PAIR_COLUMNS).sum(), 1)])
    blocks += [block for pair in kept for block in pairs[pair]]
    plain = [j for j in interacting if not (factors[j].is_nominal or factors[j].is_component)]
    if len(plain) <= MAX_TRIPLE_FACTORS:
        blocks += [Block(triple, (1, 1, 1)) for triple in combinations(plain, 3)]
    return Basis(factors, _drop_redundant_blocks(Basis(factors, blocks), x_scaled), len(pairs))


def _drop_redundant_blocks(basis: Basis, x_scaled: Array) -> list[Block]:
    """Drop constant blocks, and those above order 2 that only repeat columns up to order 2."""
    design = basis.evaluate(x_scaled)
    design -= design.mean(axis=0)
    norms = np.linalg.norm(design, axis=0)
    is_kept, is_high = norms > 1e-6, basis.orders > 2
    design /= np.where(is_kept, norms, 1)
    correlations = np.abs(design[:, is_high].T @ design[:, ~is_high])
    is_kept[is_high] &= correlations.max(axis=1) < ALIAS_CORRELATION
    # In a response-surface design, some are exact sums of several such columns.
    low = design[:, ~is_high]
    eigenvalues, vectors = np.linalg.eigh(low.T @ low)
    span = low @ (vectors[:, eigenvalues > 1e-6] / np.sqrt(eigenvalues[eigenvalues > 1e-6]))
    if span.shape[1] < len(np.unique(x_scaled, axis=0)) - 1:
        is_kept[is_high] &= ((span.T @ design[:, is_high]) ** 2).sum(axis=0) < 1 - 1e-6
    return [block for block, columns in basis.columns.items() if is_kept[columns].any()]


def _rank_pairs(additive: Basis, pairs: list[Term], x_scaled: Array, y: Array) -> list[Term]:
    """Sort `pairs` by the score statistic of their products, given a ridge fit of `additive`."""
    design = additive.evaluate(x_scaled)
    design -= design.mean(axis=0)
    design /= np.maximum(design.std(axis=0), 1e-9)
    gram, centered = design.T @ design + np.eye(design.shape[1]), y - y.mean()
    residuals = centered - design @ np.linalg.solve(gram, design.T @ centered)
    linear = [design[:, additive.columns[Block((j,), (1,))]] for j in range(len(additive.factors))]

    def compute_score(pair: Term) -> float:
        first, second = (linear[j] for j in pair)
        variances = (first**2).T @ second**2 * residuals.var() + 1e-300
        squares = ((first.T * residuals) @ second) ** 2 / variances
        return float(quantize((squares - 1).sum() / np.sqrt(squares.size)))

    return sorted(pairs, key=compute_score, reverse=True)


def _evaluate_polynomials(x: Array, values: Array, degree: int) -> Array:
    """Legendre polynomials over the range of `values`. Only the linear one continues beyond it."""
    coded = 2 * (x - values[0]) / (values[-1] - values[0]) - 1
    polynomials = legvander(coded.clip(-1, 1), degree)
    polynomials[:, 1] = coded
    return polynomials


def _multiply_rows(a: Array, b: Array) -> Array:
    """Return the Kronecker product of each row of `a` with the same row of `b`."""
    return (a[:, :, None] * b[:, None, :]).reshape(len(a), -1)
