"""A campaign's directory, `runs.csv` or export, as history or as the trial table."""

import codecs

import numpy as np
import pandas as pd
import pytest

import surrevo
from surrevo import Campaign, InputError
from surrevo.advisor.history import list_directory_sources, list_history_files, read_history
from surrevo.advisor.loading.matching import TargetSchema
from surrevo.advisor.pipeline import InferredTable
from surrevo.domain.trial import TrialStatus

OPTIONS = {"maximize": ["y", "z"], "inputs": ["a", "b"]}
DROPPED_RUN, COMPLETE_FAILED_RUN, PARTIAL_FAILED_RUN = 1, 2, 3


def simulate_trials(seed):
    frame = pd.DataFrame(np.random.default_rng(seed).uniform(1, 9, (14, 2)), columns=["a", "b"])
    return frame.assign(y=frame.a + frame.b**2 / 9, z=frame.a * frame.b).round(3)


def create_campaign(directory, seed=1):
    trials = simulate_trials(seed)
    trials.loc[PARTIAL_FAILED_RUN - 1, "z"] = np.nan
    campaign = Campaign.start(directory, trials, **OPTIONS)
    campaign.record(DROPPED_RUN, status="dropped")
    for run in (COMPLETE_FAILED_RUN, PARTIAL_FAILED_RUN):
        campaign.record(run, status="failed")
    return campaign


def load_dataset(source, **options):
    return InferredTable.read(source, OPTIONS | options).load()[0]


def read_sources(*history):
    return read_history(history, TargetSchema.from_dataset(load_dataset(simulate_trials(0))))


def get_observed_values(dataset):
    return {name: sorted(dataset.get_observations(name).y) for name in ("y", "z")}


def get_expected_values():
    trials = simulate_trials(1)
    return {"y": sorted(trials.y[2:]), "z": sorted(trials.z[3:])}


@pytest.fixture
def campaign(tmp_path):
    return create_campaign(tmp_path / "spring")


@pytest.fixture(params=["runs.csv", "bom", ".csv", ".tsv", ".xlsx", "frame", "reordered"])
def run_table(request, campaign, tmp_path):
    runs_path = campaign.directory.path / "runs.csv"
    match request.param:
        case "runs.csv":
            return runs_path
        case "bom":
            content = runs_path.read_bytes().removeprefix(codecs.BOM_UTF8)
            (path := tmp_path / "bom.csv").write_bytes(codecs.BOM_UTF8 + content)
            return path
        case "frame":
            return campaign.runs
        case "reordered":
            runs = campaign.runs.assign(status=campaign.runs.status.str.title())
            runs = runs.rename(columns={"status": "STATUS", "run": "Run"})
            return runs[["a", "b", "purpose", "STATUS", "y", "z", "round", "Run"]]
    campaign.write(path := tmp_path / f"export{request.param}")
    return path


def test_history_applies_the_statuses(run_table):
    (loaded,), _ = read_sources(run_table)
    assert get_observed_values(loaded.dataset) == get_expected_values()


def test_trial_table_has_the_trials_of_its_campaign(campaign, run_table):
    actual, expected = load_dataset(run_table), campaign.state.infer().load()[0]
    assert get_observed_values(actual) == get_observed_values(expected) == get_expected_values()
    assert actual.get_status_mask(TrialStatus.FAILED).sum() == 2
    assert actual.statuses.tolist() == expected.statuses.tolist()


def test_fit_reports_the_dropped_rows(campaign):
    dataset = surrevo.fit(campaign.runs, ["y", "z"], settable=["a", "b"]).data
    assert get_observed_values(dataset) == get_expected_values()
    assert "Not used, for the status 'dropped': row 1." in dataset.decisions


def test_run_columns_are_parameters_only_if_declared(campaign):
    runs = campaign.runs.assign(round=[1] * 7 + [2] * 7, purpose=["explore", "best bet"] * 7)
    setup = surrevo.draft(runs, maximize=["y", "z"])
    assert (list(setup.columns("input")), setup.questions) == (["a", "b"], ())
    assert surrevo.draft(runs, maximize=["y", "z"], nuisance="round").roles["round"] == "nuisance"


@pytest.mark.parametrize("keyword", ["leave_out", "trust"])
def test_option_may_name_a_dropped_row(campaign, keyword):
    dataset = load_dataset(campaign.runs, **{keyword: [DROPPED_RUN]})
    assert get_observed_values(dataset) == get_expected_values()


def test_status_column_of_another_table_is_not_applied(campaign):
    (loaded,), _ = read_sources(campaign.runs.drop(columns="purpose"))
    assert get_observed_values(loaded.dataset)["y"] == sorted(simulate_trials(1).y)


def test_censored_outcome_of_a_failed_run_is_not_used(campaign):
    runs = campaign.runs.astype({"y": object, "z": object})
    runs.loc[COMPLETE_FAILED_RUN - 1, ["y", "z"]] = ["<1", "trace"]
    dataset = load_dataset(runs)
    assert get_observed_values(dataset) == get_expected_values()
    assert not dataset.censoring.any()


def test_table_of_only_dropped_runs_is_rejected(campaign):
    with pytest.raises(InputError, match="every run has the status 'dropped'"):
        read_sources(campaign.runs.assign(status="dropped"))


def test_campaign_directory_stands_for_its_runs(campaign):
    directory = campaign.directory.path
    campaign.write(directory / "export.xlsx")
    simulate_trials(2).to_csv(directory / "other.csv", index=False)
    assert list_history_files([directory]) == [directory / "runs.csv"]
    (loaded,), remarks = read_sources(directory)
    assert get_observed_values(loaded.dataset) == get_expected_values()
    assert remarks == [
        "spring: not used: run, round, status, purpose, note.",
        "spring: 1 dropped run not used.",
    ]


def test_directory_gives_its_tables_and_its_child_campaigns(campaign, tmp_path):
    create_campaign(tmp_path / "autumn", seed=2)
    (tmp_path / "plain").mkdir()
    for name in ("loose.csv", "plain/runs.csv"):
        simulate_trials(3).to_csv(tmp_path / name, index=False)
    expected_files = ["autumn/runs.csv", "loose.csv", "spring/runs.csv"]
    assert list_directory_sources(tmp_path) == [tmp_path / name for name in expected_files]
    names = {loaded.task.name for loaded in read_sources(tmp_path)[0]}
    assert names == {"autumn", "loose.csv", "spring"}


def test_campaigns_of_the_same_name_are_distinguished_by_their_parents(tmp_path):
    directories = [tmp_path / year / "spring" for year in ("2025", "2026")]
    for seed, directory in enumerate(directories, 1):
        directory.parent.mkdir()
        create_campaign(directory, seed)
    names = {loaded.task.name for loaded in read_sources(*directories)[0]}
    assert names == {"2025/spring", "2026/spring"}
