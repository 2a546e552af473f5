from xml.etree import ElementTree

import pandas as pd
import pytest
from matplotlib.figure import Figure
from pypdf import PdfReader

from surrevo.errors import InputError
from surrevo.report.page import Plot, Section, Table, Text, render_page, write_report_directory


def test_markup_is_escaped_in_every_block():
    markup = '"><b>x</b>'
    blocks = [
        Text(markup),
        Table(pd.DataFrame({markup: [markup]}), markup),
        Plot("plot", Figure((1, 1)), markup),
    ]
    page, _ = render_page(markup, [Section(markup, blocks)])
    assert "<b>" not in page
    assert page.count("&lt;b&gt;x") == 10


def test_long_cells_are_not_truncated():
    page, _ = render_page("", [Section("", [Table(pd.DataFrame({"a": ["y" * 500]}))])])
    assert "y" * 500 in page


def write_figure(directory, figure_format):
    figure = Figure((2, 1))
    figure.text(0.1, 0.5, "log₁₀ σ₁ by τ")
    sections = [Section("", [Plot("plot", figure, "")])]
    report = write_report_directory(directory, "", sections, figure_format)
    assert 'src="data:image/png' in report.read_text(encoding="utf-8")
    (path,) = (directory / "figures").glob("plot.*")
    assert path.suffix == f".{figure_format}"
    return path


def test_svg_keeps_text_as_text(tmp_path):
    root = ElementTree.parse(write_figure(tmp_path, "svg"))
    assert [node.text for node in root.findall(".//{*}text")] == ["log₁₀ σ₁ by τ"]


def test_pdf_has_text_in_embedded_truetype_fonts(tmp_path):
    (page,) = PdfReader(write_figure(tmp_path, "pdf")).pages
    assert page.extract_text() == "log₁₀ σ₁ by τ"
    fonts = [
        font.get_object()["/DescendantFonts"][0] for font in page["/Resources"]["/Font"].values()
    ]
    assert {"/FontFile2" in font["/FontDescriptor"] for font in fonts} == {True}


@pytest.mark.parametrize("figure_format", ["svg", "pdf"])
def test_vector_files_do_not_depend_on_the_date(tmp_path, monkeypatch, figure_format):
    contents = set()
    for epoch in ("0", "100000000"):
        monkeypatch.setenv("SOURCE_DATE_EPOCH", epoch)
        contents.add(write_figure(tmp_path / epoch, figure_format).read_bytes())
    assert len(contents) == 1


def test_unknown_figure_format_writes_nothing(tmp_path):
    with pytest.raises(InputError, match="figure_format must be one of png, svg, pdf; got 'eps'"):
        write_figure(tmp_path, "eps")
    assert not list(tmp_path.iterdir())
