"""A calibrated surrogate of each outcome, and the models that surround it."""
