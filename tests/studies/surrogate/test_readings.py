"""Every reading under each of the open choices, and the reuse of stored results."""

from dataclasses import replace

import pandas as pd
import pytest

from surrevo.cli.main import main
from surrevo.errors import InputError
from surrevo.studies.surrogate import Readings, SurrogateStudy, load_results, run_study, runner
from surrevo.studies.surrogate.choices import GRID
from surrevo.studies.surrogate.training import Source
from surrevo.surrogate import MODES

SIZES = {"runs": 2, "dimension": 2, "rows": 20, "folds": 2, "population": 10, "generations": 4}
LEVELS = {"functions": ["rosenbrock"], "distributions": ["normal"], "fits": ["good"]}
STUDY = SurrogateStudy(**LEVELS, **SIZES, modes=["predicted", "density"], targets=5)
COMMAND = [
    *("reproduce", "surrogate", "--jobs=1", "--modes=predicted,density"),
    *(f"--{name}={size}" for name, size in SIZES.items()),
    *(f"--{name}={level}" for name, (level,) in LEVELS.items()),
]


def run_quietly(study, directory, **options):
    return run_study(study, directory, jobs=1, progress=False, **options)


@pytest.fixture(scope="module")
def directory(jvm, tmp_path_factory):
    out = tmp_path_factory.mktemp("readings")
    assert main([*COMMAND, "--targets=5", "--readings=5", "--thin", f"--out={out}"]) == 0
    return out


def test_command_writes_every_cell(directory):
    counts = pd.read_csv(directory / "readings.csv").query(
        "selector == 'all' and confidence == 0.95"
    )
    assert len(counts) == 8 * len(GRID)
    assert (counts["setups"] == 2 * 5).all()
    assert (directory / "figures/surrogate-readings.png").exists()
    assert "authors-both" in (directory / "report.html").read_text(encoding="utf-8")
    claims = pd.read_csv(directory / "claims.csv")
    assert "of 42," in claims["cells"][0]
    assert "not run" not in claims["cells"][0]


def test_fraction_of_targets_outside_the_data(directory):
    source = Source(STUDY, "rosenbrock", "normal")
    y = source.sample_table()[1]
    outside = (source.compute_targets(y) > y.max()).mean()
    results = load_results(directory)
    assert 0 < outside == results.targets_outside
    assert [part.targets_outside for part in results.readings] == [outside] * 2 + [0] * 4
    assert f"{outside:.0%} of the targets" in (directory / "report.html").read_text(
        encoding="utf-8"
    )


@pytest.mark.parametrize(
    ("changes", "repeated"),
    [
        ({"encodings": STUDY.encodings, "targets": STUDY.targets}, set()),
        ({"targets": 3, "fits": ["good"], "modes": ["density"]}, set()),
        ({"direction": "minimize"}, {"stochastic"}),
        ({"generations": 5}, {"elite", "stochastic"}),
        ({"modes": {"density": MODES["predicted"]}}, {"elite", "stochastic"}),
        ({"selectors": {"elite": "stochastic", "stochastic": "stochastic"}}, {"elite"}),
        ({"noise": 0.5}, {"elite", "stochastic", "training"}),
    ],
)
def test_reuse_skips_only_tasks_with_identical_results(
    directory, tmp_path, monkeypatch, changes, repeated
):
    study, executed = replace(STUDY, **{"encodings": ["real"], "targets": 2} | changes), set()
    expected = run_quietly(study, tmp_path / "alone")
    search, validate = runner.run_search, runner.compute_relative_rmse
    monkeypatch.setattr(
        runner, "run_search", lambda s: executed.add(s.search_id.selector) or search(s)
    )
    monkeypatch.setattr(
        runner, "compute_relative_rmse", lambda t: executed.add("training") or validate(t)
    )
    reusing = run_quietly(study, tmp_path / "reusing", reuse=[directory])
    assert reusing.runs.drop(columns="seconds").equals(expected.runs.drop(columns="seconds"))
    assert executed == repeated


def test_custom_mode_is_included_in_the_readings():
    study = replace(STUDY, modes={"mine": MODES["density"], "standard": MODES["standard"]})
    for part in Readings(without=["standard"]).plan_studies(study).values():
        assert {"mine", "predicted", "control"} <= part.fitness_modes.keys()
        assert "standard" not in part.fitness_modes


def test_quick_preset_shows_counts_and_no_verdict(directory, tmp_path, capsys):
    assert main([*COMMAND, f"--out={tmp_path}", f"--reuse={directory}"]) == 0
    printed = capsys.readouterr().out
    assert "too small to judge" in printed
    assert "losses" in printed
    assert "RQ 1" not in printed
    assert set(pd.read_csv(tmp_path / "claims.csv")["verdict"]) == {"too small to judge"}


def test_edited_table_is_kept_unless_forced(directory, tmp_path):
    run_quietly(STUDY, tmp_path, reuse=[directory])
    (tmp_path / "claims.csv").write_text("mine")
    with pytest.raises(InputError, match="force"):
        run_quietly(STUDY, tmp_path, readings=Readings())
    assert (tmp_path / "claims.csv").read_text() == "mine"
    assert not (tmp_path / "readings").exists()
    run_quietly(STUDY, tmp_path, force=True)
    assert "verdict" in (tmp_path / "claims.csv").read_text()
