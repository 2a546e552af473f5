"""The calibrated posterior of one outcome.

Notation:
    n: number of points.
    d: number of parameters.
    c: number of perturbation scenarios, which is 1 if there is no perturbation.
"""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cached_property
from typing import NamedTuple, Self

import numpy as np

from surrevo.bayesopt.models.calibration import Calibration
from surrevo.bayesopt.models.features import FeatureMap
from surrevo.bayesopt.models.fitting import OutcomeModel
from surrevo.bayesopt.models.training_set import TrainingSet
from surrevo.domain.encoding import Encoding
from surrevo.domain.observations import Observations
from surrevo.domain.outcome import Outcome
from surrevo.domain.perturbation import PerturbationSet
from surrevo.objective import Array

EXTRAPOLATION_CURVATURE = 0.5
"""However well the trend fits, its error one full range beyond the data may be this many stds."""
CONTINUATION_FRACTION, CONTINUATION_SLOPE = 0.65, 1.0
"""Beyond the observed ranges, the std gains this fraction of the predicted change from their edge,
this many stds of the outcome for each range of distance, and all of any predicted bend."""
SELECTION_BIAS, MAX_SELECTION_DIMENSION = 0.42, 30
"""See `CalibratedSurrogate.inflate_for_selection_bias`."""
_BLOCK_SIZE = 1_000


class Posterior(NamedTuple):
    """The posterior at n points, on the model's scale and averaged over the scenarios.

    Attributes:
        mean: Shape (n,), like the others but the last.
        latent_std: The calibrated standard deviation of the latent function.
        noise_std: The standard deviation of a measurement about the latent function.
        conditioned_std: The uncalibrated latent std after conditioning on the pending points.
        fantasy_mean_shift: The change in the mean if each pending observation is one std high.
        scenario_offsets: Each scenario's mean less `mean`, shape (n, c).
    """

    mean: Array
    latent_std: Array
    noise_std: Array
    conditioned_std: Array
    fantasy_mean_shift: Array
    scenario_offsets: Array


