"""Schema inference: from a table to a `Setup`. No other package applies heuristics."""
