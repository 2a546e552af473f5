"""`Overview`: the parts of a report. The page loads each separately, since some are slow."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Self

import numpy as np
from markupsafe import Markup

from surrevo.advisor.presentation.binding import describe_binding_constraints
from surrevo.advisor.presentation.effects import describe_effects, estimate_table_effects
from surrevo.advisor.presentation.findings import build_findings
from surrevo.advisor.presentation.grids import (
    Grid,
    GridCell,
    build_candidate_grid,
    build_importance_grid,
    build_neighbor_grid,
)
from surrevo.advisor.presentation.interactions import DefaultPair, select_default_pair
from surrevo.advisor.presentation.page import render_part
from surrevo.advisor.presentation.plots.contour import build_contour_figure
from surrevo.advisor.presentation.plots.diagnostics import (
    build_applicability_chart,
    build_parity_chart,
)
from surrevo.advisor.presentation.plots.forest import build_forest_figure
from surrevo.advisor.presentation.plots.history import build_history_chart
from surrevo.advisor.presentation.plots.profile import ProfilePlotter
from surrevo.advisor.presentation.plots.scatter import build_trade_off_charts
from surrevo.advisor.presentation.plots.style import Chart
from surrevo.advisor.presentation.profiler import Profiler
from surrevo.advisor.presentation.requirements import add_requirement_findings
from surrevo.advisor.presentation.responses import Response
from surrevo.advisor.presentation.summary import build_summary, select_displayed_parameters
from surrevo.advisor.presentation.tables import BatchPredictions
from surrevo.advisor.presentation.text import Summary
from surrevo.advisor.presentation.wording import Wording
from surrevo.bayesopt.analysis.effects.estimation import OutcomeEffects
from surrevo.domain.trial import Purpose
from surrevo.objective import Array
from surrevo.threads import limit_blas_threads

MAX_PROFILE_INPUTS, MAX_INPUTS_PER_FIGURE = 12, 6


@dataclass(frozen=True, eq=False)
class Overview:
    """Renders the evidence for `batch` as HTML fragments.

    Attributes:
        is_planned: The candidates are runs already. Their verdict and predictions were stored when
            they were planned, so `render_standing` omits them.
        effects: By outcome name, those estimated so far.
    """

    batch: BatchPredictions
    summary: Summary
    wording: Wording = field(default_factory=Wording)
    is_planned: bool = False
    effects: dict[str, OutcomeEffects] = field(default_factory=dict)

    @cached_property
    def profiler(self) -> Profiler:
        return Profiler(self.batch)

    @limit_blas_threads()
    def with_candidates(self, x: Array, purposes: list[Purpose]) -> Self:
        """Return the overview of the points `x`, under the same models."""
        batch = self.batch.with_candidates(x, purposes)
        summary = build_summary(batch, add_requirement_findings(build_findings(batch), batch))
        return replace(self, batch=batch, summary=summary)

    def render_parts(self) -> list[Markup]:
        """Return every part, in order."""
        return [self.render_standing(), self.render_effects(), self.render_grounds()]

    @limit_blas_threads()
    def render_standing(self) -> Markup:
        """Render the verdict, the incumbent, the candidates, the history and the trade-off."""
        batch, wording = self.batch, self.wording
        labels = [wording.label_candidate(index) for index in range(len(batch.batch.x))]
        return render_part(
            "standing.html",
            wording,
            summary=self.summary,
            is_planned=self.is_planned,
            candidates=build_candidate_grid(batch, select_displayed_parameters(batch), labels),
            histories=[
                build_history_chart(batch.observed, response, wording.trial_noun)
                for response in self.profiler.responses
                if not response.is_chance
            ],
            trade_offs=build_trade_off_charts(batch, self._front, wording) if self._front else [],
        )

    @limit_blas_threads()
    def render_effects(self, sections: Sequence[Markup] | None = None) -> Markup:
        """Render the binding constraints and `sections`, by default each `render_response`."""
        if sections is None:
            sections = [*map(self.render_response, self.profiler.responses)]
        bindings = describe_binding_constraints(self.batch)
        return render_part("effects.html", self.wording, sections=sections, bindings=bindings)

    @limit_blas_threads()
    def render_response(self, response: Response) -> Markup:
        """Render an outcome's effects and map, or the chance's map. The cost has neither."""
        dataset, surrogates = self.batch.dataset, self.batch.context.surrogates
        sentences, charts = [], []
        if name := response.outcome_name:
            effects = self.get_effects(name)
            sentences = describe_effects(dataset, surrogates, {name: effects})
            is_percent = response.is_percent or surrogates[name].outcome.is_binary
            if figure := build_forest_figure(dataset, effects, is_percent=is_percent):
                charts.append(Chart("", figure))
        if name or response.is_chance:
            charts += self._build_maps(response)
        return render_part(
            "response.html", self.wording, title=response.label, sentences=sentences, charts=charts
        )

    @limit_blas_threads()
    def render_grounds(self) -> Markup:
        """Render the collapsed sections: profiles, diagnostics and notes."""
        batch, wording = self.batch, self.wording
        outcomes = [(r, r.outcome_name) for r in self.profiler.responses if r.outcome_name]
        return render_part(
            "grounds.html",
            wording,
            summary=self.summary,
            profiles=[
                chart for each, name in outcomes for chart in self._build_profiles(each, name)
            ],
            importance=build_importance_grid(batch),
            front=self._build_front_grid(),
            parities=[
                build_parity_chart(batch.context.surrogates[name], response, wording.trial_noun)
                for response, name in outcomes
            ],
            applicability=build_applicability_chart(batch, wording),
            neighbors=build_neighbor_grid(batch, select_displayed_parameters(batch), wording),
        )

    def get_effects(self, outcome: str) -> OutcomeEffects:
        """Return the effects on `outcome`, which are estimated once."""
        if outcome not in self.effects:
            surrogates = {outcome: self.batch.context.surrogates[outcome]}
            self.effects.update(estimate_table_effects(self.batch.dataset, surrogates))
        return self.effects[outcome]

    def select_pair(self, response: Response, point: Array) -> DefaultPair | None:
        """Return the default inputs of a map. For the chance, every constrained outcome counts."""
        names = [response.outcome_name] if response.outcome_name else []
        if response.is_chance:
            names = [constraint.outcome for constraint in self.batch.problem.outcome_constraints]
        pair = select_default_pair(self.profiler, point, {n: self.get_effects(n) for n in names})
        return pair if names or not pair else pair._replace(reason="")

    @cached_property
    def _front(self) -> BatchPredictions | None:
        if self.batch.problem.objective_count < 2:
            return None
        return replace(self.batch, batch=self.batch.optimizer.trace_pareto_front())

    def _build_front_grid(self) -> Grid | None:
        if not self._front or not (count := len(self._front.batch.x)):
            return None
        labels = [f"Point {index + 1}" for index in range(count)]
        grid = build_candidate_grid(self._front, select_displayed_parameters(self._front), labels)
        return replace(grid, headings=[*map(GridCell, labels)])

    def _build_maps(self, response: Response) -> list[Chart]:
        point = self.batch.batch.x[0]
        if not (pair := self.select_pair(response, point)):
            return []
        figure = build_contour_figure(self.profiler, response, point, pair.axes, self.wording)
        return [Chart("", figure, pair.reason)] if figure else []

    def _build_profiles(self, response: Response, outcome: str) -> list[Chart]:
        """Return the curves of up to `MAX_PROFILE_INPUTS` inputs, the most important first."""
        total_effects = self.batch.models.total_effects[outcome]
        axes = sorted(self.profiler.axes, key=lambda axis: -total_effects[axis.index])
        if not (count := min(len(axes), MAX_PROFILE_INPUTS)):
            return []
        charts: list[Chart] = []
        for indices in np.array_split(range(count), -(-count // MAX_INPUTS_PER_FIGURE)):
            profile = self.profiler.build_profile(self.batch.batch.x[0], [axes[k] for k in indices])
            figure = ProfilePlotter(profile, self.wording).build_labelled_figure(
                response, profile.sweep.predict(response)
            )
            title = f"{outcome}, continued" if charts else outcome
            charts.append(Chart(title, figure, is_wide=True))
        return charts
