"""Descriptors of categorical levels, from the `properties` option."""

import numpy as np
import pandas as pd
import pytest

import surrevo
from surrevo import InputError
from surrevo.cli.main import main

RNG = np.random.default_rng(0)
LIGANDS = pd.DataFrame(
    {"name": [f"L{k}" for k in range(24)], "cone": RNG.permutation(24) * 3.0 + 120}
)
LIGANDS["charge"] = RNG.normal(size=24).round(2)
EFFECTS = -(((LIGANDS.set_index("name").cone - 165) / 20) ** 2)
UNOBSERVED_POINTS = pd.DataFrame({"ligand": LIGANDS.name[12:], "temp": 0.5})


def simulate_screening(effects):
    rng, observed_levels = np.random.default_rng(1), np.resize(effects.index[:12], 36)
    table = pd.DataFrame({"ligand": observed_levels, "temp": rng.random(36).round(2)})
    return table.assign(y=table.ligand.map(effects) + table.temp + rng.normal(0, 0.05, 36))


def predict_unobserved_levels(properties, effects=EFFECTS):
    model = surrevo.fit(simulate_screening(effects), "y", properties={"ligand": properties})
    return model.predict(UNOBSERVED_POINTS)


def test_unobserved_level_is_predicted_from_descriptors():
    predicted = predict_unobserved_levels(LIGANDS)["y predicted"].to_numpy()
    assert np.corrcoef(predicted, EFFECTS[12:])[0, 1] > 0.95


def test_prediction_is_invariant_to_property_table_format_and_order(tmp_path):
    LIGANDS[::-1][["name", "charge", "cone"]].to_csv(tmp_path / "p.csv", index=False, sep=";")
    expected = predict_unobserved_levels(LIGANDS)
    for properties in tmp_path / "p.csv", LIGANDS.set_index("name").rename_axis(None):
        pd.testing.assert_frame_equal(predict_unobserved_levels(properties), expected)


def test_hundreds_of_descriptors_are_supported():
    rng = np.random.default_rng(0)
    latent = np.column_stack([LIGANDS.cone / 20, LIGANDS.charge / 2])
    descriptors = pd.DataFrame(latent @ rng.normal(size=(2, 400)) + rng.normal(0, 0.2, (24, 400)))
    predicted = predict_unobserved_levels(descriptors.add_prefix("d").set_axis(LIGANDS.name))[
        "y predicted"
    ].to_numpy()
    assert np.corrcoef(predicted, EFFECTS[12:])[0, 1] > 0.8


def test_uninformative_descriptors_keep_level_effects_and_interval_coverage():
    effects = pd.Series(np.random.default_rng(2).normal(size=24), LIGANDS.name)
    assert (
        surrevo.fit(
            simulate_screening(effects), "y", properties={"ligand": LIGANDS}
        ).quality.explained
        > 0.9
    )
    predicted = predict_unobserved_levels(LIGANDS, effects).set_axis(UNOBSERVED_POINTS.ligand)
    assert (effects[12:] + 0.5).between(predicted["y lower"], predicted["y upper"]).mean() > 0.7


def test_unobserved_levels_are_proposed_from_saved_model_without_candidates(jvm, tmp_path, capsys):
    table = simulate_screening(EFFECTS.sort_values())
    table.to_csv(tmp_path / "runs.csv", index=False)
    LIGANDS.to_csv(tmp_path / "ligands.csv", index=False)
    command = [str(tmp_path / "runs.csv"), f"--properties=lig={tmp_path / 'ligands.csv'}"]
    assert main(["suggest", *command, "--maximize=y", f"--save-model={tmp_path / 'm.json'}"]) == 0
    assert "12 levels of ligand are still untried" in capsys.readouterr().out
    batch = surrevo.load(tmp_path / "m.json").suggest(maximize="y").table
    assert (~batch.ligand.isin(table.ligand)).sum() >= 3
    assert EFFECTS[batch.ligand].max() > -0.1


def test_ranks_define_ordinal_levels():
    ranks = {"off": 0, "low": 1, "medium": 2, "high": 3, "full": 4}
    table = pd.DataFrame(
        {"stirring": ["off", "low", "high", "full"] * 4, "time": np.arange(16) % 5}
    )
    table["y"] = 10 * table.stirring.map(ranks) ** 0.8 + table.time
    rows = pd.DataFrame({"stirring": list(ranks), "time": 2})
    predicted = surrevo.fit(table, "y", properties={"stirring": ranks}).predict(rows)
    assert predicted["y predicted"].is_monotonic_increasing


