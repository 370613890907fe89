"""The result of a run, and its file. It may import `_render`, `_reading` and `_core`."""
