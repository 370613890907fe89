"""Errors: the caller's mistakes, failures inside a run, and words for their messages."""

from __future__ import annotations

from ._secrets import hide


class Worded(Exception):
    """An error of ours, whose message is written for the user and needs no type before it."""


class ConfigError(Worded, ValueError):
    """A mistake in set-up, raised before any model is called."""


class Failure(Worded):
    """A failure inside a run, worded for the user. It leaves the run as a `ChatError`."""


class ModelFailure(Failure):
    """A model gave no usable answer, after every retry."""

    refused = False  # The model or a content filter declined.


class TooLong(ModelFailure):
    """A prompt does not fit its model's context window."""


def name_of(function: object) -> str:
    """What to call a user's function or object in a reason or an error."""
    function = getattr(function, "func", function)  # A functools.partial.
    return str(getattr(function, "__name__", type(function).__name__))


def describe(error: BaseException) -> str:
    """An exception on one line, with its type unless it is one of ours, and no secret."""
    if isinstance(error, Worded):
        return hide(str(error))
    return hide(f"{type(error).__name__}: {error}") if str(error) else type(error).__name__


def counted(count: int, noun: str) -> str:
    """Such as `1 turn`, `1,200 turns` or `2 text boxes`."""
    return f"{count:,} {noun}{'' if count == 1 else 'es' if noun.endswith('x') else 's'}"
