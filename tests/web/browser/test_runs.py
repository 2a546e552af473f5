"""The Runs screen in Chromium."""

import io

import numpy as np
import pandas as pd
import pytest
from playwright.sync_api import expect
from pypdf import PdfReader

from surrevo import Campaign

pytestmark = pytest.mark.browser
MARKUP = "<img src=x onerror=alert(1)>"


@pytest.fixture
def campaign(library):
    options = {
        "bounds": {"Temp (°C)": (40, 120), "pH\\%22": (4, 9)},
        "levels": {"Salt": ["P", "Q"]},
    }
    campaign = Campaign.start(library / "Brine", maximize="Yield", minimize="Haze", **options)
    campaign.next(24)
    return campaign


@pytest.fixture
def open_runs(page, address):
    def open_page(name="Brine"):
        page.goto(f"{address}c/{name}/")
        page.locator("#grid[data-ready]").wait_for()

    return open_page


def locate_cell(page, run, index):
    return page.locator(f'[data-run="{run}"] [tabulator-field="cells.{index}.text"]')


def paste_text(page, text):
    page.evaluate("text => navigator.clipboard.writeText(text)", text)
    page.keyboard.press("Control+v")


def wait_for_save(page):
    expect(page.locator("#save-status")).to_have_text("All saved")


def test_typing_moves_as_in_a_spreadsheet_and_saves(
    campaign, page, open_runs, device, check_layout
):
    open_runs()
    check_layout("runs-design")
    page.keyboard.press("Tab")
    for run in range(1, 25):
        page.keyboard.type(f"{run},")
        if run == 12:  # The grid is redrawn while a cell is half typed.
            page.set_viewport_size(page.viewport_size | {"height": 700})
            wait_for_save(page)
        page.keyboard.type("5")
        page.keyboard.press("Enter")
    expect(locate_cell(page, 24, 4)).to_be_in_viewport(ratio=0.9)
    expect(page.get_by_role("columnheader", name="Haze")).to_be_in_viewport()
    page.keyboard.press("ArrowLeft")
    page.keyboard.type("99")
    page.keyboard.press("Escape")
    wait_for_save(page)
    assert campaign.runs.Haze.tolist() == [run + 0.5 for run in range(1, 25)]
    assert campaign.runs.Yield.isna().all()
    expect(page.get_by_role("heading", level=1)).to_have_text("24 runs are incomplete")
    check_layout("runs-incomplete")


def test_pasted_block_fills_cells_and_is_one_change(
    campaign, page, open_runs, device, check_layout
):
    open_runs()
    paste_text(page, '61.5\t2\t\t"two\nlines"\r\n7l.5\t3\tfailed\t=1+1\r\n63\t4\t\t\r\n')
    expect(page.get_by_role("alert")).to_contain_text("Run 2, Yield is not saved")
    expect(locate_cell(page, 2, 3)).to_have_text("7l.5")
    check_layout("runs-refused")
    runs = campaign.runs[:3]
    assert (runs.Haze.tolist(), runs.Yield.dropna().tolist()) == ([2, 3, 4], [61.5, 63])
    assert (runs.status[1], runs.note[:2].tolist()) == ("failed", ["two\nlines", "=1+1"])
    page.get_by_role("button", name="Discard").click()

    locate_cell(page, 1, 4).click()
    locate_cell(page, 2, 6).click(modifiers=["Shift"])
    page.keyboard.press("Control+c")
    copied = page.evaluate("navigator.clipboard.readText()")
    assert copied == '2\tdone\t"two\nlines"\n3\tfailed\t\'=1+1'
    page.keyboard.press("Control+z")
    expect(locate_cell(page, 1, 3)).to_have_text("")
    assert campaign.runs.Haze.isna().all()
    page.keyboard.press("Control+y")
    expect(locate_cell(page, 1, 3)).to_have_text("61.5")
    page.keyboard.press("Delete")
    wait_for_save(page)
    assert campaign.runs.Haze[:3].isna().tolist() == [True, True, False]

    locate_cell(page, 24, 3).click()
    paste_text(page, "1\n2\n")
    expect(page.get_by_role("alert")).to_contain_text("Nothing was pasted")


def test_round_shows_predictions_and_keeps_what_is_typed_meanwhile(
    campaign, page, open_runs, check_layout
):
    runs = campaign.runs
    yields = (90 - (runs["Temp (°C)"] - 95) ** 2 / 50).round(1)
    open_runs()
    paste_text(
        page, pd.concat([yields, 100 - yields], axis=1).to_csv(sep="\t", header=False, index=False)
    )
    expect(page.locator(".best")).to_have_attribute("data-run", str(yields.idxmax() + 1))
    held = []
    page.route("**/runs/plan", lambda route: held.append(route))
    with page.expect_request("**/runs/plan"):
        page.get_by_role("button", name="Plan round 2").click()
    locate_cell(page, 1, 6).click()
    page.keyboard.type("first")
    page.keyboard.press("Enter")
    page.keyboard.type("sec")
    held[0].continue_()
    expect(page.get_by_role("heading", level=1)).to_have_text("5 runs are waiting for results")
    page.keyboard.type("ond")
    page.keyboard.press("Enter")
    wait_for_save(page)
    assert campaign.runs.note[:2].tolist() == ["first", "second"]

    open_runs()
    page.keyboard.type("12")
    page.keyboard.press("Tab")
    expect(locate_cell(page, 25, 3).locator(".prediction.missed")).to_contain_text("≈")
    expect(page.locator("#cell-details")).to_contain_text("nine in ten")
    check_layout("runs-predictions")


