"""Parse a text file, a workbook or a DataFrame into a table of typed columns."""

from surrevo.advisor.table.kinds import Kind
from surrevo.advisor.table.read import read_table
from surrevo.advisor.table.typed import BadCell, TypedTable
from surrevo.names import find_column

Table = TypedTable
"""Alias of `TypedTable`, for compatibility with version 0.1."""

__all__ = ["BadCell", "Kind", "Table", "TypedTable", "find_column", "read_table"]
