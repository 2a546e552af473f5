"""Transfer learning from the source tasks in the `history` option."""

import itertools
import pickle

import numpy as np
import pandas as pd
import pytest
from sklearn.linear_model import Ridge

import surrevo
from surrevo import InputError
from surrevo.cli.main import main

LIGANDS = [f"L{k}" for k in range(10)]
GRID = pd.DataFrame(
    itertools.product(LIGANDS, ["THF", "DMF", "MeCN"], range(40, 121, 20)),
    columns=["ligand", "solvent", "temp"],
)
EFFECTS = dict(zip(LIGANDS, [0, 1, 0.5, 2, 0.2, 1.2, 0.8, 4, 1.5, 0.1], strict=True))
OPTIONS = {"maximize": "y", "inputs": list(GRID)}


def compute_true_outcome(frame):
    """Return the noise-free outcome, whose maximum is at ligand L7, solvent DMF and temp 100."""
    return (
        frame.ligand.map(EFFECTS) + 1.5 * (frame.solvent == "DMF") - ((frame.temp - 100) / 40) ** 2
    )


def simulate_trials(count, seed, candidates=GRID):
    rng = np.random.default_rng(seed)
    rows = candidates.sample(count, random_state=rng).reset_index(drop=True)
    return rows.assign(y=(compute_true_outcome(rows) + rng.normal(0, 0.2, count)).round(2))


TARGET_TABLE = simulate_trials(8, 0, GRID[GRID.ligand != "L7"])


SOURCE_TABLES = [simulate_trials(50, 1), simulate_trials(50, 2)]


def suggest_from_grid(table=TARGET_TABLE, **options):
    return surrevo.suggest(table, candidates=GRID, count=2, **OPTIONS | options)


def test_unobserved_level_that_is_best_in_source_tasks_is_exploited():
    assert suggest_from_grid(history=SOURCE_TABLES).table.loc[
        0, ["ligand", "solvent"]
    ].tolist() == ["L7", "DMF"]
    assert suggest_from_grid().table.ligand[0] != "L7"


def test_result_is_invariant_to_source_scale_order_and_spelling(tmp_path):
    first = (
        SOURCE_TABLES[0]
        .assign(y=SOURCE_TABLES[0].y / 8 + 3)
        .rename(columns={"y": "Y (%)", "temp": "Temp (°C)"})
    )
    first.iloc[::-1, ::-1].to_csv(tmp_path / "first.csv", sep=";", decimal=",", index=False)
    second = surrevo.fit(SOURCE_TABLES[1].assign(ligand=SOURCE_TABLES[1].ligand.str.lower()), "y")
    actual, expected = (
        suggest_from_grid(history=history).table
        for history in ([second, tmp_path / "first.csv"], SOURCE_TABLES)
    )
    assert actual[list(GRID)].equals(expected[list(GRID)])
    assert actual["y predicted"].tolist() == pytest.approx(
        expected["y predicted"].tolist(), abs=0.1
    )


def test_transfer_keeps_direction_for_negated_outcome():
    negated = [source.assign(y=-source.y) for source in SOURCE_TABLES]
    table = suggest_from_grid(
        TARGET_TABLE.assign(y=-TARGET_TABLE.y), history=negated, maximize=None, minimize="y"
    ).table
    assert table.ligand[0] == "L7"


def test_source_trials_do_not_count_as_observed(jvm):
    without_history, result = (
        surrevo.suggest(TARGET_TABLE, history=history, **OPTIONS) for history in ([], SOURCE_TABLES)
    )
    assert result.best_measured == without_history.best_measured
    assert set(result.table.ligand) <= set(TARGET_TABLE.ligand)
    best = SOURCE_TABLES[0].nlargest(3, "y")
    assert "measured" not in set(result.model.predict(best)["support"])
    assert len(
        suggest_from_grid(history=SOURCE_TABLES).table.merge(pd.concat(SOURCE_TABLES)[list(GRID)])
    )


