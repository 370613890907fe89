"""The live display, in a terminal or a notebook."""
