import datetime
import zipfile

import numpy as np
import pandas as pd
import pytest
import xlwt
from hypothesis import strategies as st

from surrevo.advisor.table import read_table
from surrevo.advisor.table.sizes import LIMITS
from surrevo.errors import InputError

ROWS = [["a", "y"], [1.5, 2], [3, 4], [5, 7]]
COLUMNS = {"a": [1.5, 3, 5], "y": [2, 4, 7]}


@pytest.mark.parametrize("codec", ["utf-8", "utf-8-sig", "utf-16", "utf-16-le", "cp1252"])
@pytest.mark.parametrize("name", ["T (°C)", "d µm", "Rührzeit", "cost €"])
def test_encoding_is_detected(read_text, codec, name):
    assert list(read_text(f"{name},y\n1,2\n3,4\n".encode(codec)).frame) == [name, "y"]


def test_other_code_pages_require_encoding_option(read_text):
    data = "温度,収率\n1,2\n".encode("cp932")
    assert list(read_text(data, encoding="cp932").frame) == ["温度", "収率"]
    for invalid_encoding in ("utf-8", "no-such-codec"):
        with pytest.raises(InputError, match="set the encoding option"):
            read_text(data, encoding=invalid_encoding)


@pytest.mark.parametrize("codec", ["utf-32-be", "utf-16-be", "cp037", "utf-8"])
def test_encoding_option_overrides_detection(read_text, codec):
    # Control characters from a data logger make encoding detection classify the file as binary.
    data = "a,y\n1.5,2\x01\n3,4\x02\n5,7\x03\n".encode(codec)
    assert read_text(data, encoding=codec).frame.to_dict("list") == COLUMNS


def test_byte_order_mark_is_stripped_before_quoted_heading(read_text):
    assert list(read_text('\ufeff"a, b",y\n1,2\n', encoding="utf-8").frame) == ["a, b", "y"]


def test_format_is_detected_from_content(read_text, write_workbook):
    assert read_text("a\ty\n1.5\t2\n3\t4\n5\t7\n", "rig.xls").frame.to_dict("list") == COLUMNS
    assert (
        read_text(write_workbook(Runs=ROWS).read_bytes(), "a.csv").frame.to_dict("list") == COLUMNS
    )


def test_xls_workbook_is_parsed(tmp_path):
    workbook = xlwt.Workbook()
    sheet = workbook.add_sheet("Runs")
    sheet.write_merge(0, 0, 0, 1, "Spring screening")
    for row, column in np.ndindex(4, 2):
        sheet.write(row + 2, column, ROWS[row][column])
    workbook.save(tmp_path / "runs.xls")
    frame = read_table(tmp_path / "runs.xls").frame
    assert frame.to_dict("list") == COLUMNS
    assert frame.index.tolist() == [4, 5, 6]


def test_workbook_csv_and_frame_parse_identically(read_text, write_workbook):
    # Spreadsheets store 15 significant digits.
    values = [float(f"{x:.15g}") for x in np.random.default_rng(0).lognormal(0, 9, 40)]
    dates = [datetime.date(2024, 1, 1 + i % 28) for i in range(40)]
    frame = pd.DataFrame({"run": range(40), "on": dates, "a": values, "ok": [True, False] * 20})
    expected = read_table(frame)
    assert expected.frame["a"].tolist() == values
    path = write_workbook(Runs=[list(frame), *frame.to_numpy().tolist()])
    for table in (read_table(path), read_text(frame.to_csv(index=False))):
        assert table.kinds == expected.kinds
        pd.testing.assert_frame_equal(table.frame.set_axis(table.frame.index - 1), expected.frame)


def test_notes_sheet_and_hidden_sheet_are_skipped(write_workbook):
    path = write_workbook(
        lambda workbook: workbook.get_worksheet_by_name("Old").hide(),
        About=[["Made in", 2024]],
        Old=ROWS + ROWS[1:],
        Runs=[[], *([None, *row] for row in ROWS)],
    )
    table = read_table(path)
    assert table.frame.to_dict("list") == COLUMNS
    assert table.frame.index.tolist() == [3, 4, 5]
    assert table.notes == ("Read sheet 'Runs'.",)


def test_larger_table_on_later_sheet_requires_sheet_option(write_workbook):
    path = write_workbook(Pilot=ROWS, Main=ROWS + ROWS[1:])
    with pytest.raises(InputError, match="'Pilot', 'Main' all hold tables; set the sheet option"):
        read_table(path)
    assert [len(read_table(path, sheet=sheet).frame) for sheet in (1, "main", "2")] == [3, 6, 6]
    with pytest.raises(InputError, match="no sheet 'Mian'; the nearest are 'Main'"):
        read_table(path, sheet="Mian")


def test_merged_cells_are_filled_and_formula_errors_are_bad_cells(write_workbook):
    def edit_workbook(workbook):
        sheet = workbook.worksheets()[0]
        sheet.merge_range("A2:A3", 1.5)
        sheet.write_formula("B4", "=1/0", None, "#DIV/0!")

    table = read_table(write_workbook(edit_workbook, Runs=ROWS))
    assert table.frame["a"].tolist() == [1.5, 1.5, 5]
    assert table.bad_cells == ((4, "y", "#DIV/0!"),)


