import pytest

from surrevo.errors import InputError

HEADER = "solvent,temp,load,yield\n"
BODY = "water,20,0.5,61.5\noil,40,0.25,70\nwater,60,0.75,55.25\noil,80,1.5,12\noil,90,2,3\n"
PLAIN_CSV = HEADER + BODY
EXPECTED_COLUMNS = {
    "solvent": ["water", "oil", "water", "oil", "oil"],
    "temp": [20, 40, 60, 80, 90],
    "load": [0.5, 0.25, 0.75, 1.5, 2],
    "yield": [61.5, 70, 55.25, 12, 3],
}
EQUIVALENT_LAYOUTS = {
    "semicolons": PLAIN_CSV.replace(",", ";"),
    "decimal commas": PLAIN_CSV.replace(",", ";").replace(".", ","),
    "tabs": PLAIN_CSV.replace(",", "\t"),
    "spaces": PLAIN_CSV.replace(",", "   "),
    "spaces and decimal commas": PLAIN_CSV.replace(",", " ").replace(".", ","),
    "commented header": "# made by a rig\n# " + PLAIN_CSV.replace(",", " ") + "# 1 2 3 4\n",
    "prose around spaces": "A long title of many words\n"
    + PLAIN_CSV.replace(",", " ")
    + "The end\n",
    "spaces and units": (HEADER + "-,K,g/L,%\n" + BODY).replace(",", " "),
    "markdown": "```\n" + (HEADER + "---,---,---,---\n" + BODY).replace(",", " | ") + "```\n",
    "padded": PLAIN_CSV.replace(",", " , "),
    "padded quotes": PLAIN_CSV.replace("water", ' "water" '),
    "CR line endings": PLAIN_CSV.replace("\n", "\r"),
    "trailing separators": PLAIN_CSV.replace("\n", ",,\r\n") + ",,,,,\n" * 9,
    "separator hint": "sep=;\n" + PLAIN_CSV.replace(",", ";"),
    "title": "Screening, spring 2024\n\n" + PLAIN_CSV,
    "export metadata": "Operator:,A,,\nPressure,3,,\nGas,argon,,\n" + PLAIN_CSV,
    "long preamble": "setting,12\n" * 120 + PLAIN_CSV,
    "units": HEADER + "-,°C,g/L,%\n" + BODY,
    "units of dashes": HEADER + ",-,-,-\n" + BODY,
    "unit one": HEADER + ",K,1,%\n" + BODY,
    "padded with tabs": PLAIN_CSV.replace(",", "\t").replace("oil", "oil\t"),
    "subtotal": PLAIN_CSV.replace("oil,80", "water Total,80,1.25,116.75\noil,80"),
    "unlabeled mean": PLAIN_CSV + ",58,1,40.4\n",
    "group names": ",Inputs,,Result\n" + PLAIN_CSV,
    "filled group names": "Inputs,Inputs,Inputs,Result\n" + PLAIN_CSV,
    "header on two rows": "solvent,Inputs,,yield\n,temp,load,\n" + BODY,
    "repeated header": PLAIN_CSV.replace("oil,80", HEADER.upper() + "oil,80"),
    "summary": PLAIN_CSV + "\nMean,58,1,40.35\nStd. dev.,28.6,0.7,30.6\n",
    "unlabeled total": PLAIN_CSV + ",290,5,201.75\n",
    "footnote": PLAIN_CSV + "\n* measured twice,,,\n",
    "long footnote": PLAIN_CSV + "Sources: one, two, three, four, five\n",
    "margin notes": PLAIN_CSV.replace("\n", ",,,\n").replace("70,,,", "70,,best,70"),
    "margin notes from the header row": PLAIN_CSV.replace("\n", ",,,\n")
    .replace("yield,,,", "yield,,best,70")
    .replace("61.5,,,", "61.5,,worst,3"),
}


@pytest.mark.parametrize("layout", EQUIVALENT_LAYOUTS)
def test_equivalent_layouts_parse_identically(read_text, layout):
    table = read_text(EQUIVALENT_LAYOUTS[layout])
    assert table.frame.to_dict("list") == EXPECTED_COLUMNS
    assert table.bad_cells == ()


def test_row_numbers_are_preserved_and_dropped_rows_are_reported(read_text):
    table = read_text("Title\n\n" + HEADER + ",K,g,%\n\n" + BODY + "Total,290,5,201.75\n")
    assert table.frame.index.tolist() == [6, 7, 8, 9, 10]
    assert table.notes == (
        "Skipped row 1 above the table.",
        "Left out row 4: units or remarks under the header.",
        "Left out row 11: a summary or notes under the table.",
    )


def test_headerless_columns_are_named_by_position(read_text):
    table = read_text("A title\n" + BODY.replace("61.5", "n/a"))
    assert list(table.frame) == ["x1", "x2", "x3", "x4"]
    assert table.bad_cells == ((2, "x4", "n/a"),)


def test_single_column_of_decimal_commas_is_not_split(read_text):
    assert read_text("load\n1,5\n2,25\n3\n").frame.to_dict("list") == {"load": [1.5, 2.25, 3]}
    assert read_text("a,b\n1,5\n2,25\n").frame.to_dict("list") == {"a": [1, 2], "b": [5, 25]}


