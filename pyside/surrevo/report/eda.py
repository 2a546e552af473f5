"""The EDA study's sections of the report."""

from os import PathLike
from pathlib import Path

import pandas as pd

from surrevo.report import eda_figures as figures
from surrevo.report import eda_text as text
from surrevo.report.page import Plot, Section, Table, Text, write_report_directory
from surrevo.studies.eda import EdaResults
from surrevo.studies.eda.model import RADIUS_TAU
from surrevo.studies.eda.results import CLEAR_GAP
from surrevo.studies.eda.tasks import TraceTask

SIMULATED_FORMATS = {
    "simulated": "{k:.3f}",
    "± standard error": "{se:.4f}",
    "closed form": "{theory:.3f}",
}
PAPER_FORMATS = {"paper": "{paper:.3f}", "simulated vs paper": "{change:+.1%}"}


def write_report(
    results: EdaResults,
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
        "surrevo: the EDA bounds study",
        build_eda_sections(results),
        figure_format,
        force=force,
    )


def build_eda_sections(results: EdaResults) -> list[Section]:
    sections = [
        _build_admissibility_section(results),
        _build_model_section(results),
        _build_simulation_section(results),
    ]
    if len(results.tournament):
        sections.append(_build_tournament_section(results))
    return sections


def _build_admissibility_section(results: EdaResults) -> Section:
    critical = results.model.critical
    thresholds = pd.DataFrame(
        [
            ["τ below", *(f"{tau:.3g}" for tau in critical.critical_tau)],
            ["Tournament size from", *(f"{size:,.0f}" for size in critical.smallest_tournament)],
        ],
        columns=["D", *map(str, critical.dim)],
    )
    return Section(
        "EDA: where an admissible k exists",
        [
            Text(
                "Pošík's Gaussian EDA multiplies its estimate of σ by a constant k every "
                "generation. Below k_min it stalls on a slope, and above k_max it cannot converge "
                "in a valley. A k between the two is admissible."
            ),
            Text(text.describe_claim(results)),
            Plot(
                "eda-admissible",
                figures.plot_admissible_map(results),
                "The shading is for an infinite population. A simulated cell is too close to call "
                f"when its bounds lie within {CLEAR_GAP:g} standard errors of each other.",
            ),
            Table(thresholds, "The selection that leaves an admissible k, by the closed form."),
        ],
    )


def _build_model_section(results: EdaResults) -> Section:
    table = results.model.table_1
    rows = [
        [bound, source, *(f"{k:.3f}" for k in table[bound + suffix])]
        for bound in text.BOUNDS
        for source, suffix in (("closed form", ""), ("paper", "_paper"))
    ]
    columns = ["Bound", "Source", *(f"{tau:g}" for tau in table.tau)]
    return Section(
        "EDA: the model",
        [
            Table(pd.DataFrame(rows, columns=columns), "Table 1. The bounds for D = 1, by τ."),
            Plot(
                "eda-fig2", figures.plot_one_dimension(results), "Figure 2. The bounds for D = 1."
            ),
            Plot(
                "eda-fig5",
                figures.plot_radii(results),
                "Figure 5. The distance of a sample from the centre, and the radius r (dashed) "
                f"that holds the share τ = {RADIUS_TAU:g}. As r grows, selection narrows each "
                "axis less, so k_max falls.",
            ),
        ],
    )


def _build_simulation_section(results: EdaResults) -> Section:
    return Section(
        "EDA: the simulation",
        [
            Text(text.describe_protocol(results)),
            Text(text.describe_agreement(results)),
            Plot(
                "eda-fig3",
                figures.plot_traces(results),
                f"Figure 3. Single runs in the valley, for D = {TraceTask.DIM} and "
                f"τ = {TraceTask.TAU:g}.",
            ),
            Plot(
                "eda-fig4",
                figures.plot_simulated_bounds(results.bounds, "tau"),
                "Figure 4. The simulated bounds. A k is admissible where the dashed line lies "
                "above the solid one.",
            ),
            Table(
                text.format_bounds_grid(results.bounds, "tau", SIMULATED_FORMATS | PAPER_FORMATS),
                "Table 2. The bounds for truncation selection, by τ.",
            ),
        ],
    )


def _build_tournament_section(results: EdaResults) -> Section:
    return Section(
        "EDA: tournament selection",
        [
            Text(
                "The paper leaves other kinds of selection open. Here there are as many parents as "
                "points, and each is the best of a few points drawn with replacement."
            ),
            Text(text.describe_tournaments(results)),
            Plot(
                "eda-tournament",
                figures.plot_simulated_bounds(results.tournament, "size"),
                "The simulated bounds for tournament selection.",
            ),
            Table(
                text.format_bounds_grid(results.tournament, "size", SIMULATED_FORMATS),
                "The bounds for tournament selection, by size.",
            ),
        ],
    )
