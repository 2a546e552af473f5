"""The Jenetics operators of each genetic algorithm's configuration."""

import re
from dataclasses import dataclass
from functools import cache
from typing import Any, ClassVar, NamedTuple
lazy from zipfile import ZipFile

import jpype

from surrevo.errors import InputError, check_choice, check_count
from surrevo.jvm.runtime import JARS, load_java_class
from surrevo.objective import MAX_GENERATIONS

ENCODINGS = ("bit", "gray", "real")
SELECTORS = ("elite", "stochastic")
DIRECTIONS = ("maximize", "minimize")
MAX_POPULATION = 1_000_000
_UNSUPPORTED_OPERATORS = {
    "PartiallyMatchedCrossover": "permutations",
    "UniformOderBasedCrossover": "permutations",
    "SingleNodeCrossover": "trees",
    "TreeRewriteAlterer": "trees",
}
"""The genotype that each requires. Those for permutations do not terminate on equal genes."""
_CORRECTED_CLASSES = {"SimulatedBinaryCrossover": "surrevo.MidpointSbx"}
_CLASS_FILE = re.compile(r"(io/jenetics/(?:ext/)?(\w+))\.class")


@dataclass(frozen=True, init=False)
class _JeneticsPart:
    """A class of `io.jenetics` or `io.jenetics.ext`, with its numeric constructor arguments."""

    name: str
    arguments: tuple[float, ...]
    interface: ClassVar[str]
    kind: ClassVar[str]

    def __init__(self, name: str, *arguments: float) -> None:
        object.__setattr__(self, "name", name)
        object.__setattr__(self, "arguments", arguments)

    def build(self) -> Any:
        if self.name not in (classes := _find_classes(self.interface)):
            raise InputError(
                f"Jenetics cannot make {self}: {self.name} is not a {self.kind}. "
                f"The names are {', '.join(classes)}"
            )
        try:
            return load_java_class(classes[self.name])(*self.arguments)
        except (TypeError, jpype.JException) as error:
            reason = str(error).splitlines()[0].removesuffix(", options are:")
            raise InputError(f"Jenetics cannot make {self}: {reason}") from error


class JeneticsSelector(_JeneticsPart):
    """Such as `JeneticsSelector("TournamentSelector", 5)`. It selects survivors and parents."""

    interface, kind = "Selector", "selector"


class JeneticsOperator(_JeneticsPart):
    """A crossover or a mutator with its rate, such as `JeneticsOperator("MeanAlterer", 0.3)`."""

    interface, kind = "Alterer", "crossover or mutator"

    def build(self) -> Any:
        if genotype := _UNSUPPORTED_OPERATORS.get(self.name):
            raise InputError(f"Jenetics' {self.name} is for {genotype}, which no encoding is")
        return super().build()


@dataclass(frozen=True, kw_only=True)
class GeneticAlgorithm:
    """`preset="paper"` has the density paper's operators; the default ones converge further.

    A search always minimises the value. `direction` sets how the engine represents that: it can
    "maximize" the negated value, as the paper's preset does, or "minimize" the value. The two
    differ only under fitness-proportionate selection.
    """

    encoding: str = "real"
    selector: str | JeneticsSelector = "elite"
    crossover: JeneticsOperator | None = None
    mutator: JeneticsOperator | None = None
    preset: str = "default"
    direction: str | None = None
    population: int = 100
    generations: int = 100

    def __post_init__(self) -> None:
        check_choice("encoding", self.encoding, ENCODINGS)
        if not isinstance(self.selector, JeneticsSelector):
            check_choice("selector", self.selector, SELECTORS)
        if self.direction is not None:
            check_choice("direction", self.direction, DIRECTIONS)
        for name, operator in self.custom_operators.items():
            if not isinstance(operator, JeneticsOperator):
                example = 'JeneticsOperator("Mutator", 0.1)'
                raise InputError(f"{name} takes an operator such as {example}; got {operator!r}")
        check_choice("preset", self.preset, PRESETS)
        check_count("population", self.population, 4, MAX_POPULATION)
        check_count("generations", self.generations, 1, MAX_GENERATIONS)

    @property
    def custom_operators(self) -> dict[str, JeneticsOperator]:
        operators = {"crossover": self.crossover, "mutator": self.mutator}
        return {name: operator for name, operator in operators.items() if operator is not None}

    def create_operators(self, dim: int) -> Operators:
        custom = {name: operator.build() for name, operator in self.custom_operators.items()}
        return PRESETS[self.preset](self, dim)._replace(**custom)