def test_empty_and_duplicate_headings_get_unique_names(read_text):
    table = read_text("a, a ,,a_2,none\n1.5,2,3,4,\n5,6,7,8,\n")
    assert list(table.frame) == ["a", "a_3", "x3", "a_2", "none"]
    assert "'none' is empty." in table.notes


@pytest.mark.parametrize("first_row", ["water,20,0.5,failed", "solvent,400,500,600"])
def test_ambiguous_first_row_requires_header_option(read_text, first_row):
    text = f"{first_row}\n{BODY}{BODY}"
    with pytest.raises(InputError, match=r"row 1 .* set the header option"):
        read_text(text)
    assert list(read_text(text, header=True).frame) == first_row.split(",")
    assert len(read_text(text, header=False).frame) == 11


@pytest.mark.parametrize("header", ["mix,7 days,28 days,90 days", "mix,temp,time,400", "0,1,2,3"])
def test_headings_may_be_numbers(read_text, header):
    assert list(read_text(f"{header}\n{BODY}").frame) == header.split(",")


def test_level_matching_a_summary_label_is_retained(read_text):
    table = read_text("pooling,size,score\nmean,1,5\nmean,2,6\nmax,1,7\nmax,2,9\n")
    assert table.frame["score"].tolist() == [5, 6, 7, 9]


def test_trailing_center_point_is_retained(read_text):
    table = read_text("a,b,y\n1,1,2\n1,3,4\n3,1,4\n3,3,6\n2,2,4\n")
    assert table.frame["y"].tolist() == [2, 4, 4, 6, 4]


def test_export_metadata_above_two_columns_is_skipped(read_text):
    table = read_text("Gas,argon\ntemp,yield\n°C,%\n1,2\n3,4\n")
    assert table.frame.to_dict("list") == {"temp": [1, 3], "yield": [2, 4]}


@pytest.mark.parametrize(
    ("header", "expected_names"),
    [
        (",catalyst,temp,y\nno.,name,degC,frac\n", ["x1", "catalyst", "temp", "y"]),
        (",catalyst,temp,y\nTYPE,DATA,DATA,DATA\n", ["x1", "catalyst", "temp", "y"]),
        ("run,,temp,y\nno.,-,[K],g/L\n", ["run", "x2", "temp", "y"]),
    ],
)
def test_units_row_is_not_selected_as_header_when_a_heading_is_blank(
    read_text, header, expected_names
):
    table = read_text(header + "".join(f"{i},{'AB'[i % 2]},{30 + i},0.{i}\n" for i in range(8)))
    assert list(table.frame) == expected_names
    assert table.frame.index.tolist() == list(range(3, 11))


@pytest.mark.parametrize("outcome_cells", [",", "PENDING,", "failed,n.d.", "-,-"])
@pytest.mark.parametrize("row_index", [0, 2, 4])
def test_trial_without_numbers_is_retained(read_text, outcome_cells, row_index):
    rows = ["L1,KOH,5,1", "L2,KOH,7,2", "L1,none,8,3", "L2,none,2,4"]
    rows.insert(row_index, f"L3,none,{outcome_cells}")
    table = read_text("ligand,base,y,ee\n" + "\n".join(rows), numbers=["y", "ee"])
    assert table.frame["ligand"].tolist() == [row[:2] for row in rows]
    assert table.notes == ()


def test_declared_column_is_not_dropped_as_margin_notes(read_text):
    text = "a,b,,yield\n1,2,,9\n" + "3,4,,\n" * 5
    assert list(read_text(text).frame) == ["a", "b"]
    assert read_text(text, numbers="YIELD").frame["yield"].dropna().tolist() == [9]


def test_subtotal_between_data_rows_is_dropped(read_text):
    table = read_text("a,y\n1,2\n2,4\nTotal,6\n3,5\n4,9\n")
    assert table.frame["y"].tolist() == [2, 4, 5, 9]


def test_aligned_columns_may_contain_spaces(read_text):
    table = read_text(
        "solvent        temp C  y\nethyl acetate  20      1\nwater          30      2\n"
    )
    assert table.frame.to_dict("list") == {
        "solvent": ["ethyl acetate", "water"],
        "temp C": [20, 30],
        "y": [1, 2],
    }


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (PLAIN_CSV.replace("0.25", "0,25"), r"row 3 has 5 cells but the header \(row 1\) has 4"),
        (BODY.replace("0.25", "0,25"), "row 2 has 5 cells but most rows have 4"),
        (PLAIN_CSV.replace(",", " ").replace(" 0.25", ""), "row 3 has 3 cells"),
        (PLAIN_CSV.replace(",", " ").replace("temp", "temp C"), "row 2 has 4 cells"),
        (PLAIN_CSV.replace("oil,40", '"oil,40'), "row 3 has a stray or unclosed quote"),
        (PLAIN_CSV + "\nsolvent,load,temp,yield\n" + BODY, "row 8 .* starts a second table"),
    ],
)
def test_misaligned_cells_are_rejected(read_text, text, message):
    with pytest.raises(InputError, match=message):
        read_text(text)