@pytest.mark.parametrize("row_count", [1, 2, 4])
def test_history_allows_few_trials_with_warning(jvm, row_count, tmp_path):
    result = surrevo.suggest(TARGET_TABLE[:row_count], maximize="y", history=SOURCE_TABLES)
    first = result.table.iloc[0]
    assert first.ligand == "L7"
    assert first["y lower"] < compute_true_outcome(result.table)[0] < first["y upper"]
    assert not result.quality.beats_mean
    assert "rest on the earlier campaigns" in result.warnings[0]
    result.report(tmp_path / "report.html")
    with pytest.raises(InputError, match="it takes 5"):
        surrevo.suggest(TARGET_TABLE[:row_count], maximize="y")


def test_single_trial_inherits_mixture_sum_from_source(jvm):
    components = np.random.default_rng(0).multinomial(100, [0.3, 0.3, 0.4], 31)
    table = pd.DataFrame(components, columns=list("abc")).eval("y = a + 2 * b + 3 * c + a * b / 50")
    batch = surrevo.suggest(table[:1], maximize="y", history=table[1:]).table
    assert (batch.a + batch.b + batch.c).tolist() == [100] * 5


def test_single_trial_does_not_turn_second_outcome_into_parameter():
    def add_conversion(table):
        return table.assign(conversion=table.y * 3 + 40 + table.index % 2)[
            [*GRID, "conversion", "y"]
        ]

    setup = surrevo.draft(
        add_conversion(TARGET_TABLE[:1]), maximize="y", history=add_conversion(SOURCE_TABLES[0])
    )
    assert setup.roles["conversion"] == "result"


def test_source_agreement_is_reported_and_used_by_model():
    rng = np.random.default_rng(0)
    history = [
        SOURCE_TABLES[0],
        SOURCE_TABLES[1].assign(y=-SOURCE_TABLES[1].y),
        SOURCE_TABLES[1].assign(y=rng.normal(size=50)),
    ]
    result = suggest_from_grid(simulate_trials(45, 3), history=history)
    verdicts = result.history.set_index("campaign")["verdict"].sort_index()
    assert verdicts.tolist() == ["agrees", "disagrees", "unrelated"]
    assert "agrees: campaign 1 (+0.9" in str(result)
    assert suggest_from_grid(simulate_trials(25, 3), history=history[1]).table.ligand[0] == "L7"


def test_each_outcome_uses_source_tasks_that_measure_it():
    target = TARGET_TABLE.assign(z=TARGET_TABLE.temp + np.arange(8))
    history = [
        SOURCE_TABLES[0],
        SOURCE_TABLES[1].assign(z=SOURCE_TABLES[1].temp + SOURCE_TABLES[1].y).drop(columns="y"),
    ]
    result = suggest_from_grid(target, history=history, require="z <= 130")
    assert result.history[["campaign", "result"]].to_numpy().tolist() == [
        ["campaign 1", "y"],
        ["campaign 2", "z"],
    ]
    assert "campaign 1: no column matches z." in result.notes


def test_history_directory_is_read_and_mismatches_are_reported(tmp_path, capsys):
    TARGET_TABLE.to_csv(tmp_path / "own.csv", index=False)
    TARGET_TABLE[:6].to_csv(tmp_path / "own backup.csv", index=False)
    SOURCE_TABLES[0].rename(columns={"solvent": "medium"}).to_excel(
        tmp_path / "a.xlsx", index=False
    )
    surrevo.fit(SOURCE_TABLES[1], "y").save(tmp_path / "b.json")
    GRID.to_csv(tmp_path / "grid.csv", index=False)
    command = ["suggest", str(tmp_path / "own.csv"), "--maximize=y", f"--history={tmp_path}"]
    assert main([*command, f"--candidates={tmp_path / 'grid.csv'}", "--yes"]) == 0
    text = capsys.readouterr().out
    assert "a.xlsx: no column matches solvent; its other columns are medium." in text
    assert "own backup.csv is not used: it has this table's rows." in text
    assert "own.csv" not in text
    assert "b.json (+" in text
    assert main([*command, "--yes", f"--out={tmp_path / 'a.xlsx'}", "--force"]) == 2
    assert "is an input" in capsys.readouterr().err


def test_source_column_with_different_unit_is_not_matched():
    target, source = (
        TARGET_TABLE.assign(temp=TARGET_TABLE.temp.map("{} C".format)),
        SOURCE_TABLES[0],
    )
    model = surrevo.fit(
        target, "y", history=source.assign(temp=(source.temp + 273).map("{} K".format))
    )
    assert "temp is in K, and here it is in C" in " ".join(model.data.decisions)


