"""Flags and form fields derive from the declaration of each option."""

import argparse
import importlib
import shlex
import subprocess
import sys
from pathlib import Path
from typing import Annotated, Any, TypedDict

import pytest

from surrevo import Campaign
from surrevo.cli.main import COMMANDS, Parser
from surrevo.cli.options import add_option_flags, parse_flags
from surrevo.config.option_spec import Option, OptionKind, get_options
from surrevo.config.options import OPTIONS, CampaignKeywords, ReadKeywords
from surrevo.web import setup_form
from surrevo.web.app import create_app
from surrevo.web.from_fields import parse_global_fields, parse_setup_form
from surrevo.web.to_fields import format_option_fields

FLAG_CASES = {
    "sheet": ("--sheet Runs", "Runs"),
    "header": ("--no-header", False),
    "decimal": ("--decimal ,", ","),
    "encoding": ("--encoding cp850", "cp850"),
    "bounds": ("--bounds a=1:2 --bounds 'b (pH=7)=:5'", {"a": ["1", "2"], "b (pH=7)": [None, "5"]}),
    "levels": ("""--levels 'c=C=O, "1,4-dioxane"'""", {"c": ["C=O", "1,4-dioxane"]}),
    "integers": ("--integer a --integer b", ["a", "b"]),
    "results": ("--result z", ["z"]),
    "seed": ("--seed 3", 3),
    "history": ("--history old.csv", ["old.csv"]),
    "properties": ("--properties c=k=1.csv", {"c": "k=1.csv"}),
    "derived": ("--derived 'd=a / b'", {"d": "a / b"}),
    "categories": ("--category c", ["c"]),
    "nuisance": ("--nuisance n", ["n"]),
    "log_scale": ("--log-scale a", ["a"]),
    "accept": ("--yes", True),
    "inputs": ("--input a --in b", ["a", "b"]),
    "settable": ("--settable a", ["a"]),
    "measured": ("--measured z", ["z"]),
    "ignore": ("--ignore n", ["n"]),
    "time": ("--time n", ["n"]),
    "errors": ("--error y=z", {"y": "z"}),
    "words": ("--word gel=failed", {"gel": "failed"}),
    "blanks": ("--blank a=0", {"a": "0"}),
    "trust": ("--trust 3,4 --trust 7", [3, 4, 7]),
    "leave_out": ("--leave-out 5", [5]),
    "maximize": ("--maximize y", ["y"]),
    "minimize": ("--minimize z", ["z"]),
    "cost": ("--cost 2*a", "2*a"),
    "target": ("--target y=5", {"y": "5"}),
    "require": ("--require y>=2", ["y>=2"]),
    "fixed": ("--fix c=C=O", {"c": "C=O"}),
    "steps": ("--step a=0.5", {"a": "0.5"}),
    "constraints": ("--constraint a<=b", ["a<=b"]),
    "same": ("--same c", ["c"]),
    "tolerance": ("--tolerance a=5%", {"a": "5%"}),
    "candidates": ("--candidates list.csv", Path("list.csv")),
    "explore": ("--no-explore", False),
    "min_chance": ("--min-chance 90%", "90%"),
    "method": ("--method density", "density"),
    "count": ("--count 4", 4),
    "keep_sums": ("--no-sums", False),
    "kind": ("--kind quadratic", "quadratic"),
    "repeats": ("--repeats 2", 2),
    "center": ("--center 1", 1),
    "batches": ("--batches 2", 2),
}
COLUMN_ROLES = {"a": "number", "c": "category", "y": "result", "n": "nuisance", "d": "derived"}
FORM_CASES = {
    "sheet": "Runs",
    "header": False,
    "decimal": ",",
    "encoding": "cp850",
    "bounds": {"a": [1, 2.5], "y": ["", 100], "n": ["5%", "9%"]},
    "levels": {"a": [1, 2], "c": ["1", "C=O"]},
    "integers": ["a", "d"],
    "seed": 0,
    "derived": {"d": "2"},
    "categories": ["c", "n"],
    "log_scale": ["a"],
    "time": ["n"],
    "errors": {"y": "2"},
    "blanks": {"a": 0, "c": "drop"},
    "trust": [3, 4],
    "leave_out": [{"row": 4, "column": "a", "value": 850}, 5],
    "rules": ["a + d = 1"],
    "soft_rules": ["a <= 9", "d <= 9"],
    "assumed_limits": {"y": [0, ""]},
    "cost": "2 * a",
    "target": {"y": 5},
    "fixed": {"a": 0, "c": "1"},
    "steps": {"a": 0.5},
    "constraints": ["a <= d"],
    "same": ["a", "c"],
    "tolerance": {"a": "5%"},
    "explore": False,
    "min_chance": "90%",
    "method": "density",
    "count": 4,
    "keep_sums": False,
    "kind": "quadratic",
    "repeats": 2,
    "center": 1,
    "batches": 2,
}
NEW_OPTION_CASES = [
    # The kind, the flag's arguments and their value, the form's values and their value.
    (OptionKind.COLUMNS, "a", ["a"], {"0.new_option": "on"}, ["a"]),
    (OptionKind.TEXTS, "a<b", ["a<b"], {"new_option": "a<b\r\nb<c"}, ["a<b", "b<c"]),
    (OptionKind.ROWS, "1,2", [1, 2], {"new_option": "1, 2"}, [1, 2]),
    (OptionKind.VALUE_BY_COLUMN, "a=1", {"a": "1"}, {"0.new_option": "1,5"}, {"a": 1.5}),
    (
        OptionKind.RANGE_BY_COLUMN,
        "a=1:",
        {"a": ["1", None]},
        {"0.new_option_low": "1", "0.new_option_high": "2"},
        {"a": [1, 2]},
    ),
    (
        OptionKind.LIST_BY_COLUMN,
        "a=1,2",
        {"a": ["1", "2"]},
        {"0.new_option": "1\n2"},
        {"a": [1, 2]},
    ),
    (OptionKind.MAPPING, "k=v", {"k": "v"}, {"new_option": "k = v"}, {"k": "v"}),
    (OptionKind.SOURCE, "t.csv", Path("t.csv"), {"new_option": ""}, None),
    (OptionKind.SOURCES, "t.csv", ["t.csv"], {"new_option": ""}, None),
    (OptionKind.TEXT, "text", "text", {"new_option": "text"}, "text"),
    (OptionKind.INTEGER, "3", 3, {"new_option": "3"}, 3),
    (OptionKind.BOOLEAN, "", True, {"new_option": "yes"}, True),
]


