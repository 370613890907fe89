"""A record in a terminal, a notebook, a page or a log. It may import `_reading` and `_core`."""
