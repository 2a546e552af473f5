import pandas as pd
import pytest

from surrevo.studies.crosscheck import crosscheck, failures, make_cases
from surrevo.studies.reference import create_vectorised_fitness
from surrevo.studies.surrogate import Benchmark, JeneticsOperator, SurrogateStudy
from surrevo.surrogate import MODES, Gaussian, Laplacian, Linear, Polynomial, SvrSettings

pytestmark = pytest.mark.usefixtures("jvm")

SMALL = {"rows": 80, "dimension": 4, "generations": 25, "r": 3, "s": 1.5}


def run_crosscheck(runs=1, kernel=None, **changes):
    study = SurrogateStudy(**SMALL | changes)
    return crosscheck(study, runs=runs, kernel=kernel, warm_up=0, progress=False)


@pytest.mark.parametrize("kernel", [Gaussian(2), Laplacian(4), Polynomial(2, 0.25), Linear()])
def test_python_and_java_agree_in_every_mode_encoding_and_selector(kernel):
    table = run_crosscheck(kernel=kernel)
    assert len(table) == 6 * 3 * 2
    assert failures(table) == []


def test_all_four_true_functions_agree():
    assert failures(run_crosscheck(runs=4, modes=["standard"])) == []


def test_a_wrong_mode_fails_both_criteria(monkeypatch):
    monkeypatch.setattr("surrevo.surrogate.modes.adjust", lambda values, p, r, s: values / p)
    reasons = failures(run_crosscheck(modes=["density-input"]))
    assert "fitness values differ" in reasons[0]
    assert "same point" in reasons[1]


def test_a_custom_study_is_checked_in_the_parts_that_java_implements():
    cone = Benchmark(lambda x: abs(x).sum(axis=1), (-1, 1), lambda dim: (0, dim))
    with pytest.warns(UserWarning, match="'density'; the function 'ackley'"):
        table = run_crosscheck(
            runs=2,
            functions={"ackley": cone},
            distributions=["normal"],
            modes={"standard": "standard", "plain": "predicted", "density": "control"},
            regressors=[SvrSettings(Laplacian(3))],
            mutator=JeneticsOperator("Mutator", 0.2),
        )
    assert table["mode"].tolist() == ["plain"] * 6
    assert len(table.attrs["no_java_twin"]) == 2
    assert failures(table) == []


def test_a_mode_that_java_lacks_is_refused():
    with pytest.raises(ValueError, match="reference driver lacks the mode 'control'"):
        run_crosscheck(modes=["control"])


@pytest.mark.parametrize("scale", [1, 3, 1000])
def test_the_vectorised_baseline_computes_the_same_fitness(scale):
    (case,) = make_cases(SurrogateStudy(**SMALL), SvrSettings(Gaussian(2)), 1)
    points = scale * case.surrogate.x
    expected = MODES["predicted"](case.surrogate, case.goal)(points)
    actual = create_vectorised_fitness(case.surrogate.model, case.goal)(points)
    assert actual == pytest.approx(expected, abs=1e-8 * case.surrogate.y.std())


def test_nan_does_not_pass():
    table = pd.DataFrame({"max_rel_diff": [0, float("nan")], "same_best": 1, "runs": 1})
    assert len(failures(table)) == 1
