"""Formats, formulas and hidden rows of workbooks."""

import re
import zipfile
from datetime import datetime

import openpyxl
import pytest
import xlwt

from surrevo.advisor.table import read_table
from surrevo.errors import InputError

ROWS = [["a", "b", "y"], [0.5, 2], [0.25, 0], [0.75, 7]]


def make_formula_writer(*cached_values):
    def edit_workbook(workbook):
        for row, value in enumerate(cached_values, 2):
            workbook.worksheets()[-1].write_formula(f"C{row}", f"=A{row}*B{row}", None, value)

    return edit_workbook


def test_formulas_with_stale_cached_zeros_are_rejected(write_workbook):
    with pytest.raises(InputError, match="formulas in 'y' have no saved values, from row 2"):
        read_table(write_workbook(make_formula_writer(0, 0, 0), About=[["Spring"]], Runs=ROWS))


def test_stale_zero_is_rejected_when_other_formulas_have_cached_values(write_workbook):
    with pytest.raises(InputError, match="no saved values, from row 3"):
        read_table(write_workbook(make_formula_writer(1, 0, 5.25), Runs=ROWS))


def repack_archive(path, rename=str, rewrite=str):
    """Copy the workbook, applying `rename` to part names and `rewrite` to the parts' XML."""
    with zipfile.ZipFile(path) as source, zipfile.ZipFile(path.with_stem("new"), "w") as target:
        for name in source.namelist():
            text = source.read(name).decode()
            target.writestr(rename(name), rename(text) if name.endswith(".rels") else rewrite(text))
    return path.with_stem("new")


def test_recalculated_zero_is_valid(write_workbook):
    path = write_workbook(make_formula_writer(1, 0, 5.25), Runs=ROWS)
    recalculated_path = repack_archive(
        path, rewrite=lambda xml: xml.replace('fullCalcOnLoad="1"', "")
    )
    assert read_table(recalculated_path).frame["y"].tolist() == [1, 0, 5.25]


def add_namespace_prefix(xml):
    if "<worksheet" not in xml:
        return xml
    return re.sub(r"<(/?)(?=\w)", r"<\1x:", xml).replace("xmlns=", "xmlns:x=").replace('"', "'")


@pytest.mark.parametrize(
    "transforms",
    [
        {"rename": lambda text: text.replace("styles.xml", "looks.xml")},
        {"rename": lambda text: text.replace("sharedStrings.xml", "words.xml")},
        {"rename": lambda text: text.replace("xl/", "book/").replace("worksheets/", "tabs/")},
        {"rewrite": add_namespace_prefix},
    ],
)
def test_part_names_and_namespace_prefixes_do_not_affect_parsing(write_workbook, transforms):
    def edit_workbook(workbook):
        sheet = workbook.worksheets()[0]
        sheet.write_column("A2", [0.5, 0.25], workbook.add_format({"num_format": "0%"}))
        sheet.write_column("C2", [datetime(2024, 1, day) for day in (1, 2, 3)])
        sheet.set_row(2, options={"hidden": True})

    path = write_workbook(edit_workbook, Runs=ROWS)
    expected, actual = read_table(path), read_table(repack_archive(path, **transforms))
    assert (actual.percent, actual.kinds["y"], actual.notes) == ({"a"}, "date", expected.notes)
    oversized_path = write_workbook(
        lambda workbook: workbook.worksheets()[0].write("XFD1048576", 1), Runs=ROWS
    )
    with pytest.raises(InputError, match=r"limit of .* cells"):
        read_table(repack_archive(oversized_path, **transforms))


def test_xls_percent_formats_and_hidden_rows_are_detected(tmp_path):
    workbook = xlwt.Workbook()
    sheet, percent_style = workbook.add_sheet("Runs"), xlwt.easyxf(num_format_str="0.0%")
    for i, (a_value, b_value, *_) in enumerate(ROWS):
        sheet.write(i, 0, a_value, percent_style)
        sheet.write(i, 1, b_value)
    sheet.row(2).hidden = True
    workbook.save(tmp_path / "runs.xls")
    table = read_table(tmp_path / "runs.xls")
    assert table.percent == {"a"}
    assert "Hidden in the sheet, but used: row 3." in table.notes


@pytest.mark.parametrize(
    ("last_row", "is_rejected"), [(["=A4+1"] * 2, True), (["Sum", "=B2+B3"], False)]
)
def test_uncached_formulas_are_rejected_only_in_data_rows(tmp_path, last_row, is_rejected):
    workbook = openpyxl.Workbook()
    for row in (*ROWS, last_row):
        workbook.active.append(row)
    workbook.save(tmp_path / "runs.xlsx")
    if is_rejected:
        with pytest.raises(InputError, match="'a', 'b' have no saved values, from row 5"):
            read_table(tmp_path / "runs.xlsx")
    else:
        assert len(read_table(tmp_path / "runs.xlsx").frame) == 3


