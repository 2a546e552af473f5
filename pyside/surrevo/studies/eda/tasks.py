"""The study as independent tasks, each of which returns one JSON record."""

from dataclasses import asdict, dataclass, replace
from typing import Any

import numpy as np

from surrevo.eda import k_max
from surrevo.eda.checks import MAX_POPULATION_ELEMENTS
from surrevo.eda.selection import Selection
from surrevo.studies.eda.bisection import find_roots
from surrevo.studies.eda.settings import EdaStudy
from surrevo.studies.eda.simulation import LANDSCAPES, Simulation
from surrevo.studies.store import Store

MAX_RULES_PER_TASK = 16


@dataclass(frozen=True)
class BoundTask:
    """One bound in one dimension, under several selection rules that share their samples."""

    kind = "bound"
    study: EdaStudy
    bound: str
    dim: int
    selections: tuple[Selection, ...]

    @property
    def key(self) -> str:
        return f"{self.bound} {self.dim} {self.selections[0]}"

    def run(self) -> Any:
        simulation = Simulation(self.study, LANDSCAPES[self.bound], self.dim, self.selections)
        roots, errors = find_roots(self.study, simulation.log_sigma, len(self.selections))
        return [
            {
                "bound": self.bound,
                "dim": self.dim,
                **asdict(rule),
                "k": float(root),
                # The last digits are noise, and vary with the rules that share the task.
                "se": float(f"{error:.3g}"),
            }
            for rule, root, error in zip(self.selections, roots, errors, strict=True)
        ]


@dataclass(frozen=True)
class TraceTask:
    """The runs of the paper's Fig. 3: k far above k_max, and just below it."""

    kind = "trace"
    key = "figure 3"
    DIM, TAU, K_MAX_MULTIPLES = 5, 0.5, (1.5, 0.995)
    study: EdaStudy

    def run(self) -> Any:
        ks = k_max(self.TAU, self.DIM) * np.array(self.K_MAX_MULTIPLES)
        # The figure is only an illustration, so its size is capped at the paper's.
        study = replace(
            self.study,
            taus=(self.TAU,),
            tournament_sizes=(),
            runs=min(self.study.runs, EdaStudy.runs),
            population=min(self.study.population, EdaStudy.population),
        )
        simulation = Simulation(study, "bowl", self.DIM, study.truncations * len(ks))
        log_sigmas = simulation.log_sigma(ks) / np.log(10)
        return [
            {"k": float(k), "log10_sigma": log_sigmas[..., index].tolist()}
            for index, k in enumerate(ks)
        ]


type Task = BoundTask | TraceTask


def list_bound_tasks(study: EdaStudy) -> list[BoundTask]:
    values_per_rule = study.runs * max(study.population, study.generations)
    rules_per_task = min(MAX_RULES_PER_TASK, max(1, MAX_POPULATION_ELEMENTS // values_per_rule))
    return [
        BoundTask(study, bound, dim, rules[start : start + rules_per_task])
        for bound in reversed(LANDSCAPES)  # The slow tasks go first.
        for dim in reversed(study.dims)
        for rules in (study.truncations, study.tournaments)
        for start in range(0, len(rules), rules_per_task)
    ]


def list_tasks(study: EdaStudy) -> list[Task]:
    return [*list_bound_tasks(study), TraceTask(study)]


def list_unfinished_tasks(tasks: list[Task], store: Store) -> list[Task]:
    finished_keys = store.keys(BoundTask.kind) | store.keys(TraceTask.kind)
    return [task for task in tasks if task.key not in finished_keys]


def run_task(task: Task) -> Any:
    return task.run()