def declare_option(kind, **metadata):
    class ExtendedKeywords(TypedDict, total=False):
        new_option: Annotated[Any, Option(kind, "a 100% new option", **metadata)]

    return ExtendedKeywords


def parse_command_line(keywords, command_line):
    parser = Parser()
    add_option_flags(parser, keywords)
    return parse_flags(parser.parse_args(shlex.split(command_line)), keywords)


def build_command_parser(command):
    parser = Parser()
    importlib.import_module(f"surrevo.cli.{command}").add_arguments(parser)
    return parser


@pytest.fixture(scope="module")
def client(tmp_path_factory):
    directory = tmp_path_factory.mktemp("campaigns")
    Campaign.start(directory / "empty")
    return create_app(directory, "key").test_client()


def test_cases_cover_every_option_and_kind():
    assert FLAG_CASES.keys() == {keyword for keyword, option in OPTIONS.items() if option.flag}
    assert FORM_CASES.keys() == {
        keyword for keyword, option in OPTIONS.items() if option.form and not option.kind.is_source
    }
    assert {case[0] for case in NEW_OPTION_CASES} == set(OptionKind) - {OptionKind.OBJECT}


@pytest.mark.parametrize("keyword", FLAG_CASES)
def test_flag_parses_to_keyword(keyword):
    command_line, expected = FLAG_CASES[keyword]
    assert OPTIONS[keyword].flag in command_line.replace("--no-header", "--header").split()
    assert parse_command_line(CampaignKeywords, command_line) == {keyword: expected}


def test_blank_flag_accepts_a_scalar():
    assert parse_command_line(CampaignKeywords, "--blank drop") == {"blanks": "drop"}


@pytest.mark.parametrize("keyword", FORM_CASES)
def test_option_round_trips_through_form(keyword):
    options = {keyword: FORM_CASES[keyword]}
    if keyword in get_options(ReadKeywords):
        fields = setup_form.list_read_fields()
        assert parse_global_fields(fields, format_option_fields(fields, options, [])) == options
        return
    values = format_option_fields(setup_form.list_setup_fields(), options, list(COLUMN_ROLES))
    for index, (name, role) in enumerate(COLUMN_ROLES.items()):
        values |= {f"{index}.name": name, f"{index}.role": role, f"{index}.goal": "target"}
    previous = options if keyword == "leave_out" else {}
    assert parse_setup_form(values, previous)[keyword] == FORM_CASES[keyword]


@pytest.mark.parametrize(
    ("kind", "arguments", "flag_value", "form_values", "form_value"), NEW_OPTION_CASES
)
def test_new_option_gets_flag_and_field(
    client, monkeypatch, kind, arguments, flag_value, form_values, form_value
):
    keywords, parser = declare_option(kind), argparse.ArgumentParser()
    add_option_flags(parser, keywords)
    assert "a 100% new option" in parser.format_help()
    command_line = f"--new-option {arguments}"
    assert parse_command_line(keywords, command_line) == {"new_option": flag_value}

    monkeypatch.setattr(setup_form, "OPTIONS", {**OPTIONS, **get_options(keywords)})
    page = client.get("/key/c/empty/setup").text
    assert "A 100% new option" in page
    for name in form_values:
        assert f'name="{name}"' in page
    options = parse_setup_form({"0.name": "a", "0.role": "number"} | form_values, {})
    assert options.get("new_option") == form_value
    values = format_option_fields(setup_form.list_setup_fields(), options, ["a"])
    assert parse_setup_form({"0.name": "a", "0.role": "number"} | values, {}) == options


@pytest.mark.parametrize(
    ("default", "flag", "text"), [(True, "--no-new-option", ""), (False, "--new-option", "on")]
)
def test_new_boolean_option_negates_its_default(monkeypatch, default, flag, text):
    keywords = declare_option(OptionKind.BOOLEAN, default=default)
    assert parse_command_line(keywords, flag) == {"new_option": not default}
    monkeypatch.setattr(setup_form, "OPTIONS", get_options(keywords))
    assert parse_setup_form({"new_option": text}, {}) == {"new_option": not default}


def test_object_option_has_no_flag_or_field():
    [option] = get_options(declare_option(OptionKind.OBJECT)).values()
    assert (option.flag, option.form) == (None, None)


@pytest.mark.parametrize("command", ["design", "draft", "start", "suggest"])
def test_command_with_bounds_has_integer_and_derived_flags(command):
    assert {"--bounds", "--integer", "--derived"} <= {
        *build_command_parser(command).format_help().split()
    }


def test_help_imports_neither_numpy_nor_pandas():
    script = f"""
import contextlib, sys
from surrevo.cli.main import main
for command in {[[], *([name] for name in COMMANDS)]}:
    with contextlib.suppress(SystemExit):
        main([*command, "--help"])
    assert not {{"numpy", "pandas"}} & sys.modules.keys(), command
"""
    subprocess.run([sys.executable, "-c", script], check=True, stdout=subprocess.DEVNULL)
