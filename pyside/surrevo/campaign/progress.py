"""`Progress`: a campaign's report, which presents the round that is under way."""

from contextlib import suppress
from dataclasses import dataclass, replace
from functools import cached_property
from operator import attrgetter
from weakref import WeakKeyDictionary

import numpy as np
import pandas as pd
from markupsafe import Markup

from surrevo.advisor.presentation.overview import Overview
from surrevo.advisor.presentation.page import render_document, render_overview, render_part
from surrevo.campaign.campaign import Campaign
from surrevo.campaign.cells import ROUND
from surrevo.campaign.round_grid import RoundRecord
from surrevo.campaign.run_chart import build_run_chart
from surrevo.campaign.state import State
from surrevo.campaign.wording import CampaignWording
from surrevo.domain.trial import Purpose
from surrevo.errors import OpenQuestions, TooLittleData
from surrevo.formatting import format_count, format_rows

PREDICTION_RTOL, CHANCE_ATOL = 0.01, 0.005
"""A prediction has changed if it moved by this fraction of its interval, or its chance by this."""

_progress_by_campaign: WeakKeyDictionary[Campaign, Progress] = WeakKeyDictionary()


@dataclass(frozen=True, eq=False)
class Progress:
    """One version of a campaign.

    Attributes:
        current_round: None if no round is under way.
        model_state: `state` without the planned runs of `current_round`. A planned run affects a
            model's scaling and folds, so only this gives the model that planned them.
    """

    state: State
    current_round: RoundRecord | None
    model_state: State

    @cached_property
    def wording(self) -> CampaignWording:
        """For texts that refer to no planned recipe."""
        return CampaignWording(self.state)

    @cached_property
    def run_counts(self) -> str:
        """Text such as "12 runs measured, 5 planned"."""
        counts = self.state.statuses[~self.state.candidate_mask].value_counts()
        texts = [f"{format_count(counts.get('done', 0), 'run')} measured"]
        texts += [f"{counts[name]} {name}" for name in ("failed", "planned") if name in counts]
        return self.wording.reword(", ".join(texts))

    @cached_property
    def overview(self) -> Overview | None:
        """The model's evidence, around the runs of `current_round`. None if there is no model.

        Raises:
            OpenQuestions: If the runs are ambiguous.
            InputError: If the setup does not fit the runs.
        """
        if (overview := self._suggested_overview) is None:
            return None
        if not (record := self.current_round):
            return replace(overview, wording=self.wording)
        if runs := self._candidate_runs:
            purposes = [self.state.purposes[run] for run in runs]
            overview = overview.with_candidates(self.run_points.loc[runs].to_numpy(), purposes)
        wording, shown = CampaignWording(self.state, runs), self._reword_stored_warnings(record)
        warnings = [text for text in overview.summary.warnings if wording.reword(text) not in shown]
        summary = replace(overview.summary, warnings=warnings)
        return replace(overview, summary=summary, wording=wording, is_planned=True)

    @cached_property
    def run_points(self) -> pd.DataFrame:
        """By run number, the model's point of each run that has one and was not dropped."""
        assert self._suggested_overview
        frame, state = self.state.runs.values, self.state
        is_used = (state.statuses != "dropped") & ~state.candidate_mask
        x = self._suggested_overview.batch.encode_points(frame)
        return pd.DataFrame(x, frame.index)[is_used].dropna()

    @cached_property
    def is_refitted(self) -> bool:
        """Whether the model now predicts a run of `current_round` otherwise than was stored."""
        if not ((record := self.current_round) and (overview := self.overview)):
            return False
        batch = overview.batch
        for index, run in enumerate(self._candidate_runs):
            for name in batch.predictions.keys() & record.outcome_names:
                stored = np.array(record.get_prediction(run, name))
                changes = np.abs(batch.predictions[name].to_numpy()[index] - stored)
                if changes.max() > PREDICTION_RTOL * np.ptp(stored):
                    return True
            chances = batch.metadata_columns.get("chance", np.full(index + 1, np.nan))
            if record.outcome_names and (
                abs(chances[index] - record.get_number(run, "chance")) > CHANCE_ATOL
            ):
                return True
        return False

    def list_notes(self) -> list[str]:
        """Return a sentence on `is_refitted`, if it holds."""
        if not (self.is_refitted and self.current_round):
            return []
        return [
            f"The runs or the setup have changed since round {self.current_round.number} was "
            "planned. Its table keeps the predictions of that time; all others are from the "
            "model as it is now."
        ]

    def render_round(self) -> Markup:
        """Render `current_round` with its stored verdict and warnings, or nothing."""
        if not (record := self.current_round):
            return Markup()
        caption = "These runs were chosen to learn from, so they have no predictions."
        if record.outcome_names:
            caption = (
                "As predicted when the round was planned. One new measurement should fall in its "
                "interval nine times in ten."
            )
            if edited := record.edited_runs:
                caption += f" No prediction applies to {format_rows(edited, noun='run')}, "
                caption += "whose settings were edited since."
        elif set(map(self.state.purposes.get, record.runs)) - {Purpose.DESIGN, None}:
            caption = "No predictions were stored with these runs."
        plan = record.plan
        return render_part(
            "round.html",
            CampaignWording(self.state, plan.list_planned_runs() if plan else ()),
            number=record.number,
            verdict=plan and plan.verdict,
            warnings=plan.warnings if plan else (),
            caption=caption,
            grid=record.build_grid(self.wording),
        )

    def render_standing(self) -> Markup:
        """Render `Overview.render_standing` after `list_notes`, or nothing without a model."""
        if not self.overview:
            return Markup()
        notes = render_part("notes.html", self.wording, texts=self.list_notes())
        return notes + self.overview.render_standing()

    def render_measurements(self) -> Markup:
        """Render the plot of the finished runs, or nothing if there are none."""
        chart = build_run_chart(self.state)
        return render_part("runs.html", self.wording, chart=chart) if chart else Markup()

    def render_report(self, title: str) -> str:
        """Return the offline report. Without a model, it has the round and the measurements."""
        parts, subtitles = [self.render_round()], [self.run_counts]
        with suppress(OpenQuestions):
            if overview := self.overview:
                subtitles.append(self.wording.reword(overview.summary.title))
                parts += [self.render_standing(), overview.render_effects()]
                parts.append(overview.render_grounds())
        parts.append(self.render_measurements())
        return render_document(title, render_overview(title, subtitles, parts))

    @cached_property
    def _suggested_overview(self) -> Overview | None:
        if not self.state.modelled_outcomes:
            return None
        # A round under way replaces the suggestions, so the shortest search will do.
        overrides = {"count": 1} if self.current_round else {}
        try:
            return self.model_state.get_suggestions(**overrides).build_overview()
        except TooLittleData:
            return None

    @cached_property
    def _candidate_runs(self) -> list[int]:
        """The optimiser's proposals in `current_round` that are among `run_points`."""
        runs = self.current_round.runs if self.current_round else ()
        return [run for run in runs if run in self.state.purposes and run in self.run_points.index]

    def _reword_stored_warnings(self, record: RoundRecord) -> set[str]:
        if not record.plan:
            return set()
        wording = CampaignWording(self.state, record.plan.list_planned_runs())
        return set(map(wording.reword, record.plan.warnings))


