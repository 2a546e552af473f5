"""A server and a Chromium page. SURREVO_SCREENSHOTS is a directory for `check_layout`'s images."""

import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest
from playwright.sync_api import expect, sync_playwright

OFFLINE_ARGUMENTS = [
    "--disable-background-networking",
    "--disable-component-update",
    "--disable-quic",
]
VIEWPORTS = {"laptop": {"width": 1366, "height": 768}, "tablet": {"width": 820, "height": 1100}}
TIMEOUT_MS = 60_000


@pytest.fixture
def library(tmp_path):
    """The directory that `server` serves."""
    return tmp_path / "campaigns"


@pytest.fixture
def server(library):
    command = sys.executable, "-m", "surrevo", "serve", library, "--no-browser"
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as process:
        yield process
        process.kill()


@pytest.fixture
def address(server):
    return server.stdout.readline().split()[-1]


@pytest.fixture(scope="module")
def browser():
    chromium = shutil.which("chromium")
    assert chromium, "install Chromium"
    expect.set_options(timeout=TIMEOUT_MS)
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=chromium, args=OFFLINE_ARGUMENTS)


@pytest.fixture
def page(browser, address):
    """Home, at a laptop's width. A dialog, a console error or a status of 500 fails the test."""
    context = browser.new_context(
        viewport=VIEWPORTS["laptop"], permissions=["clipboard-read", "clipboard-write"]
    )
    page, errors = context.new_page(), []
    page.set_default_timeout(TIMEOUT_MS)

    def record_message(message):
        # Chromium also logs each refused input, and each request to a server that was stopped.
        is_expected = any(text in message.text for text in ("status of 422", "ERR_CONNECTION"))
        if message.type == "error" and not is_expected:
            errors.append(message.text)

    def record_dialog(dialog):
        errors.append(f"{dialog.type} dialog: {dialog.message}")
        dialog.accept()

    page.on("pageerror", lambda error: errors.append(error))
    page.on("console", record_message)
    page.on("dialog", record_dialog)
    page.on("response", lambda response: response.status >= 500 and errors.append(response.url))
    page.goto(address)
    yield page
    context.close()
    assert not errors


@pytest.fixture(params=VIEWPORTS)
def device(request, page):
    """Runs the test at each viewport, and returns its name."""
    page.set_viewport_size(VIEWPORTS[request.param])
    return request.param


@pytest.fixture
def check_layout(page):
    """Return a function that checks that the page does not scroll sideways."""

    def check_page(name):
        if directory := os.environ.get("SURREVO_SCREENSHOTS"):
            path = Path(directory, f"{name}-{page.viewport_size['width']}.png")
            page.screenshot(path=path, full_page=True)
        assert page.evaluate("document.documentElement.scrollWidth <= innerWidth")

    return check_page
