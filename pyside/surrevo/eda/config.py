"""Validation and default values of the options of `BoundedEda`."""

import math
from dataclasses import dataclass
from typing import Self

from surrevo.eda.checks import MAX_POPULATION_ELEMENTS, check_population
from surrevo.eda.scaling import MAX_K, SCALING_RULES, ScalingRule
from surrevo.eda.selection import Truncation
from surrevo.errors import InputError, check_choice, check_number

DRIFT = "drift"
"""The `scaling` that selects `IncrementalModel`. Every other value selects `RefittedModel`."""

MIN_TAU = 1e-6
MAX_DEFAULT_FULL_DIM = 50
"""The maximum dimension at which `covariance` can default to "full"."""


@dataclass(frozen=True)
class EdaConfig:
    """Validated options, with no default left unresolved."""

    scaling: str | float
    covariance: str
    population: int
    tau: float
    parent_count: int

    @classmethod
    def from_options(
        cls,
        dim: int,
        scaling: str | float,
        covariance: str | None,
        population: int | None,
        tau: float | None,
    ) -> Self:
        """Validate the options for `dim` free inputs, and replace each None with its default."""
        scaling = _check_scaling(scaling)
        if tau is not None:
            tau = check_number("tau", tau, at_least=MIN_TAU, below=1)
        if population is not None:
            population = check_population(population, dim)
        if covariance is not None:
            check_choice("covariance", covariance, ("diagonal", "full"))
        elif dim > MAX_DEFAULT_FULL_DIM:
            covariance = "diagonal"
        if scaling == DRIFT:
            covariance, population, tau = _resolve_incremental_defaults(
                dim, covariance, population, tau
            )
        else:
            rule = SCALING_RULES[scaling] if isinstance(scaling, str) else ScalingRule
            covariance, population, tau = _resolve_refitted_defaults(
                rule, dim, covariance, population, tau
            )
        return cls(scaling, covariance, population, tau, Truncation(tau).count_parents(population))


def _check_scaling(scaling: str | float) -> str | float:
    names = (DRIFT, *SCALING_RULES)
    try:
        if isinstance(scaling, str):
            return check_choice("scaling", scaling, names)
        return check_number("scaling", scaling, above=0, at_most=MAX_K)
    except InputError:
        raise InputError(
            f"scaling must be one of {', '.join(names)}, or a constant k above 0 and at most "
            f"{MAX_K:g}; got {scaling!r}"
        ) from None


def _resolve_incremental_defaults(
    dim: int, covariance: str | None, population: int | None, tau: float | None
) -> tuple[str, int, float]:
    if covariance == "full" and dim**2 > MAX_POPULATION_ELEMENTS:
        raise InputError(
            f"a full covariance of {dim:,} inputs is too large: "
            f"the limit is {math.isqrt(MAX_POPULATION_ELEMENTS):,}"
        )
    tau = tau or 0.5
    # CMA-ES's default size, scaled so that min(tau, 1 − tau) covers as many points as at 0.5.
    pair_count = round(max(3, 2 + 1.5 * math.log(dim)) * 0.5 / min(tau, 1 - tau))
    return covariance or "full", population or 2 * pair_count, tau


def _resolve_refitted_defaults(
    rule: type[ScalingRule],
    dim: int,
    covariance: str | None,
    population: int | None,
    tau: float | None,
) -> tuple[str, int, float]:
    tau = tau or rule.default_tau
    if covariance is None:
        is_population_sufficient = (
            population is None or population >= _compute_amalgam_population("full", tau, dim) / 2
        )
        covariance = (
            "full" if rule.prefers_full_covariance and is_population_sufficient else "diagonal"
        )
    population = population or _compute_amalgam_population(covariance, tau, dim)
    if covariance == "full" and (parent_count := Truncation(tau).count_parents(population)) <= dim:
        raise InputError(
            f"a full covariance of {dim} inputs requires more than {dim} selected points; "
            f"population {population} with tau {tau:g} selects {parent_count}"
        )
    return covariance, population, tau


def _compute_amalgam_population(covariance: str, tau: float, dim: int) -> int:
    """Return AMaLGaM's population size, scaled up for `tau` < 0.35 to keep the parent count."""
    size = 17 + 3 * dim**1.5 if covariance == "full" else 10 * math.sqrt(dim)
    return math.ceil(max(size, 20) * max(1.0, 0.35 / tau))
