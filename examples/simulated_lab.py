"""Fill the empty result cells of a CSV file with the outcomes of a simulated reaction.

    python examples/simulated_lab.py runs.csv [next.csv]

The rows of `next.csv` are first appended to those of `runs.csv`.
"""

import sys

import numpy as np
import pandas as pd

FORMATION_FACTORS = {"THF": 0.6, "toluene": 0.35, "MeCN": 1.0}
DECAY_FACTORS = {"THF": 0.5, "toluene": 0.6, "MeCN": 1.5}


def simulate_reaction(runs: pd.DataFrame) -> pd.DataFrame:
    """Return the percentages of reactant → product → impurity, by first-order kinetics.

    The second step has the higher temperature sensitivity.
    """
    scaled_temp = (runs.temp - 80) / 25
    formation_rate = (
        0.03 * runs.catalyst * runs.solvent.map(FORMATION_FACTORS) * np.exp(scaled_temp)
    )
    decay_rate = (
        0.0015 * runs.catalyst**0.5 * runs.solvent.map(DECAY_FACTORS) * np.exp(1.5 * scaled_temp)
    )
    reactant = np.exp(-formation_rate * runs.minutes)
    product = (
        formation_rate
        / (formation_rate - decay_rate)
        * (np.exp(-decay_rate * runs.minutes) - reactant)
    )
    return 100 * pd.DataFrame({"yield": product, "impurity": 1 - reactant - product})


if __name__ == "__main__":
    table, *appended_tables = map(pd.read_csv, sys.argv[1:])
    table = pd.concat([table, *appended_tables], ignore_index=True)[table.columns]
    noise_factors = np.random.default_rng(0).normal(1, 0.015, (len(table), 2))
    outcomes = (simulate_reaction(table) * noise_factors).clip(0, 100).round(1)
    table.fillna(outcomes).to_csv(sys.argv[1], index=False)
