"""One self-contained HTML page, from sections of text, tables and plots."""

import base64
import io
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, ClassVar

import pandas as pd
from jinja2 import Environment, PackageLoader
lazy from matplotlib import rc_context

from surrevo.errors import check_choice
from surrevo.files import check_writable, write_file

if TYPE_CHECKING:
    from matplotlib.figure import Figure

REPORT_FILE = "report.html"
PALETTE = ("#0072b2", "#d55e00", "#009e73", "#cc79a7", "#e69f00", "#56b4e9", "#555555")
"""Okabe and Ito's colours, which colour-blind readers can tell apart."""
FIGURE_FORMATS: dict[str, dict[str, None]] = {
    "png": {},
    "svg": {"Date": None},
    "pdf": {"CreationDate": None},
}
"""Each format, with the metadata to omit so that equal figures give equal files."""
TEMPLATES = Environment(loader=PackageLoader("surrevo.report"), autoescape=True)


@dataclass(frozen=True)
class Text:
    kind: ClassVar[str] = "text"
    text: str


@dataclass(frozen=True, eq=False)
class Table:
    """Floats show four significant digits; pass text for any other format."""

    kind: ClassVar[str] = "table"
    frame: pd.DataFrame
    caption: str = ""

    def html(self) -> str:
        text = self.frame.to_html(index=False, border=0, na_rep="", float_format=_format_float)
        return text.replace('<tr style="text-align: right;">', "<tr>", 1)


@dataclass(frozen=True, eq=False)
class Plot:
    """`name` is the stem of its file in `figures/`."""

    kind: ClassVar[str] = "plot"
    name: str
    figure: Figure
    caption: str


@dataclass(frozen=True)
class Section:
    title: str
    blocks: Sequence[Text | Table | Plot]


def render_figure(figure: Figure, figure_format: str) -> bytes:
    """Return the image file's content. SVG keeps text as text, and PDF embeds TrueType fonts."""
    # Matplotlib's defaults are outlines and Type 3 fonts, which many journals reject.
    with rc_context({"svg.fonttype": "none", "svg.hashsalt": "surrevo", "pdf.fonttype": 42}):
        metadata = FIGURE_FORMATS[figure_format]
        figure.savefig(image := io.BytesIO(), format=figure_format, dpi=130, metadata=metadata)
    return image.getvalue()


def render_page(title: str, sections: Sequence[Section]) -> tuple[str, dict[Plot, bytes]]:
    """Return the HTML, and the PNG that it embeds for each plot."""
    images: dict[Plot, bytes] = {}

    def encode_plot(plot: Plot) -> str:
        images[plot] = render_figure(plot.figure, "png")
        return base64.b64encode(images[plot]).decode()

    template = TEMPLATES.get_template("page.html")
    return template.render(title=title, sections=sections, encode_plot=encode_plot), images


def write_report_directory(
    directory: Path,
    title: str,
    sections: Sequence[Section],
    figure_format: str = "png",
    *,
    force: bool = False,
) -> Path:
    """Write `report.html`, and each plot as a file in `figures/`.

    Args:
        figure_format: One of `FIGURE_FORMATS`. The page itself always embeds PNG images.
        force: Replace files that have been edited.

    Returns:
        The path of `report.html`.

    Raises:
        InputError: If `figure_format` is unknown, or a file cannot be written or has been edited.
    """
    check_choice("figure_format", figure_format, FIGURE_FORMATS)
    report_path = directory / REPORT_FILE
    figure_paths = {
        block: directory / "figures" / f"{block.name}.{figure_format}"
        for section in sections
        for block in section.blocks
        if isinstance(block, Plot)
    }
    # All are checked first, so that a refusal does not leave a mix of old and new files.
    for path in (report_path, *figure_paths.values()):
        check_writable(path, force=force)
    html, images = render_page(title, sections)
    for plot, path in figure_paths.items():
        is_png = figure_format == "png"
        image = images[plot] if is_png else render_figure(plot.figure, figure_format)
        write_file(path, image, force=force)
    write_file(report_path, html.encode(), force=force)
    return report_path


def _format_float(number: float) -> str:
    return f"{number:,.0f}" if 1e4 <= abs(number) < 1e12 else f"{number:.4g}"
