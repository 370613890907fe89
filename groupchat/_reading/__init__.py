"""What a reply means: pure functions of text."""
