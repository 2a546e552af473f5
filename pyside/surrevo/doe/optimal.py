"""Screening (D-optimal) and quadratic (I-optimal) designs, which can extend existing runs."""

import math
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from surrevo.arrays import Indices, quantize
from surrevo.doe.batches import DesignOptions, build_centers, complete_batches, round_points
from surrevo.doe.classical import list_templates
from surrevo.doe.exchange import Criterion, improve_designs
from surrevo.doe.linear_model import LinearModel
from surrevo.doe.neighborhood import Neighborhood
from surrevo.doe.region import DesignRegion
from surrevo.errors import InputError
from surrevo.formatting import format_count, format_list
from surrevo.objective import Array

MAX_STARTS = 32
START_BUDGET = 3_000_000
"""The starts are as many as keep starts × runs × neighbours × terms below this."""
PROJECTION_COST = 4
"""A constrained dimension adds as much work as this many terms."""
CLASSICAL_START_COUNT = 3
CLASSICAL_TOLERANCE = 0.01
"""A classical quadratic design is kept unless another lowers the variance by this fraction."""
SPARE_RUNS = {False: 3, True: 6}
"""The default residual degrees of freedom of a screening and of a quadratic design."""
MIN_DEFAULT_COUNT = 8


@dataclass(frozen=True, eq=False)
class OptimalDesigner:
    """Plans the runs that best estimate the model of `region`.

    Attributes:
        existing: Points whose results are, or will be, known.
        failed: Points that gave no result, and are not planned again.
        shared_columns: Those that are constant within a batch.
    """

    region: DesignRegion
    existing: Array
    failed: Array
    shared_columns: list[int]
    options: DesignOptions

    @cached_property
    def min_count(self) -> int:
        """The fewest runs, with the repeats and centre points, that estimate every term."""
        options, points = self.options, self.existing
        if options.center:
            points = np.vstack(
                [points, build_centers(self.region.space, np.arange(options.center))]
            )
        missing_rank = len(self._model.terms) - self._model.compute_rank(points)
        return max(missing_rank, options.batches) + options.repeats + options.center

    @cached_property
    def min_batches(self) -> int:
        """The fewest batches that estimate the terms of the shared factors alone."""
        model = self._model
        whole_plot = model.keep_terms(np.flatnonzero(model.find_terms_of(self.shared_columns)))
        return len(whole_plot.terms) - whole_plot.compute_rank(self.existing)

    @property
    def default_count(self) -> int:
        """A count with spare degrees of freedom, at which a screening design can be balanced."""
        options, is_quadratic = self.options, self.region.is_quadratic
        missing_rank = len(self._model.terms) - self._model.compute_rank(self.existing)
        count = max(missing_rank + SPARE_RUNS[is_quadratic], MIN_DEFAULT_COUNT, 2 * options.batches)
        multiples = [options.batches]
        if not is_quadratic:
            levels = [factor.width + 1 for factor in self._model.factors]
            pairs = [a * b for k, a in enumerate(levels) for b in levels[:k]]
            multiples[:0] = (math.lcm(*each, options.batches) for each in (levels + pairs, levels))
        counts = (-(-count // multiple) * multiple for multiple in multiples)
        count = next(each for each in counts if each <= 1.5 * count)
        return count + options.repeats + options.center

    def plan(self, count: int) -> Array:
        """Return `count` points, by batch and in random order within each.

        Raises:
            InputError: If the runs or the batches are too few to estimate the model.
        """
        self._check_size(count)
        options, rng = self.options, np.random.default_rng(self.options.seed)
        distinct_count = options.count_distinct_points(count)
        batch_ids = np.arange(distinct_count + options.center) % options.batches
        criterion = Criterion(self._model, self.existing, batch_ids, self.region.is_quadratic)
        classical = self._build_classical_starts(criterion, distinct_count, rng)
        starts = classical
        if not (len(classical) and self._is_orthogonal(classical[0, :distinct_count])):
            random = self._build_random_starts(criterion, distinct_count, rng)
            starts = np.vstack([classical, random])[: len(random)]
        is_movable = np.arange(len(batch_ids)) < distinct_count
        designs = improve_designs(starts, criterion, *self._neighborhoods, is_movable, rng)
        design = designs[self._rank_designs(criterion, designs)[0]]
        if self.region.is_quadratic and len(classical):
            loss = criterion.compute_loss(classical[0]) - criterion.compute_loss(design)
            design = classical[0] if loss < CLASSICAL_TOLERANCE else design
        design = design[:distinct_count]

        space, subspaces = self.region.space, []
        for point in round_points(space, design[: options.batches]):
            subspaces.append(space.fix_dimensions({j: point[j] for j in self.shared_columns}))
        own = [round_points(s, design[k :: options.batches]) for k, s in enumerate(subspaces)]
        points = np.vstack(complete_batches(subspaces, own, count, options))
        if self._model.compute_rank(np.vstack([self.existing, points])) < len(self._model.terms):
            raise InputError(
                f"no {options.kind} design of {count} runs was found that estimates every term "
                "within these limits; give more runs or batches, or finer steps",
                option="count",
                value=count,
            )
        return points

    @property
    def _model(self) -> LinearModel:
        return self.region.model

    @cached_property
    def _neighborhoods(self) -> tuple[Neighborhood, Neighborhood]:
        space, shared = self.region.space.drop_independent_constraints(), self.shared_columns
        run_factors = [each for each in self._model.factors if each.column not in shared]
        batch_factors = [each for each in self._model.factors if each.column in shared]
        return (
            Neighborhood(space, run_factors, shared, self.failed, self.region.is_quadratic),
            Neighborhood(space, batch_factors, [], self.failed[:0], self.region.is_quadratic),
        )

    def _check_size(self, count: int) -> None:
        options, model = self.options, self._model
        subject = f"a {options.kind} design of {format_count(len(model.factors), 'input')}"
        if options.batches < self.min_batches:
            names = format_list([each.name for each in self._neighborhoods[1].factors])
            raise InputError(
                f"{subject}, with one value of {names} in each batch, needs at least "
                f"{self.min_batches} batches; got {options.batches}",
                option="batches",
                value=options.batches,
            )
        if count < self.min_count:
            runs = "more runs" if len(self.existing) else "runs"
            extras = (
                ", with the repeats and centre points" if options.repeats + options.center else ""
            )
            raise InputError(
                f"{subject} needs at least {self.min_count:,} {runs} for its "
                f"{len(model.terms):,} terms{extras}; got a count of {count:,}. "
                "The kind space-filling takes any count",
                option="count",
                value=count,
            )

    def _is_orthogonal(self, points: Array) -> bool:
        """Return whether the D-efficiency is 100% in a single batch, which no design can beat."""
        matrix = self._model.build_matrix(np.vstack([self.existing, points]))
        is_identity = np.allclose(matrix.T @ matrix / len(matrix), np.eye(matrix.shape[1]))
        return is_identity and self.options.batches == 1

    def _build_classical_starts(
        self, criterion: Criterion, distinct_count: int, rng: np.random.Generator
    ) -> Array:
        """Return the classical designs of least loss, if any fit, shape (s, n, d)."""
        factors, is_quadratic = self._model.factors, self.region.is_quadratic
        is_shared = np.array([factor.column in self.shared_columns for factor in factors])
        batch_ids = criterion.batch_ids[:distinct_count]
        templates = list_templates(factors, batch_ids, is_shared, rng, is_quadratic=is_quadratic)
        if len(self.existing) == distinct_count:  # Its fold-over.
            columns = [each.to_positions(self.existing[:, each.column]) for each in factors]
            templates.insert(0, 1 - np.column_stack(columns))
        if not templates:
            return np.empty((0, len(criterion.batch_ids), len(self.region.space.low)))
        designs = self._realize(np.array(templates), criterion, rng, keeps_sample=False)
        return designs[self._rank_designs(criterion, designs)[:CLASSICAL_START_COUNT]]

    def _build_random_starts(
        self, criterion: Criterion, distinct_count: int, rng: np.random.Generator
    ) -> Array:
        factors = self._model.factors
        work = (
            distinct_count
            * self._neighborhoods[0].size
            * (len(criterion.moments) + PROJECTION_COST * int(self.region.space.is_coupled.sum()))
        )
        start_count = min(max(START_BUDGET // max(work, 1), 1), MAX_STARTS)
        level_count = 3 if self.region.is_quadratic else 2
        levels = rng.integers(level_count, size=(start_count, distinct_count, len(factors)))
        is_categorical = [factor.is_categorical for factor in factors]
        positions = np.where(is_categorical, rng.random(levels.shape), levels / (level_count - 1))
        return self._realize(positions, criterion, rng, keeps_sample=True)

    def _realize(
        self,
        positions: Array,
        criterion: Criterion,
        rng: np.random.Generator,
        *,
        keeps_sample: bool,
    ) -> Array:
        """Return feasible designs near `positions`, with the centre points appended.

        Args:
            positions: Shape (s, distinct runs, factors), as in a template.
            keeps_sample: Whether a coupled factor has a random value, and not that of `positions`.
        """
        space, (run_moves, batch_moves) = self.region.space, self._neighborhoods
        fallback = rng.choice(self.region.sample, (len(positions), len(criterion.batch_ids)))
        designs, distinct_count = fallback.copy(), positions.shape[1]
        for k, factor in enumerate(self._model.factors):
            if not (keeps_sample and space.is_coupled[factor.column]):
                values = factor.find_nearest_values(positions[..., k])
                designs[:, :distinct_count, factor.column] = values
        if center_count := self.options.center:
            designs[:, distinct_count:] = build_centers(space, np.arange(center_count))
        designs, is_feasible = batch_moves.repair(designs)
        designs = np.where(is_feasible[..., None], designs, fallback)
        if shared := self.shared_columns:
            fallback = designs[:, criterion.batch_ids]  # The first run of each batch.
            designs[..., shared] = fallback[..., shared]
        designs, is_feasible = run_moves.repair(designs)
        return np.where(is_feasible[..., None], designs, fallback)

    def _rank_designs(self, criterion: Criterion, designs: Array) -> Indices:
        """Sort by the loss, and break ties by minimum moment aberration (Xu, 2003)."""
        aberrations, existing = [], self.existing[-designs.shape[1] :]
        blocks = criterion.indicators - criterion.indicators.mean(axis=0)
        blocks = np.pad(blocks * blocks.shape[1] ** 0.5, ((len(existing), 0), (0, 0)))
        for design in designs:
            coded = np.hstack([self._model.encode(np.vstack([existing, design]))[:, 1:], blocks])
            similarities = coded @ coded.T / coded.shape[1]
            squares = similarities**2
            aberrations.append([np.mean(squares**2), np.mean(squares * similarities)])
        losses = criterion.compute_loss(designs)
        return np.lexsort([*quantize(aberrations).T, np.round(losses - losses.min(), 6)])
