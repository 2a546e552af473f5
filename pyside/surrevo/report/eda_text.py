"""The EDA study's tables and findings as text, for the page and the terminal alike."""

from typing import Any

import pandas as pd

from surrevo.studies.eda import EdaResults
from surrevo.studies.eda.paper import NONE_FROM_DIM

BOUNDS = ("k_min", "k_max")
VERDICTS = {
    "contradicted": "The simulation contradicts it",
    "undecided": "The simulation cannot decide it",
    "consistent": "The simulated cells agree with it",
    "untested": "This study has no cell that tests it",
}


def format_summary(results: EdaResults) -> str:
    parts = [describe_protocol(results)]
    for title, table, rule in (
        ("Truncation selection, by τ", results.bounds, "tau"),
        ("Tournament selection, by size", results.tournament, "size"),
    ):
        if len(table):
            grid = format_bounds_grid(table, rule, {"ours": "{k:.3f}"}).drop(columns="Source")
            parts.append(f"{title}\n{grid.to_string(index=False)}")
    findings = (describe_agreement(results), describe_claim(results), describe_tournaments(results))
    return "\n\n".join([*parts, *filter(None, findings)])


def format_bounds_grid(table: pd.DataFrame, rule: str, sources: dict[str, str]) -> pd.DataFrame:
    """The layout of the paper's Table 2. `sources` gives each row's label and its cells' format."""

    def format_cell(record: dict[Any, Any], bound: str, template: str) -> str:
        fields = {name: record.get(f"{bound}_{name}") for name in ("se", "theory", "paper")}
        text = template.format(k=record[bound], change=record.get(f"{bound}_vs_paper"), **fields)
        return "" if "nan" in text else text

    rows = [
        {"D": dim, "Bound": bound, "Source": source}
        | {
            f"{record[rule]:g}": format_cell(record, bound, template)
            for record in cells.to_dict("records")
        }
        for dim, cells in table.groupby("dim")
        for bound in BOUNDS
        for source, template in sources.items()
    ]
    grid = pd.DataFrame([row for row in rows if any(list(row.values())[3:])])
    labels = grid[["D", "Bound"]].astype(str)
    grid[["D", "Bound"]] = labels.mask(labels.duplicated(), "")
    return grid


def describe_protocol(results: EdaResults) -> str:
    study = results.study
    fitted = "the runs' mean log σ₁" if study.average == "log" else "the log of the runs' mean σ₁"
    return (
        f"Bounds on k by simulation: population {study.population:,}, {study.runs} runs of "
        f"{study.generations:,} generations, {study.steps} bisection steps, seed {study.seed}. "
        f"The line is fitted to {fitted}, and variances are divided by "
        f"{'n - 1' if study.ddof else 'n'}."
    )


def describe_agreement(results: EdaResults) -> str:
    parts = []
    for result in results.agreements:
        low, high = result.taus
        taus = f"τ = {low:g}" if low == high else f"τ from {low:g} to {high:g}"
        parts.append(f"{result.max_difference:.1%} over the {result.cells} cells with {taus}")
    if not parts:
        return "This study shares no cell with the paper's Table 2."
    caveat = "" if results.study.follows_paper else " The protocol here is not the paper's."
    return f"The largest difference from the paper's Table 2 is {', and '.join(parts)}.{caveat}"


def describe_claim(results: EdaResults) -> str:
    result = results.claim
    text = f"The paper says that no k is admissible from D = {NONE_FROM_DIM}. "
    text += VERDICTS[result.verdict]
    if result.tested:
        text += (
            f": one is admissible in {len(result.admissible)} of {result.tested} cells"
            f"{_format_cells(result.admissible)}, with {len(result.unclear)} too close to call"
            f"{_format_cells(result.unclear)}"
        )
    paper_cells = _format_cells(result.in_paper, "_paper")
    return (
        f"{text}. The paper's own Table 2 has an admissible k{paper_cells}. For an infinite "
        f"population, D = {NONE_FROM_DIM} has one for every τ below {result.critical_tau:.3g}."
    )


def describe_tournaments(results: EdaResults) -> str:
    parts = []
    for dim, cells in results.tournament.groupby("dim"):
        sizes = {
            answer: ", ".join(map(str, cells.loc[cells.admissible == answer, "size"]))
            for answer in ("yes", "unclear")
        }
        result = "every size" if (cells.admissible == "yes").all() else sizes["yes"] or "none"
        unclear = f" ({sizes['unclear']} too close to call)" if sizes["unclear"] else ""
        parts.append(f"D = {dim}: {result}{unclear}")
    return f"Tournament sizes with an admissible k. {'; '.join(parts)}." if parts else ""


def _format_cells(table: pd.DataFrame, suffix: str = "") -> str:
    cells = [
        f"D = {row['dim']}, τ = {row['tau']:g}: "
        + ", ".join(f"{bound} {row[bound + suffix]:.3f}" for bound in BOUNDS)
        for row in table.to_dict("records")
    ]
    return f" ({'; '.join(cells)})" if cells else ""
