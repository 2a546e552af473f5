"""The report on the surrogate study."""

from collections.abc import Iterator
from os import PathLike
from pathlib import Path

import pandas as pd

from surrevo.report import surrogate_method as method
from surrevo.report.page import Plot, Section, Table, Text, write_report_directory
from surrevo.report.surrogate_outcome import plot_convergence, plot_errors, plot_wins
from surrevo.report.surrogate_ranks import build_friedman_blocks
from surrevo.report.surrogate_readings import build_readings_section
lazy from surrevo.studies.surrogate import SurrogateResults

BREAKDOWNS = {9: ("fit",), 10: ("fit", "distribution"), 11: ("encoding", "selector")}
_DENSITY_EFFECT_TEMPLATES = {
    "capped": " The density factor p is capped at 1 on {:.0%} of the training rows.",
    "floored": " It is at its floor for {:.0%} of the targets.",
    "unmoved": (
        " For {:.0%} of the targets inside the data, it moves the prediction that is sought by "
        "under 0.01 standard deviations."
    ),
}


def write_report(
    results: SurrogateResults,
    out: str | PathLike[str],
    *,
    figure_format: str = "png",
    force: bool = False,
) -> Path:
    """Write `report.html` and `figures/` in the directory `out`.

    Args:
        figure_format: "png", "svg" or "pdf", for the files in `figures/`.
        force: Replace files that have been edited.

    Returns:
        The path of `report.html`.

    Raises:
        InputError: If `figure_format` is unknown, or a file cannot be written or has been edited.
    """
    return write_report_directory(
        Path(out),
        "surrevo: the density study",
        build_surrogate_sections(results),
        figure_format,
        force=force,
    )


def build_surrogate_sections(results: SurrogateResults) -> list[Section]:
    settings = results.settings
    if not results.complete or results.parabola is None:
        progress = f"{len(results.runs):,} of {settings['total_runs']:,} runs are done."
        return [Section("Surrogate study", [Text(f"{progress} Repeat its command to finish it.")])]
    introduction = (
        'Plump, Berger and Drechsler, "Using density of training data to improve evolutionary '
        'algorithms with approximative fitness functions". '
        f"This page rests on {len(results.runs):,} runs. Targets: up to {settings['targets']}; "
        f"runs per setup: {settings['runs']}; generations: {settings['generations']}; training "
        f"rows: {settings['rows']:,}. The paper has 50 "
        "targets, 10 runs, 100 generations and 1,000 rows; a smaller study is a weaker test of it."
    )
    formatted_settings = {
        name: _format_setting(value) for name, value in (settings | results.versions).items()
    }
    return [
        Section(
            "Surrogate study: the claims",
            [
                Text(introduction),
                Text(describe_scope(results)),
                Table(results.claims),
                *map(Text, results.verdict_rules),
            ],
        ),
        *([build_readings_section(results)] if results.readings else []),
        Section("Surrogate study: results", list(_build_outcome_blocks(results))),
        Section(
            "Surrogate study: the method",
            [
                method.plot_parity(results.trained),
                method.plot_adjustment(results.compute_adjustment_surface()),
                method.plot_break_even(results.compute_break_even_curves()),
                method.plot_parabola(results.parabola),
            ],
        ),
        Section(
            "Surrogate study: set-up",
            [
                Table(results.surrogates, "The surrogates; cross-validated RMSE over the sd of y."),
                Table(pd.DataFrame(formatted_settings.items(), columns=["setting", "value"])),
            ],
        ),
    ]


def describe_scope(results: SurrogateResults) -> str:
    """Return the main study's choices and its caveats, as text."""
    text = f"Choices: {results.choices}."
    if (outside := results.targets_outside) is not None:
        text += f" {outside:.0%} of the targets lie outside the training results."
    text += "".join(
        _DENSITY_EFFECT_TEMPLATES[name].format(fraction)
        for name, fraction in results.support.items()
    )
    if duplicates := results.duplicate_models:
        text += f" Warning: two levels of fit are the same model for {', '.join(duplicates)}."
    if results.is_too_small:
        text += " This study is too small to judge the paper's claims: it only shows its counts."
    return text


def _build_outcome_blocks(results: SurrogateResults) -> Iterator[Text | Table | Plot]:
    yield plot_errors(results.compute_error_quartiles())
    if results.has_history:
        yield plot_convergence(results.compute_history_quartiles())
    elif results.history_records:
        yield Text("Only some runs have a history. Repeat the command with --keep-history.")
    wins = results.wins()
    for number, baseline in ((7, "predicted"), (8, "interval")):
        if len(rows := wins[wins["baseline"] == baseline]):
            caption = f"Each mode against {baseline}, by one-sided Welch tests."
            yield plot_wins(number, rows, ["confidence"], caption)
    for number, by in BREAKDOWNS.items():
        rows = results.wins(*by).query("baseline == 'predicted' and confidence == 0.95")
        if len(rows):
            caption = f"Each mode against predicted at 0.95, by {' and '.join(by)}."
            yield plot_wins(number, rows, by, caption)
    yield Table(
        wins,
        "All counts. chance_wins is what two equal modes would give. a12 is the chance that a run "
        "beats one of the baseline's (0.5: no effect), median_g is Hedges' g (above 0: better).",
    )
    for test in results.friedman_tests:
        yield from build_friedman_blocks(test)
    paper = results.paper_times.add_prefix("paper ").rename(columns={"paper mode": "mode"})
    yield Table(
        results.times.merge(paper, how="left"),
        "Table I. One run in milliseconds: ours is CPU time, the paper's is from its laptop.",
    )


def _format_setting(value: object) -> str:
    if isinstance(value, dict):
        return ", ".join(f"{name}: {entry}" for name, entry in value.items())
    return ", ".join(value) if isinstance(value, list) else str(value)