def test_modified_source_file_is_reloaded(tmp_path):
    path = tmp_path / "old.csv"
    for sign, ligand in (1, "L7"), (-1, "L0"):
        SOURCE_TABLES[0].assign(y=sign * SOURCE_TABLES[0].y).to_csv(path, index=False)
        assert (suggest_from_grid(TARGET_TABLE[:1], history=path).table.ligand[0] == "L7") == (
            ligand == "L7"
        )


def test_saved_model_pickle_and_setup_preserve_history(tmp_path):
    SOURCE_TABLES[0].to_csv(tmp_path / "old.csv", index=False)
    surrevo.draft(TARGET_TABLE, history=tmp_path / "old.csv", **OPTIONS).save(
        tmp_path / "setup.toml"
    )
    assert 'history = ["old.csv"]' in (tmp_path / "setup.toml").read_text()
    expected = suggest_from_grid(setup=tmp_path / "setup.toml")
    expected.model.save(tmp_path / "model.json")
    (tmp_path / "old.csv").unlink()
    reloaded = surrevo.load(tmp_path / "model.json").suggest(maximize="y", candidates=GRID, count=2)
    for actual in reloaded, pickle.loads(pickle.dumps(expected)):
        assert actual.table.equals(expected.table)
        assert actual.history.equals(expected.history)


def test_half_of_initial_design_is_warm_started():
    levels = {name: GRID[name].unique() for name in GRID}
    design = surrevo.design(levels=levels, maximize="y", history=SOURCE_TABLES, count=8)
    assert design["y"].isna().all()
    assert not design.duplicated().any()
    assert (compute_true_outcome(design)[:4] > compute_true_outcome(GRID).quantile(0.9)).all()
    assert design.ligand[4:].nunique() >= 3
    with pytest.raises(InputError, match="needs a goal"):
        surrevo.design(levels=levels, results="y", history=SOURCE_TABLES)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        (
            {"history": SOURCE_TABLES[0].rename(columns={"y": "yield"})},
            "campaign 1: it has none of the res",
        ),
        (
            {"history": SOURCE_TABLES[0].set_axis(list("abcy"), axis=1)},
            "none of the inputs, 'ligand'",
        ),
        ({"history": "missing.csv"}, "missing.csv: No such file"),
        ({"history": 3}, "history takes tables"),
        ({"history": SOURCE_TABLES[:1] * 101}, "the limit is 100"),
        ({"history": SOURCE_TABLES, "model": Ridge()}, "cannot use history"),
        ({"history": SOURCE_TABLES, "method": "density"}, "cannot use history"),
    ],
)
def test_invalid_history_raises_input_error(options, message):
    with pytest.raises(InputError, match=message):
        suggest_from_grid(**options)


@pytest.mark.parametrize("extra", [{"temp": 80}, {"solvent": "THF"}])
def test_single_trial_inherits_sum_from_source_with_missing_column(jvm, extra):
    components = np.random.default_rng(0).multinomial(100, [0.3, 0.3, 0.4], 31)
    table = pd.DataFrame(components, columns=list("abc")).eval("y = a + 2 * b + 3 * c + a * b / 50")
    target = table[:1].assign(**extra)[[*extra, *table]]
    batch = surrevo.suggest(target, maximize="y", history=table[1:]).table
    assert (batch.a + batch.b + batch.c).tolist() == [100] * 5


def test_single_trial_ignores_disjoint_source_range_and_source_constants(jvm):
    history = [
        source.assign(temp=source.temp + 273, substrate=name, scale=scale)
        for source, name, scale in zip(SOURCE_TABLES, "PQ", (1, 50), strict=True)
    ]
    target = TARGET_TABLE[:1].assign(substrate="R", scale=5)
    inputs = [*GRID, "substrate", "scale"]
    result = surrevo.suggest(target, maximize="y", inputs=inputs, history=history)
    assert len(result.table[["temp", "substrate", "scale"]].merge(target)) == 5
    assert "temp 313 to 393, far from yours" in str(result)
