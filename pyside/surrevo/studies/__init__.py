"""The two papers' experiments, their statistics and their result store."""
