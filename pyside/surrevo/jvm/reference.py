"""Wrappers of the Java reference driver. Its runs make no callback to Python."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from surrevo.jvm.jenetics import GeneticAlgorithm, create_java_search
from surrevo.jvm.runtime import call_interruptibly, load_java_class, to_java_array
from surrevo.objective import Array, Box


@dataclass(frozen=True)
class JavaFitness:
    function: Any
    """A `ToDoubleFunction<double[]>`."""

    def __call__(self, points: Array) -> Array:
        score_all = load_reference_class("Modes").scoreAll
        return np.array(call_interruptibly(lambda: score_all(self.function, to_java_array(points))))

    def evolve(self, box: Box, algorithm: GeneticAlgorithm, *, seed: int) -> Array:
        return np.array(create_java_search(box, algorithm, seed=seed).runPointwise(self.function))


def load_reference_class(name: str) -> Any:
    return load_java_class(f"surrevo.reference.{name}")
