"""Gaussian process regression and classification on scaled arrays."""
