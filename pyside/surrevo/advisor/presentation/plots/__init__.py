"""The figures of the page and the report, as plotly.js specifications in plain dicts."""
