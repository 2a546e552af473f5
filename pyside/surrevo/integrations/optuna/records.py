"""Reading a study's trials, and storing the sampler's proposals with them.

The storage holds all shared state, so threads, processes and resumed studies see the same trials.
"""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, Self

from optuna import Study
from optuna.distributions import BaseDistribution
from optuna.trial import FrozenTrial, TrialState

from surrevo.domain.trial import Purpose
from surrevo.integrations.optuna.distributions import from_quantile

PROPOSAL_KEY = "surrevo:proposal"
"""The system attribute of a trial that holds its `Proposal`."""


@dataclass(frozen=True)
class Proposal:
    """The values chosen for a trial, including those that its objective has yet to request.

    Attributes:
        values: By name, in Optuna's internal representation.
        quantiles: By name, for parameters whose range is unknown until they are requested.
        purpose: None if no value came from the optimiser.
    """

    values: Mapping[str, float] = frozendict()
    quantiles: Mapping[str, float] = frozendict()
    purpose: Purpose | None = None

    def __contains__(self, name: str) -> bool:
        return name in self.values or name in self.quantiles

    def get_value(self, name: str, distribution: BaseDistribution) -> float | None:
        """Return the internal value of `name`, or None if there is none within `distribution`."""
        if name in self.quantiles:
            return from_quantile(distribution, self.quantiles[name])
        value = self.values.get(name)
        return value if value is not None and distribution._contains(value) else None


@dataclass(frozen=True)
class TrialRecord:
    """A snapshot of a trial.

    Attributes:
        params: The values that the objective received, in the order of its requests.
        distributions: That of each entry of `params`, and of any parameter being requested.
        enqueued: The values that `Study.enqueue_trial` fixed.
        objective_values: Empty unless the trial is complete.
        intermediate_values: By step.
        constraint_values: By name. The trial is feasible if none is positive.
        proposal: None if this sampler has chosen no value for the trial.
    """

    number: int
    state: TrialState
    params: Mapping[str, Any]
    distributions: Mapping[str, BaseDistribution]
    enqueued: Mapping[str, Any]
    objective_values: tuple[float, ...]
    intermediate_values: Mapping[int, float]
    constraint_values: Mapping[str, float]
    proposal: Proposal | None

    @classmethod
    def from_trial(cls, trial: FrozenTrial) -> Self:
        """Copy `trial`, whose dictionaries another thread may extend at any time."""
        distributions, params = dict(trial.distributions), dict(trial.params)
        stored = trial.system_attrs.get(PROPOSAL_KEY)
        is_complete, is_finished = trial.state is TrialState.COMPLETE, trial.state.is_finished()
        return cls(
            trial.number,
            trial.state,
            {name: params[name] for name in distributions if name in params},
            distributions,
            trial.system_attrs.get("fixed_params", {}),
            tuple(trial.values) if is_complete else (),
            trial.intermediate_values if is_finished else {},
            trial.constraints if is_finished else {},
            stored and _parse_proposal(stored),
        )

    def uses_proposed_value(self, name: str) -> bool:
        """Return whether the objective received the proposal's value for `name`, in `params`."""
        distribution = self.distributions[name]
        value = self.proposal.get_value(name, distribution) if self.proposal else None
        if value is None:
            return False
        expected = distribution.to_internal_repr(distribution.to_external_repr(value))
        return distribution.to_internal_repr(self.params[name]) == expected


def read_other_trials(study: Study, number: int) -> list[TrialRecord]:
    """Return the started trials other than `number`, including those of other pruning brackets."""
    trials = study._storage.get_all_trials(study._study_id, deepcopy=False)
    return [
        TrialRecord.from_trial(trial)
        for trial in trials
        if trial.number != number and trial.state is not TrialState.WAITING
    ]


def write_proposal(study: Study, trial: FrozenTrial, proposal: Proposal) -> None:
    """Store `proposal` as a JSON value, replacing any earlier one of `trial`."""
    stored = {
        "values": dict(proposal.values),
        "quantiles": dict(proposal.quantiles),
        "purpose": proposal.purpose and proposal.purpose.value,
    }
    study._storage.set_trial_system_attr(trial._trial_id, PROPOSAL_KEY, stored)


def _parse_proposal(stored: Mapping[str, Any]) -> Proposal:
    purpose = stored["purpose"]
    return Proposal(stored["values"], stored["quantiles"], purpose and Purpose(purpose))
