"""Figures and HTML for finished results. Nothing is computed here."""
