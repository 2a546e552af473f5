"""A worked example: a campaign on a simulated adhesive, with three finished rounds.

The strongest cure temperature falls as the catalyst rises. The catalyst also shortens the pot
life, so the requirement on that binds. The mixing time has no effect.
"""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

import numpy as np

from surrevo.campaign.campaign import Campaign

EXAMPLE_TITLE = "Adhesive (simulated example)"
ROUND_SIZES = (14, 5, 5)
TEMPERATURE, CATALYST, MIXING, FILLER = "Cure (°C)", "Catalyst (phr)", "Mixing (min)", "Filler"
STRENGTH, POT_LIFE = "Strength (MPa)", "Pot life (min)"
_FILLER_EFFECTS = {"silica": 0.0, "alumina": 2.5, "talc": -3.0}


def start_example(directory: Path) -> Campaign:
    """Create the example in `directory`. The optimiser plans its rounds, so it takes seconds."""
    campaign = Campaign.start(
        directory,
        bounds={TEMPERATURE: (60, 160), CATALYST: (0.5, 4), MIXING: (2, 10)},
        levels={FILLER: list(_FILLER_EFFECTS)},
        steps={TEMPERATURE: 5, CATALYST: 0.1, MIXING: 1},
        maximize=[STRENGTH],
        require=[f"`{POT_LIFE}` >= 40"],
    )
    rng = np.random.default_rng(0)
    for count in ROUND_SIZES:
        recipes = campaign.next(count).table.to_dict("records")
        campaign.edit(
            {
                (recipe["run"], column): value
                for recipe in recipes
                for column, value in simulate_run(recipe, rng).items()
            }
        )
    return campaign


def simulate_run(recipe: Mapping[Any, Any], rng: np.random.Generator) -> dict[str, Any]:
    """Return the cells of a finished run, with measurement noise."""
    catalyst = recipe[CATALYST]
    cure = np.exp(-(((recipe[TEMPERATURE] - 155 + 18 * catalyst) / 45) ** 2))
    strength = 8 + (12 + 3 * catalyst) * cure + _FILLER_EFFECTS[recipe[FILLER]]
    pot_life = 95 * np.exp(-0.36 * catalyst)
    return {
        STRENGTH: round(float(strength + rng.normal(0, 0.4)), 1),
        POT_LIFE: round(float(pot_life + rng.normal(0, 1))),
        "note": "simulated",
    }
