"""The public options: their declaration, merging and parsing into domain values."""
