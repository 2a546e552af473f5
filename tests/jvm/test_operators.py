"""The operators, tested by their distributions."""

import numpy as np
import pytest
from hypothesis import example, given
from hypothesis import strategies as st
from scipy import stats

from surrevo.jvm.jenetics import evolve
from surrevo.jvm.operators import (
    PRESETS,
    GeneticAlgorithm,
    JeneticsOperator,
    create_default_operators,
    create_paper_operators,
)
from surrevo.jvm.runtime import to_java_array
from surrevo.objective import Box


@pytest.fixture(autouse=True)
def reseed(jvm):
    registry = jvm("io.jenetics.util.RandomRegistry")

    def seed():
        registry.random(jvm("java.util.SplittableRandom")(0))

    seed()
    yield seed
    registry.reset()


def get_paper_operators(**options):
    return create_paper_operators(GeneticAlgorithm(preset="paper", **options), 1)


def create_population(jvm, genotypes, fitnesses=None):
    members = [jvm("io.jenetics.Phenotype").of(genotype, 1) for genotype in genotypes]
    if fitnesses is not None:
        boxed = map(jvm("java.lang.Double"), map(float, fitnesses))
        members = [member.withFitness(f) for member, f in zip(members, boxed, strict=True)]
    return jvm("io.jenetics.util.ISeq").of(jvm("java.util.ArrayList")(members))


def apply_alterer(jvm, alterer, genotypes):
    """Each offspring's genes, as a row of numbers."""
    offspring = alterer.alter(create_population(jvm, genotypes), 2).population()
    return np.array(
        [[float(g.allele()) for chromosome in o.genotype() for g in chromosome] for o in offspring]
    )


def apply_selector(jvm, selector, fitnesses, count, direction="MINIMUM"):
    genotype = get_paper_operators().encoding.encode(to_java_array([0.5]))
    members = create_population(jvm, [genotype] * len(fitnesses), fitnesses)
    optimize = jvm("io.jenetics.Optimize").valueOf(direction)
    return np.array([float(m.fitness()) for m in selector.select(members, count, optimize)])


@pytest.mark.parametrize("parent", [0.1, 0.5, 0.95])
def test_gaussian_mutation_is_a_clamped_step_of_a_quarter_range(jvm, parent):
    operators = get_paper_operators()
    children = apply_alterer(jvm, operators.mutator, [operators.encoding.encode([parent])] * 4000)[
        :, 0
    ]
    mutated = children[children != parent]
    step = stats.norm(parent, 0.25)
    assert len(mutated) / len(children) == pytest.approx(0.6, abs=0.03)
    assert np.mean(mutated == 0) == pytest.approx(step.cdf(0), abs=0.04)
    assert np.mean(mutated == 1) == pytest.approx(step.sf(1), abs=0.04)
    truncated_step = stats.truncnorm(-parent / 0.25, (1 - parent) / 0.25, parent, 0.25)
    assert stats.kstest(mutated[(mutated > 0) & (mutated < 1)], truncated_step.cdf).pvalue > 1e-4


def test_swap_mutation_moves_bits_and_keeps_their_number(jvm):
    operators = get_paper_operators(encoding="bit")
    children = apply_alterer(
        jvm, operators.mutator, [operators.encoding.encode([255 / 65535])] * 1000
    )
    assert (children.sum(axis=1) == 8).all()
    # The individual's and the chromosome's gates let 0.6^(2/3) through.
    assert children[:, 8:].any(axis=1).mean() == pytest.approx(0.6 ** (2 / 3), abs=0.06)


