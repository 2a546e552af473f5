from itertools import product

import numpy as np

from surrevo.bayesopt.analysis.effects.basis import MAX_PAIR_COLUMNS, Block, Factor, build_basis


def build_numeric_basis(x, y):
    factors = [
        Factor.create(j, column, is_categorical=False, is_additive=False, is_component=False)
        for j, column in enumerate(x.T)
    ]
    return build_basis(factors, x, y)


def test_cells_are_the_means_over_the_other_factors():
    x = np.array(list(product([0, 0.1, 0.5, 1], repeat=3)))
    basis = build_numeric_basis(x, x[:, 0])
    expected = [basis.evaluate(x[x[:, 1] == end]).mean(axis=0) for end in (0, 1)]
    np.testing.assert_allclose(basis.evaluate_cells((1,)), expected, atol=1e-12)


def test_a_response_surface_design_gets_no_pair_above_the_product():
    grid = np.array(list(product([0, 0.5, 1], repeat=3)))
    x = grid[np.isin((grid == 0.5).sum(axis=1), [1, 3])]
    assert build_numeric_basis(x, x[:, 0]).list_blocks((0, 1)) == [Block((0, 1), (1, 1))]


def test_screening_keeps_an_interacting_pair_and_counts_all():
    x = np.random.default_rng(0).random((200, 30))
    basis = build_numeric_basis(x, 3 * x[:, 0] + (x[:, 28] - 0.5) * (x[:, 29] - 0.5))
    assert basis.list_blocks((28, 29))
    assert sum(len(block.term) == 2 for block in basis.blocks) <= MAX_PAIR_COLUMNS
    assert basis.pair_count == 435
