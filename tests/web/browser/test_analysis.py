"""What if, Progress and the printed report, in Chromium."""

import io
import re
import shutil
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from playwright.sync_api import expect
from pypdf import PdfReader

from surrevo import Campaign

pytestmark = pytest.mark.browser

TABLE = Path(__file__).parents[3] / "examples/simulated_coating.csv"
COMPONENTS = ["resin", "hardener", "filler"]
MARKUP = "<b>gloss</b>"


@pytest.fixture(scope="module")
def original_directory(jvm, tmp_path_factory):
    """A mixture and a category, with two goals, a requirement, and runs 41 to 43 under way."""
    table = pd.read_csv(TABLE)[:40]
    table[MARKUP] = 80 - table.filler / 2 + np.sin(table.minutes).round(1)
    options = {"maximize": ["hardness", MARKUP], "require": "hardness >= 55", "accept": True}
    directory = tmp_path_factory.mktemp("original") / "coat"
    Campaign.start(directory, table, **options).next(3)
    return directory


@pytest.fixture
def campaign(original_directory, library):
    return Campaign(shutil.copytree(original_directory, library / "coat"))


def open_screen(page, address, path):
    page.goto(f"{address}c/{path}")
    wait_until_idle(page)


def wait_until_idle(page):
    expect(page.locator("main [aria-busy=true]")).to_have_count(0)


def get_field(page, name):
    return page.get_by_role("textbox", name=name, exact=True)


def test_what_if_by_keyboard_and_mouse(campaign, page, address, device, check_layout):
    stored = campaign.rounds[-1].table.iloc[0]
    open_screen(page, address, "coat/what-if")
    row = page.get_by_role("group", name="hardness", exact=True)
    expect(row.locator(".value")).to_have_text(f"{stored['hardness predicted']:.1f}")
    expect(page.get_by_role("heading", name=MARKUP)).to_be_visible()
    curve = row.locator(".js-fill").last
    band = curve.get_attribute("d")
    check_layout("what-if")

    get_field(page, "resin").focus()
    page.keyboard.press("Tab")
    for _ in range(4):
        page.keyboard.press("ArrowLeft")
    expect(get_field(page, "resin")).to_have_value(str(stored.resin - 4))
    assert sum(float(get_field(page, name).input_value()) for name in COMPONENTS) == 100
    expect(curve).not_to_have_attribute("d", band)

    box = page.get_by_role("slider", name="temperature").bounding_box()
    page.mouse.move(box["x"] + 10, y := box["y"] + box["height"] / 2)
    page.mouse.down()
    page.mouse.move(box["x"] + box["width"] + 5, y, steps=12)
    page.mouse.up()
    expect(get_field(page, "temperature")).to_have_value("180")

    add_button, filler = page.get_by_role("button", name="Add as a run"), get_field(page, "filler")
    filler.fill("-6")
    filler.press("Enter")
    expect(page.get_by_role("alert")).to_contain_text("filler: -6 is outside")
    expect(filler).to_have_attribute("aria-invalid", "true")
    expect(add_button).to_be_disabled()
    check_layout("what-if-error")
    filler.fill("12")
    filler.press("Enter")
    expect(page.get_by_role("alert")).to_be_hidden()

    page.get_by_label("Horizontal axis").select_option("solvent")
    expect(page.locator("#map-plot .xtick text").first).to_have_text("acetone")
    get_field(page, "minutes").fill("35")
    add_button.dblclick()
    expect(page.get_by_text("Added as run 44.")).to_be_visible()
    wait_until_idle(page)
    added = campaign.runs.iloc[-1]
    assert added[["run", "filler", "temperature", "minutes"]].tolist() == [44, 12, 180, 35]


def test_progress_has_the_round_hover_and_a_choice_of_axes(
    campaign, page, address, device, check_layout
):
    open_screen(page, address, "coat/progress")
    expect(page.locator("#round thead th").first).to_have_text("Run 41 best bet")
    expect(page.locator("main")).not_to_contain_text(re.compile(r"[Rr]ecipe \d"))

    trade_off = page.locator("section", has=page.get_by_role("heading", name="The trade-off"))
    trade_off.get_by_label("Horizontal axis").focus()
    expect(trade_off.locator(".xtitle")).to_have_text("hardness")
    page.keyboard.press("ArrowDown")
    expect(trade_off.locator(".xtitle")).to_have_text(MARKUP)

    measurements = page.locator("#measurements")
    measurements.scroll_into_view_if_needed()
    measurements.get_by_label("Horizontal axis").select_option("run")
    measurements.locator(".scatterlayer .point").nth(6).hover(force=True)
    expect(measurements.locator(".hovertext")).to_contain_text("run 7")

    page.get_by_text("What each input does").press("Enter")
    expect(page.locator("details[open] .annotation-text", has_text="solvent").first).to_be_visible()
    check_layout("progress")


def test_report_is_offline_and_prints_every_recipe(jvm, library, page, address, tmp_path):
    rng = np.random.default_rng(0)
    levels = [f"Polyethylene glycol monomethyl ether {size}" for size in (350, 550, 2000)]
    names = [f"_additive {letter} in the second feed (g/L)" for letter in "ABCDEFG"]
    table = pd.DataFrame(rng.uniform(100, 999, (30, 7)).round(2), columns=names)
    table["grade"] = rng.choice(levels, 30)
    table["yield"] = table[names[0]] / 10 - table[names[1]] / 20 + rng.normal(size=30)
    campaign = Campaign.start(library / "Feed trial", table, maximize="yield", accept=True)
    runs = campaign.next(8).table.run
    open_screen(page, address, "Feed trial/progress")
    with page.expect_download() as download:
        page.get_by_role("link", name="Download this report").click()
    download.value.save_as(path := tmp_path / "report.html")

    requests = []
    page.on("request", lambda request: requests.append(request.url))
    page.goto(path.as_uri())
    cells = campaign.state.runs.cells
    for paper in ("A4", "Letter"):
        pages = PdfReader(io.BytesIO(page.pdf(format=paper))).pages
        text = re.sub(r"\s", "", "".join(each.extract_text() for each in pages))
        assert text.startswith("Feedtrial")
        for part in (runs[:4], runs[4:]):
            for name in [*names, "grade"]:
                assert "".join([name, *cells.loc[part, name]]).replace(" ", "") in text
        # These are in closed sections, and the last two are labels of plots.
        for expected in ("Held-outerror", "Inputsused", "distancetothenearestsetting", "…2000"):
            assert expected in text
    assert [url for url in requests if not url.startswith("data:")] == [path.as_uri()]
    expect(page.locator("details[open]")).to_have_count(0)