class Operators(NamedTuple):
    """The leading arguments of the bridge's `Search`."""

    encoding: Any
    survivors: Any
    offspring: Any
    crossover: Any
    mutator: Any
    offspring_fraction: float
    maximal_age: int
    negated: bool


def create_paper_operators(algorithm: GeneticAlgorithm, dim: int) -> Operators:
    """Footnote 1 of the paper: one chromosome per input, and Jenetics' defaults otherwise."""
    if algorithm.encoding == "real":
        # Crossing duplicates gives points that differ by a rounding error. On this grid they tie,
        # so their ranks, and hence the run, do not depend on the last digit of the fitness.
        encoding = _create_bridge_object("RealEncoding", 1, 2.0**-36)
        crossover = _create_jenetics_object("LineCrossover", 0.4)
        mutator = _create_bridge_object("GaussianStepMutator", 0.6, 0)
    else:
        gray = algorithm.encoding == "gray"
        encoding = _create_bridge_object("BinaryEncoding", 1, 16, gray)
        crossover = (
            _create_jenetics_object("UniformCrossover", 0.3, 0.4)
            if gray
            else _create_jenetics_object("SinglePointCrossover", 0.3)
        )
        mutator = _create_bridge_object("PackedSwapMutator", 0.6)
    negated = algorithm.direction != "minimize"
    if isinstance(algorithm.selector, JeneticsSelector):
        survivors = offspring = algorithm.selector.build()
    elif algorithm.selector == "elite":
        survivors = _create_jenetics_object("EliteSelector", round(0.4 * algorithm.population))
        offspring = _create_jenetics_object("EliteSelector", round(0.2 * algorithm.population))
    else:
        survivors = offspring = _create_bridge_object("UniversalSampling", negated)
    return Operators(encoding, survivors, offspring, crossover, mutator, 0.6, 70, negated)


def create_default_operators(algorithm: GeneticAlgorithm, dim: int) -> Operators:
    """One chromosome, so crossover mixes all inputs. Rank selection is scale-invariant."""
    if algorithm.encoding == "real":
        encoding = _create_bridge_object("RealEncoding", dim, 0.0)
        crossover = _create_jenetics_object("IntermediateCrossover", 0.8, 0.5)
        mutator = _create_bridge_object("GaussianStepMutator", 0.3 / dim, 8)
    else:
        encoding = _create_bridge_object("BinaryEncoding", dim, 32, algorithm.encoding == "gray")
        crossover = _create_jenetics_object("MultiPointCrossover", 0.8, 4)
        mutator = _create_bridge_object("BitFlipMutator", 3 / (32 * dim))
    negated = algorithm.direction == "maximize"
    if isinstance(algorithm.selector, JeneticsSelector):
        survivors = offspring = algorithm.selector.build()
    elif algorithm.selector == "elite":
        survivors = _create_jenetics_object("TruncationSelector")
        offspring = _create_jenetics_object("TournamentSelector", 3)
    else:
        offspring = _create_jenetics_object("ExponentialRankSelector", 1 - 3 / algorithm.population)
        survivors = _create_jenetics_object("EliteSelector", 1, offspring)
    return Operators(
        encoding, survivors, offspring, crossover, mutator, 0.8, MAX_GENERATIONS, negated
    )


PRESETS = {"default": create_default_operators, "paper": create_paper_operators}


@cache
def _find_classes(interface: str) -> dict[str, str]:
    """Map simple names to full names, for the usable classes that implement `interface`."""
    base = load_java_class(f"io.jenetics.{interface}").class_
    is_abstract = load_java_class("java.lang.reflect.Modifier").isAbstract
    full_names: dict[str, str] = {}
    for jar in JARS.glob("jenetics*.jar"):
        with ZipFile(jar) as archive:
            matches = filter(None, map(_CLASS_FILE.fullmatch, archive.namelist()))
            full_names |= {match[2]: match[1].replace("/", ".") for match in matches}
    classes = {name: base.getClassLoader().loadClass(full) for name, full in full_names.items()}
    return {
        name: _CORRECTED_CLASSES.get(name, full_names[name])
        for name, java_class in sorted(classes.items())
        if base.isAssignableFrom(java_class) and not is_abstract(java_class.getModifiers())
        if len(java_class.getConstructors()) and name not in _UNSUPPORTED_OPERATORS
    }


def _create_jenetics_object(name: str, *arguments: Any) -> Any:
    return load_java_class(f"io.jenetics.{name}")(*arguments)


def _create_bridge_object(name: str, *arguments: Any) -> Any:
    return load_java_class(f"surrevo.{name}")(*arguments)
