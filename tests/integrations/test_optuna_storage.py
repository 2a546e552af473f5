"""Seeds, pickles, resumed studies and parallel workers."""

import pickle

import optuna
import pytest
from optuna.distributions import FloatDistribution, IntDistribution
from optuna.storages import JournalStorage
from optuna.storages.journal import JournalFileBackend
from scipy.spatial.distance import pdist

from surrevo.integrations.optuna import SurrevoSampler
from surrevo.integrations.optuna import sampler as sampler_module

SQUARE = {"x": FloatDistribution(0, 1), "y": FloatDistribution(0, 1)}
GRID = {"x": IntDistribution(0, 4), "y": IntDistribution(0, 2)}


def compute_loss(x, y):
    return (x - 0.3) ** 2 + (y - 0.6) ** 2


def suggest_grid_point(trial):
    return {"x": trial.suggest_int("x", 0, 4), "y": trial.suggest_int("y", 0, 2)}


def run_trials(study, count, distributions=SQUARE):
    """Return the points of `count` new, completed trials."""
    points = []
    for _ in range(count):
        trial = study.ask(distributions)
        study.tell(trial, compute_loss(**trial.params))
        points.append(tuple(trial.params.values()))
    return points


def test_the_seed_determines_the_trials(create_study):
    first, repeated, other = (run_trials(create_study(seed), 7) for seed in (1, 1, 2))
    assert first == repeated
    assert set(first[:5]).isdisjoint(other)
    assert run_trials(create_study(None), 1) != run_trials(create_study(None), 1)


def test_a_pickled_study_continues_identically(create_study):
    run_trials(study := create_study(), 8)
    reloaded = pickle.loads(pickle.dumps(study))
    assert run_trials(reloaded, 2) == run_trials(study, 2)


def test_a_reused_sampler_carries_nothing_over(create_study):
    expected = run_trials(first := create_study(study_name="same"), 8)
    assert run_trials(optuna.create_study(sampler=first.sampler, study_name="same"), 8) == expected


def test_a_stored_study_resumes_with_its_running_trials(create_study):
    storage = optuna.storages.RDBStorage("sqlite:///:memory:")
    study = create_study(storage=storage, study_name="stored")
    points = run_trials(study, 6, GRID)
    # This trial has requested only x, so its y is known only from the stored proposal.
    (running := study.ask()).suggest_int("x", 0, 4)
    resumed = optuna.load_study(
        study_name="stored", storage=storage, sampler=SurrevoSampler(seed=0)
    )
    points += run_trials(resumed, 8, GRID)
    points.append((running.params["x"], running.suggest_int("y", 0, 2)))
    storage.remove_session()
    storage.engine.dispose()
    assert len(set(points)) == 15


@pytest.mark.parametrize("completed_count", [0, 8])
def test_a_batch_has_distinct_points(create_study, completed_count):
    run_trials(study := create_study(), completed_count)
    points = [[*study.ask(SQUARE).params.values()] for _ in range(5)]
    assert pdist(points).min() > 0.01


def test_threads_do_not_repeat_points(create_study):
    def objective(trial):
        return compute_loss(**suggest_grid_point(trial))

    run_trials(study := create_study(), 1, GRID)
    study.optimize(objective, n_trials=14, n_jobs=4)
    assert len({tuple(trial.params.values()) for trial in study.trials}) == 15


@pytest.mark.parametrize(("completed_count", "is_first_older"), [(2, True), (8, True), (8, False)])
def test_workers_that_propose_simultaneously_do_not_repeat_a_point(
    create_study, tmp_path, monkeypatch, completed_count, is_first_older
):
    def open_storage():
        return JournalStorage(JournalFileBackend(str(tmp_path / "journal.log")))

    first = create_study(storage=open_storage(), study_name="shared")
    second = create_study(storage=open_storage(), study_name="shared", load_if_exists=True)
    run_trials(first, completed_count, GRID)
    studies = [first, second] if is_first_older else [second, first]
    trials = {study: study.ask() for study in studies}
    write_proposal, points = sampler_module.write_proposal, []

    def write_after_second_worker(study, trial, proposal):
        monkeypatch.undo()
        points.append(suggest_grid_point(trials[second]))
        assert points[0] == proposal.values
        write_proposal(study, trial, proposal)

    monkeypatch.setattr(sampler_module, "write_proposal", write_after_second_worker)
    assert suggest_grid_point(trials[first]) != points[0]
