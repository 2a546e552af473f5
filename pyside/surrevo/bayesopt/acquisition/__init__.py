"""Acquisition functions. Each maps points to values, and higher is better."""
