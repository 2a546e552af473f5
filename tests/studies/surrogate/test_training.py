from itertools import chain

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.optimize import differential_evolution, rosen

from surrevo.jvm.operators import ENCODINGS
from surrevo.studies.surrogate import FUNCTIONS, SurrogateStudy
from surrevo.studies.surrogate.training import Source, choose_candidate


def create_source(distribution="uniform", **changes):
    return Source(SurrogateStudy(**changes), "weighted-sphere", distribution)


def test_paper_preset_is_the_full_grid():
    assert SurrogateStudy.preset("paper").total_runs == 7200 * 10 * 6


def test_rosenbrock_matches_scipy():
    x = np.random.default_rng(0).normal(size=(5, 10))
    assert FUNCTIONS["rosenbrock"].function(x) == pytest.approx(rosen(x.T))


@pytest.mark.parametrize("name", FUNCTIONS)
def test_value_range_bounds_the_function_on_the_box(name):
    benchmark = FUNCTIONS[name]
    highest = differential_evolution(
        lambda x: -benchmark.function(x.T),
        [benchmark.bounds] * 2,
        vectorized=True,
        updating="deferred",
        popsize=100,
        polish=False,
        tol=1e-6,
        rng=0,
    )
    low, high = benchmark.value_range(2)
    assert 0.99 * high < -highest.fun <= high * (1 + 1e-9)
    assert benchmark.function(np.array([[0.0, 0], [1, 1]])).min() == pytest.approx(low, abs=1e-12)


@pytest.mark.parametrize(("distribution", "sd"), [("uniform", 3**-0.5), ("normal", 1 / 3)])
def test_coverage_scales_the_inputs_and_noise_is_added_to_the_outputs(distribution, sd):
    x, y = create_source(distribution, coverage=0.5).sample_table()
    truth = FUNCTIONS["weighted-sphere"].function(x)
    assert x.shape == (1000, 10)
    assert np.abs(x).max() <= 2.56
    assert x.std() == pytest.approx(2.56 * sd, rel=0.03)
    assert (y - truth).std() == pytest.approx(0.05 * truth.std(), rel=0.1)


def test_targets_span_the_box_or_the_data_whatever_the_coverage():
    y = np.array([100.0, 110.0])
    assert create_source().compute_targets(y).max() > 1200
    assert (
        create_source(targets=10).compute_targets(y).tolist()
        == create_source().compute_targets(y)[:10].tolist()
    )
    assert (
        create_source(coverage=0.5).compute_targets(y).tolist()
        == create_source().compute_targets(y).tolist()
    )
    assert create_source(target_rule="data").compute_targets(y) == pytest.approx(105, abs=5)


@given(st.integers(1, 20), st.sets(st.sampled_from(ENCODINGS), min_size=1))
def test_thinning_partitions_the_targets_by_encoding_and_by_fit(targets, encodings):
    study = SurrogateStudy(targets=targets, encodings=encodings, thinned=["density"])
    indices = [[study.get_target_indices("density", f, e) for e in encodings] for f in study.fits]
    assert all(sorted(chain(*row)) == list(range(targets)) for row in indices)
    if len(encodings) == 3:
        assert all(
            sorted(chain(*column)) == list(range(targets)) for column in zip(*indices, strict=True)
        )


def test_each_level_of_fit_selects_its_candidate():
    errors = [1.2, 0.55, 0.2, 0.99, 0.7]
    assert [choose_candidate(errors, fit) for fit in ("good", "average", "bad")] == [2, 1, 3]


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"functions": ["sphere"]}, "weighted-sphere"),
        ({"modes": []}, "at least one"),
        ({"direction": "up"}, "maximize"),
        ({"target_rule": "box"}, "function, data"),
        ({"thinned": ["control"]}, "thinned"),
        ({"runs": 1}, "runs"),
        ({"coverage": 0}, "coverage"),
        ({"rows": 6000}, "5,000"),
        ({"targets": 10**6}, "the limit is"),
        ({"mode_targets": {"other": 1}}, "mode_targets"),
    ],
)
def test_invalid_settings_are_rejected_with_their_cause(changes, message):
    with pytest.raises(ValueError, match=message):
        SurrogateStudy(**changes)
