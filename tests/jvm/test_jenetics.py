from concurrent.futures import ThreadPoolExecutor
from itertools import product

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import surrevo
from surrevo.jvm.jenetics import GeneticAlgorithm, evolve
from surrevo.jvm.operators import DIRECTIONS, ENCODINGS, PRESETS, SELECTORS, JeneticsSelector
from surrevo.objective import Box

pytestmark = pytest.mark.usefixtures("jvm")

BOX = Box.from_bounds([(-1, 1), (100, 110), (3, 3)])
ALGORITHMS = [
    GeneticAlgorithm(encoding=encoding, selector=selector, preset=preset, generations=20)
    for encoding, selector, preset in product(ENCODINGS, SELECTORS, PRESETS)
]
every_algorithm = pytest.mark.parametrize(
    "algorithm", ALGORITHMS, ids=lambda a: f"{a.encoding}-{a.selector}-{a.preset}"
)


def evaluate_quadratic(points):
    return ((points - [0.3, 104, 3]) ** 2).sum(axis=1)


@every_algorithm
def test_one_callback_per_generation_within_the_box(algorithm):
    batches = []
    evolve(lambda x: batches.append(x.copy()) or evaluate_quadratic(x), BOX, algorithm, seed=0)
    points = np.concatenate(batches)
    assert (len(batches), len(batches[0])) == (21, 100)
    assert ((points >= BOX.low) & (points <= BOX.high)).all()


@every_algorithm
@pytest.mark.parametrize("invalid_value", [np.nan, np.inf, -np.inf, 1.7e308])
def test_non_finite_and_huge_values_are_never_the_best(algorithm, invalid_value):
    best = evolve(
        lambda x: np.where(x[:, 0] > 0, invalid_value, evaluate_quadratic(x)),
        BOX,
        algorithm,
        seed=0,
    )
    assert best[0] <= 0


@pytest.mark.parametrize("selector", SELECTORS)
def test_nan_is_never_selected_as_a_parent(selector):
    # Swapping bits keeps their number, so every offspring of the all-zero point is all zero.
    algorithm = GeneticAlgorithm(encoding="bit", selector=selector, preset="paper", generations=1)
    batches = []

    def evaluate_nan_unless_zero(points):
        batches.append(points.copy())
        return np.where(points[:, 0] == 0, 5.0, np.nan)

    evolve(
        evaluate_nan_unless_zero,
        Box.from_bounds([(0, 1)]),
        algorithm,
        seed=0,
        initial=np.zeros((1, 1)),
    )
    assert len(batches[1]) > 0
    assert not batches[1].any()


def evaluate_rounded(points):
    """Whole numbers, which an offset leaves exact, and which often tie."""
    return np.round(50 * evaluate_quadratic(points))


def record_points(fitness, **options):
    batches = []
    algorithm = GeneticAlgorithm(preset="paper", generations=10, **options)
    best = evolve(lambda x: batches.append(x.copy()) or fitness(x), BOX, algorithm, seed=0)
    return np.vstack([*batches, best]).tolist()


@given(st.integers(-(10**6), 10**6))
def test_an_offset_does_not_change_the_paper_presets_run(offset):
    def find_best(fitness):
        options = {"preset": "paper", "selector": "stochastic", "generations": 10}
        return surrevo.minimize(fitness, np.c_[BOX.low, BOX.high], **options).x.tolist()

    assert find_best(lambda x: evaluate_rounded(x) + offset) == find_best(evaluate_rounded)


def test_an_offset_does_change_a_minimising_run():
    options = {"selector": "stochastic", "direction": "minimize"}
    assert record_points(lambda x: evaluate_rounded(x) + 1000, **options) != record_points(
        evaluate_rounded, **options
    )


@pytest.mark.parametrize(("encoding", "selector"), list(product(ENCODINGS, SELECTORS)))
def test_only_stochastic_selection_depends_on_the_direction(encoding, selector):
    maximized, minimized = (
        record_points(evaluate_rounded, encoding=encoding, selector=selector, direction=d)
        for d in DIRECTIONS
    )
    assert (maximized == minimized) == (selector == "elite")


@pytest.mark.parametrize("preset", PRESETS)
def test_any_of_jenetics_selectors_can_be_named(preset):
    def compute_best_values(*selector):
        algorithm = GeneticAlgorithm(preset=preset, selector=JeneticsSelector(*selector))
        return evaluate_quadratic(
            np.array([evolve(evaluate_quadratic, BOX, algorithm, seed=seed) for seed in range(5)])
        )

    assert (
        compute_best_values("TournamentSelector", 5).mean()
        < compute_best_values("MonteCarloSelector").mean() / 10
    )


@pytest.mark.parametrize(
    "selector",
    [("Tournament",), ("TournamentSelector", 1), ("TournamentSelector", "five"), ("SwapMutator",)],
)
def test_an_invalid_selector_is_named(selector):
    with pytest.raises(surrevo.InputError, match=selector[0]):
        JeneticsSelector(*selector).build()


def test_seeded_runs_are_reproducible_across_threads():
    def run_search(algorithm):
        return evolve(evaluate_quadratic, BOX, algorithm, seed=7).tolist()

    with ThreadPoolExecutor(4) as pool:
        assert list(pool.map(run_search, ALGORITHMS)) == list(map(run_search, ALGORITHMS))


def test_seeds_differ_even_beyond_64_bits():
    best_values = {
        evolve(evaluate_quadratic, BOX, ALGORITHMS[-1], seed=seed)[0]
        for seed in (0, 1, 2**64, 2**200)
    }
    assert len(best_values) == 4


def test_a_seed_gives_the_same_run_in_another_process_on_one_core(run_python):
    stdout = run_python(
        """
        from surrevo.jvm.jenetics import GeneticAlgorithm, evolve
        from surrevo.objective import Box
        box = Box.from_bounds([(-1, 1)] * 4)
        print(evolve(lambda x: abs(x).sum(1), box, GeneticAlgorithm(), seed=5).tolist())
        """,
        JAVA_TOOL_OPTIONS="-XX:ActiveProcessorCount=1",
    )
    expected = evolve(
        lambda x: abs(x).sum(1), Box.from_bounds([(-1, 1)] * 4), GeneticAlgorithm(), seed=5
    )
    assert stdout == str(expected.tolist())
