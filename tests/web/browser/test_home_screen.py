"""Home, and quitting."""

from pathlib import Path

import pytest
from playwright.sync_api import expect

from surrevo import Campaign

pytestmark = pytest.mark.browser
TABLE = Path(__file__).parents[3] / "examples/simulated_coating.csv"
LONG_TITLE = "Cu/Zn ratio at 80°C, <b>R&D</b> उत्प्रेरक " + "x" * 70


def test_file_survives_an_error(page, library, check_layout):
    page.set_viewport_size({"width": 820, "height": 1100})
    Campaign.start(library / "Coating")
    check_layout("home-empty")
    page.get_by_label("Past experiments").set_input_files(TABLE)
    (name := page.get_by_label("Name of the campaign")).fill("coating")
    page.keyboard.press("Enter")
    expect(name).to_have_accessible_description("A campaign named 'coating' already exists")
    expect(name).to_be_focused()
    check_layout("home-error")
    name.fill(LONG_TITLE)
    page.keyboard.press("Enter")
    expect(page.get_by_role("heading", level=1)).to_have_text("What do you want to improve?")
    expect(page.locator("header .name")).to_have_text(LONG_TITLE)
    assert page.locator("header").bounding_box()["height"] <= 56
    check_layout("goal-long-title")


def test_rename_remove_and_undo_by_keyboard(page, device, library, check_layout):
    for index in range(8):
        Campaign.start(library / f"Series {index}")
    campaign = Campaign.start(library / "Coating", TABLE, maximize="hardness")
    page.reload()
    item = page.get_by_role("listitem", name="Coating")
    expect(item).to_contain_text("72.2best hardness")  # A run of 72.8 has a replicate of 71.2.
    item.get_by_role("button").press("Enter")
    page.keyboard.press("Tab")
    page.keyboard.insert_text(LONG_TITLE)
    check_layout("home-menu")
    page.keyboard.press("Enter")
    item = page.get_by_role("listitem", name=LONG_TITLE)
    item.get_by_role("button").press("Enter")
    item.get_by_role("button", name="Remove", exact=True).press("Enter")
    expect(page.get_by_role("status")).to_contain_text(f"“{LONG_TITLE}” is removed")
    expect(item).to_have_count(0)
    check_layout("home-removed")
    page.get_by_role("button", name="Undo").press("Enter")
    expect(item).to_be_visible()
    check_layout("home-many")
    assert campaign.title == LONG_TITLE


def test_example_opens_and_quit_stops_the_server(page, address, server, library, check_layout):
    page.get_by_role("button", name="Explore the example").click()
    expect(page.locator("header .name")).to_contain_text("simulated")
    page.goto(address)
    expect(page.get_by_role("listitem", name="simulated")).to_contain_text("Round 3")
    [directory] = library.iterdir()
    runs = Campaign(directory).runs
    passing = runs[runs["Pot life (min)"] >= 40].groupby("round")["Strength (MPa)"].max()
    assert passing[1] < passing[3]
    page.get_by_role("button", name="Quit").click()
    expect(page.get_by_role("heading")).to_have_text("surrevo has stopped")
    assert server.wait(60) == 0
    check_layout("closed")
