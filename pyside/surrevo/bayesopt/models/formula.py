"""The posterior of a formula of outcomes, propagated from the posteriors of those outcomes.

The outcomes in a formula are its components. Their errors are independent given the scenario.
Draws have the shape (n, c, m): points, scenarios and draws.
"""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Self

import numpy as np

from surrevo.arrays import quantize
from surrevo.bayesopt.models.constant import ConstantSurrogate, is_constant
from surrevo.bayesopt.models.fitting import OutcomeModel
from surrevo.bayesopt.models.propagation import fit_normal, get_normal_draws
from surrevo.bayesopt.models.surrogate import CalibratedSurrogate, Posterior
from surrevo.bayesopt.models.training_set import TrainingSet
from surrevo.bayesopt.models.transform import WARPS, OutcomeTransform
from surrevo.domain.expression import evaluate_or_nan, list_sign_sensitive_variables
from surrevo.domain.objective import Objective
from surrevo.domain.outcome import Outcome
from surrevo.gp.regression import Predictive
from surrevo.objective import Array

MOMENT_DRAW_COUNT = 32
MIN_OPERAND_FRACTION = 0.1
"""A divisor or radicand that has always been positive is at least this fraction of its minimum."""
MIN_WARP_GAIN = 0.1
"""The gain in held-out log-likelihood per observation for which a formula is warped."""


class FormulaPosterior(Posterior):
    """A normal approximation of a formula's posterior, with what it was propagated from.

    Attributes:
        x: The points. None in a copy from `_replace`, which `components` no longer describe.
    """

    x: Array | None = None
    components: Mapping[str, Posterior] = frozendict()


@dataclass(frozen=True, eq=False, kw_only=True)
class FormulaSurrogate(CalibratedSurrogate):
    """The surrogate of `outcome.formula`. `model.gp` is that of the least noisy component.

    Attributes:
        sources: The components' surrogates, in order of first occurrence in the formula.
        objective: Where the formula is undefined, it counts as the worst observation by this.
    """

    sources: Mapping[str, CalibratedSurrogate]
    objective: Objective | None = None

    @classmethod
    def create(cls, training: TrainingSet, sources: Mapping[str, CalibratedSurrogate]) -> Self:
        """Derive the formula's values and held-out predictions from those of `sources`."""
        if not is_constant(training.observations):
            sources = {
                name: ConstantSurrogate.from_surrogate(s) if is_constant(s.observations) else s
                for name, s in sources.items()
            }
        if any(each.model.drift for each in sources.values()):
            training = training.split_by_time()
        model, first = _derive_model(training, sources), next(iter(sources.values()))
        return cls(*training, model, first.perturbations, sources=sources)

    @cached_property
    def components(self) -> dict[str, CalibratedSurrogate]:
        """`sources`, under this surrogate's perturbations."""
        return {
            name: replace(
                each, perturbations=self.perturbations, is_approximate=self.is_approximate
            )
            for name, each in self.sources.items()
        }

    def with_problem(
        self, surrogates: Mapping[str, CalibratedSurrogate], objective: Objective | None
    ) -> Self:
        """Return it for `objective`, with the limits and levels of a problem's `surrogates`."""
        sources = dict(self.sources)
        for name in sources.keys() & surrogates.keys():
            other = surrogates[name]
            sources[name] = replace(sources[name], outcome=other.outcome, features=other.features)
        return replace(self, sources=sources, objective=objective)

    def condition_on_pending(self, x_pending: Array) -> Callable[[Array], Posterior]:
        functions = {n: each.condition_on_pending(x_pending) for n, each in self.components.items()}
        return lambda x: self._propagate(x, {n: compute(x) for n, compute in functions.items()})

    def predict_mean(self, x: Array) -> Array:
        """Return the formula of the components' means, on the model's scale."""
        values = {
            name: each.model.transform.invert(each.predict_mean(x))
            for name, each in self.components.items()
        }
        inputs = dict(zip(self.features.trials.names, x.T, strict=True))
        return self._transform_values(_evaluate(self.outcome, self.components, inputs | values))

    def evaluate_draws(self, x: Array, draws: Mapping[str, Array]) -> Array:
        """Return the formula at `x` and `draws` of its components, with NaN where undefined."""
        columns = self.perturbations.expand(x).T.reshape(x.shape[1], len(x), -1, 1)
        inputs = dict(zip(self.features.trials.names, columns, strict=True))
        return _evaluate(self.outcome, self.components, {**inputs, **draws})

    def _propagate(self, x: Array, posteriors: Mapping[str, Posterior]) -> Posterior:
        if not len(x):
            return next(iter(posteriors.values()))
        normals, draws = get_normal_draws(len(posteriors), MOMENT_DRAW_COUNT), {}
        for (name, each), normal in zip(posteriors.items(), normals, strict=True):
            component = self.components[name]
            stds = np.array(
                [each.latent_std, each.noise_std, each.conditioned_std, each.fantasy_mean_shift]
            )
            stds *= not isinstance(component, ConstantSurrogate)
            means = (each.mean[:, None] + each.scenario_offsets)[..., None]
            draws[name] = component.model.transform.invert(means + stds[..., None, None] * normal)
        means, stds = fit_normal(self._transform_values(self.evaluate_draws(x, draws)))
        mean, offsets = means[0].mean(axis=1), means[0] - means[0].mean(axis=1, keepdims=True)
        latent_std, noise_std, conditioned_std, shift = quantize(stds.mean(axis=2))
        posterior = FormulaPosterior(
            quantize(mean), latent_std, noise_std, conditioned_std, shift, quantize(offsets)
        )
        posterior.x, posterior.components = x, posteriors
        return posterior

    def _transform_values(self, values: Array) -> Array:
        return self.model.transform.apply(np.where(np.isnan(values), self._fill_value, values))

    @cached_property
    def _fill_value(self) -> float:
        y = self.model.y
        return float(y[self.objective.compute_loss(y).argmax()] if self.objective else np.median(y))


