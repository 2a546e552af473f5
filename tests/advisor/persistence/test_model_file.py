"""Saving, loading and pickling models and results."""

import json
import pickle
import shutil

import pytest

import surrevo
from surrevo import InputError


@pytest.fixture
def model_path(bowl_model, tmp_path):
    bowl_model.save(tmp_path / "model.json")
    return tmp_path / "model.json"


def test_loaded_model_gives_same_results(bowl, bowl_model, model_path):
    loaded = surrevo.load(shutil.copy(model_path, model_path.with_name("modèle 1.json")))
    assert loaded.predict(bowl).equals(bowl_model.predict(bowl))
    for method in ("auto", "interval"):
        options = {"minimize": "y", "count": 2, "method": method}
        assert str(loaded.suggest(**options)) == str(bowl_model.suggest(**options))
    with pytest.raises(InputError, match="predicts 'y', not 'a'"):
        loaded.suggest(minimize="a")
    with pytest.raises(InputError, match="row 0 has no usable value"):
        loaded.predict(bowl.assign(a=None))


@pytest.mark.parametrize(
    ("corrupt_text", "message"),
    [
        (lambda text: "", "damaged"),
        (lambda text: text[: len(text) // 2], "damaged"),
        (lambda text: text.replace('"y": [0.', '"y": [1.'), "checksum"),
        (lambda text: text.replace('"version": 7', '"version": "one"'), "damaged"),
        (lambda text: text.replace('"version": 7', '"version": 8'), "newer surrevo"),
        (lambda text: json.dumps({"format": "surrevo model", "version": 1}), "damaged"),
        (lambda text: "[1, 2]", "not a saved surrevo model"),
        (lambda text: "[" * 100_000, "damaged"),
    ],
)
def test_corrupt_or_newer_model_file_is_rejected(model_path, corrupt_text, message):
    model_path.write_text(corrupt_text(model_path.read_text()))
    with pytest.raises(InputError, match=message):
        surrevo.load(model_path)


def test_result_survives_pickling(simulate, tmp_path):
    table = simulate(lambda frame: frame.a - frame.b, noise=0.05).eval("z = a + b\nc = a / (1 + b)")
    result = surrevo.suggest(
        table,
        maximize="y",
        require="z <= 1.5",
        cost="a + 2 * b",
        constraints="a == 0 or a >= 0.2",
        derived={"c": "a / (1 + b)"},
        count=2,
    )
    unpickled = pickle.loads(pickle.dumps(result))
    assert unpickled.explain() == result.explain()
    assert unpickled.front.equals(result.front)
    assert unpickled.model.predict(table).equals(result.model.predict(table))
    pickle.loads(pickle.dumps(unpickled)).report(tmp_path / "report.html")
