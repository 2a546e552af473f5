"""The examples and every Python block of the manual must run."""

import dataclasses
import importlib
import re
import runpy
import shlex
import shutil
from pathlib import Path

import pandas as pd
import pytest

import surrevo
from surrevo.cli.main import main

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]

TABLE_MAKER = "make_example_table.py"
LAB = "simulated_lab.py"
DRIVERS = sorted({path.name for path in (ROOT / "examples").glob("*.py")} - {TABLE_MAKER, LAB})


def find_python_blocks(page):
    return re.findall(r"^```python\n(.*?)^```", page.read_text(encoding="utf-8"), re.S | re.M)


@pytest.fixture
def working_directory(jvm, tmp_path, monkeypatch):
    shutil.copytree(ROOT / "examples", tmp_path / "examples")
    monkeypatch.chdir(tmp_path)
    return tmp_path


@pytest.mark.parametrize(
    "page", list(filter(find_python_blocks, PAGES)), ids=lambda page: page.name
)
def test_a_pages_code_runs(working_directory, page):
    namespace = {"__name__": "__main__"}
    for block in find_python_blocks(page):
        exec(compile(block, page.name, "exec"), namespace)


@pytest.mark.parametrize("name", DRIVERS)
def test_an_example_runs_and_prints_its_result(working_directory, name, capsys):
    runpy.run_path(f"examples/{name}", run_name="__main__")
    assert capsys.readouterr().out.strip()


@pytest.mark.parametrize("name", ["README.md", "docs/campaigns.md"])
def test_a_pages_campaign_runs(working_directory, name, capsys, monkeypatch):
    text = (ROOT / name).read_text(encoding="utf-8").replace("\\\n", " ")
    lines = re.findall(r"^(?:surrevo (?:design|suggest|predict)|python examples/sim).*", text, re.M)
    for program, *words in (shlex.split(line, comments=True) for line in lines):
        if program == "surrevo":
            assert main(words) == 0
        else:
            monkeypatch.setattr("sys.argv", words)
            runpy.run_path(words[0], run_name="__main__")
    assert "impurity predicted" in capsys.readouterr().out
    assert len(pd.read_csv("runs.csv").dropna(subset="yield")) >= 12


def test_the_example_table_is_what_its_script_makes(working_directory, monkeypatch):
    monkeypatch.setattr("sys.argv", [TABLE_MAKER, "made.csv"])
    runpy.run_path(f"examples/{TABLE_MAKER}", run_name="__main__")
    assert Path("made.csv").read_text() == Path("examples/simulated_coating.csv").read_text()


def list_anchors(page):
    """Return the anchors that GitHub generates for the headings of `page`."""
    text = re.sub(r"^```.*?^```", "", page.read_text(encoding="utf-8"), flags=re.S | re.M)
    headings = re.findall(r"^#+ (.+)", text, re.M)
    return [re.sub(r"[^\w -]", "", heading).lower().replace(" ", "-") for heading in headings]


def is_valid_link(page, link):
    path, _, anchor = link.partition("#")
    target = page.parent / path if path else page
    return target.exists() and (not anchor or anchor in list_anchors(target))


@pytest.mark.parametrize("page", [*PAGES, ROOT / "CHANGELOG.md"], ids=lambda page: page.name)
def test_links_point_to_existing_files_and_headings(page):
    prose = re.sub(r"(`+).*?\1", "", page.read_text(encoding="utf-8"), flags=re.S)
    links = re.findall(r"\]\((?!https?:)([^)]+)", prose)
    assert [link for link in links if not is_valid_link(page, link)] == []


def list_documented_names(subject=None):
    """Return the names in the code spans of api.md, or of its part about `subject`.

    That part is the section with `subject` as its heading, and the table rows that start with it.
    """
    text = (ROOT / "docs" / "api.md").read_text(encoding="utf-8")
    text = re.sub(r"^```.*?^```", "", text, flags=re.S | re.M)
    if subject:
        name = re.escape(subject)
        pattern = rf"^#+ `{name}`$(?s:.*?)(?=^#)|^\| (?:`\w+`, )?`{name}[`(].*"
        text = "\n".join(re.findall(pattern, text, re.M))
    return set(re.findall(r"\w+", " ".join(re.findall(r"`([^`]+)`", text))))


def test_api_page_lists_every_top_level_name():
    assert set(surrevo.__all__) - list_documented_names() == set()


@pytest.mark.parametrize("name", ["eda", "surrogate", "studies.eda", "studies.surrogate"])
def test_api_page_lists_every_name_of_a_module(name):
    module = importlib.import_module(f"surrevo.{name}")
    assert set(module.__all__) - list_documented_names(module.__name__) == set()


@pytest.mark.parametrize("name", [name for name in surrevo.__all__ if name[0].isupper()])
def test_api_page_lists_every_member_of_a_class(name):
    cls = getattr(surrevo, name)
    members = set(dir(cls))
    if dataclasses.is_dataclass(cls):
        members.update(field.name for field in dataclasses.fields(cls))
    if is_error := issubclass(cls, Exception):
        members = {*members, *vars(cls("message"))} - {*dir(Exception)}
    documented = list_documented_names(None if is_error else name)
    assert {member for member in members if not member.startswith("_")} - documented == set()