def get_progress(campaign: Campaign) -> Progress:
    """Return the `Progress` of the current version, which is cached until the campaign changes."""
    state, progress = campaign.state, _progress_by_campaign.get(campaign)
    if progress is None or progress.state is not state:
        record = _find_current_round(campaign, state)
        model_state = _remove_planned_runs(record) if record else state
        if record and progress and _have_same_trials(progress.model_state, model_state):
            model_state = progress.model_state
        progress = _progress_by_campaign[campaign] = Progress(state, record, model_state)
    return progress


def _remove_planned_runs(record: RoundRecord) -> State:
    state = record.state
    removed = dict.fromkeys(run for run in record.runs if state.statuses[run] == "planned")
    return State(state.path, state.snapshot.with_runs(removed))


def _have_same_trials(first: State, second: State) -> bool:
    get_content = attrgetter("setup", "columns", "runs", "decimal")
    return get_content(first.snapshot) == get_content(second.snapshot)


def _find_current_round(campaign: Campaign, state: State) -> RoundRecord | None:
    """Return the last round, if a run that the optimiser proposed for it is still planned."""
    number, rows = state.runs.last_round, state.snapshot.runs
    runs = [
        run
        for run in state.runs.numbers
        if (cell := rows[run].get(ROUND)) and cell.text == str(number)
    ]
    if not number or not any(
        run in state.purposes and state.statuses[run] == "planned" for run in runs
    ):
        return None
    plan = next((each for each in reversed(campaign.rounds) if each.number == number), None)
    return RoundRecord(state, number, runs, plan)
