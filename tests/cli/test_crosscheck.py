from functools import partial

import pandas as pd
import pytest

from surrevo.cli.main import main
from surrevo.studies import crosscheck
from surrevo.studies.surrogate import SurrogateStudy


@pytest.mark.parametrize(("tolerance", "status"), [(1e-8, 0), (1e-20, 1)])
def test_writes_the_table_and_exits_by_the_verdict(jvm, tmp_path, monkeypatch, tolerance, status):
    monkeypatch.setattr(crosscheck, "VALUE_TOLERANCE", tolerance)
    monkeypatch.setattr(crosscheck, "warm_up_engine", lambda *_: None)
    short_study = partial(SurrogateStudy, generations=10)
    monkeypatch.setattr("surrevo.cli.crosscheck.SurrogateStudy", short_study)
    (tmp_path / "crosscheck.csv").write_text("mine")
    command = ["crosscheck", "--rows", "30", "--runs", "1", "--out", str(tmp_path)]
    assert main(command) == 2
    assert main([*command, "--force"]) == status
    table = pd.read_csv(tmp_path / "crosscheck.csv")
    assert len(table) == 36
    assert (table[["python_ms", "java_ms"]] > 0).all(axis=None)
