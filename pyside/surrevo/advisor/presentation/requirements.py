"""Sentences on requirements whose chance the data limit: constant and pass/fail results."""

from dataclasses import replace

import numpy as np

from surrevo.advisor.presentation.findings import Findings
from surrevo.advisor.presentation.tables import BatchPredictions
from surrevo.bayesopt.models.constant import ConstantSurrogate
from surrevo.domain.trial import Purpose

PROBABILITY_TOLERANCE = 0.005
"""A smaller shortfall in a required probability is not visible in a rounded percentage."""


def add_requirement_findings(findings: Findings, batch: BatchPredictions) -> Findings:
    """Return `findings`, with each constant outcome and each unmet required probability."""
    sentences, warnings = [*findings.sentences], [*findings.warnings]
    for constraint in batch.problem.outcome_constraints:
        name, surrogate = constraint.outcome, batch.context.surrogates[constraint.outcome]
        if isinstance(surrogate, ConstantSurrogate):
            count = len(surrogate.observations.unique_x)
            text = f"{name} has been the same at all {count:,} settings"
            if surrogate.satisfies(constraint):
                chance = f"{count + 1:,} in {count + 2:,}"
                sentences.append(f"{text}, so its chance of passing is taken as {chance}.")
            else:
                warnings.append(f"{text} and has never passed, so the recipes try new settings.")
        elif surrogate.outcome.is_binary and batch.batch.purposes[0] is not Purpose.EXPLORE:
            feasibility = replace(
                batch.context.feasibility, constraints=(constraint,), failure_classifier=None
            )
            probability = float(np.exp(feasibility(batch.batch.x[:1])[0]))
            if probability < (required := constraint.required_probability) - PROBABILITY_TOLERANCE:
                warnings.append(
                    f"Recipe 1 has a {probability:.0%} chance of meeting the requirement on "
                    f"{name}, which is short of the {100 * required:g}% that you require."
                )
    return replace(findings, sentences=sentences, warnings=warnings)
