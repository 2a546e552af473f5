"""What a design can estimate: its efficiency, the correlations of its terms, and their aliases."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import asdict, dataclass, replace
from typing import Any

import numpy as np

from surrevo.arrays import Indices
from surrevo.doe.kinds import DesignKind
from surrevo.doe.linear_model import LinearModel, find_independent_columns
from surrevo.doe.region import DesignRegion
from surrevo.domain.parameter import Parameter
from surrevo.objective import Array

BATCH_TERM = "batch"
_ATOL = 1e-9


@dataclass(frozen=True)
class _Diagnostics:
    """The figures apply to the new runs together with the existing ones.

    Attributes:
        terms: The names of the model's terms. Empty, with no figures, if it has none or too many.
        rank: How many of them can be estimated.
        efficiency: The D-efficiency, det(XᵀX / n)^(1/p), of the coded model matrix X.
        mean_prediction_variance: Over the feasible region, in units of the noise variance. None
            if the rank is not full.
        max_correlation: The largest absolute correlation between two terms.
        max_interaction_correlation: The same between a main effect and a two-factor interaction
            of other factors.
        aliased: Groups of main effects, interactions and squares that have a correlation of ±1.
    """

    kind: str
    runs: int
    existing_runs: int
    terms: Sequence[str] = ()
    rank: int | None = None
    efficiency: float | None = None
    mean_prediction_variance: float | None = None
    max_correlation: float | None = None
    max_interaction_correlation: float | None = None
    aliased: Sequence[Sequence[str]] = ()


def compute_diagnostics(
    kind: DesignKind,
    region: DesignRegion,
    existing: Array,
    points: Array,
    batch_numbers: Indices,
    parameters: Sequence[Parameter],
) -> dict[str, Any]:
    """Return the fields of `_Diagnostics` as plain data, for the design `points`.

    Args:
        batch_numbers: The batch of each of `points`, from 1.
    """
    existing = region.select_known(existing)
    diagnostics = _Diagnostics(kind.value, len(points), len(existing), [], aliased=[])
    if not region.has_model:
        return asdict(diagnostics)
    model = region.model
    basis = model.encode(np.vstack([existing, region.select_known(points)]))
    matrix, names = model.expand(basis), _list_basis_names(model, parameters)
    information, standardized = matrix.T @ matrix, _standardize(matrix)
    rank, efficiency, variance = len(find_independent_columns(information)), 0.0, None
    if rank == len(model.terms):
        efficiency = np.exp(np.linalg.slogdet(information / len(matrix)).logabsdet / rank)
        variance = _round(np.trace(np.linalg.solve(information, model.moments)))
    batch_ids = np.pad(batch_numbers, (len(existing), 0))[: len(basis)]
    groups, interaction_correlation = _find_aliases(model, basis, batch_ids, names)
    diagnostics = replace(
        diagnostics,
        terms=[_name_term(names, i, j) for i, j in model.terms.tolist()],
        rank=rank,
        efficiency=_round(efficiency),
        mean_prediction_variance=variance,
        max_correlation=_round(np.abs(np.triu(standardized.T @ standardized, 1)).max()),
        max_interaction_correlation=_round(interaction_correlation),
        aliased=groups,
    )
    return asdict(diagnostics)


def _find_aliases(
    model: LinearModel, basis: Array, batch_ids: Indices, names: Sequence[str]
) -> tuple[list[list[str]], float]:
    """Return the groups of aliased terms, and the largest correlation with an interaction."""
    main_effects, max_correlation = _standardize(basis), 0.0
    probe = np.random.default_rng(0).standard_normal(len(basis))
    indicators = np.eye(batch_ids.max() + 1)[batch_ids]
    indicators /= np.sqrt(np.maximum(indicators.sum(axis=0), 1))
    is_whole_plot = ((indicators.T @ main_effects) ** 2).sum(axis=0) > 1 - _ATOL
    is_whole_plot[0] = True
    groups = defaultdict[float, list[str]](list, {0: [names[0]]})
    with_batches = [BATCH_TERM]
    for terms in _iterate_terms(model):
        columns = _standardize(basis[:, terms[:, 0]] * basis[:, terms[:, 1]])
        # Equal columns, up to their sign, have the same projection on a random vector.
        keys = np.abs(probe @ columns).round(8)
        is_confounded = ((indicators.T @ columns) ** 2).sum(axis=0) > 1 - _ATOL
        is_confounded &= ~is_whole_plot[terms].all(axis=1)
        for key, flag, (i, j) in zip(keys.tolist(), is_confounded, terms.tolist(), strict=True):
            (with_batches if flag else groups[key]).append(_name_term(names, i, j))
        is_other = (model.owners[:, None, None] != model.owners[terms]).all(axis=2)
        is_other &= (terms[:, 1] > 0) & (terms[:, 0] != terms[:, 1])
        correlations = np.abs(main_effects.T @ columns) * is_other
        max_correlation = max(max_correlation, correlations.max(initial=0))
    return [each for each in (*groups.values(), with_batches) if len(each) > 1], max_correlation


def _list_basis_names(model: LinearModel, parameters: Sequence[Parameter]) -> list[str]:
    """A contrast is named for the level that it compares with the earlier ones."""
    names = ["intercept"]
    for factor in model.factors:
        if factor.width == 1:
            names.append(factor.name)
        else:
            levels = map(parameters[factor.column].format_value, factor.values[1:])
            names += [f"{factor.name}[{level}]" for level in levels]
    return names


def _name_term(names: Sequence[str], first: int, second: int) -> str:
    if not second:
        return names[first]
    return f"{names[first]}^2" if first == second else f"{names[first]}:{names[second]}"


def _iterate_terms(model: LinearModel) -> Iterator[Indices]:
    """Yield the model's main effects and squares, and then all interactions in blocks."""
    first, second = model.terms.T
    yield model.terms[(first > 0) & ((second == 0) | (second == first))]
    for i, owner in enumerate(model.owners.tolist()[1:], 1):
        others = np.flatnonzero(model.owners > owner)
        yield np.column_stack([np.full(len(others), i), others])


def _standardize(matrix: Array) -> Array:
    """Return centred columns of length 1, or 0 for a constant one."""
    centered = matrix - matrix.mean(axis=0)
    norms = np.linalg.norm(centered, axis=0)
    return centered / np.where(norms > _ATOL, norms, np.inf)


def _round(value: float | Array) -> float:
    return round(float(value), 10)
