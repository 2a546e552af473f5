"""Adapters from other libraries' interfaces to `Optimizer`."""
