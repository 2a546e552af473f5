"""From a user's table to recipes: the inputs, a fitted model, a search space and a search."""
