"""Setting up a campaign on the page."""

import pandas as pd
import pytest
from playwright.sync_api import expect

from surrevo import Campaign

pytestmark = pytest.mark.browser
TABLE = pd.DataFrame(
    {
        "pH": [4.5, 7.5, 5.5, 8, 6.5, 4, 7, 5, 6, 8.5, 4.5, 7],
        "Speed": [300, 900, 100, 700] * 3,
        "Solvent": ["water", "1,4-dioxane", "MeCN"] * 4,
    }
).eval("Yield = 80.5 - (pH - 6) ** 2 * 4 + Speed / 100")


def get_textbox(parent, name):
    return parent.get_by_role("textbox", name=name, exact=True)


def get_row(page, name):
    return page.get_by_role("group", name=name, exact=True)


def press_and_navigate(page, name):
    with page.expect_navigation():
        page.get_by_role("button", name=name).press("Enter")


def test_mixture_from_nothing_by_keyboard(page, device, library, check_layout):
    page.get_by_label("Name of the campaign").fill("Epoxy")
    press_and_navigate(page, "Start")
    check_layout("setup-empty")
    inputs = page.locator("#inputs .column")
    get_textbox(inputs.nth(0), "Name").focus()
    page.keyboard.type("Resin (%)")
    for text in ("", "40", "80"):
        page.keyboard.press("Tab")
        page.keyboard.type(text)
    get_textbox(inputs.nth(1), "Name").fill("Hardener")
    for name in ("Filler", "Solvent"):
        page.get_by_role("button", name="Add an input").press("Enter")
        page.keyboard.type(name)
    page.keyboard.press("Tab")
    page.keyboard.press("ArrowDown")
    get_textbox(page.locator("#results"), "Name").fill("Strength")
    page.get_by_role("button", name="Add a mixture").press("Enter")
    for _ in range(3):
        page.keyboard.press("Space")
        page.keyboard.press("Tab")
    page.keyboard.press("Enter")

    levels = get_textbox(get_row(page, "Solvent"), "Allowed values")
    expect(levels).to_have_accessible_description("List the choices of 'Solvent'")
    expect(levels).to_be_focused()
    check_layout("setup-error")
    page.keyboard.type("water, ethanol\n1,4-dioxane")
    expect(page.locator(".chip > span")).to_have_text(["water", "ethanol"])
    page.get_by_role("radio", name="Screening Finds").check()
    press_and_navigate(page, "Save the setup")

    options = Campaign(library / "Epoxy").state.options
    assert options["constraints"] == ["`Resin (%)` + Hardener + Filler = 100"]
    assert options["levels"] == {"Solvent": ["water", "ethanol", "1,4-dioxane"]}
    assert (options["bounds"]["Resin (%)"], options["kind"]) == ([40, 80], "screening")


def test_untidy_file_with_questions_and_uploads(page, library, tmp_path, check_layout):
    table = TABLE.assign(Yield=TABLE.Yield.astype(str).str.replace(".", ","))
    table.loc[3, "Yield"] = "gelled"
    table.to_csv(path := tmp_path / "Runs.csv", sep=";", decimal=",", index=False)
    page.get_by_label("Past experiments").set_input_files(path)
    press_and_navigate(page, "Start")
    page.get_by_role("button", name="Continue").click()
    expect(page.get_by_role("alert")).to_contain_text("Choose a goal")
    page.get_by_label("Goal for Yield").select_option(label="As high as possible")
    press_and_navigate(page, "Continue")
    expect(get_row(page, "pH")).to_contain_text("4,0 to 8,5")
    expect(get_row(page, "gelled")).to_contain_text("Please check")
    check_layout("setup-questions")

    get_textbox(get_row(page, "Solvent"), "Allowed values").fill("THF")
    get_row(page, "Speed").get_by_role("combobox").select_option(label="I set it: a choice")
    get_textbox(get_row(page, "Speed"), "Allowed values").fill("500")
    page.get_by_text("Earlier campaigns").click()
    page.get_by_label("Tables or saved models").set_input_files(path)
    get_textbox(get_row(page, "pH"), "From").fill("9,5")
    (high := get_textbox(get_row(page, "pH"), "To")).fill("3")
    page.get_by_role("button", name="Save the setup").click()
    expect(get_row(page, "pH").get_by_role("alert")).to_contain_text("reversed")
    high.fill("9,75")
    get_textbox(get_row(page, "pH"), "From").fill("3")
    press_and_navigate(page, "Save the setup")

    options = Campaign(library / "Runs").state.options
    assert options["levels"]["Solvent"] == ["1,4-dioxane", "MeCN", "water", "THF"]
    assert options["levels"]["Speed"] == ["100", "300", "700", "900", "500"]
    assert (options["bounds"], options["words"]) == ({"pH": [3, 9.75]}, {"gelled": "failed"})
    assert [path.name for path in options["history"]] == ["Runs.csv"]


def test_rename_remove_and_undo_among_twelve_results(page, address, library, check_layout):
    page.set_viewport_size({"width": 820, "height": 1100})
    names = [f"Tensile strength after {n} weeks at 85 °C and 85% RH <i>(MPa)" for n in range(11)]
    table = TABLE.assign(**{name: TABLE.Yield**2 % (n + 7) for n, name in enumerate(names)})
    inputs = ["pH", "Speed", "Solvent"]
    campaign = Campaign.start(library / "c", table, inputs=inputs, maximize="Yield", results=names)
    runs = campaign.runs
    page.goto(f"{address}c/c/setup")
    with page.expect_navigation():
        page.get_by_role("button", name="Save the setup").click()
    assert campaign.preview_undo() is None
    page.go_back()
    get_textbox(get_row(page, "Speed"), "Name").fill("Speed (rpm)")
    get_row(page, names[0]).get_by_role("button", name="Remove").press("Enter")
    expect(page.get_by_role("button", name="Keep it")).to_be_focused()
    get_row(page, "Solvent").get_by_role("combobox").select_option(label="Not used")
    expect(page.locator("#others .column")).to_have_count(1)
    check_layout("setup-twelve-results")
    press_and_navigate(page, "Save the setup")
    expect(page.get_by_role("status")).to_contain_text("renaming 'Speed' to 'Speed (rpm)'")
    assert {*runs} ^ {*campaign.runs} == {"Speed", "Speed (rpm)", names[0]}
    press_and_navigate(page, "Undo renaming")
    pd.testing.assert_frame_equal(campaign.runs, runs)


def test_typed_values_stay_when_the_server_is_down(page, address, server, library):
    Campaign.start(library / "c")
    page.goto(f"{address}c/c/setup")
    (name := get_textbox(page, "Name").first).fill("kept")
    server.kill()
    server.wait()
    name.press("Enter")
    expect(page.get_by_role("alert")).to_contain_text("cannot be reached")
    expect(name).to_have_value("kept")
