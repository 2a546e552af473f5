import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from surrevo.jvm.runtime import to_java_array

units = st.lists(st.floats(0, 1), min_size=6, max_size=6)
layouts = st.sampled_from([1, 2, 3, 6])


def decode(encoding, genotype, dim):
    unit = to_java_array(np.zeros(dim))
    encoding.decode(genotype, unit)
    return np.array(unit)


def encode_bits(encoding, unit):
    return np.array([bool(gene.bit()) for gene in encoding.encode(to_java_array([unit])).get(0)])


@given(units, layouts, st.sampled_from([8, 16, 32]), st.booleans())
def test_binary_round_trip_is_the_nearest_level(jvm, unit, layout, bits, gray):
    encoding = jvm("surrevo.BinaryEncoding")(layout, bits, gray)
    genotype = encoding.encode(to_java_array(unit))
    assert (genotype.length(), genotype.geneCount()) == (6 // layout, 6 * bits)
    assert decode(encoding, genotype, 6) == pytest.approx(unit, abs=0.50001 / (2**bits - 1))


@given(units, layouts)
def test_real_round_trip_is_exact(jvm, unit, layout):
    encoding = jvm("surrevo.RealEncoding")(layout, 0.0)
    assert decode(encoding, encoding.encode(to_java_array(unit)), 6).tolist() == unit


@given(st.integers(0, 2**16 - 2) | st.sampled_from([2**k - 1 for k in range(16)]))
def test_gray_neighbours_are_one_bit_apart(jvm, level):
    gray = jvm("surrevo.BinaryEncoding")(1, 16, True)
    assert (encode_bits(gray, level / 65535) != encode_bits(gray, (level + 1) / 65535)).sum() == 1


@given(st.integers(0, 2**16 - 1))
def test_bit_encoding_is_the_unsigned_binary_number(jvm, level):
    bits = encode_bits(jvm("surrevo.BinaryEncoding")(1, 16, False), level / 65535)
    assert bits @ 2 ** np.arange(16) == level


def test_random_genotypes_fill_the_cube_evenly(jvm):
    encoding = jvm("surrevo.BinaryEncoding")(3, 32, True)
    template = encoding.encode(to_java_array(np.zeros(3)))
    registry = jvm("io.jenetics.util.RandomRegistry")
    registry.random(jvm("java.util.SplittableRandom")(0))
    points = np.array([decode(encoding, template.newInstance(), 3) for _ in range(2000)])
    registry.reset()
    assert (
        pytest.approx(np.tile([0.1, 0.5, 0.9], (3, 1)), abs=0.05)
        == np.quantile(points, [0.1, 0.5, 0.9], axis=0).T
    )
