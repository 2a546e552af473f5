"""Initial designs from `surrevo.design`, without data."""

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.spatial.distance import pdist

import surrevo
from surrevo import InputError

BOUNDS = {"temp": (30, 140), "time": (5, 120), "equiv": (1, 3)}
LEVELS = {"ligand": ["A", "B", "C"], "base": ["p", "q", "r", "s"]}


def test_design_is_space_filling_balanced_and_rounded():
    table = surrevo.design(bounds=BOUNDS, levels=LEVELS, results=["yield", "purity"])
    assert list(table) == [*BOUNDS, *LEVELS, "yield", "purity"]
    assert table[["yield", "purity"]].isna().all(axis=None)
    assert set(table.ligand.value_counts()) == {4}
    assert set(table.base.value_counts()) == {3}
    assert (table.temp.dtype.kind, table.time.dtype.kind) == ("i", "i")
    assert table.equiv.equals(table.equiv.round(2))
    x_unit = np.column_stack(
        [(table[name] - low) / (high - low) for name, (low, high) in BOUNDS.items()]
    )
    assert np.abs(np.sort(x_unit, axis=0) - (np.arange(12)[:, None] + 0.5) / 12).max() < 0.03
    random_min_distances = [
        pdist(np.random.default_rng(seed).random((12, 3))).min() for seed in range(50)
    ]
    assert pdist(x_unit).min() > np.median(random_min_distances)


def test_design_is_determined_by_seed():
    first, same_seed, other_seed = (surrevo.design(bounds=BOUNDS, seed=seed) for seed in (1, 1, 2))
    assert first.equals(same_seed)
    assert not first.equals(other_seed)


@settings(max_examples=10)
@given(st.integers(0, 1000), st.sampled_from([6, 12, 18]), st.sampled_from([None, 5]))
def test_mixture_design_is_feasible_and_balanced(seed, count, step):
    table = surrevo.design(
        bounds=dict.fromkeys("abcd", (0, 100)),
        levels={"ligand": ["L1", "L2", "L3", "L4"], "temp": [20, 80]},
        steps=step and dict.fromkeys("abcd", step),
        constraints=[
            "a+b+c+d == 100",
            "nonzero(a,b,c,d) <= 3",
            "a == 0 or a >= 25",
            "ligand != L3",
        ],
        count=count,
        seed=seed,
    )
    components = table[list("abcd")]
    assert (components.sum(axis=1) == 100).all()
    assert (components % (step or 1) == 0).all(axis=None)
    assert ((components > 0).sum(axis=1) <= 3).all()
    assert not table.a.between(1, 24).any()
    assert not table.duplicated().any()
    assert table.ligand.value_counts().to_dict() == dict.fromkeys(["L1", "L2", "L4"], count // 3)
    assert table.temp.value_counts().to_dict() == {20: count // 2, 80: count // 2}
    assert (components.max() >= 25).all()


def test_finite_space_is_covered_before_replication():
    assert not surrevo.design(levels=LEVELS, count=12).duplicated().any()
    assert set(surrevo.design(levels=LEVELS, count=24).value_counts()) == {2}


def test_range_over_decades_is_sampled_log_uniformly():
    concentrations = surrevo.design(bounds={"conc": (1e-4, 100)}).conc
    assert set(np.floor(np.log10(concentrations)).value_counts()) == {2}
    assert concentrations.tolist() == [float(f"{value:.2g}") for value in concentrations]


def test_fixed_and_shared_parameters_are_constant():
    table = surrevo.design(bounds=BOUNDS, fixed={"solvent": "THF", "time": 30}, same="temp")
    assert table.nunique().to_dict() == {"temp": 1, "time": 1, "equiv": 12, "solvent": 1}


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({}, "bounds or levels"),
        ({"bounds": {"a": (0, None)}}, "both of its bounds"),
        ({"bounds": {"a": (2, 1)}}, "reversed"),
        ({"bounds": {1: (0, 1)}}, "needs a name"),
        ({"levels": {"a": []}}, "must not be empty"),
        ({"bounds": BOUNDS, "count": 5000}, "count must be"),
        ({"bounds": BOUNDS, "constraints": "temp + time <= 10"}, r"conflict: temp \+ time <= 10"),
        ({"bounds": BOUNDS, "steps": {"pH": 1}}, "no column 'pH'"),
    ],
)
def test_invalid_option_raises_input_error(options, message):
    with pytest.raises(InputError, match=message):
        surrevo.design(**options)


def test_count_includes_replicates_and_center_points():
    bounds, levels = {"a": (0, 100), "b": (10, 20)}, {"kind": ["u", "v"]}
    table = surrevo.design(bounds=bounds, levels=levels, count=16, repeats=3, center=2)
    is_center = table.eval("a == 50 and b == 15")
    assert (len(table), sorted(table.kind[is_center]), table.duplicated().sum()) == (
        16,
        ["u", "v"],
        3,
    )
    with pytest.raises(surrevo.InputError, match="make it 6 or more"):
        surrevo.design(bounds=bounds, count=4, repeats=3, center=2)


def test_shared_parameter_is_constant_within_each_batch():
    bounds = {"oven": (100, 200), "a": (0, 60), "b": (0, 60), "c": (0, 60)}
    table = surrevo.design(
        bounds=bounds,
        constraints="a + b + c == 100",
        same="oven",
        batches=4,
        count=18,
        repeats=2,
        center=4,
    )
    assert table.batch.is_monotonic_increasing
    assert sorted(table.batch.value_counts()) == [4, 4, 5, 5]
    assert (table.groupby("batch").oven.nunique() == 1).all()
    assert (table.oven.nunique(), np.ptp(table.oven) > 50, table.duplicated().sum()) == (4, True, 2)
    assert table.eval("a + b + c").tolist() == pytest.approx([100] * 18)
    assert table.groupby("batch").a.agg(np.ptp).min() > 10
