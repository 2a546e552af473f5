"""Screening and quadratic designs, judged by criteria that the tests compute themselves."""

from itertools import combinations, combinations_with_replacement, product

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import surrevo
from surrevo import InputError

MIXTURE = {"bounds": dict.fromkeys("abc", (0, 100)), "constraints": "a + b + c == 100"}


def make_levels(count):
    return {f"x{j}": [-1, 1] for j in range(count)}


def make_bounds(count):
    return {f"x{j}": (-1, 1) for j in range(count)}


def is_orthogonal(table):
    matrix = np.column_stack([np.ones(len(table)), table])
    return np.array_equal(matrix.T @ matrix, len(table) * np.eye(matrix.shape[1]))


def expand_quadratic(x):
    x = np.column_stack([np.ones(len(x)), x])
    pairs = combinations_with_replacement(range(x.shape[1]), 2)
    return np.column_stack([x[:, i] * x[:, j] for i, j in pairs])


def compute_mean_variance(x):
    nodes, weights = np.polynomial.legendre.leggauss(3)
    indices = np.array(list(product(range(3), repeat=x.shape[1])))
    variances = ((expand_quadratic(nodes[indices]) @ np.linalg.pinv(expand_quadratic(x))) ** 2).sum(
        1
    )
    return np.average(variances, weights=weights[indices].prod(axis=1))


