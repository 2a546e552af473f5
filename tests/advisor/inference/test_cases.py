"""End-to-end tests, from an untidy table to the recommended candidates."""

import numpy as np
import openpyxl
import pandas as pd
import pytest

from surrevo import InputError, suggest
from surrevo.domain.trial import TrialStatus

pytestmark = pytest.mark.usefixtures("jvm")


def format_on_one_line(suggestions):
    return " ".join(repr(suggestions).split())


@pytest.fixture
def rng():
    return np.random.default_rng(0)


@pytest.fixture
def additives(tables):
    table = tables.make_table()
    table.insert(0, "additive", np.resize(["none", "LiCl", "KBr"], 40))
    table.insert(1, "amount", (5 + np.arange(40) * 7 % 20) * (table.additive != "none"))
    return table.assign(y=table.y + 0.3 * table.amount)


@pytest.fixture
def mixture(rng):
    p, q = rng.integers(30, 60, 60), rng.integers(10, 35, 60)
    y = 70 - 0.05 * (p - 45) ** 2 - 0.04 * (q - 20) ** 2 + rng.normal(0, 0.5, 60)
    return pd.DataFrame({"p": p, "q": q, "r": 100 - p - q, "y": y.round(1)})


@pytest.mark.parametrize(
    "formula", ["100 * y / b", "1.37 * y"], ids=["second result", "rescaled result"]
)
def test_column_derived_from_objective_is_not_a_parameter(tables, formula):
    table = tables.make_table()
    table.insert(2, "z", table.eval(formula).round(1))
    suggestions = suggest(table, maximize="y", accept=True)
    assert "z" not in suggestions.table
    assert suggestions.warnings[0].endswith("'z' as result.")
    assert "Not set by recipes: z" in format_on_one_line(suggestions)
    assert suggestions.table["y predicted"].max() < 85


@pytest.mark.parametrize("is_sorted", [False, True])
@pytest.mark.parametrize("heading", ["Reaction_No", "编号"])
def test_row_counter_is_not_a_parameter(tables, heading, is_sorted):
    table = (
        tables.make_table().sort_values("y", ignore_index=True)
        if is_sorted
        else tables.make_table()
    )
    table.insert(0, heading, range(1, 41))
    assert tables.get_default_answers(table) == (
        {} if heading == "Reaction_No" else {heading: "ignored"}
    )
    assert list(suggest(table, maximize="y", accept=True).table)[:3] == ["a", "b", "y predicted"]


def test_descriptors_match_their_level_in_candidates(tables):
    ligands = pd.DataFrame(
        {"ligand": list("KLMN"), "cone": [145, 170, 182, 194], "dipole": [2.1, 1.4, 0.6, 1.8]}
    )
    table = pd.concat([pd.concat([ligands] * 10, ignore_index=True), tables.make_table()], axis=1)
    candidates = suggest(table.assign(y=table.y + table.dipole), maximize="y").table
    assert len(candidates.merge(ligands)) == len(candidates) > 1


def test_product_column_is_derived_from_its_factors(tables):
    table = tables.make_table()
    table.insert(2, "dose", table.a * table.b)
    candidates = suggest(table, maximize="y").table
    np.testing.assert_allclose(candidates.dose, candidates.a * candidates.b, rtol=1e-3)


def test_dose_is_zero_for_absent_additive(additives):
    candidates = suggest(additives, maximize="y", fixed={"additive": "none"}).table
    assert set(candidates.amount) == {0}


def test_decimal_shift_is_reported_and_excluded(tables):
    table = tables.make_table()
    table.loc[(row := table.y.idxmin()), "y"] *= 10
    suggestions = suggest(table, maximize="y", explore=False)
    assert any(f"row {row + 1} (y" in warning for warning in suggestions.warnings)
    assert tables.compute_true_outcome(suggestions.table).max() > 78
    assert suggestions.best_measured.mean < 85


def test_sentinels_are_reported_and_excluded(tables):
    table = tables.make_table()
    table.loc[[1, 10, 31], "y"] = -999
    suggestions = suggest(table, minimize="y")
    assert any("rows 2 (y -999), 11 (y -999), 32 (y -999)" in text for text in suggestions.warnings)
    assert suggestions.table["y predicted"].min() > 10


def test_sum_constraint_is_inferred_despite_one_violation(mixture):
    mixture.loc[4, "p"] -= 18
    suggestions = suggest(mixture, maximize="y")
    np.testing.assert_allclose(suggestions.table.eval("p + q + r"), 100)
    assert any("row 5 " in warning for warning in suggestions.warnings)


