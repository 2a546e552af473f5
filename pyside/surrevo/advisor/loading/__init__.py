"""From a table and its setup to a problem and trials. Nothing is inferred here."""
