"""The Gaussian EDA: its optimisers, and the bounds on its enlargement factor k."""

from surrevo.eda.bounded import BoundedEda
from surrevo.eda.driver import search
from surrevo.eda.selection import Tournament, Truncation
from surrevo.eda.simple import SimpleEda
from surrevo.eda.theory import (
    admissible_interval,
    critical_tau,
    k_max,
    k_min,
    log_critical_tau,
    selection_radius,
    tournament_k_max,
    tournament_k_min,
    variance_ratio,
)

__all__ = [
    "BoundedEda",
    "SimpleEda",
    "Tournament",
    "Truncation",
    "admissible_interval",
    "critical_tau",
    "k_max",
    "k_min",
    "log_critical_tau",
    "search",
    "selection_radius",
    "tournament_k_max",
    "tournament_k_min",
    "variance_ratio",
]
