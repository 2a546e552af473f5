"""The requests of the Home and Setup screens."""

import io

import pandas as pd
import pytest

from surrevo import Campaign
from surrevo.web.from_fields import parse_setup_form
from surrevo.web.to_fields import build_form_values

MARKUP = "<img src=x onerror=alert(1)>"


def test_oversized_or_empty_upload_is_rejected(client, tmp_path):
    client.application.config["MAX_CONTENT_LENGTH"] = 1_000
    for size, status, text in ((2_000, 413, "too large"), (0, 422, "big.csv")):
        response = client.post("/key/", data={"table": (io.BytesIO(b"1" * size), "big.csv")})
        assert (response.status_code, text.lower() in response.text.lower()) == (status, True)
    assert client.get("/key/c/big/").status_code == 404


@pytest.mark.parametrize(
    "options",
    [
        {"maximize": ["y"], "require": ["z >= 2", "z <= 9"], "cost": "2 * a", "seed": 3},
        {"target": {"y": 5}, "measured": ["z"], "steps": {"a": 0.5}, "same": ["c"]},
        {"minimize": ["y - 2 * z"], "tolerance": {"a": 0.2}, "constraints": ["a * b <= 50"]},
        {"maximize": ["y"], "measured": ["z"], "fixed": {"c": "P"}, "words": {"gel": "failed"}},
        {"maximize": "y", "target": {"z - b": 2}},
        {"minimize": ["z - b", "y + z"], "require": "1 <= z <= 6"},
    ],
)
def test_saving_unmodified_form_preserves_suggestions(jvm, tmp_path, options):
    table = pd.DataFrame({"a": range(1, 13), "b": [3, 9, 1, 7] * 3, "c": list("PQR") * 4})
    table = table.eval("y = a - (b - 5) ** 2 / 4\nz = a / 2 + b / 3")
    campaign = Campaign.start(tmp_path / "c", table, inputs=list("abc"), count=2, **options)
    before = campaign.state.get_suggestions().table
    campaign.replace_setup(
        parse_setup_form(build_form_values(campaign.state), campaign.state.options)
    )
    pd.testing.assert_frame_equal(campaign.state.get_suggestions().table, before)