@pytest.mark.parametrize("block_count", [1, 4], ids=["footer", "subtotals"])
def test_summary_rows_are_not_trials(tables, block_count):
    table = tables.make_table().assign(sample=[f"S{k}" for k in range(40)])[
        ["sample", "a", "b", "y"]
    ]
    parts = []
    for _, block in table.groupby(table.index * block_count // 40):
        statistics = block[["a", "b", "y"]].agg(["sum", "mean"]).round(2)
        parts += [block, statistics.assign(sample=["Razem", "Średnia"])]
    suggestions = suggest(pd.concat(parts, ignore_index=True), maximize="y")
    assert len(suggestions.model.data.numbers) == 40
    assert suggestions.table.a.max() <= 140


def test_unit_row_is_not_the_header(tables, tmp_path):
    rows = tables.make_table(15).set_axis(range(1, 16)).to_csv(header=False)
    (path := tmp_path / "runs.csv").write_text(f",a,b,y\nno.,degC,min,MPa\n{rows}")
    assert list(suggest(path, maximize="y").table)[:2] == ["a", "b"]


def test_left_censored_rows_are_best_when_minimizing(tables):
    table = tables.make_table()
    impurity = ((68 - table.y) / 20).round(2)
    suggestions = suggest(
        table.assign(y=impurity.astype(object).mask(impurity < 0.1, "<0.1")), minimize="y"
    )
    assert (impurity < 0.1).sum() > 3
    assert len(suggestions.model.data.get_observations("y").trial_numbers) == 40
    assert 0 <= suggestions.table["y predicted"][0] < 0.2
    assert tables.compute_true_outcome(suggestions.table)[0] > 66


def test_many_blanks_raise_a_question_unless_declared(tables):
    table = tables.make_table()
    table.insert(0, "slag", np.where(np.arange(40) % 5 < 3, np.nan, 20 + np.arange(40) * 7 % 50))
    with pytest.raises(InputError, match=r"(?s)'slag'.*24 of 40 rows.*--blank slag=0"):
        suggest(table, maximize="y")
    suggestions = suggest(table, maximize="y", blanks=0)
    assert len(suggestions.model.data.numbers) == 40
    assert "slag" in suggestions.table


def test_level_with_blank_dose_is_kept(additives):
    additives["amount"] = additives.amount.replace(0, np.nan)
    suggestions = suggest(additives, maximize="y", fixed={"additive": "none"})
    assert len(suggestions.model.data.numbers) == 40
    assert set(suggestions.table.amount) == {0}


@pytest.mark.parametrize("column", "BC", ids=["input", "result"])
def test_formulas_without_cached_values_are_rejected(tables, tmp_path, column):
    workbook = openpyxl.Workbook()
    for row in [["a", "b", "y"], *tables.make_table(12).to_numpy().tolist()]:
        workbook.active.append(row)
    for row in range(2, 14):
        workbook.active[f"{column}{row}"] = f"=A{row}/2"
    workbook.save(path := tmp_path / "runs.xlsx")
    with pytest.raises(InputError, match="no saved values"):
        suggest(path, maximize="y")


def test_zero_inflated_yield_is_predicted_within_0_and_100(tables):
    table = tables.make_table(80)
    table["yield"] = (4 * (table.pop("y") - 54)).clip(0, 98)
    intervals = suggest(table, maximize="yield").table[["yield lower", "yield upper"]]
    assert 0 <= intervals.min(axis=None) < intervals.max(axis=None) <= 100
    assert intervals["yield lower"][0] > 60


def test_declared_lower_bound_clips_predictions(rng):
    table = pd.DataFrame(rng.uniform(0, 4, (25, 2)).round(2), columns=["dose", "time"])
    table["impurity"] = (6.2 - table.dose - table.time).clip(0.02).round(2)
    bounds = {"dose": (0, 6), "impurity": (0, None)}
    candidates = suggest(table, minimize="impurity", bounds=bounds).table
    assert candidates["impurity lower"].min() >= 0


def test_binary_outcome_is_predicted_as_probability(tables):
    table = tables.make_table(60)
    candidates = suggest(table.assign(y=(table.y > 55) * 1), maximize="y").table
    assert 0.7 < candidates["y predicted"][0] <= candidates["y upper"].max() <= 1


def test_a_dilution_series_is_searched_on_a_log_scale():
    conc = np.outer(np.logspace(-3, 3, 7), [1, 3]).ravel()[:-1].round(3)
    table = pd.DataFrame({"conc": conc, "y": 90 * np.exp(-(np.log10(conc / 0.05) ** 2) / 2)})
    suggestions = suggest(table, maximize="y")
    assert 0.03 < suggestions.table.conc[0] < 0.08
    assert len(suggestions.model.data.numbers) == 13


def test_an_optimum_is_found_among_eight_decades(rng):
    table = pd.DataFrame({"conc": 10.0 ** rng.uniform(-9, -1, 60), "t": rng.integers(20, 80, 60)})
    table["y"] = 100 * np.exp(-((np.log10(table.conc) + 7) ** 2) / 1.5) + rng.normal(0, 2, 60)
    assert 4e-8 < suggest(table, maximize="y").table.conc[0] < 2.5e-7


def test_candidates_interpolate_between_design_levels():
    grid = pd.MultiIndex.from_product([[100, 150, 200], [10, 30, 50], [1, 3, 5]], names=list("abc"))
    table, formula = grid.to_frame(index=False), "90 - ((a-172)/9)**2 - ((b-39)/4)**2 - (c-4)**2"
    candidates = suggest(table.assign(y=table.eval(formula).round(1)), maximize="y").table
    assert candidates.eval(formula)[0] > 88 > table.eval(formula).max() + 8
    assert (candidates[["a", "b"]] % 1 == 0).all(axis=None)


def test_percent_cells_and_percent_constraints_agree(mixture):
    mixture[["p", "q", "r"]] = mixture[["p", "q", "r"]].astype(str) + "%"
    candidates = suggest(mixture, maximize="y", constraints=["r <= 20%"]).table
    assert 0.15 < candidates.r.max() <= 0.2 + 1e-9
    with pytest.raises(InputError, match="write 20%"):
        suggest(mixture, maximize="y", constraints=["r <= 20"])


def test_written_candidates_can_be_completed_and_appended(tables, tmp_path):
    table = tables.make_table(20)
    suggest(table, maximize="y", count=4).write(path := tmp_path / "next.csv")
    filled = pd.read_csv(path)
    filled.loc[:2, "y"] = tables.compute_true_outcome(filled).round(1)
    dataset = tables.load_dataset(pd.concat([table, filled], ignore_index=True))
    assert dataset.names == ["a", "b"]
    assert dataset.statuses[20:].tolist() == [TrialStatus.COMPLETED] * 3 + [TrialStatus.PENDING]
