"""Results are invariant to the order of rows, columns and candidates."""

import itertools

import numpy as np
import pandas as pd
import pytest
from sklearn.linear_model import LinearRegression

import surrevo


def simulate_formulations(row_count, seed):
    """Return a mixture table with replicates, and a censored, a failed and a pending trial."""
    rng = np.random.default_rng(seed)
    components = rng.multinomial(100, rng.dirichlet([4] * 3, row_count))
    table = pd.DataFrame(components, columns=["resin", "filler", "water"])
    table = table.assign(
        ligand=rng.choice(list("PQRS"), row_count), temp=rng.integers(8, 15, row_count) * 10
    )
    table = pd.concat([table, table[:4]], ignore_index=True)
    y = 60 - (table.resin - 40) ** 2 / 40 + 5 * (table.ligand == "Q") + table.temp / 10
    table["y"] = (y + rng.normal(0, 1, len(y))).round(1).astype(object)
    table.loc[[5, 6, 7], "y"] = ["failed", None, "<40"]
    return table


def shuffle_table(table, seed):
    inputs = np.random.default_rng(seed).permutation(table.columns.drop("y", errors="ignore"))
    return table.sample(frac=1, random_state=seed)[[*inputs, *table.filter(["y"])]]


@pytest.mark.usefixtures("jvm")
@pytest.mark.parametrize(("row_count", "explore"), [(20, True), (45, False), (520, True)])
def test_shuffled_table_gives_same_batch_in_its_column_order(row_count, explore):
    table = simulate_formulations(row_count, seed=row_count)
    shuffled = shuffle_table(table, seed=1)
    options = {"maximize": "y", "inputs": list(table)[:-1], "explore": explore, "count": 3}
    first, second = (surrevo.suggest(each, **options).table for each in (table, shuffled))
    assert list(second)[:5] == list(shuffled)[:5] != list(table)[:5]
    columns = first.columns.drop("nearest rows")
    pd.testing.assert_frame_equal(first[columns], second[columns], rtol=1e-9)


def test_choice_of_unobserved_levels_is_invariant_to_candidate_order(simulate):
    table = simulate(lambda frame: frame.a, "a", 12, 0.1).round(1).assign(ligand=["L00", "L01"] * 6)
    ligands = [f"L{k:02}" for k in range(30)]
    candidates = pd.DataFrame(itertools.product(ligands, [0, 0.5, 1]), columns=["ligand", "a"])
    options = {"maximize": "y", "inputs": ["a", "ligand"], "count": 8}
    first, second = (
        surrevo.suggest(table, candidates=each, **options).table[["a", "ligand"]]
        for each in (candidates, shuffle_table(candidates, seed=0))
    )
    assert first.equals(second)
    assert first.ligand.max() > "L10"


@pytest.mark.parametrize("names", ["abc", "cab", "bca"])
def test_custom_regressor_receives_columns_in_table_order(simulate, names):
    class FirstColumnRegressor(LinearRegression):
        def fit(self, x, y):
            return super().fit(x[:, :1], y)

        def predict(self, x):
            return super().predict(x[:, :1])

    table = simulate(lambda frame: frame[names[0]], "abc")[[*names, "y"]]
    assert (
        surrevo.fit(table, "y", inputs=list(names), model=FirstColumnRegressor()).quality.error
        < 1e-6
    )
