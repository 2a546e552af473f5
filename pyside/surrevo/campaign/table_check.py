"""Telling a table of experiments from other text that the reader can split into cells."""

from surrevo.advisor.table import TypedTable
from surrevo.errors import InputError


def check_has_trial_columns(table: TypedTable, name: str) -> None:
    """Raise `InputError` unless `table`, from the file `name`, could hold experiments.

    That takes two columns, of which one has numbers or repeated levels in most of its rows.
    """

    def has_data(column: str) -> bool:
        cells, kind = table.frame[column].dropna(), table.kinds[column]
        is_typed = kind == "number" or (kind == "category" and cells.duplicated().any())
        return bool(is_typed) and 2 * len(cells) > len(table.frame)

    if len(table.kinds) < 2 or not any(map(has_data, table.kinds)):
        raise InputError(
            f"{name} is not a table of experiments: it needs a row for each run, and a column "
            "for each setting and result",
            option="data",
        )