@pytest.mark.parametrize("count", range(4, 25, 4))
def test_two_level_design_is_orthogonal_at_plackett_burman_sizes(count):
    for factor_count in {1, count // 2, count - 2, count - 1}:
        assert is_orthogonal(surrevo.design(levels=make_levels(factor_count), count=count))


def test_default_count_leaves_degrees_of_freedom():
    table = surrevo.design(levels=make_levels(15))
    assert (len(table), is_orthogonal(table)) == (20, True)
    assert len(surrevo.design(bounds=make_bounds(4), kind="quadratic")) == 21
    assert len(surrevo.design(bounds=make_bounds(15))) == 32


def test_default_kind_is_screening_only_for_two_levels():
    def get_kind(**options):
        return surrevo.design(**options).attrs["diagnostics"]["kind"]

    two_levels = {"levels": {"salt": ["P", "Q"]}, "fixed": {"temp": 20}, "integers": "n"}
    assert get_kind(**two_levels, bounds={"n": (1, 2)}) == "screening"
    assert get_kind(**two_levels, bounds={"n": (1, 3)}) == "space-filling"


@pytest.mark.parametrize(("factor_count", "count"), [(4, 8), (8, 16), (12, 24)])
def test_main_effects_are_free_of_interactions_where_runs_allow(factor_count, count):
    x = surrevo.design(levels=make_levels(factor_count), count=count).to_numpy()
    assert not np.einsum("ni,nj,nk->ijk", x, x, x).any()


def test_screening_uses_the_ends_of_ranges_and_balances_levels():
    table = surrevo.design(
        bounds={"temp": (30, 140), "dose": (0.001, 10)},
        levels={"ligand": ["A", "B", "C", "D"]},
        constraints=["ligand != C", "temp <= 80"],
        kind="screening",
    )
    assert (set(table.temp), set(table.dose)) == ({30, 80}, {0.001, 10})
    assert table.value_counts().tolist() == [1] * 12
    assert table.attrs["diagnostics"]["efficiency"] == 1


def test_mixed_level_orthogonal_array_is_found():
    levels = {f"c{j}": ["A", "B", "C"] for j in range(7)} | {"side": ["left", "right"]}
    table = surrevo.design(levels=levels, kind="screening", count=18)
    for pair in combinations(levels, 2):
        assert table.value_counts(list(pair)).tolist() in ([2] * 9, [3] * 6)


@pytest.mark.parametrize(("dim", "center_count"), [(2, 1), (2, 4), (3, 1), (3, 3), (4, 2), (5, 3)])
def test_quadratic_design_is_no_worse_than_classical_ones(dim, center_count):
    grid = np.array(list(product([-1, 0, 1], repeat=dim)))
    nonzero_counts = np.count_nonzero(grid, axis=1)
    face_centered, box_behnken = np.isin(nonzero_counts, [1, dim]), nonzero_counts == 2
    for mask in [face_centered, box_behnken][: dim - 1]:
        classical = np.pad(grid[mask], ((0, center_count), (0, 0)))
        table = surrevo.design(bounds=make_bounds(dim), kind="quadratic", count=len(classical))
        variance = compute_mean_variance(table.to_numpy())
        assert variance <= compute_mean_variance(classical) + 1e-12
        assert table.attrs["diagnostics"]["mean_prediction_variance"] == pytest.approx(variance)


def test_quadratic_design_has_exact_midpoints():
    table = surrevo.design(
        bounds={"temp": (30, 140), "time": (5, 120), "c": (0.01, 100)}, kind="quadratic"
    )
    assert [sorted(set(table[name])) for name in table] == [
        [30, 85, 140],
        [5, 62.5, 120],
        [0.01, 1, 100],
    ]


def test_mixture_has_scheffe_terms_and_the_simplex_lattice():
    table = surrevo.design(**MIXTURE, kind="quadratic", count=6)
    assert table.attrs["diagnostics"]["terms"] == ["a", "b", "c", "a:b", "a:c", "b:c"]
    lattice = {point for point in product([0, 50, 100], repeat=3) if sum(point) == 100}
    assert set(table.itertuples(index=False)) == lattice


def test_screening_of_a_bounded_mixture_uses_its_vertices():
    bounds = {"a": (10, 50), "b": (5, 40), "c": (20, 80), "d": (0, 5)}
    table = surrevo.design(bounds=bounds, constraints="a + b + c + d == 100", kind="screening")
    assert (sum(table[name].isin(ends) for name, ends in bounds.items()) >= 3).all()


@settings(max_examples=12, deadline=None, derandomize=True)
@given(
    st.sampled_from(["screening", "quadratic"]),
    st.sampled_from(
        ["a + b + c == 100", "a + 2 * b <= 120", "a * b <= 2000", "(a == 0 or a >= 25)", "a <= c"]
    ),
    st.sampled_from([0, 5, 10]),
    st.booleans(),
    st.integers(0, 100),
)
def test_design_is_feasible_and_has_full_rank(kind, constraint, step, is_split, seed):
    table = surrevo.design(
        bounds=dict.fromkeys("abc", (0, 100)),
        levels={"salt": ["P", "Q"]},
        steps=dict.fromkeys("abc", step),
        constraints=constraint,
        kind=kind,
        seed=seed,
        **({"same": "a", "batches": 4} if is_split else {}),
    )
    x = table[["a", "b", "c"]].assign(salt=table.salt == "P").to_numpy(float)
    assert table.eval(constraint.replace("a + b + c == 100", "abs(a + b + c - 100) < 1e-6")).all()
    assert not step or not (x[:, :3] % step).any()
    assert not is_split or (table.groupby("batch").a.nunique() == 1).all()
    matrix = expand_quadratic(x / 100)[:, : None if kind == "quadratic" else 5]
    is_mixture = "== 100" in constraint
    expected = {"screening": (5, 4), "quadratic": (14, 9)}[kind][is_mixture]
    assert np.linalg.matrix_rank(matrix, tol=1e-9) == table.attrs["diagnostics"]["rank"] == expected


@pytest.mark.parametrize(("kind", "min_value_count"), [("quadratic", 3), ("space-filling", 8)])
@pytest.mark.parametrize(
    "limit", [{"bounds": {"c": (0, 0.5)}}, {"constraints": ["c <= 0.5"]}], ids=["bounds", "rule"]
)
def test_trace_component_of_a_mixture_varies(kind, min_value_count, limit):
    table = surrevo.design(
        bounds=MIXTURE["bounds"] | limit.get("bounds", {}),
        constraints=[MIXTURE["constraints"], *limit.get("constraints", ())],
        kind=kind,
    )
    assert table.c.nunique() >= min_value_count
    assert table.sum(axis=1).tolist() == pytest.approx([100] * len(table))


def test_batches_are_confounded_with_the_highest_interaction():
    table = surrevo.design(levels=make_levels(3), batches=2, count=8)
    assert ((table.x0 * table.x1 * table.x2).groupby(table.batch).nunique() == 1).all()
    assert not table.duplicated(["x0", "x1", "x2"]).any()


def test_split_plot_design_is_orthogonal():
    table = surrevo.design(levels=make_levels(5), same=["x0", "x1"], batches=4, count=16)
    assert is_orthogonal(table.drop(columns="batch"))
    assert table.groupby("batch").sum().abs().to_numpy().tolist() == [[4, 4, 0, 0, 0]] * 4


def test_shared_factor_of_a_single_batch_is_constant_and_noted():
    table = surrevo.design(bounds=make_bounds(3), same="x0", kind="screening")
    assert table.nunique().tolist() == [1, 2, 2]
    assert table.attrs["notes"] == ["With one batch, the effect of x0 cannot be estimated."]


def test_center_points_and_repeats_are_added_to_the_default_count():
    table = surrevo.design(bounds=make_bounds(4), kind="screening", center=3, repeats=2)
    is_center = (table == 0).all(axis=1)
    assert (len(table), is_center.sum()) == (13, 3)
    assert is_orthogonal(table[~is_center].drop_duplicates())


def test_extension_of_equal_size_is_the_fold_over():
    first = surrevo.design(levels=make_levels(7), count=8)
    second = surrevo.design(levels=make_levels(7), existing=first)
    assert set(second.itertuples(index=False)) == set((-first).itertuples(index=False))
    assert second.attrs["diagnostics"]["existing_runs"] == 8


def test_factorial_is_extended_by_axial_points():
    cube = pd.DataFrame(product([-1, 1], repeat=3), columns=list(make_bounds(3)))
    options = {"bounds": make_bounds(3), "kind": "quadratic", "existing": cube}
    added = surrevo.design(**options, count=6)
    face_centered = np.vstack([cube, np.eye(3), -np.eye(3)])
    assert (
        compute_mean_variance(np.vstack([cube, added]))
        <= compute_mean_variance(face_centered) + 1e-12
    )
    with pytest.raises(InputError, match="at least 3 more runs"):
        surrevo.design(**options, count=2)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"levels": make_levels(15), "count": 12}, "at least 16 runs"),
        ({"bounds": make_bounds(4), "kind": "quadratic", "count": 14}, "at least 15 runs"),
        ({"bounds": make_bounds(4), "kind": "quadratic", "count": 15, "repeats": 2}, "least 17"),
        ({**MIXTURE, "kind": "quadratic", "count": 5}, "at least 6 runs"),
        ({"bounds": make_bounds(2), "kind": "quadratic", "same": "x0", "batches": 2}, "3 batches"),
        ({"bounds": make_bounds(40), "kind": "quadratic"}, "861 terms, and the limit is 400"),
        ({"fixed": {"a": 1}, "kind": "screening"}, "no input can vary"),
        ({"bounds": make_bounds(2), "kind": "factorial"}, "space-filling.*screening.*quadratic"),
    ],
)
def test_impossible_design_is_refused(options, message):
    with pytest.raises(InputError, match=message):
        surrevo.design(**options)
