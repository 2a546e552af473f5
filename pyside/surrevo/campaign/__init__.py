"""An optimiser whose setup and runs are stored in a directory."""
