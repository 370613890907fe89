"""A transcript as HTML."""
