"""Text, tables, spreadsheets and plots that present a recommendation."""
