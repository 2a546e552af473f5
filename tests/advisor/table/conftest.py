import pytest
import xlsxwriter

from surrevo.advisor.table import read_table


@pytest.fixture(scope="session")
def table_directory(tmp_path_factory):
    return tmp_path_factory.mktemp("tables")


@pytest.fixture(scope="session")
def read_text(table_directory):
    """Return a function that writes text (as UTF-8) or bytes to a file and calls `read_table`."""

    def write_and_read(content, name="runs.csv", **options):
        (table_directory / name).write_bytes(
            content.encode() if isinstance(content, str) else content
        )
        return read_table(table_directory / name, **options)

    return write_and_read


@pytest.fixture(scope="session")
def write_workbook(table_directory):
    """Return a function that writes rows, keyed by sheet name, to an xlsx file.

    Its `edit_workbook` callback receives the workbook before it is closed.
    """

    def write_sheets(edit_workbook=None, **sheets):
        options = {"default_date_format": "yyyy-mm-dd", "in_memory": True}
        with xlsxwriter.Workbook(table_directory / "runs.xlsx", options) as workbook:
            for name, rows in sheets.items():
                sheet = workbook.add_worksheet(name)
                for row_index, row in enumerate(rows):
                    sheet.write_row(row_index, 0, row)
            if edit_workbook:
                edit_workbook(workbook)
        return table_directory / "runs.xlsx"

    return write_sheets
