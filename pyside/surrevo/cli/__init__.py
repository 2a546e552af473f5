"""The command-line interface. Slow imports are lazy, so that `--help` does not load them."""
