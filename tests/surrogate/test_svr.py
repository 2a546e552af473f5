import json
import pickle

import numpy as np
import pytest
from sklearn.svm import SVR

from surrevo.jvm.runtime import to_java_array
from surrevo.jvm.smile import create_java_kernel
from surrevo.surrogate import Gaussian, Laplacian, Linear, Polynomial, Svr, SvrSettings, fit_svr
from surrevo.threads import limit_blas_threads

pytestmark = pytest.mark.usefixtures("jvm")

RNG = np.random.default_rng(0)
X = RNG.normal([0, 500, -3], [1, 100, 0.01], (150, 3))
Y = 40 + 10 * np.sin(X[:, 0]) + X[:, 1] / 30 + RNG.normal(size=150)
POINTS = RNG.normal([0, 500, -3], [1, 100, 0.01], (1200, 3))


def compute_laplacian_kernel(a, b):
    return np.exp(-np.linalg.norm(a[:, None] - b, axis=2) / 2)


SKLEARN_OPTIONS = {
    Gaussian(1.5): {"kernel": "rbf", "gamma": 1 / (2 * 1.5**2)},
    Laplacian(2): {"kernel": compute_laplacian_kernel},
    Polynomial(3, 0.3, 2): {"kernel": "poly", "degree": 3, "gamma": 0.3, "coef0": 2},
    Linear(): {"kernel": "linear"},
}
every_kernel = pytest.mark.parametrize("kernel", SKLEARN_OPTIONS, ids=repr)


@every_kernel
def test_agrees_with_scikit_learn(kernel):
    model = fit_svr(X, Y, SvrSettings(kernel, c=2, epsilon=0.1, tolerance=1e-7))
    reference = SVR(C=2, epsilon=0.1, tol=1e-7, **SKLEARN_OPTIONS[kernel])
    reference.fit((X - X.mean(0)) / X.std(0), (Y - Y.mean()) / Y.std())
    expected = reference.predict((POINTS - X.mean(0)) / X.std(0)) * Y.std() + Y.mean()
    assert model.predict(POINTS) == pytest.approx(expected, abs=1e-3 * Y.std())


@every_kernel
def test_kernel_matrix_is_smiles(kernel):
    a, b = np.random.default_rng(1).normal(size=(2, 5, 3))
    smile = create_java_kernel(kernel)
    expected = [[smile.k(to_java_array(p), to_java_array(q)) for q in b] for p in a]
    assert kernel.bind_vectors(b)(a) == pytest.approx(np.array(expected), rel=1e-12)


@every_kernel
def test_round_trips_through_json_and_pickle_exactly(kernel):
    model = fit_svr(X, Y, SvrSettings(kernel))
    expected = model.predict(POINTS)
    for copy in (
        Svr.from_dict(json.loads(json.dumps(model.to_dict()))),
        pickle.loads(pickle.dumps(model)),
    ):
        assert np.array_equal(copy.predict(POINTS), expected)


def test_a_prediction_does_not_depend_on_the_index_in_the_batch():
    model = fit_svr(X, Y, SvrSettings(Gaussian(1)))
    with limit_blas_threads():
        expected = model.predict(POINTS[:64])
        for stop in range(41, 64):
            assert np.array_equal(model.predict(POINTS[1:stop]), expected[1:stop])


def test_predicts_without_a_jvm(tmp_path, run_python):
    model = fit_svr(X, Y, SvrSettings(Gaussian(1)))
    (tmp_path / "model.json").write_text(json.dumps(model.to_dict()))
    stdout = run_python(
        """
        import json, jpype
        from surrevo.surrogate import Svr
        model = Svr.from_dict(json.load(open("model.json")))
        print(model.predict([[0, 500, -3]])[0], jpype.isJVMStarted())
        """
    )
    assert stdout == f"{model.predict([[0, 500, -3]])[0]} False"


@every_kernel
def test_constant_columns_and_outputs(kernel):
    x = np.column_stack([X[:, 0], np.full(150, 0.1)])
    assert fit_svr(x, np.full(150, 7.3), SvrSettings(kernel)).predict(x) == pytest.approx(7.3)


@pytest.mark.parametrize(
    ("x", "y", "message"),
    [
        (X, np.where(np.arange(150) == 9, np.nan, Y), "row 9"),
        (X, Y[1:], "shape"),
        (X[:1], Y[:1], "2 to 20,000 rows"),
        (np.zeros((20_001, 1)), np.zeros(20_001), "2 to 20,000 rows"),
    ],
)
def test_bad_training_data_is_refused(x, y, message):
    with pytest.raises(ValueError, match=message):
        fit_svr(x, y, SvrSettings(Linear()))


def test_points_of_the_wrong_width_are_refused():
    with pytest.raises(ValueError, match=r"\(rows, 3\)"):
        fit_svr(X, Y, SvrSettings(Linear())).predict(X[:, :1])