def draw_measurements(
    surrogates: Mapping[str, CalibratedSurrogate], posteriors: Mapping[str, Posterior], count: int
) -> dict[str, Array]:
    """Return `count` joint draws of a new measurement of each outcome, in its own units."""
    draws, normals = {}, get_normal_draws(len(surrogates), count)
    for (name, surrogate), normal in zip(surrogates.items(), normals, strict=True):
        posterior, outcome = posteriors[name], surrogate.outcome
        std = np.hypot(posterior.latent_std, posterior.noise_std)[:, None, None]
        means = (posterior.mean[:, None] + posterior.scenario_offsets)[..., None]
        values = surrogate.model.transform.invert(means + std * normal)
        values = values.clip(outcome.low, outcome.high)
        draws[name] = (values > 0.5).astype(float) if outcome.is_binary else values
    return draws


def _evaluate(
    outcome: Outcome, components: Mapping[str, CalibratedSurrogate], values: Mapping[str, Array]
) -> Array:
    """Evaluate `outcome.formula`, with each component within the values that it can take."""
    assert outcome.formula is not None
    values, sign_sensitive = dict(values), list_sign_sensitive_variables(outcome.formula)
    for name, component in components.items():
        low, high = component.outcome.low, component.outcome.high
        if name in sign_sensitive and (minimum := component.observations.y.min()) >= 0:
            low = max(low, MIN_OPERAND_FRACTION * minimum)
        if np.isfinite(low) or np.isfinite(high):
            values[name] = values[name].clip(low, high)
    return evaluate_or_nan(outcome.formula, values)


def _derive_model(
    training: TrainingSet, sources: Mapping[str, CalibratedSurrogate]
) -> OutcomeModel:
    observations, outcome = training.observations, training.outcome
    inputs = dict(zip(training.features.trials.names, observations.x.T, strict=True))
    net_values, held_out_values = {}, {}
    for name, source in sources.items():
        rows = np.searchsorted(source.observations.trial_indices, observations.trial_indices)
        predicted = np.full(len(source.model.y), np.nan)
        predicted[source.calibration.validation_mask] = source.calibration.held_out
        net_values[name], held_out_values[name] = source.model.y[rows], predicted[rows]
    y = _evaluate(outcome, sources, inputs | net_values)
    y = np.where(np.isnan(y), observations.y, y)
    held_out = _evaluate(outcome, sources, inputs | held_out_values)
    if np.isnan(held_out).all():
        held_out = np.full(len(y), y.mean())
    if observations.is_insufficient or not np.ptp(y):
        std = max(float(y.std()), _estimate_prior_std(training, sources))
        transform = OutcomeTransform.from_moments(float(y.mean()), std or 1.0)
    else:
        transform = _select_transform(y, held_out)
    mean = transform.apply(held_out[np.unique(observations.group_ids, return_index=True)[1]])
    models = [each.model for each in sources.values()]
    drift = next((each.drift for each in models if each.drift), None)
    return OutcomeModel(
        y,
        transform,
        min((each.gp for each in models), key=lambda gp: gp.noise_variance),
        Predictive(quantize(mean), np.ones(len(mean))),
        # The evidence belongs to the component, for which the drift is reported.
        drift=drift and drift._replace(evidence=0.0),
        is_inflated=any(each.is_inflated for each in models),
    )


def _estimate_prior_std(training: TrainingSet, sources: Mapping[str, CalibratedSurrogate]) -> float:
    """Return the formula's std at the first observed point, if each component has its own std."""
    values = dict(zip(training.features.trials.names, training.observations.x[:1].T, strict=True))
    normals = get_normal_draws(len(sources), MOMENT_DRAW_COUNT)
    for (name, source), normal in zip(sources.items(), normals, strict=True):
        values[name] = source.model.transform.invert(normal)
    return float(fit_normal(np.nan_to_num(_evaluate(training.outcome, sources, values)))[1])


def _select_transform(y: Array, held_out: Array) -> OutcomeTransform:
    """Return the transform under which one normal distribution best fits the held-out errors."""
    is_validated = ~np.isnan(held_out)
    observed, predicted = y[is_validated], held_out[is_validated].clip(y.min(), y.max())

    def compute_loss(transform: OutcomeTransform) -> float:
        errors = quantize(transform.apply(predicted) - transform.apply(observed))
        step = 1e-4 * transform.span
        slopes = transform.apply(observed + step) - transform.apply(observed)
        loss = np.log(np.mean(errors**2) + 1e-12) / 2 - np.log(slopes).mean()
        return round(float(loss), 4) + MIN_WARP_GAIN * bool(transform.warp)

    return min((OutcomeTransform.fit(y, warp) for warp in (0.0, *WARPS)), key=compute_loss)