@given(st.integers(0, 999), st.floats(0, 1), st.sampled_from([8, 16, 32]), st.integers(1, 5))
@example(seed=0, probability=1.0, bits=32, inputs=3)
def test_packed_swaps_use_the_same_random_draws_as_jenetics_swap_mutator(
    jvm, seed, probability, bits, inputs
):
    encoding = jvm("surrevo.BinaryEncoding")(inputs, bits, False)
    parents = [encoding.encode(u) for u in np.random.default_rng(seed).random((4, 2 * inputs))]
    results = []
    for name in ("surrevo.PackedSwapMutator", "io.jenetics.SwapMutator"):
        generator = jvm("java.util.SplittableRandom")(seed)
        jvm("io.jenetics.util.RandomRegistry").random(generator)
        result = jvm(name)(probability).alter(create_population(jvm, parents), 2)
        genes = [g.bit() for child in result.population() for c in child.genotype() for g in c]
        results.append((genes, result.alterations(), generator.nextLong()))
    assert results[0] == results[1]


@pytest.mark.parametrize("encoding", ["bit", "gray"])
@pytest.mark.parametrize("selector", ["elite", "stochastic"])
def test_a_seeded_run_is_the_same_with_jenetics_swap_mutator(jvm, monkeypatch, encoding, selector):
    def record_points():
        batches = []
        algorithm = GeneticAlgorithm(encoding=encoding, selector=selector, preset="paper")
        box = Box.from_bounds([(-1, 1)] * 10)
        evolve(lambda x: batches.append(x.copy()) or np.vecdot(x, x), box, algorithm, seed=3)
        return np.concatenate(batches)

    packed, stock = record_points(), jvm("io.jenetics.SwapMutator")(0.6)
    monkeypatch.setitem(
        PRESETS, "paper", lambda *a: create_paper_operators(*a)._replace(mutator=stock)
    )
    assert np.array_equal(packed, record_points())


def test_bit_flips_reach_every_offspring_at_their_rate(jvm):
    operators = create_default_operators(GeneticAlgorithm(encoding="bit"), 3)
    children = apply_alterer(jvm, operators.mutator, [operators.encoding.encode([0.0] * 3)] * 400)
    assert children.sum(axis=1).mean() == pytest.approx(3, abs=0.35)
    assert children.sum(axis=1).var() == pytest.approx(3, abs=1)


@pytest.mark.parametrize("encoding", ["bit", "gray"])
@pytest.mark.parametrize("operator", ["crossover", "mutator"])
def test_packed_bits_evolve_exactly_as_jenetics_own_chromosome(jvm, reseed, encoding, operator):
    operators = get_paper_operators(encoding=encoding)
    packed = [operators.encoding.encode(u) for u in np.random.default_rng(0).random((30, 2))]
    template, sequence = jvm("io.jenetics.BitChromosome").of(16), jvm("io.jenetics.util.ISeq")
    stock = [
        jvm("io.jenetics.Genotype").of(*(template.newInstance(sequence.of(c)) for c in genotype))
        for genotype in packed
    ]
    stock_operators = operators._replace(mutator=jvm("io.jenetics.SwapMutator")(0.6))
    results = []
    for operator_set, genotypes in ((operators, packed), (stock_operators, stock)):
        reseed()
        results.append(apply_alterer(jvm, getattr(operator_set, operator), genotypes))
    assert np.array_equal(*results)


def cross_extremes(jvm, encoding):
    """The mixed offspring of all-zero and all-one parents."""
    ends = jvm("surrevo.BinaryEncoding")(1, 16, False)
    parents = [ends.encode([0.0]), ends.encode([1.0])] * 1000
    children = apply_alterer(jvm, get_paper_operators(encoding=encoding).crossover, parents)
    assert children.sum() == 16 * 1000
    return children[np.ptp(children, axis=1) > 0]


def test_single_point_crossover_cuts_once_and_anywhere(jvm):
    cuts = np.diff(cross_extremes(jvm, "bit"), axis=1) != 0
    once = cuts[cuts.sum(axis=1) == 1]
    assert len(once) > 0.7 * len(cuts)  # The others were crossed twice.
    assert once.sum(axis=0).min() > len(once) / 15 / 4


