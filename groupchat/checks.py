"""Checks for the arguments of your own strategies, with the errors that the built-ins give."""

from ._core._checks import name_key, require_int, require_positive, require_text

__all__ = ["name_key", "require_int", "require_positive", "require_text"]
