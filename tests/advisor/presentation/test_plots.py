"""The figure specifications in a report."""

import json
import re

import numpy as np
import pandas as pd
import pytest

import surrevo
from surrevo.advisor.presentation.plots.style import escape_label, shorten_levels


def list_figures(html):
    return [*map(json.loads, re.findall(r'<script type="application/json">(.*?)</script>', html))]


@pytest.mark.parametrize(
    "levels",
    [
        [f"Polyethylene glycol monomethyl ether {size}" for size in (350, 550, 2000)],
        ["none", *(f"Polyethylene glycol {size} monomethyl ether" for size in (350, 550))],
        ["聚乙二醇单甲醚分散稳定剂工业级别产品甲", "聚乙二醇单甲醚分散稳定剂工业级别产品乙"],
    ],
)
def test_shortened_levels_stay_distinct(levels):
    labels = shorten_levels(levels)
    assert len(set(labels)) == len(levels)
    assert max(len(line) for label in labels for line in label.split("<br>")) <= 16


def test_label_has_no_markup_or_placeholder():
    assert escape_label("<b>R&D</b> 5% %{x}") == "&lt;b&gt;R&amp;D&lt;/b&gt; 5% &#37;{x}"


def test_every_result_has_a_history_and_percentages_keep_their_sign(jvm):
    a = np.arange(12)
    table = pd.DataFrame({"a": a, **{f"y{k}": [f"{v}%" for v in a * k + a % 3] for k in range(6)}})
    suggestions = surrevo.suggest(table, maximize="y0", results=list(table)[2:], count=1)
    figures = list_figures(suggestions.build_overview().render_standing())
    assert [figure["data"][0]["y"][-1] for figure in figures] == [
        (11 * k + 2) / 100 for k in range(6)
    ]
    assert all(figure["layout"]["yaxis"]["tickformat"].endswith("p") for figure in figures)
