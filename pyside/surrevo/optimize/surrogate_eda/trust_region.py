"""The minimum of the surrogate's mean within a ball in whitened coordinates, u."""

from functools import lru_cache
from typing import Any

import numpy as np
from scipy.linalg import null_space
from scipy.optimize import minimize

from surrevo.gp.local_covariance import LocalCovariance, LocalMean
from surrevo.gp.regression import GaussianProcess
from surrevo.objective import Array
from surrevo.optimize.surrogate_eda.region import FeasibleRegion

RADIUS = 1.3
"""In root mean square distances of the EDA's samples from its mean."""
_CONSTRAINT_MARGIN = 1e-7
"""The distance in u that is kept from a constraint, which SLSQP may violate by rounding."""
_BOUND_TOLERANCE = 1e-9


def minimize_mean(
    process: GaussianProcess[LocalCovariance], region: FeasibleRegion, start: Array
) -> Array:
    """Return a point within the bounds, which may violate the constraints if SLSQP fails.

    Integer inputs are relaxed and rounded first. The other inputs are then optimised for those
    integers and for the integers of `start`, and the better result is returned.
    """
    covariance, is_integer = process.covariance, region.is_integer
    mean = LocalMean(covariance, process.inducing_points, process.weights)
    relaxed = _minimize_in_subspace(mean, covariance, region, start, np.eye(len(start)))
    if is_integer.all() or not is_integer.any():
        return relaxed
    basis = null_space(covariance.root[:, is_integer].T).T
    starts = [relaxed] if (relaxed == start)[is_integer].all() else [start, relaxed]
    points = np.array([_minimize_in_subspace(mean, covariance, region, x, basis) for x in starts])
    return points[np.lexsort([process.predict(points), region.compute_violations(points)])[0]]


def _minimize_in_subspace(
    mean: LocalMean, covariance: LocalCovariance, region: FeasibleRegion, start: Array, basis: Array
) -> Array:
    """Search u = `origin` + v · `basis`, the subspace through `start` with orthonormal rows."""
    space, start_u = region.space, covariance.whiten(start)
    start_v = basis @ start_u
    origin = start_u - start_v @ basis
    center, root = covariance.center + origin @ covariance.root, basis @ covariance.root
    # Each bound that the ball reaches is a linear constraint, in units of the ball's extent.
    extents = RADIUS * np.linalg.norm(root, axis=0)
    gaps, extents = np.concatenate([center - space.low, space.high - center]), np.tile(extents, 2)
    is_reached = gaps < extents
    normals = np.vstack([root.T, -root.T])[is_reached] / extents[is_reached, None]
    offsets = gaps[is_reached] / extents[is_reached]
    constraints: list[Any] = [
        {
            "type": "ineq",
            "fun": lambda v: np.append(normals @ v + offsets, RADIUS**2 - v @ v),
            "jac": lambda v: np.vstack([normals, -2 * v]),
        }
    ]

    def compute_mean(v: Array) -> tuple[float, Array]:
        value, gradient = mean(origin + v @ basis)
        return value, basis @ gradient

    start_v *= RADIUS / max(float(np.linalg.norm(start_v)), RADIUS)
    options: Any = {"maxiter": 25, "ftol": 1e-11}
    with np.errstate(all="ignore"):  # SLSQP's trial steps may leave the ball by far.
        if region.has_constraints:
            constraints.append(_build_constraint(region, start, center, root))
        v = minimize(
            compute_mean,
            start_v,
            jac=True,
            method="SLSQP",
            constraints=constraints,
            options=options,
        ).x
    if not np.isfinite(v).all():
        return start
    x = center + v @ root
    tolerances = _BOUND_TOLERANCE * extents[: len(x)]
    x = np.where(x < space.low + tolerances, space.low, x)
    return region.project(np.where(x > space.high - tolerances, space.high, x)[None])[0]


def _build_constraint(
    region: FeasibleRegion, start: Array, center: Array, root: Array
) -> dict[str, object]:
    """Return the caller's constraints for SLSQP, scaled to gradients of length 1 at `start`."""
    linearize = lru_cache(1)(
        lambda key: region.linearize_margins(np.nan_to_num(center + key @ root))
    )
    norms = np.linalg.norm(root @ region.linearize_margins(start)[1], axis=0)
    is_used = np.isfinite(norms) & (norms > 0)

    def compute_margins(v: Array) -> Array:
        margins = linearize(tuple(v))[0]
        scaled = margins[is_used] / norms[is_used] - _CONSTRAINT_MARGIN
        return np.nan_to_num(scaled, nan=-RADIUS, posinf=RADIUS, neginf=-RADIUS)

    def compute_jacobian(v: Array) -> Array:
        jacobian = root @ linearize(tuple(v))[1]
        return np.nan_to_num(jacobian[:, is_used] / norms[is_used], posinf=0, neginf=0).T

    return {"type": "ineq", "fun": compute_margins, "jac": compute_jacobian}