def test_frame_is_indexed_by_position_and_not_mutated():
    frame = pd.DataFrame(
        {
            " a ": np.array([0.1, np.nan, 0.3, np.inf], dtype="float32"),
            7: pd.array([1, None, None, 4], dtype="Int64"),
            "c": pd.Categorical(["u", None, "v", "u"]),
        },
        index=[9, 9, 3, 1],
    )
    original = frame.copy()
    table = read_table(frame)
    assert table.frame.loc[1].to_dict() == {"a": 0.1, "7": 1, "c": "u"}
    assert table.frame.index.tolist() == [1, 3, 4]
    assert table.bad_cells == ((3, "7", ""), (4, "a", "inf"))
    table.frame.iloc[0, 0] = 5
    pd.testing.assert_frame_equal(frame, original)


def test_named_index_and_default_column_labels_are_converted():
    assert read_table(pd.DataFrame(COLUMNS).set_index("a")).frame.to_dict("list") == COLUMNS
    assert list(read_table(pd.DataFrame(ROWS[1:])).frame) == ["x1", "x2"]


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (b"", "the file is empty"),
        (b" \n,,\n", "no rows of data"),
        (b"a,b\n", "no rows of data"),
        (bytes(range(256)) * 9, "neither a text table nor a workbook"),
        (b"<html><table>", "HTML, XML or JSON"),
        (b'[{"a": 1}]', "HTML, XML or JSON"),
    ],
)
def test_invalid_file_content_is_rejected(read_text, content, message):
    with pytest.raises(InputError, match=f"runs.csv: .*{message}"):
        read_text(content)


def test_invalid_sources_and_options_are_rejected(table_directory, write_workbook, read_text):
    for source, options, message in [
        (table_directory, {}, "is a directory"),
        (table_directory / "absent.csv", {}, "absent.csv: "),
        ([[1, 2]], {}, "got list"),
        (pd.DataFrame(), {}, "no rows of data"),
        (pd.DataFrame(COLUMNS), {"sheet": 1}, "not to a DataFrame"),
        (table_directory, {"decimal": ";"}, "decimal must be"),
        (table_directory, {"header": 0}, "header must be"),
        (write_workbook(Runs=[]), {}, "every visible sheet is empty"),
    ]:
        with pytest.raises(InputError, match=message):
            read_table(source, **options)
    with pytest.raises(InputError, match="damaged"):
        read_text(write_workbook(Runs=ROWS).read_bytes()[:-300])


@pytest.mark.parametrize("unit", sorted(LIMITS.keys() - {"bytes when unpacked"}))
def test_text_exceeding_size_limit_is_rejected(read_text, monkeypatch, unit):
    monkeypatch.setitem(LIMITS, unit, 2)
    with pytest.raises(InputError, match=f"limit of 2 {unit}"):
        read_text("a,b,c\n1,2,3\n4,5,6\n")


@pytest.mark.parametrize(
    ("edit_sheet", "unit"),
    [
        (lambda sheet: sheet.write("XFD1048576", 1), "cells"),
        (lambda sheet: sheet.write_column("C1", ["x" * 32_000] * 16_000), "bytes when unpacked"),
    ],
)
def test_small_workbook_that_expands_beyond_size_limit_is_rejected(
    write_workbook, edit_sheet, unit
):
    with pytest.raises(InputError, match=f"limit of .* {unit}"):
        read_table(write_workbook(lambda workbook: edit_sheet(workbook.worksheets()[0]), Runs=ROWS))


def write_ods(path, repeat_count):
    format_cell = '<table:table-cell office:value-type="float" office:value="{}" {}/>'.format
    format_row = '<table:table-row table:number-rows-repeated="{}">{}</table:table-row>'.format
    rows = format_row(
        repeat_count, format_cell(0.5, "") + format_cell(7, 'table:number-columns-repeated="89"')
    )
    padding = format_row(1_000_000, '<table:table-cell table:number-columns-repeated="1024"/>')
    with zipfile.ZipFile(path, "w") as archive:
        archive.writestr("mimetype", "application/vnd.oasis.opendocument.spreadsheet")
        archive.writestr("META-INF/manifest.xml", "<manifest:manifest/>")
        namespaces = " ".join(
            f'xmlns:{name}="urn:oasis:names:tc:opendocument:xmlns:{name}:1.0"'
            for name in ("office", "table")
        )
        sheet = f'<table:table {namespaces} table:name="a">{rows}{padding}</table:table>'
        archive.writestr("content.xml", sheet)
    return path


def test_ods_is_parsed_unless_repeats_exceed_cell_limit(table_directory):
    frame = read_table(write_ods(table_directory / "runs.ods", 3)).frame
    assert frame.to_numpy().tolist() == [[0.5] + [7] * 89] * 3
    with pytest.raises(InputError, match=r"limit of .* cells"):
        read_table(write_ods(table_directory / "runs.ods", 1_000_000))


TEXT_FRAGMENTS = [
    *',,;\t "#\n\n\n',
    "1",
    "2.5",
    "1.234",
    "a",
    "n/a",
    "Total",
    "5%",
    "1/2/2024",
    "\0",
    "é",
]


def test_arbitrary_text_yields_consistent_table_or_input_error(fuzz_parser, read_text):
    def check_table(table):
        assert list(table.kinds) == list(table.frame)
        assert table.frame.index.is_unique
        validated_columns = [
            name for name, kind in table.kinds.items() if kind in ("number", "category")
        ]
        assert table.frame[validated_columns].isna().to_numpy().sum() == len(table.bad_cells)

    texts = st.lists(st.sampled_from(TEXT_FRAGMENTS), max_size=60).map("".join)
    fuzz_parser(
        st.tuples(texts, st.none() | st.booleans()),
        lambda example: read_text(example[0], header=example[1]),
        check_table,
        min_accepted=0.1,
        max_examples=200,
    )