def test_undo_button_never_reverts_what_was_typed_with_it(campaign, page, open_runs):
    open_runs()
    page.keyboard.type("71")
    page.get_by_role("button", name="Undo planning round 1").click()
    expect(page.get_by_role("alert")).to_contain_text("look again")
    assert (len(campaign.runs), campaign.runs.Yield[0]) == (24, 71)
    page.get_by_role("button", name="Undo editing 1 run").click()
    page.get_by_role("button", name="Undo planning round 1").click()
    expect(page.get_by_text("No runs yet")).to_be_visible()
    page.get_by_role("button", name="Redo planning round 1").click()
    expect(locate_cell(page, 2, 0)).to_be_visible()


def test_edit_of_a_run_that_was_changed_elsewhere_is_refused(campaign, page, open_runs):
    open_runs()
    page.keyboard.type("71")
    campaign.record(1, {"Temp (°C)": 41.5})
    page.evaluate("dispatchEvent(new Event('focus'))")
    expect(page.get_by_role("button", name="Undo editing 1 run")).to_be_visible()
    page.keyboard.press("Enter")
    expect(page.get_by_role("alert")).to_contain_text("changed to '41.5' meanwhile")
    expect(locate_cell(page, 1, 3)).to_have_text("71")
    assert np.isnan(campaign.runs.Yield[0])
    page.keyboard.press("Control+z")
    wait_for_save(page)
    assert campaign.runs["Temp (°C)"][0] == 41.5


def test_edits_survive_a_server_that_has_stopped(campaign, page, open_runs, server, check_layout):
    open_runs()
    server.kill()
    server.wait()
    paste_text(page, "71\t2\t\t=ok\n")
    expect(page.get_by_role("alert")).to_contain_text("cannot be reached")
    expect(locate_cell(page, 1, 3)).to_have_text("71")
    check_layout("runs-offline")
    with page.expect_download() as download:
        page.get_by_role("button", name="Download the edits").click()
    campaign.import_results(download.value.path())
    assert campaign.runs.loc[0, ["Yield", "Haze", "note"]].tolist() == [71, 2, "=ok"]


def test_sheet_is_downloaded_filled_in_and_uploaded(
    campaign, page, open_runs, tmp_path, check_layout
):
    open_runs()
    with page.expect_download() as download:
        page.get_by_role("link", name="Download for Excel").click()
    sheet = pd.read_excel(download.value.path(), engine="openpyxl")
    sheet.loc[:2, "Yield"] = [61, 62, 63]
    sheet.to_excel(path := tmp_path / "filled.xlsx", index=False)
    page.get_by_label("A filled-in sheet").set_input_files(path)
    expect(page.get_by_role("dialog")).to_contain_text("3 cells will change")
    check_layout("runs-upload")
    assert campaign.runs.Yield.isna().all()
    page.get_by_role("button", name="Record").click()
    expect(locate_cell(page, 3, 3)).to_have_text("63")


def test_wide_round_prints_whole_and_text_stays_text(library, page, open_runs, check_layout):
    bounds = {f"Concentration of additive {letter} (mmol/L)": (1000, 9000) for letter in "ABCDEFG"}
    levels = {MARKUP: [MARKUP, "tetrakis(triphenylphosphine)palladium"]}
    results = [f"Result {number}" for number in range(12)]
    campaign = Campaign.start(
        library / "Wide", bounds=bounds, levels=levels, maximize=results[0], results=results[1:]
    )
    table = campaign.next(6).table
    open_runs("Wide")
    expect(page.get_by_role("columnheader", name=MARKUP)).to_have_count(1)
    assert page.locator("#grid img").count() == 0
    check_layout("runs-wide")
    page.get_by_role("link", name="Print round 1").click()
    page.get_by_role("button", name="Print").wait_for()
    check_layout("bench-sheet")
    for paper in ("A4", "Letter"):
        pages = PdfReader(io.BytesIO(page.pdf(format=paper))).pages
        text = "".join("".join(each.extract_text().split()) for each in pages)
        values = table[[*bounds, MARKUP]].astype(str).to_numpy().ravel()
        assert [v for v in ["Wide", *results, *values] if v.replace(" ", "") not in text] == []
