import pandas as pd
import pytest

from surrevo import Campaign

MARKUP = "<img src=x onerror=alert(1)>"


@pytest.mark.parametrize(
    ("path", "headers", "status"),
    [
        ("/key/c/coat/", {}, 200),
        ("/key/c/coat/", {"Origin": "http://localhost"}, 200),
        ("/", {}, 403),
        ("/other/c/coat/", {}, 403),
        ("/key/c/coat/", {"Host": "example.test"}, 400),
        ("/key/c/coat/", {"Origin": "http://localhost:81"}, 403),
        ("/key/c/coat/", {"Origin": "null"}, 403),
    ],
)
def test_request_requires_key_and_same_origin(client, campaign, path, headers, status):
    response = client.post(
        f"{path}runs/cells", headers=headers, json={"cells": [[1, "note", "seen"]]}
    )
    page = client.get(path, headers=headers)
    assert (response.status_code, page.status_code) == (status, status)
    assert (
        ("key" in response.text + page.text) == (campaign.runs.note[0] == "seen") == (status == 200)
    )


def test_paths_outside_the_library_are_rejected(client, tmp_path):
    outside = Campaign.start(tmp_path / "outside", maximize="y", bounds={"a": (0, 1)})
    (tmp_path / "all/link").symlink_to(outside.directory.path)
    for path in ("c/link/", "c/..%2Foutside/", "c/coat/download/setup.toml", "static/../app.py"):
        assert client.get(f"/key/{path}").status_code == 404
    for name, status in {"../new": 303, "link": 303, ".": 303, "coat": 422, "": 422}.items():
        assert client.post("/key/", data={"name": name}).status_code == status
    assert outside.title == "outside"
    assert {path.name for path in tmp_path.iterdir()} == {"all", "outside"}


def test_upload_filename_is_sanitized(campaign):
    path = campaign.directory.store_file("../../up.csv", b"1")
    assert path == campaign.directory.path / "files/up.csv"
    assert campaign.directory.store_file("up.csv", b"2") != path


def test_user_text_is_escaped_on_every_page(client, tmp_path):
    table = pd.DataFrame({MARKUP: [MARKUP, "plain"] * 5, "a": range(10)}).eval("y = a % 7")
    options = {"maximize": "y", "inputs": [MARKUP, "a"]}
    Campaign.start(tmp_path / "all/odd", table, **options).record(1, note=f'">{MARKUP}')
    for page in ("", "round/0", "setup", "progress", "what-if", "download/report.html"):
        text = client.get(f"/key/c/odd/{page}").text
        assert "&lt;img src=x" in text or "\\u003cimg src=x" in text
        assert "<img src=x" not in text
