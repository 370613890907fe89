"""The files that people have reviewed: Word, PDF, Markdown and text. Start at `_open.py`."""
