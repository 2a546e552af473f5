"""The page of a campaign whose `optimize` loop is running."""

import threading
from concurrent.futures import ThreadPoolExecutor

import pytest

import surrevo
from surrevo.web.app import create_app

URL = "/key/c/tuning/"
GRID_URL = f"{URL}runs/grid"


@pytest.fixture
def campaign(jvm, tmp_path):
    campaign = surrevo.Campaign.start(tmp_path / "tuning", minimize="loss", bounds={"x": (0, 1)})
    campaign.next(10)
    return campaign


@pytest.fixture
def client(campaign):
    app = create_app(campaign.directory.path.parent, "key")
    app.testing = True
    return app.test_client()


def compute_loss(params):
    return (params["x"] - 0.3) ** 2


def list_statuses(page):
    assert page.status_code == 200
    grid = page.json["grid"]
    index = [column["name"] for column in grid["columns"]].index("status")
    return [row["cells"][index] for row in grid["rows"]]


def test_page_shows_and_saves_runs_while_the_loop_plans(campaign, client, monkeypatch):
    is_planning, is_released = threading.Event(), threading.Event()
    last_x, recommend = campaign.runs["x"].iloc[-1], surrevo.Optimizer._recommend

    def block_first_plan(*args, **kwargs):
        if not is_planning.is_set():
            is_planning.set()
            assert is_released.wait(60), "the page waited for the plan"
        return recommend(*args, **kwargs)

    def block_last_run(params):
        assert params["x"] != last_x or is_released.wait(60)
        return compute_loss(params)

    monkeypatch.setattr(surrevo.Optimizer, "_recommend", block_first_plan)
    with ThreadPoolExecutor(3) as executor:
        loop = executor.submit(campaign.optimize, block_last_run, 12, workers=2, executor=executor)
        try:
            assert is_planning.wait(60)
            assert list_statuses(client.get(GRID_URL)) == ["done"] * 9 + ["planned"]
            assert "loss" in client.get(f"{URL}progress").text
            answer = client.post(f"{URL}runs/cells", json={"cells": [[10, "note", "slow"]]})
            assert answer.json["refused"] == []
        finally:
            is_released.set()
        runs = loop.result()
    assert list_statuses(client.get(GRID_URL)) == ["done"] * 12
    assert runs["note"].dropna().to_dict() == {9: "slow"}
    assert campaign.warnings == []


def test_polling_the_page_does_not_disturb_the_loop(campaign, client):
    calls, done_counts, polls = [], [], threading.Semaphore(0)

    def wait_for_poll(params):
        assert polls.acquire(timeout=60)
        calls.append(params["x"])
        return compute_loss(params)

    with ThreadPoolExecutor(4) as executor:
        loop = executor.submit(campaign.optimize, wait_for_poll, 20, workers=3, executor=executor)
        while not loop.done():
            done_counts.append(list_statuses(page := client.get(GRID_URL)).count("done"))
            assert page.json["grid"]["warnings"] == []
            polls.release()
    runs = loop.result()
    assert sorted(calls) == sorted(runs["x"])
    assert runs["loss"].tolist() == pytest.approx(compute_loss(runs).tolist())
    assert done_counts == sorted(done_counts)
    assert any(0 < count < 20 for count in done_counts)
