"""The probability that a trial succeeds, from a classifier of the completed and failed ones."""

from dataclasses import dataclass
from itertools import product
from typing import Self

import numpy as np
from scipy.special import log_expit

from surrevo.arrays import evaluate_in_blocks, sample_indices
from surrevo.domain.encoding import Encoding
from surrevo.domain.trial import TrialStatus
from surrevo.domain.trial_set import TrialSet
from surrevo.gp.classification import Classifier, ClassifierCovariance, fit_classifier
from surrevo.objective import Array

MAX_TRAINING_POINTS = 300
DECISIVE_LOG_BAYES_FACTOR = 3.0


@dataclass(frozen=True, eq=False)
class FailureClassifier:
    """`logit_offset` corrects for sampling the failed trials more densely than the others."""

    encoding: Encoding
    classifier: Classifier
    logit_offset: float

    @classmethod
    def fit(cls, trials: TrialSet) -> Self:
        """Select the covariance by its evidence. `trials` has completed and failed trials."""
        completed = np.flatnonzero(trials.get_status_mask(TrialStatus.COMPLETED))
        failed = np.flatnonzero(trials.get_status_mask(TrialStatus.FAILED))
        # Stratified, since a uniform sample of a large set could miss every failure.
        max_failed = max(MAX_TRAINING_POINTS // 2, MAX_TRAINING_POINTS - len(completed))
        negatives = failed[sample_indices(len(failed), max_failed)]
        positives = completed[sample_indices(len(completed), MAX_TRAINING_POINTS - len(negatives))]
        offset = np.log(len(negatives) / len(failed) * len(completed) / len(positives))
        x = _build_features(trials.encoding, trials.x[np.r_[negatives, positives]])
        y = np.repeat([0.0, 1.0], [len(negatives), len(positives)])

        isotropic = np.ones(x.shape[1])
        linear = fit_classifier(ClassifierCovariance(100, 0, isotropic), x, y)
        # Failures mostly depend on a few parameters: those with the steepest linear effect.
        slopes = (linear.weights @ x) ** 2
        scales = [isotropic, *((slopes / (slopes.max() or 1)) ** power for power in (0.5, 1))]
        covariances = map(ClassifierCovariance._make, product((30, 300), (0, 10, 100), scales))
        fits = (fit_classifier(covariance, x, y) for covariance in covariances)
        best = max(fits, key=lambda fit: round(fit.log_evidence, 6))
        uniform = fit_classifier(ClassifierCovariance(0, 0, isotropic), x, y)
        # A few failures are assumed to mark a region. Many need evidence of a pattern.
        threshold = min(len(negatives) / 2 - 1, DECISIVE_LOG_BAYES_FACTOR)
        is_uniform = best.log_evidence - uniform.log_evidence < threshold
        return cls(trials.encoding, uniform if is_uniform else best, offset)

    @property
    def is_uniform(self) -> bool:
        """Whether the failure probability is the same everywhere."""
        return not self.classifier.covariance.linear_variance

    def compute_log_success_probability(self, x: Array) -> Array:
        """Return log P(the trial does not fail) at points `x` of shape (n, d)."""
        predict_logits = evaluate_in_blocks(self.classifier.predict_logits, 1_000)
        return log_expit(predict_logits(_build_features(self.encoding, x)) + self.logit_offset)


def _build_features(encoding: Encoding, x: Array) -> Array:
    center = np.where(encoding.is_categorical, 0, 0.5)
    return encoding.encode_one_hot((encoding.scale(x) - center) * ~encoding.is_block)
