"""Optuna's own tests of a sampler."""

import pytest
from optuna.testing import pytest_samplers

from surrevo.integrations.optuna import SurrevoSampler


@pytest.fixture
def create_sampler():
    return lambda: SurrevoSampler(seed=0)


class TestBasicSampler(pytest_samplers.BasicSamplerTestCase):
    @pytest.fixture
    def sampler(self, create_sampler):
        return create_sampler


class TestRelativeSampler(pytest_samplers.RelativeSamplerTestCase):
    # Its 36 pairs of distributions are slow, and `test_sample_relative_mixed` has the same checks.
    test_sample_relative_numerical = None

    @pytest.fixture
    def sampler(self, create_sampler):
        return create_sampler


class TestMultiObjectiveSampler(pytest_samplers.MultiObjectiveSamplerTestCase):
    @pytest.fixture
    def sampler(self, create_sampler):
        return create_sampler
