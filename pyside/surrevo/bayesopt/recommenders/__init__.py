"""Batch selection, and the optimisers of an acquisition function."""