def test_smiles_give_similar_molecules_similar_predictions():
    chains = ["C" * k for k in range(3, 9)]
    smiles = [
        molecule for chain in chains for molecule in (f"{chain}O", f"c1ccccc1P({chain})c1ccccc1")
    ]
    smiles += [
        molecule
        for chain in chains
        for molecule in (f"CC({chain})O", f"c1ccccc1P({chain})c1ccc(C)cc1")
    ]
    effects = pd.Series([0.0, 2.0] * 12, LIGANDS.name)
    predicted = predict_unobserved_levels(
        pd.DataFrame({"name": LIGANDS.name, "SMILES": smiles}), effects
    )
    assert predicted["y predicted"][1::2].min() > predicted["y predicted"][::2].max() + 0.5


@pytest.mark.parametrize(
    ("properties", "message"),
    [
        (LIGANDS[1:], "no row for 'L0'"),
        (pd.concat([LIGANDS, LIGANDS[:1]]), "'L0' has more than one row"),
        (LIGANDS[["name"]].assign(cone=1), "numbers that vary"),
        (LIGANDS[["name"]].assign(smiles="C(("), "no valid SMILES"),
        (pd.DataFrame({"name": [f"L{k}" for k in range(1001)], "a": 1}), "1,000 levels"),
        ("missing.csv", "No such file"),
    ],
)
def test_invalid_properties_raise_input_error(properties, message):
    with pytest.raises(InputError, match=f"in the properties of 'ligand': .*{message}"):
        predict_unobserved_levels(properties)


def test_enantiomers_differ_and_identical_structures_are_rejected():
    table = pd.DataFrame({"ligand": ["R", "S"] * 4, "temp": range(8), "y": [1, 5, 2, 6] * 2})
    options = {"inputs": ["ligand", "temp"]}
    smiles = pd.DataFrame({"ligand": ["R", "S"], "smiles": ["C[C@H](N)CO", "C[C@@H](N)CO"]})
    predicted = surrevo.fit(table, "y", properties={"ligand": smiles}, **options).predict(table)
    assert predicted["y predicted"][1] > predicted["y predicted"][0] + 2
    with pytest.raises(InputError, match="the same fingerprint"):
        surrevo.fit(table, "y", properties={"ligand": smiles.assign(smiles="CCO")}, **options)


def fit_alcohol_series(smiles):
    table = pd.DataFrame({"alcohol": [f"A{k}" for k in range(len(smiles))], "smiles": smiles})
    trials = table[["alcohol"]].assign(y=range(len(smiles)))[::2]
    return surrevo.fit(trials, "y", properties={"alcohol": table}), table[["alcohol"]]


def test_homologues_are_ordered_and_a_saved_model_needs_no_fingerprints(tmp_path, monkeypatch):
    model, levels = fit_alcohol_series(["C" * k + "O" for k in range(6, 19)])
    predicted = model.predict(levels)["y predicted"]
    assert predicted[1::2].tolist() == pytest.approx(range(1, 13, 2), abs=1)
    model.save(tmp_path / "model.json")
    monkeypatch.delattr("surrevo.advisor.loading.descriptors.compute_fingerprints")
    loaded = surrevo.load(tmp_path / "model.json")
    assert loaded.predict(levels)["y predicted"].tolist() == pytest.approx(predicted.tolist())


@pytest.mark.parametrize(
    ("text", "message"),
    [("CC O", "no valid SMILES"), ("CCOé", "no valid SMILES"), (None, "'A12' has no SMILES")],
)
def test_truncated_or_blank_smiles_is_rejected(text, message):
    with pytest.raises(InputError, match=message):
        fit_alcohol_series([*("C" * k + "O" for k in range(6, 18)), text])


def test_smiles_are_case_sensitive_and_none_is_the_empty_molecule():
    smiles = ["c1ccccc1O", "C1CCCCC1O", "none", *("C" * k + "O" for k in range(1, 9))] + [
        "CCCCO"
    ] * 4
    descriptors = fit_alcohol_series(smiles)[0].data.descriptors["alcohol"]
    assert len(np.unique(descriptors, axis=0)) == len({*smiles})


def test_design_does_not_overwrite_properties_file(tmp_path, capsys):
    (path := tmp_path / "ligands.csv").write_text(text := "ligand,size\nA,1\nB,2\nC,4\n")
    options = ["--properties", f"ligand={path}", "--bounds", "t=0:9", "--out", str(path)]
    assert main(["design", *options, "--force"]) == 2
    assert path.name in capsys.readouterr().err
    assert path.read_text() == text
