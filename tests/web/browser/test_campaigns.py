"""Whole campaigns, worked through on the screen alone."""

from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from playwright.sync_api import expect

pytestmark = pytest.mark.browser
TABLE = Path(__file__).parents[3] / "examples/simulated_coating.csv"


def click_and_navigate(page, name, role="button"):
    with page.expect_navigation():
        page.get_by_role(role, name=name, exact=True).click()


def get_textbox(parent, name):
    return parent.get_by_role("textbox", name=name, exact=True)


def plan_round(page, number):
    """Return the settings of the new runs, as the grid shows them."""
    page.locator("#grid[data-ready]").wait_for()
    page.get_by_role("button", name=f"Plan round {number}").click()
    expect(page.get_by_role("heading", level=1)).to_contain_text("waiting for results")
    expect(page.locator(".open .result.tabulator-range-selected")).to_be_visible()
    rows = page.locator(".tabulator-row.open").all()
    return [row.locator(".input").all_inner_texts() for row in rows]


def paste_results(page, results):
    text = pd.DataFrame(results).round(2).to_csv(sep="\t", header=False, index=False)
    page.evaluate("text => navigator.clipboard.writeText(text)", text)
    page.keyboard.press("Control+v")
    expect(page.get_by_role("heading", level=1)).to_contain_text("Ready for round")


def test_mixture_from_nothing_on_a_tablet(page, check_layout):
    page.set_viewport_size({"width": 820, "height": 1100})
    page.get_by_label("Name of the campaign").fill("Lip balm: wax/oil")
    click_and_navigate(page, "Start")
    page.get_by_role("button", name="Add an input").click()
    for row, name in zip(
        page.locator("#inputs .column").all(), ["Wax", "Oil", "Butter"], strict=True
    ):
        get_textbox(row, "Name").fill(name)
    get_textbox(page.locator("#results"), "Name").fill("Glide")
    page.get_by_role("button", name="Add a result").click()
    result = page.locator("#results .column").last
    get_textbox(result, "Name").fill("Melting point (°C)")
    result.get_by_role("combobox", name="Goal").select_option(label="No goal")
    get_textbox(result, "Must be at least").fill("50")
    page.get_by_role("button", name="Add a mixture").click()
    for name in ("Wax", "Oil", "Butter"):
        page.get_by_role("checkbox", name=name, exact=True).check()
    page.get_by_role("radio", name="Response surface").check()
    check_layout("balm-setup")
    click_and_navigate(page, "Save the setup")
    check_layout("balm-empty")

    rng = np.random.default_rng(0)
    for number in (1, 2):
        wax, oil, butter = np.array(plan_round(page, number), float).T / 100
        assert wax + oil + butter == pytest.approx(1)
        check_layout(f"balm-round-{number}")
        results = [2 * wax + 7 * oil + 5 * butter + 8 * oil * butter, 30 + 40 * wax + 6 * butter]
        paste_results(page, np.transpose(results) + rng.normal(0, 0.1, (len(wax), 2)))
    assert 0.4 < wax[0] < 0.55
    click_and_navigate(page, "Progress", "link")
    expect(page.get_by_text("is held back by the requirement")).to_be_visible()
    check_layout("balm-progress")


def test_workbook_to_report_on_a_laptop(page, tmp_path, check_layout):
    pd.read_csv(TABLE).to_excel(workbook := tmp_path / "Coating.xlsx", index=False, startrow=1)
    page.get_by_label("Past experiments").set_input_files(workbook)
    click_and_navigate(page, "Start")
    page.get_by_label("Goal for hardness").select_option(label="As high as possible")
    check_layout("coating-goal")
    click_and_navigate(page, "Continue")
    get_textbox(page.get_by_role("group", name="hardness"), "Must be at least").fill("65")
    check_layout("coating-setup")
    click_and_navigate(page, "Save the setup")
    assert len(plan_round(page, 1)) == 5
    page.keyboard.type("74.5\n")
    expect(page.locator(".best .result")).to_contain_text("74.5")
    check_layout("coating-runs")
    click_and_navigate(page, "Progress", "link")
    expect(page.get_by_text("Clear effects on hardness")).to_be_visible()
    check_layout("coating-progress")
    with page.expect_download() as download:
        page.get_by_role("link", name="Download this report").click()
    assert "<title>Coating" in download.value.path().read_text(encoding="utf-8")
    click_and_navigate(page, "What if", "link")
    get_textbox(page, "temperature").fill("100")
    page.keyboard.press("Enter")
    page.get_by_role("button", name="Add as a run").click()
    expect(page.get_by_text("run 156")).to_be_visible()
    check_layout("coating-what-if")
    click_and_navigate(page, "Runs", "link")
    expect(page.locator('[data-run="156"]')).to_contain_text("100")
    click_and_navigate(page, "surrevo", "link")
    expect(page.get_by_text("74.5")).to_be_visible()
    check_layout("coating-home")
