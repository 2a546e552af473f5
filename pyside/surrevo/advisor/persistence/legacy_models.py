"""Inferring the fields that earlier model file versions did not store."""

from dataclasses import replace

from surrevo.advisor.inference.builder import SetupBuilder
from surrevo.advisor.inference.constraints import infer_constraints
from surrevo.advisor.inference.scales import infer_outcome_limits
from surrevo.advisor.loading.dataset import Dataset


def complete_legacy_dataset(dataset: Dataset, version: int) -> Dataset:
    """Infer the constraints and outcome limits that a saved model lacks.

    Args:
        dataset: The decoded training data.
        version: The file's format version before migration.

    Returns:
        The completed dataset, or `dataset` itself if its setup already has `rules`.
    """
    if "rules" in dataset.setup.options:
        return dataset
    builder = SetupBuilder(
        dict(dataset.setup.options), dict(dataset.setup.roles), list(dataset.setup.results)
    )
    infer_constraints(builder, dataset, ())
    builder.questions = []
    builder.roles |= {name: "input" for name in dataset.names if builder.roles[name] == "ignored"}
    if version == 1:
        [outcome] = dataset.outcomes
        lower, upper = infer_outcome_limits(outcome.name, dataset.y[:, 0], is_percent=False)
        outcome = outcome.with_bounds((lower, upper))
        dataset = replace(dataset, outcomes=(outcome,))
    return replace(dataset, setup=builder.build())
