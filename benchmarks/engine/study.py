"""The paper-sized study, SVR and genetic algorithms that the timings share."""

from itertools import product

import numpy as np

from surrevo.studies.surrogate import SurrogateStudy
from surrevo.studies.surrogate.training import EPSILON
from surrevo.surrogate import Gaussian, SvrSettings

STUDY = SurrogateStudy()
SETTINGS = SvrSettings(Gaussian(np.sqrt(STUDY.dimension)), 10, EPSILON)
ALGORITHMS = [STUDY.create_algorithm(*pair) for pair in product(STUDY.encodings, STUDY.selectors)]