def test_hidden_data_rows_are_reported(write_workbook):
    def hide_rows(workbook):
        for row in (0, 3, 9):
            workbook.worksheets()[0].set_row(row, options={"hidden": True})

    table = read_table(write_workbook(hide_rows, Runs=[["Title"], *ROWS]))
    assert "Hidden in the sheet, but used: row 4." in table.notes
    assert len(table.frame) == 3


@pytest.mark.parametrize(
    ("number_format", "expected_columns"),
    [
        *((number_format, {"a"}) for number_format in (9, "0.0%", "[Blue]0%;-0%")),
        *((number_format, set()) for number_format in ('0.0"%"', "0\\%", "0.00;[Red]-0%")),
    ],
)
def test_percent_format_is_detected(write_workbook, number_format, expected_columns):
    def edit_workbook(workbook):
        workbook.worksheets()[0].write_column(
            "A2", [0.5, 0.25], workbook.add_format({"num_format": number_format})
        )

    table = read_table(write_workbook(edit_workbook, Runs=ROWS))
    assert table.percent == expected_columns
    assert table.frame["a"].tolist() == [0.5, 0.25, 0.75]


@pytest.mark.parametrize("days", [1e12, -1e12])
def test_duration_overflow_reports_row_and_sheet(write_workbook, days):
    def edit_workbook(workbook):
        workbook.worksheets()[0].write("B4", days, workbook.add_format({"num_format": "[h]:mm"}))

    with pytest.raises(InputError, match=r"row 4 of sheet 'Runs' .* too large"):
        read_table(write_workbook(edit_workbook, Runs=[[], *ROWS]))


def write_ods(path, last_cell):
    format_cell = '<table:table-cell office:value-type="{}" office:value="{}"/>'.format
    format_row = "<table:table-row {}>{}</table:table-row>".format
    rows = format_row(
        'table:number-rows-repeated="2"', format_cell("percentage", 0.5) + format_cell("float", 7)
    )
    rows += format_row('table:visibility="filter"', format_cell("percentage", 0.25) + last_cell)
    namespaces = " ".join(
        f'xmlns:{name}="urn:oasis:names:tc:opendocument:xmlns:{name}:1.0"'
        for name in ("office", "table")
    )
    with zipfile.ZipFile(path, "w") as archive:
        archive.writestr("mimetype", "application/vnd.oasis.opendocument.spreadsheet")
        archive.writestr("META-INF/manifest.xml", "<manifest:manifest/>")
        sheet = f'<table:table table:name="a">{rows}</table:table>'
        archive.writestr("content.xml", f"<office:body {namespaces}>{sheet}</office:body>")
    return path


def test_ods_percent_formats_hidden_rows_and_uncached_formulas_are_detected(tmp_path):
    format_formula_cell = '<table:table-cell table:formula="of:=1+1" {}/>'.format
    cached_cell = format_formula_cell('office:value-type="float" office:value="2"')
    table = read_table(write_ods(tmp_path / "runs.ods", cached_cell))
    assert table.percent == {"x1"}
    assert "Hidden in the sheet, but used: row 3." in table.notes
    with pytest.raises(InputError, match="'x2' have no saved values, from row 3"):
        read_table(write_ods(tmp_path / "runs.ods", format_formula_cell("")))


def test_locale_specific_built_in_percent_format_is_detected(write_workbook):
    def edit_workbook(workbook):
        workbook.worksheets()[0].write_column(
            "A2", [0.5, 0.25], workbook.add_format({"num_format": 9})
        )

    thai_path = repack_archive(
        write_workbook(edit_workbook, Runs=ROWS),
        rewrite=lambda xml: xml.replace('Id="9"', 'Id="67"'),
    )
    assert read_table(thai_path).percent == {"a"}


@pytest.mark.parametrize("error_text", ["#DIV/0!", "#WERT!", "Err:502"])
def test_ods_formula_error_cached_as_zero_is_a_bad_cell(tmp_path, error_text):
    attributes = 'table:formula="of:=1/0" office:value-type="float" office:value="0"'
    paragraph = f'<text:p xmlns:text="t">{error_text}</text:p>'
    cell = f"<table:table-cell {attributes}>{paragraph}</table:table-cell>"
    table = read_table(write_ods(tmp_path / "runs.ods", cell), header=False)
    assert table.bad_cells == ((3, "x2", error_text),)
