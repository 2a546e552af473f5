"""The exchange algorithm for D- and I-optimal designs, run from several starts at once.

Batches have random effects. Henderson's mixed-model equations give each an indicator column with
a prior, so that replacing one run is an update of rank 2 with batches too.

Notation:
    s, n, c, d: The numbers of starts, runs, candidates for one run, and dimensions.
    q: The number of terms, plus that of batches if there are several.
    M: The information matrix, shape (q, q). V is its inverse.
    W: The moments of the terms over the feasible region.
"""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from surrevo.arrays import Indices, Mask, quantize
from surrevo.doe.linear_model import LinearModel
from surrevo.doe.neighborhood import Neighborhood
from surrevo.objective import Array

BATCH_VARIANCE_RATIO = 1.0
"""The assumed variance between batches, relative to that within one."""
RIDGE = 1e-5
"""This multiple of W is added to M, so that a singular start can be improved."""
MAX_SWEEPS = 60
SWEEP_TOLERANCE = 1e-4
"""A start has converged when a sweep improves its efficiency by less than this fraction."""
MAX_CHUNK_CELLS = 2**21
_MIN_GAIN = 1e-7


@dataclass(frozen=True, eq=False)
class Criterion:
    """The loss of a design: log(tr(V·W)) if `is_integrated`, else −log(det(M)) per term.

    Attributes:
        existing: The points that the design extends.
        batch_ids: The batch of each run, from 0.
    """

    model: LinearModel
    existing: Array
    batch_ids: Indices
    is_integrated: bool

    @cached_property
    def indicators(self) -> Array:
        """The batch columns of each run. There are none for a single batch."""
        indicators = np.eye(self.batch_ids.max() + 1)[self.batch_ids]
        return indicators if self.batch_ids.any() else indicators[:, :0]

    @cached_property
    def moments(self) -> Array:
        return np.pad(self.model.moments, (0, self.indicators.shape[1]))

    def build_rows(self, basis: Array, indicators: Array) -> Array:
        """Return the terms of `basis`, followed by `indicators`, which are broadcast."""
        terms = self.model.expand(basis)
        indicators = np.broadcast_to(indicators, (*terms.shape[:-1], indicators.shape[-1]))
        return np.concatenate([terms, indicators], axis=-1) if indicators.size else terms

    def compute_information(self, designs: Array) -> Array:
        """Return M for `designs` of shape (..., n, d)."""
        rows = self.build_rows(self.model.encode(designs), self.indicators)
        return self._prior + rows.mT @ rows

    def compute_loss(self, designs: Array) -> Array:
        information = self.compute_information(designs)
        if self.is_integrated:
            return np.log((np.linalg.inv(information) * self.moments).sum(axis=(-2, -1)))
        return -np.linalg.slogdet(information).logabsdet / len(self.model.terms)

    def compute_gains(self, inverse: Array, old: Array, new: Array) -> Array:
        """Return the relative gain, shape (s, c), if the row `old` gives way to each of `new`."""
        old_weights, new_weights = np.matvec(inverse, old), new @ inverse
        old_slack = 1 - np.vecdot(old_weights, old)[:, None]
        new_scale = 1 + np.vecdot(new_weights, new)
        cross = np.matvec(new, old_weights)
        ratio = new_scale * old_slack + cross**2  # Fedorov's ratio of the determinants.
        if not self.is_integrated:
            return ratio - 1
        weighted = old_weights @ self.moments
        decrease = old_slack * np.vecdot(new_weights @ self.moments, new_weights)
        decrease += 2 * cross * np.matvec(new_weights, weighted)
        decrease -= new_scale * np.vecdot(weighted, old_weights)[:, None]
        trace = (inverse * self.moments).sum(axis=(1, 2))[:, None]
        return np.where(ratio > 1e-3, decrease / np.maximum(ratio, 1e-3) / trace, -1)

    @cached_property
    def _prior(self) -> Array:
        matrix, term_count = self.model.build_matrix(self.existing), len(self.model.terms)
        prior = np.eye(len(self.moments)) / BATCH_VARIANCE_RATIO
        prior[:term_count, :term_count] = matrix.T @ matrix + RIDGE * self.model.moments
        return prior


