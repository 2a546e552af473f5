"""`suggest`, `draft`, `fit` and `load`. `surrevo.config.options` declares their keywords."""

from os import PathLike
from pathlib import Path
from typing import Unpack

from surrevo.advisor.fitted_model import FittedModel, Suggestions, build_suggestions
from surrevo.advisor.loading.request import Request, parse_request
from surrevo.advisor.pipeline import InferredTable, create_learner, list_paths
from surrevo.advisor.setup import Setup
from surrevo.config.options import (
    Columns,
    FitKeywords,
    ReadKeywords,
    SuggestKeywords,
    TableSource,
    check_keywords,
    get_option,
    select_options,
)
from surrevo.config.schema import to_list
from surrevo.errors import InputError
from surrevo.optimize.optimizer import Optimizer
from surrevo.threads import limit_blas_threads
lazy from surrevo.advisor.persistence.model_file import read_model


@limit_blas_threads()
def suggest(data: TableSource, **options: Unpack[SuggestKeywords]) -> Suggestions:
    """Propose the next experiments from a table of past ones.

    Args:
        data: A DataFrame, or the path of a CSV, TSV or Excel file.
        **options: `maximize`, `minimize`, `target`, `require` and `cost` name the goals. `fixed`,
            `bounds`, `levels`, `steps`, `integers`, `constraints`, `same` and `candidates` limit
            the recipes. `explore=False` gives only best bets, which maximise a confidence bound.
            docs/your-data.md has every keyword.

    Returns:
        The proposed experiments ("recipes"), their predictions, a verdict and the fitted model.

    Raises:
        OpenQuestions: If the table has an ambiguous column role, word or blank. See `draft`.
        InputError: If the table or an option is invalid, or the rows are too few.
    """
    check_keywords("suggest", options, SuggestKeywords)
    return build_suggestions(*create_optimizer(InferredTable.read(data, options, needs_goal=True)))


@limit_blas_threads()
def draft(data: TableSource, **options: Unpack[SuggestKeywords]) -> Setup:
    """Return how `suggest` would interpret a table, with its reasons and open questions.

    Args:
        data, **options: As in `suggest`.

    Returns:
        The setup. Each of its `questions` has a default answer, which is already applied.

    Raises:
        InputError: If the table or an option is invalid, or the rows are too few.
    """
    check_keywords("draft", options, SuggestKeywords)
    return InferredTable.read(data, options).setup


@limit_blas_threads()
def fit(data: TableSource, result: Columns = None, **options: Unpack[FitKeywords]) -> FittedModel:
    """Fit a model of one result or several, to query repeatedly or to save.

    Args:
        data, **options: As in `suggest`, without the goals and the limits on recipes.
        result: The columns to model.

    Returns:
        The model, with a Gaussian process for each result.

    Raises:
        OpenQuestions, InputError: As in `suggest`.
    """
    check_keywords("fit", options, FitKeywords)
    results = to_list(result) + to_list(options.get("results"))
    if not results and options.get("setup") is None:
        raise InputError("name at least one result to model", option="results")
    inferred = InferredTable.read(data, {**options, "results": results or None})
    seed = get_option(inferred.setup.options, "seed")
    dataset, models = inferred.load()
    names = [outcome.name for outcome in dataset.outcomes]
    models = models.fit(names, seed, create_learner(dataset, models))
    reading = select_options(inferred.setup.options, ReadKeywords)
    return FittedModel(dataset, models, inferred.sources, reading)


def load(path: str | PathLike[str]) -> FittedModel:
    """Open a model that `FittedModel.save` wrote, in this release or an earlier one.

    Args:
        path: The .json file. Reading it runs no code.

    Raises:
        InputError: If the file is unreadable, damaged, or from a newer release.
    """
    return FittedModel(*read_model(Path(path)), list_paths(path))


def create_optimizer(
    inferred: InferredTable, *, allow_sparse: bool = False
) -> tuple[Optimizer, Request, FittedModel]:
    """Return the arguments of `build_suggestions`. It validates everything, and fits nothing."""
    (dataset, models), options = inferred.load(allow_sparse=allow_sparse), inferred.setup.options
    request = parse_request(dataset, options, inferred.candidates)
    learner = create_learner(dataset, models)
    optimizer = Optimizer.from_problem(request.problem, request.space, models, options, learner)
    reading = select_options(options, ReadKeywords)
    return optimizer, request, FittedModel(dataset, models, inferred.sources, reading)
