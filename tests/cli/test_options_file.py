"""A campaign's options file, with values of any type and with all that `suggest` takes."""

import json

import pandas as pd
import pytest

from surrevo.cli.main import main
from surrevo.config.options import SuggestKeywords

LIMITS = 'bounds = {temp = [20, 90], time = [1, 9]}\nlevels = {base = ["DBU", "KOH"]}\n'
ARBITRARY_VALUES = [
    '"no"',
    "3",
    "1.5",
    "true",
    "[[1]]",
    "{temp = {a = 1}}",
    "[{a = 1}]",
    "2024-01-01",
    "nan",
]


@pytest.fixture
def run_command(jvm, tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    rows = [(20 + 7 * k, 1 + k * 4 % 9, ["DBU", "KOH"][k % 2]) for k in range(10)]
    runs = pd.DataFrame(rows, columns=["temp", "time", "base"])
    runs.assign(waste=runs.time**2 / 9, conv=runs.temp + runs.time).to_csv("runs.csv", index=False)

    def run_command(command, text):
        (tmp_path / "options.toml").write_text(text)
        status = main([*command.split(), "--options", "options.toml"])
        return status, *capsys.readouterr()

    return run_command


@pytest.mark.parametrize("key", sorted(SuggestKeywords.__annotations__.keys() - {"model"}))
def test_value_of_any_type_succeeds_or_prints_one_error_line(run_command, key):
    base_options = {
        "maximize": '"conv"',
        "results": '"waste"',
        "count": "1",
        "explore": "false",
        "accept": "true",
    }
    for value in ARBITRARY_VALUES:
        text = "\n".join(
            f"{name} = {literal}" for name, literal in (base_options | {key: value}).items()
        )
        for command, limits in ("suggest runs.csv", ""), ("design", LIMITS):
            suffix = "" if f"{key} =" in limits else limits
            status, _, error = run_command(command, f"{text}\n{suffix}")
            assert (status, error.count("\n")) in [(0, 0), (2, 1)]


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ('explore = "no"', "explore must be true or false"),
        ('keep_sums = "false"', "keep_sums must be true or false"),
        ("encoding = 3", "encoding is a name"),
        (f"fixed = {'[' * 5000}{']' * 5000}", "options.toml"),
    ],
    ids=lambda text: text[:12],
)
def test_error_names_the_invalid_option(run_command, line, message):
    status, _, error = run_command(
        "suggest runs.csv", f'maximize = "conv"\nresults = "waste"\n{line}'
    )
    assert (status, message in error) == (2, True)


@pytest.mark.parametrize(
    "options",
    [
        {"constraints": ["waste <= 5", "base != KOH or temp <= 60"]},
        {"cost": "2 * time + temp", "constraints": "cost <= 70", "require": "Waste <= 5"},
        {"require": ["CONV >= 40", "waste <= 5"], "constraints": "te <= 60", "explore": False},
    ],
)
def test_design_accepts_options_file_of_suggest(run_command, options):
    text = "".join(f"{key} = {json.dumps(value)}\n" for key, value in options.items())
    text = f'maximize = "conv"\n{text}{LIMITS}'
    assert run_command("suggest runs.csv", text)[0] == 0
    assert run_command("design --out first.csv", text)[0] == 0
    design = pd.read_csv("first.csv").rename(columns=str.lower)
    assert list(design) == ["temp", "time", "base", "conv", "waste"]
    assert design.query("base == 'KOH'").temp.max() <= 68


def test_design_omits_file_formulas_with_undeclared_inputs(run_command):
    text = LIMITS + 'derived = {rate = "temp / time", dose = "mass / time", twice = "2 * dose"}'
    status, output, _ = run_command("design", text)
    assert (status, output.splitlines()[0]) == (0, "temp,time,base,rate")
    status, _, error = run_command("design --derived load=mass/temp", text)
    assert (status, "no column 'mass'" in error) == (2, True)
