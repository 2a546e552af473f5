"""The report's section on every reading of the density, under each of the open choices."""

import pandas as pd

from surrevo.report.page import Section, Table, Text
from surrevo.report.surrogate_outcome import plot_readings
lazy from surrevo.studies.surrogate import SurrogateResults

AGAINST_PREDICTED = "baseline == 'predicted' and confidence == 0.95"


def build_readings_section(results: SurrogateResults) -> Section:
    settings = results.readings[0].settings
    text = f"Each cell has {settings['targets']} targets"
    text += ", each run in one encoding." if settings["thinned"] else "."
    text += " The control ignores model and target, and only seeks dense inputs."
    caption = "Setups won / lost against predicted at 0.95, in percent."
    table = build_readings_table(results).reset_index()
    return Section(
        "Surrogate study: every reading",
        [Text(text), Table(table, caption), plot_readings(_build_panel_table(results))],
    )


def build_readings_table(results: SurrogateResults) -> pd.DataFrame:
    """One row per mode, and one column for each combination of the choices."""
    columns = {}
    for part in results.readings:
        wins = part.wins().query(AGAINST_PREDICTED)
        columns[str(part.choices)] = {
            mode: f"{100 * win_count / setups:.0f} / {100 * loss_count / setups:.0f}"
            for mode, setups, win_count, loss_count in wins[
                ["mode", "setups", "wins", "losses"]
            ].to_numpy()
        } | {"targets outside the data": f"{part.targets_outside:.0%}"}
    return pd.DataFrame(columns).rename_axis("mode")


def _build_panel_table(results: SurrogateResults) -> pd.DataFrame:
    panels = []
    for part in results.readings:
        wins = part.wins("selector").query(AGAINST_PREDICTED)
        direction = part.choices.direction
        rows = [
            f"{name}, {'either direction' if part.ignores_direction(name) else direction}"
            for name in wins["selector"]
        ]
        column = (
            f"{part.choices.data_label}\n{part.targets_outside:.0%} of targets outside the data"
        )
        panels.append(wins.assign(row=rows, column=column))
    return pd.concat(panels).drop_duplicates(["row", "column", "mode"])
