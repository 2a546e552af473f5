"""Saved model files, with all code for earlier formats."""
