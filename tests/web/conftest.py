from pathlib import Path
from unittest.mock import patch

import pytest
from flask import Flask
from jinja2 import FileSystemBytecodeCache

from surrevo import Campaign
from surrevo.web import app as server
from surrevo.web.views import setup

TABLE = Path(__file__).parents[2] / "examples/simulated_coating.csv"


@pytest.fixture
def campaign(jvm, tmp_path):
    return Campaign.start(tmp_path / "all/coat", TABLE, maximize="hardness")


@pytest.fixture(scope="session", autouse=True)
def _share_compiled_templates(tmp_path_factory):
    """Each test has its own application, which would compile the templates again."""
    cache = FileSystemBytecodeCache(tmp_path_factory.mktemp("templates"))
    with patch.dict(Flask.jinja_options, bytecode_cache=cache):
        yield


def create_client(directory):
    app = server.create_app(directory, "key")
    app.testing = True
    return app.test_client()


@pytest.fixture
def client(campaign):
    return create_client(campaign.directory.path.parent)


@pytest.fixture
def setup_client(jvm, tmp_path, monkeypatch):
    """A client for the campaigns in `tmp_path`. Saving a setup fits no model in the background."""
    monkeypatch.setattr(setup, "prefetch_suggestions", lambda campaign: None)
    return create_client(tmp_path)
