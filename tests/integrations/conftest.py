import optuna
import pytest

from surrevo.integrations.optuna import SurrevoSampler


@pytest.fixture
def create_study():
    """Return a function that creates a study with a seeded sampler."""

    def create_seeded_study(seed=0, n_startup_trials=5, **options):
        sampler = SurrevoSampler(seed=seed, n_startup_trials=n_startup_trials)
        return optuna.create_study(sampler=sampler, **options)

    return create_seeded_study
