"""Stylesheets and scripts that come from outside the static directory."""

from importlib.resources import files

from flask import (
    Response,
    render_template,
    send_file,
)

from surrevo.web.blueprint import pages


@pages.get("/style.css", endpoint="style")
def get_stylesheet() -> Response:
    return Response(render_template("style.css"), mimetype="text/css")


@pages.get("/plotly.js", endpoint="plotly")
def get_plotly_script() -> Response:
    return send_file(str(files("plotly") / "package_data/plotly.min.js"), "text/javascript")
