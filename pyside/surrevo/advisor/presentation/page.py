"""The offline HTML report, from the parts that an `Overview` renders."""

from collections.abc import Sequence
from datetime import date
from importlib.resources import files
from typing import Any

from markupsafe import Markup

from surrevo.advisor.presentation.wording import Wording
from surrevo.report.page import TEMPLATES


def render_part(template: str, wording: Wording, **context: Any) -> Markup:
    """Render `template`, of the directory "overview", with `wording` for its texts and numbers."""
    source = TEMPLATES.get_template(f"overview/{template}")
    return Markup(source.render(wording=wording, **context))


def render_overview(title: str, subtitles: Sequence[str], parts: Sequence[Markup]) -> Markup:
    """Return `parts` as an HTML fragment, with the scripts that draw their figures inlined."""
    # The package is imported for its path only. Its modules load lazily.
    script = (files("plotly") / "package_data/plotly.min.js").read_text(encoding="utf-8")
    return render_part(
        "report.html",
        Wording(),
        title=title,
        subtitles=[date.today().isoformat(), *subtitles],
        parts=parts,
        plotly_script=Markup(script.replace("</script", r"<\/script")),
    )


def render_document(title: str, overview: Markup) -> str:
    """Return a standalone HTML document around the result of `render_overview`."""
    return TEMPLATES.get_template("document.html").render(title=title, content=overview)
