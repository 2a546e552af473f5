"""The optimisation loop of `BoundedEda`, with optional restarts."""

from typing import Any, Literal

from surrevo.eda.bounded import BoundedEda
from surrevo.eda.restarts import MAX_DOUBLINGS, RestartStrategy
from surrevo.errors import check_count
from surrevo.objective import MAX_GENERATIONS, Box, Fitness


def search(
    fitness: Fitness,
    box: Box,
    *,
    seed: int,
    generations: int | None = None,
    restart_until: Literal["budget", "target"] | None = None,
    **options: Any,
) -> str:
    """Minimise `fitness` with `BoundedEda`.

    Args:
        fitness: Called for the initial population, and then once per generation. With
            `restart_until`, it must raise an exception when the budget or target is reached.
        box: The bounds.
        seed: The random seed of the first run and of the restarts.
        generations: The maximum number of generations, summed over all runs.
        restart_until: None for a single run. A target may be unreachable, so with `"target"` the
            search ends after the run with the largest population.
        **options: Keyword arguments of `BoundedEda`.

    Returns:
        The termination message.

    Raises:
        InputError: If `generations` or one of `options` is invalid.
    """
    max_run_generations = MAX_GENERATIONS
    if generations is not None:
        generations = check_count("generations", generations, 1, MAX_GENERATIONS)
    elif restart_until != "budget":
        max_run_generations = 1000 + 200 * box.dim
    remaining_generations = 1 + (generations or MAX_GENERATIONS)
    eda = BoundedEda(box, seed=seed, **options)
    restarts = (
        RestartStrategy(box, eda, seed) if restart_until and (box.low < box.high).any() else None
    )
    while True:
        for _ in range(min(remaining_generations, 1 + max_run_generations)):
            eda.tell(fitness(eda.ask()))
            if eda.stopped or (restarts and eda.stagnation.should_restart(restarts.best_value)):
                break
        remaining_generations -= eda.generation
        if restarts is None and eda.stopped:
            return eda.stopped
        if restarts is None or remaining_generations == 0:
            limit = generations or max_run_generations
            return f"reached the limit of {limit:,} generations"
        if restart_until == "target" and restarts.doubling_count == MAX_DOUBLINGS:
            return f"missed the target in {restarts.run_count} runs; set max_evaluations to go on"
        eda = restarts.create_next_run(eda)
