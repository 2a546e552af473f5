"""The polynomial that a design is to estimate, with its moments over the feasible region.

Notation:
    basis: A column of ones, and then the coded columns of each factor.
    term: The product of two columns of the basis. A main effect has the ones as its second.
    p: The number of terms.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Self

import numpy as np

from surrevo.arrays import Indices, Mask
from surrevo.doe.factors import Factor
from surrevo.objective import Array

INTERCEPT_OWNER = -1
DEPENDENCE_RTOL = 1e-9
"""A term is dropped if the earlier ones leave less than this fraction of its mean square."""


@dataclass(frozen=True, eq=False)
class LinearModel:
    """Terms that are linearly independent over the feasible region.

    Attributes:
        terms: The two basis columns of each term, shape (p, 2).
        moments: The mean of f·fᵀ over the region, where f holds a point's terms; shape (p, p).
    """

    factors: Sequence[Factor]
    terms: Indices
    moments: Array

    @cached_property
    def owners(self) -> Indices:
        """The index in `factors` of each basis column, or `INTERCEPT_OWNER`."""
        widths = [1, *(factor.width for factor in self.factors)]
        return np.repeat(np.arange(INTERCEPT_OWNER, len(self.factors)), widths)

    def encode(self, points: Array) -> Array:
        """Return the basis of `points`, whose last axis has the dimensions."""
        columns = [factor.encode(points[..., factor.column]) for factor in self.factors]
        return np.concatenate([np.ones((*points.shape[:-1], 1)), *columns], axis=-1)

    def expand(self, basis: Array) -> Array:
        """Return the terms for `basis`, along the last axis."""
        return basis.take(self.terms[:, 0], axis=-1) * basis.take(self.terms[:, 1], axis=-1)

    def build_matrix(self, points: Array) -> Array:
        """Return the model matrix of `points`, shape (n, p)."""
        return self.expand(self.encode(points))

    def find_terms_of(self, columns: Sequence[int]) -> Mask:
        """Return which terms involve no factor outside these dimensions."""
        is_inside = np.array([True, *(factor.column in columns for factor in self.factors)])
        return is_inside[self.owners[self.terms] + 1].all(axis=1)

    def keep_terms(self, indices: Indices) -> Self:
        return replace(self, terms=self.terms[indices], moments=self.moments[indices][:, indices])

    def compute_rank(self, points: Array) -> int:
        """Return how many linear combinations of the terms `points` can estimate."""
        matrix = self.build_matrix(points)
        return len(find_independent_columns(matrix.T @ matrix))


def count_terms(factors: Sequence[Factor], *, is_quadratic: bool) -> int:
    """Return the number of terms, before any that constraints make redundant are dropped."""
    widths = np.array([factor.width for factor in factors], int)
    square_count = sum(not each.is_categorical and len(each.values) > 2 for each in factors)
    product_count = (widths.sum() ** 2 - (widths**2).sum()) // 2
    return int(1 + widths.sum() + is_quadratic * (product_count + square_count))


def build_linear_model(
    factors: Sequence[Factor], sample: Array, is_coupled: Mask, *, is_quadratic: bool
) -> LinearModel:
    """Return the main-effects or the full quadratic model.

    A mixture's components come before the intercept, and products before squares. So the terms
    that its total makes redundant are the intercept and the squares, which leaves Scheffé's.

    Args:
        sample: Uniform feasible points, over which the coupled factors are averaged.
        is_coupled: For each dimension. The other factors are integrated exactly.
    """
    model = LinearModel(factors, np.empty((0, 2), int), np.empty((0, 0)))
    owners = model.owners.tolist()
    columns = range(1, len(owners))
    terms = [(i, 0) for i in columns if factors[owners[i]].is_component] + [(0, 0)]
    terms += [(i, 0) for i in columns if not factors[owners[i]].is_component]
    if is_quadratic:
        terms += [(i, j) for i in columns for j in columns if owners[i] < owners[j]]
        terms += [(i, i) for i in columns if not factors[owners[i]].is_categorical]
    model = replace(model, terms=np.array(terms))

    # The moments factorise over groups of factors that are independent of each other.
    moments, is_sampled = np.ones((len(terms), len(terms))), np.zeros(len(owners), bool)
    for index, factor in enumerate(factors):
        if is_coupled[factor.column]:
            is_sampled |= model.owners == index
            continue
        nodes, weights = _get_quadrature(factor)
        basis = np.ones((len(nodes), len(owners)))
        basis[:, model.owners == index] = nodes
        matrix = model.expand(basis)
        moments *= matrix.T * weights @ matrix
    if is_sampled.any():
        matrix = model.expand(np.where(is_sampled, model.encode(sample), 1))
        moments *= matrix.T @ matrix / len(sample)
    return replace(model, moments=moments).keep_terms(find_independent_columns(moments))


def find_independent_columns(gram: Array) -> Indices:
    """Return the columns that are no linear combination of earlier ones, by Cholesky's method."""
    cholesky, kept = np.zeros_like(gram), []
    for j in range(len(gram)):
        residual = gram[:, j] - cholesky[:, :j] @ cholesky[j, :j]
        if residual[j] > DEPENDENCE_RTOL * max(gram[j, j], DEPENDENCE_RTOL):
            cholesky[:, j] = residual / np.sqrt(residual[j])
            kept.append(j)
    return np.array(kept, int)


def _get_quadrature(factor: Factor) -> tuple[Array, Array]:
    """Return coded nodes, and weights that give the exact mean of a polynomial of degree 4."""
    if factor.is_categorical or len(factor.values) == 2:
        return factor.encode(factor.values), np.full(len(factor.values), 1 / len(factor.values))
    nodes, weights = np.polynomial.legendre.leggauss(3)
    return nodes[:, None], weights / 2
