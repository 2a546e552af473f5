"""What the setup form shows of each column's cells."""

from typing import NamedTuple

from surrevo.campaign.state import State

MAX_SAMPLES = 4


class ColumnSample(NamedTuple):
    """The cells of one column, as the sheet shows them.

    Attributes:
        texts: The first few distinct ones.
        extremes: The cells with the least and the greatest number, or () if it is not numeric.
        words: The first few distinct cells of a numeric column that are no numbers.
    """

    texts: list[str]
    distinct_count: int
    blank_count: int
    extremes: tuple[str, ...]
    words: list[str]


def sample_columns(state: State) -> dict[str, ColumnSample]:
    """Return a sample of each column that has cells."""
    samples, runs = {}, state.runs
    for name in runs.columns:
        cells = [cell for run in runs.numbers if (cell := state.snapshot.get_cell(run, name))]
        texts = list(dict.fromkeys(runs.format_cell(name, cell) for cell in cells))
        numbers = sorted((c.value, c.text, c) for c in cells if isinstance(c.value, float))
        if name in runs.label_columns or 2 * len(numbers) < len(cells):
            numbers = []
        extremes = tuple(runs.format_cell(name, n[2]) for n in (*numbers[:1], *numbers[-1:]))
        words = dict.fromkeys(c.text for c in cells if numbers and not isinstance(c.value, float))
        if cells:
            blank_count = len(runs.numbers) - len(cells)
            samples[name] = ColumnSample(
                texts[:MAX_SAMPLES], len(texts), blank_count, extremes, [*words][:MAX_SAMPLES]
            )
    return samples