def improve_designs(
    designs: Array,
    criterion: Criterion,
    run_moves: Neighborhood,
    batch_moves: Neighborhood,
    is_movable: Mask,
    rng: np.random.Generator,
) -> Array:
    """Return a local optimum for each of `designs`, shape (s, n, d).

    Args:
        run_moves: The changes to one run.
        batch_moves: The changes to the factors that a batch shares.
        is_movable: For each run, whether `run_moves` apply to it.
    """
    designs, losses = designs.copy(), criterion.compute_loss(designs)
    active = np.arange(len(designs))
    for _ in range(MAX_SWEEPS):
        current = designs[active]
        if batch_moves.size:
            _exchange_batches(current, criterion, run_moves, batch_moves, rng)
        if run_moves.size:
            _exchange_runs(current, criterion, run_moves, np.flatnonzero(is_movable), rng)
        previous, designs[active] = losses[active], current
        losses[active] = criterion.compute_loss(current)
        if not len(active := active[losses[active] < previous - SWEEP_TOLERANCE]):
            break
    return designs


def _exchange_runs(
    designs: Array,
    criterion: Criterion,
    moves: Neighborhood,
    runs: Indices,
    rng: np.random.Generator,
) -> None:
    """Replace each of `runs` in turn, in place, by its best neighbour."""
    starts, model = np.arange(len(designs)), criterion.model
    cell_count = len(designs) * len(runs) * moves.size * max(designs.shape[2], len(model.owners))
    for chunk in np.array_split(runs, min(cell_count // MAX_CHUNK_CELLS + 1, len(runs))):
        inverse = np.linalg.inv(criterion.compute_information(designs))
        neighbors, is_feasible = moves.list_neighbors(designs[:, chunk], rng)
        # An infeasible neighbour may have a level that the model lacks.
        neighbors = np.where(is_feasible[..., None], neighbors, designs[:, chunk, None])
        new_basis, old_basis = model.encode(neighbors), model.encode(designs[:, chunk])
        for k, run in enumerate(chunk.tolist()):
            old = criterion.build_rows(old_basis[:, k], criterion.indicators[run])
            new = criterion.build_rows(new_basis[:, k], criterion.indicators[run])
            gains = quantize(criterion.compute_gains(inverse, old, new))
            best = gains.argmax(axis=1)
            if not len(changed := starts[gains[starts, best] > _MIN_GAIN]):
                continue
            designs[changed, run] = neighbors[changed, k, best[changed]]
            rows = np.stack([new[changed, best[changed]], old[changed]], axis=1)
            weights = rows @ inverse[changed]
            capacitance = weights @ rows.mT + np.diag([1, -1])  # Woodbury's identity.
            inverse[changed] -= weights.mT @ np.linalg.solve(capacitance, weights)


def _exchange_batches(
    designs: Array,
    criterion: Criterion,
    run_moves: Neighborhood,
    batch_moves: Neighborhood,
    rng: np.random.Generator,
) -> None:
    """Give each batch in turn, in place, the best neighbour of its shared values."""
    shared = list(run_moves.fixed_columns)
    losses = criterion.compute_loss(designs)
    for batch in range(criterion.batch_ids.max() + 1):
        runs = np.flatnonzero(criterion.batch_ids == batch)
        neighbors = batch_moves.list_neighbors(designs[:, runs[0]], rng)[0]
        for neighbor in neighbors.swapaxes(0, 1):
            points, trials = designs[:, runs], designs.copy()
            points[..., shared] = neighbor[:, None, shared]
            points, is_feasible = run_moves.repair(points)
            trials[:, runs] = np.where(
                is_feasible.all(axis=1)[:, None, None], points, trials[:, runs]
            )
            trial_losses = criterion.compute_loss(trials)
            is_better = trial_losses < losses - _MIN_GAIN
            designs[is_better], losses[is_better] = trials[is_better], trial_losses[is_better]
