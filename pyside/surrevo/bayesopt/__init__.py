"""Bayesian optimisation on arrays. It has no files, tables or sentences."""