@dataclass(frozen=True, eq=False)
class CalibratedSurrogate:
    """A fitted model of one outcome, with the data and scenarios that its posterior needs.

    Attributes:
        is_approximate: Standard deviations are computed for the median scenario only.
    """

    outcome: Outcome
    observations: Observations
    encoding: Encoding
    features: FeatureMap
    model: OutcomeModel
    perturbations: PerturbationSet
    is_approximate: bool = False

    @cached_property
    def calibration(self) -> Calibration:
        return Calibration(self.outcome, self.observations, self.model)

    def compute_posterior(self, x: Array) -> Posterior:
        """Return the posterior at `x` of shape (n, d)."""
        return self.condition_on_pending(x[:0])(x)

    def condition_on_pending(self, x_pending: Array) -> Callable[[Array], Posterior]:
        """Return `compute_posterior`, given `x_pending` at the mean (kriging believer)."""
        gp, perturbations, scale = self.model.gp, self.perturbations, self.calibration.std_scale
        perturb = perturbations.set_median if self.is_approximate else perturbations.expand
        if len(x_pending):
            x_pending = self._build_features(self.encoding.scale(perturb(x_pending)))
        compute_moments = gp.condition_on_pending(x_pending)
        is_numeric = ~self.encoding.is_categorical & self.encoding.varies
        noise_std = scale * np.sqrt(gp.noise_variance + self.calibration.replicate_std**2)
        if self.model.drift:
            noise_std = np.sqrt(noise_std**2 + self.model.drift.batch_variance)

        def compute_posterior(x: Array) -> Posterior:
            if not len(x):
                return Posterior(*np.empty((5, 0)), np.empty((0, 1)))  # type: ignore[call-arg]
            if len(x) > _BLOCK_SIZE:
                blocks = np.split(x, range(_BLOCK_SIZE, len(x), _BLOCK_SIZE))
                parts = zip(*map(compute_posterior, blocks), strict=True)
                return Posterior._make(map(np.concatenate, parts))
            x_scaled = self.encoding.scale(perturb(x))
            mean, std, conditioned_std, shift = compute_moments(self._build_features(x_scaled)).T
            outside = np.maximum(np.abs(x_scaled[:, is_numeric] - 0.5) - 0.5, 0)
            extrapolation_std = EXTRAPOLATION_CURVATURE * np.vecdot(outside, outside)
            # The observed variance says little about regions that the data never reached.
            conditioned_std *= 1 + np.minimum(extrapolation_std, 1)
            std, mean = np.hypot(scale * std, extrapolation_std), self._blend_mean(mean, x_scaled)
            if self.model.is_inflated:
                std = np.hypot(std, self._compute_continuation_std(x_scaled, mean))
            offsets = np.zeros((len(x), 1))
            if perturbations:
                moments = np.reshape([std, conditioned_std, shift], (3, len(x), -1))
                std, conditioned_std, shift = moments.mean(axis=2)
                means = self.predict_mean(perturbations.expand(x)) if self.is_approximate else mean
                mean = (means := means.reshape(len(x), -1)).mean(axis=1)
                offsets = means - mean[:, None]
            return Posterior(mean, std, np.full(len(x), noise_std), conditioned_std, shift, offsets)

        return compute_posterior

    def predict_mean(self, x: Array) -> Array:
        """Return the posterior mean at `x` itself, without perturbation, on the model's scale."""
        x_scaled = self.encoding.scale(x)
        return self._blend_mean(self.model.gp.predict(self._build_features(x_scaled)), x_scaled)

    def inflate_for_selection_bias(self, posterior: Posterior, strength: float = 1.0) -> Posterior:
        """Widen the posterior where a search would select by it (the optimizer's curse).

        The latent std gains a multiple of itself, in quadrature, so a well-measured optimum keeps
        a narrow interval. The multiple is proportional to `strength`. It grows with how extreme
        the mean is, and with the number of parameters in which a search can find errors.
        """
        if not self.model.is_inflated:
            return posterior
        factors = self._compute_inflation(posterior.mean, strength)
        return posterior._replace(latent_std=factors * posterior.latent_std)

    def to_approximate(self) -> Self:
        """Return a cheaper surrogate for use inside a search, or itself if there is none."""
        return replace(self, is_approximate=True) if self.perturbations else self

    def with_regressor(self, seed: int) -> Self:
        """See `OutcomeModel.with_regressor`."""
        training = TrainingSet(self.outcome, self.observations, self.encoding, self.features)
        return replace(self, model=self.model.with_regressor(training, seed))

    def _compute_inflation(self, mean: Array, strength: float) -> Array:
        extremeness = np.clip(np.abs(mean) / 2, 0.4, 2)
        dim = min(int(self.encoding.varies.sum()), MAX_SELECTION_DIMENSION)
        # The hyperparameters of a few points are themselves uncertain.
        strength *= SELECTION_BIAS * np.sqrt((dim + 4) * (1 + 15 / len(self.observations.unique_x)))
        return np.hypot(1, strength * extremeness)

    def _compute_continuation_std(self, x_scaled: Array, mean: Array) -> Array:
        """No observation tests how the response continues beyond the observed ranges."""
        low, high = self._observed_range
        nearest = np.clip(x_scaled, low, high)
        distances = np.linalg.norm(x_scaled - nearest, axis=1)
        if not len(outside := np.flatnonzero(distances)):
            return distances
        edge = nearest[outside]
        points = np.vstack([edge, np.clip(2 * edge - x_scaled[outside], low, high)])
        means = self._blend_mean(self.model.gp.predict(self._build_features(points)), points)
        edge_mean, mirrored_mean = means.reshape(2, -1)
        change, std = mean[outside] - edge_mean, CONTINUATION_SLOPE * distances
        bend = change - (edge_mean - mirrored_mean)
        std[outside] = np.hypot(std[outside], np.hypot(CONTINUATION_FRACTION * change, bend))
        # Selection adds nothing to this error, so the later inflation is cancelled.
        return std / self._compute_inflation(mean, 1.0)

    @cached_property
    def _observed_range(self) -> tuple[Array, Array]:
        """Scaled. It is infinite for a category, and for a parameter that never varied."""
        x_scaled = self.encoding.scale(self.observations.unique_x)
        low, high = x_scaled.min(axis=0), x_scaled.max(axis=0)
        is_open = self.encoding.is_categorical | (low == high)
        return np.where(is_open, -np.inf, low), np.where(is_open, np.inf, high)

    def _build_features(self, x_scaled: Array) -> Array:
        if self.model.is_one_hot:
            return self.encoding.encode_one_hot(x_scaled)
        return self.features(x_scaled, self.model.transform.sign)

    def _blend_mean(self, mean: Array, x_scaled: Array) -> Array:
        if override := self.model.mean_override:
            return mean + override.weight * (override.regressor.predict(x_scaled) - mean)
        return mean
