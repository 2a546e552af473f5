"""The contract of every learner, and of the regressor that it returns."""

import json
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from sklearn.neighbors import KNeighborsRegressor

import surrevo
from surrevo.advisor.persistence.fields import decode_outcome_model, encode_outcome_model
from surrevo.bayesopt.models.fitting import MeanOverride
from surrevo.bayesopt.models.regressors import make_estimator_learner, make_svr_learner
from surrevo.domain.encoding import Encoding
from surrevo.domain.parameter import Parameter
from surrevo.gp.data import TrainingData

POINT_COUNT = 60
ENCODING = Encoding(
    [Parameter("a", 0, 1), Parameter("kind", 0, 2, ("x", "y", "z")), Parameter("constant", 5, 5)]
)
LEARNER_FACTORIES = {
    "svr": lambda data: make_svr_learner(data, ENCODING, 0, np.zeros(POINT_COUNT, bool)),
    "estimator": lambda data: make_estimator_learner(KNeighborsRegressor(2), ENCODING, 0),
}

pytestmark = pytest.mark.usefixtures("jvm")


def simulate_data(seed):
    rng = np.random.default_rng(seed)
    x = np.column_stack(
        [rng.random(POINT_COUNT), rng.integers(0, 3, POINT_COUNT), np.zeros(POINT_COUNT)]
    )
    y = np.sin(4 * x[:, 0]) + (x[:, 1] == 1)
    return TrainingData(x, y, np.ones(POINT_COUNT), ENCODING.is_categorical, ENCODING.is_block)


def fit_regressor(name):
    data = simulate_data(0)
    return LEARNER_FACTORIES[name](data)(data)


@pytest.fixture(scope="module")
def encode_regressor(jvm):
    """Return a function that serialises a regressor as the mean override of an outcome model."""
    data = simulate_data(0)
    table = pd.DataFrame({"a": data.x[:, 0], "y": data.y})
    outcome_model = surrevo.fit(table, "y").models.models["y"]

    def encode_override(regressor):
        mean_override = MeanOverride(regressor, data.y)
        return encode_outcome_model(replace(outcome_model, mean_override=mean_override))

    return encode_override


@pytest.mark.parametrize("name", LEARNER_FACTORIES)
def test_generalizes_from_a_subset_of_the_training_data(name):
    train, test = simulate_data(0), simulate_data(1)
    regressor = LEARNER_FACTORIES[name](train)(train.take(np.arange(45)))
    assert np.std(regressor.predict(test.x) - test.y) < 0.35 * test.y.std()


@pytest.mark.parametrize("name", LEARNER_FACTORIES)
def test_prediction_is_deterministic_and_independent_of_the_batch(name):
    x = simulate_data(1).x
    expected = fit_regressor(name).predict(x)[7:8]
    assert fit_regressor(name).predict(x[7:8]) == pytest.approx(expected, abs=1e-10)


@pytest.mark.parametrize("name", LEARNER_FACTORIES)
def test_prediction_for_an_unseen_level_is_bounded(name):
    assert abs(fit_regressor(name).predict(np.array([[0.5, 7, 0]]))[0]) < 2.5


def test_svr_predicts_identically_after_a_json_round_trip(encode_regressor):
    regressor, x = fit_regressor("svr"), simulate_data(1).x
    saved = json.loads(json.dumps(encode_regressor(regressor)))
    reloaded = decode_outcome_model(saved, ENCODING).mean_override.regressor
    assert reloaded.predict(x).tolist() == regressor.predict(x).tolist()


def test_serializing_an_estimator_raises_input_error(encode_regressor):
    with pytest.raises(surrevo.InputError, match="cannot be saved"):
        encode_regressor(fit_regressor("estimator"))