def test_uniform_crossover_swaps_each_bit_with_probability_0_4(jvm):
    changes = np.mean(np.diff(cross_extremes(jvm, "gray"), axis=1) != 0)
    assert changes == pytest.approx(2 * 0.4 * 0.6, abs=0.05)


def test_line_crossover_stays_between_the_parents(jvm):
    operators = get_paper_operators()
    parents = [operators.encoding.encode([0.2]), operators.encoding.encode([0.6])] * 1000
    children = apply_alterer(jvm, operators.crossover, parents)[:, 0]
    mixed = children[(children > 0.2001) & (children < 0.5999)]
    assert (children.min(), children.max()) == pytest.approx((0.2, 0.6))
    assert len(mixed) > 400
    assert mixed.mean() == pytest.approx(0.4, abs=0.02)


def cross_near_midpoint(jvm, crossover):
    """Return the altered offspring of 400 separate pairs of parents at 0.59 and 0.61."""
    parents = [get_paper_operators().encoding.encode([value]) for value in (0.59, 0.61)]
    children = np.concatenate([apply_alterer(jvm, crossover, parents)[:, 0] for _ in range(400)])
    return children[~np.isin(children, [0.59, 0.61])]


@pytest.mark.parametrize(("arguments", "eta"), [((0.1,), 2.5), ((0.1, 10), 10)])
def test_sbx_has_the_published_spread_factor_about_the_midpoint(jvm, arguments, eta):
    crossover = JeneticsOperator("SimulatedBinaryCrossover", *arguments).build()
    children = np.concatenate([cross_near_midpoint(jvm, crossover) for _ in range(3)])
    beta = np.unique(np.abs(children - 0.6).round(12)) / 0.01

    def compute_cdf(b):
        return np.where(b <= 1, 0.5 * b ** (eta + 1), 1 - 0.5 / b ** (eta + 1))

    assert len(beta) > 40
    assert children.mean() == pytest.approx(0.6, abs=1e-3)
    assert stats.kstest(beta, compute_cdf).pvalue > 1e-3


def test_jenetics_sbx_still_needs_its_correction(jvm):
    children = cross_near_midpoint(jvm, jvm("io.jenetics.ext.SimulatedBinaryCrossover")(0.1))
    assert np.median(children) < 0.1


@pytest.mark.parametrize("scale", [1, 4e307])
def test_universal_sampling_gives_the_best_the_highest_probability(jvm, scale):
    fitnesses = np.array([3, 1, 4, 2]) * scale
    selector = get_paper_operators(selector="stochastic", direction="minimize").survivors
    selected = apply_selector(jvm, selector, fitnesses, 1000)
    selection_counts = [np.sum(selected == fitness) for fitness in fitnesses]
    assert selection_counts == pytest.approx([200, 400, 100, 300], abs=1)


@pytest.mark.parametrize(("offset", "scale"), [(0, 1), (1000, 1), (-1000, 1), (0, 4e307)])
def test_maximising_weights_by_the_distance_from_the_worst(jvm, offset, scale):
    fitnesses = offset - np.array([3, 1, 4, 2]) * scale
    selected = apply_selector(
        jvm, get_paper_operators(selector="stochastic").survivors, fitnesses, 600, "MAXIMUM"
    )
    selection_counts = [np.sum(selected == fitness) for fitness in fitnesses]
    assert selection_counts == pytest.approx([100, 300, 0, 200], abs=1)


def test_elitism_keeps_forty_survivors_and_twenty_parents(jvm):
    fitnesses = np.random.default_rng(0).permutation(100)
    assert apply_selector(jvm, get_paper_operators().survivors, fitnesses, 40).tolist() == list(
        range(40)
    )
    parents = apply_selector(jvm, get_paper_operators().offspring, fitnesses, 3020)
    assert parents[:20].tolist() == list(range(20))
    assert parents[20:].mean() == pytest.approx(24.5, abs=1.5)  # The best of three.
