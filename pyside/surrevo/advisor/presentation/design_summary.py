"""A design's diagnostics as sentences."""

from collections.abc import Mapping
from typing import Any

from surrevo.doe.kinds import DesignKind
from surrevo.formatting import format_count

MAX_LISTED_ALIASES = 4


def describe_design(diagnostics: Mapping[str, Any]) -> list[str]:
    """Return sentences for the `attrs["diagnostics"]` of a screening or a quadratic design."""
    kind, terms = diagnostics["kind"], diagnostics["terms"]
    if kind == DesignKind.SPACE_FILLING:
        return []
    subject = f"A {kind} design of {format_count(diagnostics['runs'], 'run')}"
    if existing_count := diagnostics["existing_runs"]:
        subject += f", judged together with the {existing_count:,} before it"
    model = "a quadratic model" if kind == DesignKind.QUADRATIC else "the main effects"
    figures = [
        f"the mean prediction variance is {diagnostics['mean_prediction_variance']:.2f} times the "
        "noise variance",
        f"two terms correlate by at most {diagnostics['max_correlation']:.2f}",
    ]
    # No design of a mixture or of a quadratic model comes near 100%.
    if kind != DesignKind.QUADRATIC and "intercept" in terms:
        figures.insert(0, f"the D-efficiency is {diagnostics['efficiency']:.0%}")
    sentences = [f"{subject}. For {model}, {', '.join(figures[:-1])}, and {figures[-1]}."]
    if groups := diagnostics["aliased"]:
        texts = [" = ".join(_truncate(group)) for group in groups]
        suffix = f" ({len(groups):,} groups)" if len(groups) > MAX_LISTED_ALIASES else ""
        sentences.append(
            f"The runs cannot tell these apart: {'; '.join(_truncate(texts))}{suffix}."
        )
    elif kind == DesignKind.SCREENING and (value := diagnostics["max_interaction_correlation"]):
        sentences.append(f"Interactions correlate with main effects by up to {value:.2f}.")
    return sentences


def _truncate(items: list[str]) -> list[str]:
    return items if len(items) <= MAX_LISTED_ALIASES else [*items[:MAX_LISTED_ALIASES], "..."]
