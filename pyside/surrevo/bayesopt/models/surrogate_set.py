"""The models of all outcomes of a set of trials."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Self

import numpy as np

from surrevo.arrays import get_duplicate_group_ids
from surrevo.bayesopt.models.applicability import ApplicabilityDomain
from surrevo.bayesopt.models.constant import ConstantSurrogate
from surrevo.bayesopt.models.failure import FailureClassifier
from surrevo.bayesopt.models.features import FeatureMap
from surrevo.bayesopt.models.fitting import (
    FitState,
    OutcomeModel,
    fit_outcome_model,
    update_outcome_model,
)
from surrevo.bayesopt.models.formula import FormulaSurrogate
from surrevo.bayesopt.models.prediction import Prediction, clip_to_assumed_limits, predict_interval
from surrevo.bayesopt.models.regressors import Learner
from surrevo.bayesopt.models.sensitivity import compute_total_effects
from surrevo.bayesopt.models.surrogate import CalibratedSurrogate
from surrevo.bayesopt.models.training_set import TrainingSet
from surrevo.bayesopt.models.transfer import SourceTask, add_source_levels
from surrevo.domain.derived import DerivedParameter
from surrevo.domain.expression import list_variables
from surrevo.domain.parameter import Parameter
from surrevo.domain.perturbation import SCENARIO_COUNT, PerturbationSet
from surrevo.domain.trial import TrialStatus
from surrevo.domain.trial_set import TrialSet
from surrevo.objective import Array
from surrevo.progress import show_progress


@dataclass(frozen=True, eq=False)
class SurrogateSet:
    """Fitted models, which any problem over the same parameters can use.

    Attributes:
        models: By outcome name.
        propagates_formulas: A formula of outcomes is derived from their models, and has no entry in
            `models`. One that has an entry, as in an earlier model file, uses it regardless.
    """

    trials: TrialSet
    derived: Sequence[DerivedParameter] = ()
    source_tasks: tuple[SourceTask, ...] = ()
    models: Mapping[str, OutcomeModel] = frozendict()
    propagates_formulas: bool = True

    @cached_property
    def parameters(self) -> tuple[Parameter, ...]:
        """The trials' parameters, with the levels that only source tasks have observed."""
        return add_source_levels(self.trials.parameters, self.source_tasks)

    @cached_property
    def surrogates(self) -> dict[str, CalibratedSurrogate]:
        """By outcome name. Each is averaged over quantiles of the nuisances' observed values."""
        x, rng = self.trials.observed.x, np.random.default_rng(0)
        ranks = ((np.arange(SCENARIO_COUNT) + 0.5) / SCENARIO_COUNT * len(x)).astype(int)
        columns = {name: j for j, name in enumerate(self.trials.names)}
        nuisances = [columns[name] for name in self.trials.nuisance_names]
        scenarios = PerturbationSet(
            {j: rng.permutation(np.sort(x[:, j])[ranks]) for j in nuisances}
        )
        surrogates = {}
        for name, model in self.models.items():
            training = self._training_sets[name]
            training = training.split_by_time() if model.drift else training
            surrogates[name] = _wrap_constant(CalibratedSurrogate(*training, model, scenarios))
        for name, training in self._training_sets.items():
            components = self._list_components(name)
            if components and {*components} <= surrogates.keys() and self._has_enough_rows(name):
                sources = {component: surrogates[component] for component in components}
                surrogates[name] = _wrap_constant(FormulaSurrogate.create(training, sources))
        return surrogates

    @cached_property
    def failure_classifier(self) -> FailureClassifier | None:
        """None if no trial has failed."""
        has_failures = self.trials.get_status_mask(TrialStatus.FAILED).any()
        return FailureClassifier.fit(self.trials) if has_failures else None

    @cached_property
    def applicability(self) -> ApplicabilityDomain:
        return ApplicabilityDomain(self.trials)

    @cached_property
    def total_effects(self) -> dict[str, Array]:
        """By outcome name: see `compute_total_effects`."""
        return {
            name: compute_total_effects(
                each.predict_mean, each.observations.unique_x, self.trials.parameters, self.derived
            )
            for name, each in self.surrogates.items()
        }

    def list_modellable(
        self, outcomes: Sequence[str], *, allow_constant: bool = False
    ) -> list[str]:
        """Return those of `outcomes` that have a model, or enough observations to fit one.

        Args:
            allow_constant: Include those that have had one nonzero value in every trial.
        """

        def is_modellable(name: str) -> bool:
            if name not in self.models and not self._has_enough_rows(name):
                return False
            observations = self._training_sets[name].observations
            if allow_constant or observations.is_insufficient:
                return True
            return not observations.is_nonzero_constant

        return [*filter(is_modellable, outcomes)]

    def fit(self, outcomes: Sequence[str], seed: int, learner: Learner | None = None) -> Self:
        """Return a set that also has a model of each of `outcomes`. Existing ones are kept.

        Args:
            seed: For the cross-validation folds.
            learner: A regressor that supplies the mean of the new models.
        """
        if not (missing := [n for n in self._expand_formulas(outcomes) if n not in self.models]):
            return self
        models = dict(self.models)
        with show_progress("Fitting", len(missing)) as advance:
            for name in missing:
                models[name] = fit_outcome_model(self._training_sets[name], learner, seed)
                advance()
        return replace(self, models=models)

    def update(
        self, outcomes: Sequence[str], states: Mapping[str, FitState]
    ) -> tuple[Self, dict[str, FitState]]:
        """Return a set with only `outcomes` fitted by `update_outcome_model`, and their states."""
        models, states = {}, dict(states)
        for name in self._expand_formulas(outcomes):
            models[name], states[name] = update_outcome_model(
                self._training_sets[name], states.get(name)
            )
        return replace(self, models=models), states

    def predict(self, x: Array, nuisance_values: Array) -> dict[str, Prediction]:
        """Predict each outcome at `x` of shape (n, d).

        Args:
            nuisance_values: Shape (n, d). A nuisance is averaged over where its entry is NaN.
        """
        is_given = ~np.isnan(nuisance_values)
        x = np.where(is_given, nuisance_values, x)
        group_ids, predictions = get_duplicate_group_ids(is_given.astype(float)), {}
        for name, surrogate in self.surrogates.items():
            values = np.empty((len(Prediction._fields), len(x)))
            for rows in (group_ids == group for group in range(group_ids.max() + 1)):
                given = np.flatnonzero(is_given[rows.argmax()])
                scenarios = surrogate.perturbations.without_nuisances(given)
                values[:, rows] = predict_interval(
                    replace(surrogate, perturbations=scenarios), x[rows]
                )
            predictions[name] = clip_to_assumed_limits(Prediction(*values), surrogate.outcome)
        return predictions

    def _list_components(self, name: str) -> list[str]:
        """Return the outcomes from which `name` is propagated: none if it is modelled directly."""
        formula = self._training_sets[name].outcome.formula
        if formula is None or name in self.models or not self.propagates_formulas:
            return []
        return [n for n in dict.fromkeys(list_variables(formula)) if n in self._training_sets]

    def _expand_formulas(self, outcomes: Sequence[str]) -> list[str]:
        """Return `outcomes`, with each propagated formula replaced by its components."""
        names = [each for name in outcomes for each in self._list_components(name) or [name]]
        return list(dict.fromkeys(names))

    def _has_enough_rows(self, name: str) -> bool:
        training = self._training_sets[name]
        if not (observations := training.observations).is_insufficient:
            return True
        if components := self._list_components(name):
            return bool(len(observations.y)) and all(map(self._has_enough_rows, components))
        return bool(len(observations.y) and training.features.source_tasks)

    @cached_property
    def _training_sets(self) -> dict[str, TrainingSet]:
        trials, sets = self.trials, {}
        for outcome in trials.outcomes:
            name = outcome.name
            tasks = tuple(task for task in self.source_tasks if name in task.models)
            features = FeatureMap(trials, name, tasks, self.parameters)
            sets[name] = TrainingSet(
                outcome, trials.get_observations(name), trials.encoding, features
            )
        return sets


def _wrap_constant(surrogate: CalibratedSurrogate) -> CalibratedSurrogate:
    """An outcome that is all zeros keeps its process, since it may be an objective."""
    observations = surrogate.observations
    if observations.is_insufficient or not observations.is_nonzero_constant:
        return surrogate
    return ConstantSurrogate.from_surrogate(surrogate)
