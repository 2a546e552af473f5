"""`SurrevoSampler`: Optuna's sampler interface over `Optimizer`."""

import logging
import threading
import zlib
from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any, override

import numpy as np
from optuna import Study
from optuna.distributions import BaseDistribution
from optuna.samplers import BaseSampler
from optuna.trial import FrozenTrial

from surrevo.bayesopt.recommenders.diversity import TRIAL_DISTANCE
from surrevo.domain.observations import MIN_OBSERVATIONS
from surrevo.domain.problem import MAX_OBJECTIVES
from surrevo.errors import InputError
from surrevo.integrations.optuna.dimensions import ContinuousDimension
from surrevo.integrations.optuna.distributions import from_quantile
from surrevo.integrations.optuna.encoding import StudyEncoding
from surrevo.integrations.optuna.records import (
    Proposal,
    TrialRecord,
    read_other_trials,
    write_proposal,
)
from surrevo.integrations.optuna.study_optimizer import StudyOptimizer

MAX_ATTEMPTS = 8
"""How often a proposal is made while it duplicates one that another process has just stored."""

_logger = logging.getLogger(__name__)


class SurrevoSampler(BaseSampler):
    """An Optuna sampler that proposes each trial with `surrevo.Optimizer`.

    It models all parameters jointly, including conditional ones and those with dynamic ranges.
    It supports several objectives and `Trial.set_constraint`, avoids the points of running trials,
    and learns from failed and pruned ones. It can be shared between threads, and pickled.

    Example:
        >>> study = optuna.create_study(sampler=SurrevoSampler(seed=0))
        >>> study.optimize(lambda trial: (trial.suggest_float("x", 0, 1) - 0.3) ** 2, n_trials=12)

    Args:
        seed: With the same seed, a sequential study has the same trials. Parallel workers may
            share one. By default it is random.
        n_startup_trials: Trials follow a space-filling design until this many have a value, and
            in any case five.

    Raises:
        InputError: If `seed` or `n_startup_trials` is not a non-negative integer.
    """

    def __init__(
        self, *, seed: int | None = None, n_startup_trials: int = MIN_OBSERVATIONS
    ) -> None:
        if seed is not None:
            _check_natural_number("seed", seed)
        _check_natural_number("n_startup_trials", n_startup_trials)
        self._seed = int(np.random.default_rng(seed).integers(2**31))
        self._startup_trial_count = n_startup_trials
        self._lock = threading.Lock()
        self._previous: tuple[object, StudyOptimizer] | None = None
        self._has_logged_exhaustion = False

    def __getstate__(self) -> dict[str, Any]:
        return {name: value for name, value in vars(self).items() if name != "_lock"}

    def __setstate__(self, state: dict[str, Any]) -> None:
        vars(self).update(state, _lock=threading.Lock())

    @override
    def infer_relative_search_space(
        self, study: Study, trial: FrozenTrial
    ) -> dict[str, BaseDistribution]:
        """Return no parameters, so that Optuna passes every request to `sample_independent`.

        Optuna would keep relative values even after a request had made them obsolete.
        """
        return {}

    @override
    def sample_relative(
        self, study: Study, trial: FrozenTrial, search_space: dict[str, BaseDistribution]
    ) -> dict[str, Any]:
        """Return the values of all parameters in `search_space`, for a sampler that wraps this."""
        return self._sample_params(study, trial, search_space) if search_space else {}

    @override
    def sample_independent(
        self,
        study: Study,
        trial: FrozenTrial,
        param_name: str,
        param_distribution: BaseDistribution,
    ) -> Any:
        """Return one value of the trial's joint proposal."""
        return self._sample_params(study, trial, {param_name: param_distribution})[param_name]

    def _sample_params(
        self, study: Study, trial: FrozenTrial, requested: Mapping[str, BaseDistribution]
    ) -> dict[str, Any]:
        """Use the trial's stored proposal, or replace it if it does not fit the requests so far."""
        if (count := len(study.directions)) > MAX_OBJECTIVES:
            message = f"SurrevoSampler takes up to {MAX_OBJECTIVES} directions; got {count}"
            raise InputError(message, option="directions", value=count)
        current = TrialRecord.from_trial(trial)
        current = replace(current, distributions={**current.distributions, **requested})
        if (proposal := current.proposal) is None or not _is_applicable(current, requested):
            with self._lock:
                proposal = self._propose(study, trial, current, requested)
        params = {}
        for name, distribution in requested.items():
            value = proposal.get_value(name, distribution)
            assert value is not None
            params[name] = distribution.to_external_repr(value)
        return params

    def _propose(
        self,
        study: Study,
        trial: FrozenTrial,
        current: TrialRecord,
        requested: Mapping[str, BaseDistribution],
    ) -> Proposal:
        """Store and return a proposal that has a value for each of `requested`.

        Processes share no lock. Each stores its proposal and then reads the others', so of two
        that coincide at least one sees the other, and proposes again.
        """
        others, rank = read_other_trials(study, trial.number), 0
        for _ in range(MAX_ATTEMPTS):
            encoding = StudyEncoding.infer([*others, current])
            known = {name for record in others for name in record.distributions}
            if is_modelled := any(
                each.name in requested and each.name in known for each in encoding.dimensions
            ):
                proposal = self._ask_optimizer(study, encoding, current, others, rank)
            else:
                proposal = current.proposal or Proposal()
            proposal = self._fill_randomly(proposal, trial.number, requested)
            write_proposal(study, trial, proposal)
            if not is_modelled:
                break
            seen = {record.number: record.proposal for record in others}
            others = read_other_trials(study, trial.number)
            unseen = [record for record in others if record.proposal != seen.get(record.number)]
            if not (
                numbers := _find_duplicates(encoding, replace(current, proposal=proposal), unseen)
            ):
                break
            # Processes that all propose again take different points of the same batch.
            rank = sum(number < trial.number for number in numbers)
        return proposal

    def _ask_optimizer(
        self,
        study: Study,
        encoding: StudyEncoding,
        current: TrialRecord,
        others: Sequence[TrialRecord],
        rank: int,
    ) -> Proposal:
        """Return the optimiser's values, and keep those that the objective has already used."""
        fixed = encoding.get_fixed_coordinates(current, others)
        optimizer = StudyOptimizer(
            encoding, others, study.directions, fixed, self._seed, self._startup_trial_count
        )
        model_key = study.study_name, [(type(d), d.name, d.bounds) for d in encoding.dimensions]
        if self._previous and self._previous[0] == model_key:
            optimizer.reuse_hyperparameters(self._previous[1])
        result = optimizer.ask_point(rank)
        self._previous = model_key, optimizer
        if result is None and not fixed and not self._has_logged_exhaustion:
            self._has_logged_exhaustion = True
            _logger.warning("All points of the search space have a trial; later trials repeat them")
        new = encoding.decode_point(result[0], fixed) if result else Proposal()
        old = current.proposal or Proposal()
        used = {name for name in current.params if current.uses_proposed_value(name)}
        return Proposal(
            {name: value for name, value in old.values.items() if name in used} | {**new.values},
            {name: q for name, q in old.quantiles.items() if name in used} | {**new.quantiles},
            result[1] if result else None,
        )

    def _fill_randomly(
        self, proposal: Proposal, number: int, requested: Mapping[str, BaseDistribution]
    ) -> Proposal:
        """Add the values that `proposal` lacks. Each depends only on the seed, trial and name."""
        values = dict(proposal.values)
        for name, distribution in requested.items():
            if proposal.get_value(name, distribution) is None:
                name_hash = zlib.crc32(name.encode(errors="backslashreplace"))
                rng = np.random.default_rng([self._seed, number, name_hash])
                values[name] = from_quantile(distribution, rng.random())
        return replace(proposal, values=values)


def _check_natural_number(option: str, value: object) -> None:
    if not isinstance(value, int | np.integer) or isinstance(value, bool) or value < 0:
        message = f"{option} must be a non-negative integer; got {value!r}"
        raise InputError(message, option=option, value=value)


def _is_applicable(current: TrialRecord, requested: Mapping[str, BaseDistribution]) -> bool:
    """Return whether the proposal has the requested values, and none of its others was replaced."""
    proposal = current.proposal
    assert proposal is not None
    if any(proposal.get_value(name, each) is None for name, each in requested.items()):
        return False
    return all(current.uses_proposed_value(name) for name in current.params if name in proposal)


def _find_duplicates(
    encoding: StudyEncoding, current: TrialRecord, records: Sequence[TrialRecord]
) -> list[int]:
    """Return the numbers of the `records` whose point equals or nearly equals that of `current`."""
    x = encoding.encode_trials([current, *records])
    is_continuous = [isinstance(each, ContinuousDimension) for each in encoding.dimensions]
    is_duplicate = (np.abs(x[1:] - x[0]) <= np.where(is_continuous, TRIAL_DISTANCE, 0)).all(axis=1)
    return [records[index].number for index in np.flatnonzero(is_duplicate).tolist()]
