"""Extract the markup of an xls workbook."""

import io

lazy import xlrd

from surrevo.advisor.table.markup import Markup, is_percent_format


def read_xls_markup(data: bytes, sheet_name: str) -> Markup:
    """Read the hidden rows and the percentage formats of one sheet.

    Args:
        data: The content of the file.
        sheet_name: The exact name of the sheet.

    Returns:
        The markup of the sheet.

    Raises:
        RuntimeError: If xlrd cannot parse `data`.
    """
    options = {"formatting_info": True, "on_demand": True, "ragged_rows": True}
    try:
        workbook = xlrd.open_workbook(
            file_contents=data, logfile=io.StringIO(), ignore_workbook_corruption=True, **options
        )
        sheet = workbook.sheet_by_name(sheet_name)
    except Exception as error:  # xlrd raises many exception types for a corrupt file.
        raise RuntimeError(str(error)) from error
    format_codes = {format_id: entry.format_str for format_id, entry in workbook.format_map.items()}
    is_percent_style = [
        is_percent_format(xf.format_key, format_codes.get(xf.format_key)) for xf in workbook.xf_list
    ]
    cell_indices = ((i, j) for i in range(sheet.nrows) for j in range(sheet.row_len(i)))
    return Markup(
        hidden_rows=[row for row, row_info in sheet.rowinfo_map.items() if row_info.hidden],
        percent_cells=[
            index for index in cell_indices if is_percent_style[sheet.cell_xf_index(*index)]
        ],
    )
