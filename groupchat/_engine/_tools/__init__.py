"""Running the tools that a model calls."""
