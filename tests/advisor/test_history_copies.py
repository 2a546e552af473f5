"""A source task that copies the target task's trials is not used."""

import numpy as np
import pandas as pd
import pytest

import surrevo
from surrevo.advisor.pipeline import InferredTable

OPTIONS = {"maximize": "y", "inputs": ["temp", "dose", "solvent"]}


def make_table(row_count=30, seed=0):
    rng = np.random.default_rng(seed)
    columns = {
        "temp": rng.uniform(40, 140, row_count),
        "dose": rng.uniform(0, 5, row_count),
        "solvent": rng.choice(["THF", "DMF"], row_count),
        "y": rng.normal(50, 5, row_count),
    }
    return pd.DataFrame(columns).round(3)


def count_source_tasks(table, source):
    return len(InferredTable.read(table, OPTIONS | {"history": [source]}).load()[1].source_tasks)


TRANSFORMS = {
    "one decimal": lambda table: table.round(1),
    "integers": lambda table: table.round({"temp": 0, "dose": 1, "y": 0}),
    "significant digits": lambda table: table.assign(y=[float(f"{2 * y:.3g}") for y in table.y]),
    "partial": lambda table: table.round(1)[:8],
    "among other rows": lambda table: pd.concat([table.round(1)[:12], make_table(seed=1)]),
    "one corrected row": lambda table: table.round(1).assign(y=[70, *table.y[1:].round(1)]),
    "outcome unit": lambda table: table.assign(y=table.y * 1.8 + 32).round(1)[:15],
    "known units": lambda table: table.assign(temp=table.temp + 273.15, y=table.y / 10).round(1)[
        :9
    ],
    "unknown units": lambda table: table.assign(dose=table.dose * 14.5, y=table.y * 0.37).round(1),
}


@pytest.mark.parametrize("transform", TRANSFORMS.values(), ids=TRANSFORMS)
def test_reordered_copy_is_not_used(transform):
    table = make_table()
    assert count_source_tasks(table, transform(table).sample(frac=1, random_state=0)) == 0


def test_converted_copy_with_replicates_is_not_used():
    table = pd.concat([make_table(8)] * 3, ignore_index=True).assign(y=make_table(24, seed=1).y)
    assert count_source_tasks(table, table.assign(y=(table.y * 2.2).round(1))[::-1]) == 0


@pytest.mark.parametrize(("noise_std", "decimals"), [(0.3, 1), (1.5, 0)])
@pytest.mark.parametrize("replicate_count", [1, 20])
def test_repeated_campaign_with_its_own_noise_is_used(noise_std, decimals, replicate_count):
    table = make_table(12)
    source = pd.concat([table] * replicate_count, ignore_index=True)
    source["y"] = 0.9 * source.y + np.random.default_rng(1).normal(0, noise_std, len(source))
    assert count_source_tasks(table.round({"y": decimals}), source.round({"y": decimals})) == 1


def test_rounded_copy_does_not_narrow_the_intervals(jvm):
    table = make_table()
    answer = surrevo.suggest(table, history=[table.round(1)], count=1, **OPTIONS)
    assert "is not used: it has this table's rows" in answer.explain()
    assert (answer.table["y upper"] - answer.table["y lower"]).item() > 10
