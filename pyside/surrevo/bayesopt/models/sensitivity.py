"""How much each parameter affects a prediction."""

from collections.abc import Sequence

import numpy as np

from surrevo.arrays import BatchFunction
from surrevo.domain.derived import DerivedParameter, update_derived
from surrevo.domain.parameter import Parameter
from surrevo.objective import Array

SAMPLE_SIZE = 128


def compute_total_effects(
    predict: BatchFunction,
    x: Array,
    parameters: Sequence[Parameter],
    derived: Sequence[DerivedParameter],
) -> Array:
    """Return the root mean square change in `predict` when one column of `x` is resampled.

    The squares are proportional to Jansen's estimate of the total Sobol effects. A derived
    parameter changes with its sources, and its own effect is 0.
    """
    rng, names = np.random.default_rng(0), [parameter.name for parameter in parameters]
    base, donor = (x[np.resize(rng.permutation(len(x)), SAMPLE_SIZE)] for _ in range(2))
    donor = rng.permutation(donor)
    derived_names = {each.name for each in derived}
    baseline, effects = predict(base), np.zeros(len(parameters))
    for j, parameter in enumerate(parameters):
        if parameter.varies and parameter.name not in derived_names:
            resampled = base.copy()
            resampled[:, j] = donor[:, j]
            changes = (
                predict(update_derived(derived, resampled, names, [parameter.name])) - baseline
            )
            effects[j] = np.sqrt(np.mean(np.nan_to_num(changes) ** 2))
    return effects
