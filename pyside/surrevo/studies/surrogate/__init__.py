"""The density paper's study: does the training data's density make a better surrogate fitness?"""

from surrevo.jvm.operators import JeneticsOperator, JeneticsSelector
from surrevo.studies.surrogate.distributions import DISTRIBUTIONS
from surrevo.studies.surrogate.friedman import FriedmanTest
from surrevo.studies.surrogate.functions import FUNCTIONS, Benchmark
from surrevo.studies.surrogate.readings import Readings
from surrevo.studies.surrogate.results import SurrogateResults, load_results
from surrevo.studies.surrogate.runner import run_study
from surrevo.studies.surrogate.settings import SurrogateStudy

__all__ = [
    "DISTRIBUTIONS",
    "FUNCTIONS",
    "Benchmark",
    "FriedmanTest",
    "JeneticsOperator",
    "JeneticsSelector",
    "Readings",
    "SurrogateResults",
    "SurrogateStudy",
    "load_results",
    "run_study",
]
