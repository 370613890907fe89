"""Running the tools that a model calls. It may import what `_engine` may."""
