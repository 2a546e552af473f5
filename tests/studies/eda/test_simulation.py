import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from surrevo import eda
from surrevo.studies.eda import EdaStudy, simulation
from surrevo.studies.eda.bisection import find_roots
from surrevo.studies.eda.paper import get_table_2
from surrevo.studies.eda.simulation import Simulation

pytestmark = pytest.mark.filterwarnings("error")

FITNESS = {"slope": lambda x: x[:, 0], "bowl": lambda x: (x**2).sum(axis=1)}
TRUNCATIONS = (eda.Truncation(0.1), eda.Truncation(0.65))
TOURNAMENTS = (eda.Tournament(2), eda.Tournament(7))


def create_study(**changes):
    return EdaStudy(**{"taus": [0.5], "population": 80, "runs": 2, "generations": 10} | changes)


def simulate_roots(study, landscape, dim, rules):
    return find_roots(study, Simulation(study, landscape, dim, rules).log_sigma, len(rules))


@pytest.mark.parametrize("landscape", FITNESS)
@pytest.mark.parametrize("rules", [TRUNCATIONS, TOURNAMENTS])
@settings(max_examples=10)
@given(dim=st.integers(1, 6), k=st.floats(1, 3), ddof=st.integers(0, 1), seed=st.integers(0, 99))
def test_vectorized_simulation_matches_simple_eda(landscape, rules, dim, k, ddof, seed):
    study, ks = create_study(ddof=ddof, seed=seed), np.array([k + 1, k])
    fast = Simulation(study, landscape, dim, rules)
    expected = np.empty((study.generations, study.runs, len(rules)))
    for run, index in np.ndindex(expected.shape[1:]):
        options = {"population": study.population, "ddof": ddof, "seed": fast.seeds[run]}
        plain = eda.SimpleEda(np.zeros(dim), 1, k=ks[index], selection=rules[index], **options)
        for generation in range(study.generations):
            plain.tell(FITNESS[landscape](plain.ask()))
            expected[generation, run, index] = np.log(plain.sigma[0])
    np.testing.assert_allclose(fast.log_sigma(ks), expected, atol=1e-7)


def test_uncached_samples_give_identical_runs(monkeypatch):
    ks = np.array([1.2, 1.8])
    cached = Simulation(create_study(), "bowl", 3, TOURNAMENTS).log_sigma(ks)
    monkeypatch.setattr(simulation, "CACHE_BYTES", 0)
    assert np.array_equal(Simulation(create_study(), "bowl", 3, TOURNAMENTS).log_sigma(ks), cached)


def test_sigma_neither_overflows_nor_underflows_far_from_the_root():
    last = Simulation(create_study(generations=1000), "bowl", 3, TRUNCATIONS).log_sigma(
        np.array([0.5, 1e5])
    )[-1]
    assert np.isfinite(last).all()
    assert (last[:, 0] < -800).all()
    assert (last[:, 1] > 800).all()


@pytest.mark.parametrize("average", ["log", "sigma"])
def test_bisection_finds_a_known_root(average):
    expected_roots = np.array([1.01, 300.0])
    time = np.arange(10)[:, None, None] * np.ones((1, 2, 1))
    actual, _ = find_roots(
        create_study(average=average), lambda k: time * np.log(k / expected_roots), 2
    )
    np.testing.assert_allclose(actual, expected_roots, rtol=1e-6)


def test_last_row_of_table_2_is_reproduced_with_the_papers_protocol():
    study = EdaStudy.preset("paper")
    assert study.follows_paper
    row = get_table_2().query("dim == 6")
    tolerance = np.where(row.tau < 0.1, 0.08, 0.015)
    for bound, landscape in simulation.LANDSCAPES.items():
        actual, _ = simulate_roots(study, landscape, 6, study.truncations)
        assert (np.abs(actual / row[f"{bound}_paper"] - 1) < tolerance).all()


def test_tournament_simulation_and_closed_form_agree():
    study, sizes = create_study(population=1000, runs=6, generations=25, steps=14), [2, 7]
    low, high = (simulate_roots(study, landscape, 3, TOURNAMENTS)[0] for landscape in FITNESS)
    np.testing.assert_allclose(low, eda.tournament_k_min(sizes), rtol=0.025)
    np.testing.assert_allclose(high, eda.tournament_k_max(sizes, 3), rtol=0.025)


@pytest.mark.parametrize("landscape", FITNESS)
def test_standard_error_matches_the_std_over_seeds(landscape):
    studies = [create_study(runs=6, steps=14, seed=seed) for seed in range(40)]
    actual, errors = np.array(
        [simulate_roots(each, landscape, 2, TRUNCATIONS[1:]) for each in studies]
    ).T[0]
    assert actual.std(ddof=1) == pytest.approx(np.sqrt(np.mean(errors**2)), rel=0.35)
