"""What a reply means: pure functions of text. It may import `_core`."""
