"""Fast suggestions for successive versions of a campaign, each fitted from the one before."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any

from surrevo.advisor.api import create_optimizer
from surrevo.advisor.fitted_model import Suggestions, build_suggestions
from surrevo.bayesopt.models.fitting import FitState
from surrevo.campaign.state import State
from surrevo.threads import limit_blas_threads


@dataclass(eq=False)
class WarmStart:
    """The latest fits, and the setup and parameters for which they are valid."""

    _fit_states: dict[str, FitState] = field(default_factory=dict)
    _key: object = None

    @limit_blas_threads()
    def compute_suggestions(self, state: State, overrides: Mapping[str, Any]) -> Suggestions:
        """As `State.get_suggestions`, with the shortcuts of `Optimizer.warm_start`."""
        optimizer, request, model = create_optimizer(state.infer(**overrides), allow_sparse=True)
        key = state.setup_version, [(each.name, each.levels) for each in model.models.parameters]
        self._fit_states = optimizer.warm_start(self._fit_states if key == self._key else {})
        self._key = key
        return build_suggestions(optimizer, request, model)
