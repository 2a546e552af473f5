"""The request handlers of each screen. Importing a module registers its routes."""
