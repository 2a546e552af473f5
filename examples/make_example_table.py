"""Generate simulated_coating.csv: synthetic trials of a coating, with no measured values.

Run it as `python examples/make_example_table.py [FILE]`.
"""

import sys
from pathlib import Path

import numpy as np
import pandas as pd

TRIAL_COUNT = 120
REPLICATE_COUNT = 30
NOISE_STD = 1.5
SOLVENT_EFFECTS = {"water": -5.0, "ethanol": 0.0, "acetone": 4.0}


def compute_true_hardness(trials: pd.DataFrame) -> pd.Series[float]:
    """Return the noise-free hardness. It peaks near hardener / resin = 0.3 and `cure` = 0."""
    ratio = trials["hardener"] / trials["resin"]
    cure = np.log(trials["minutes"] / 45) + (trials["temperature"] - 130) / 35
    return (
        35
        + 30 * np.exp(-(((ratio - 0.3) / 0.22) ** 2) - (cure / 1.6) ** 2)
        + 0.9 * trials["filler"]
        - 0.022 * trials["filler"] ** 2
        - 8 * ((trials["temperature"] - 140) / 50) ** 2
        + trials["solvent"].map(SOLVENT_EFFECTS)
    )


def make_table(seed: int = 0) -> pd.DataFrame:
    rng = np.random.default_rng(seed)
    hardener, filler = rng.integers(5, 31, TRIAL_COUNT), rng.integers(0, 36, TRIAL_COUNT)
    trials = pd.DataFrame(
        {
            "resin": 100 - hardener - filler,
            "hardener": hardener,
            "filler": filler,
            "solvent": rng.choice(list(SOLVENT_EFFECTS), TRIAL_COUNT),
            "temperature": 5 * rng.integers(16, 37, TRIAL_COUNT),
            "minutes": 5 * rng.integers(2, 25, TRIAL_COUNT),
        }
    )
    trials = pd.concat([trials, trials.iloc[:REPLICATE_COUNT]], ignore_index=True)
    trials["hardness"] = (
        compute_true_hardness(trials) + rng.normal(0, NOISE_STD, len(trials))
    ).round(1)
    trials.insert(0, "sample", [f"SIM-{number:03}" for number in trials.index + 1])
    return trials


if __name__ == "__main__":
    path = sys.argv[1] if sys.argv[1:] else Path(__file__).with_name("simulated_coating.csv")
    make_table().to_csv(path, index=False, lineterminator="\n")
