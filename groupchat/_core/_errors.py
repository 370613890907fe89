"""Errors: the caller's mistakes, a model's failures, and the run that a failure ends."""

from __future__ import annotations

from collections.abc import Iterable
from typing import TYPE_CHECKING, Literal

from ._secrets import hide

if TYPE_CHECKING:
    from .._transcript._transcript import Transcript
    from ._usage import Usage


class ConfigError(ValueError):
    """A mistake in set-up, raised before any model is called."""


class ChatError(Exception):
    """A run failed. `__cause__` is the original exception.

    Attributes:
        transcript: Everything up to the failure. Pass it as `resume=` to go on.
    """

    transcript: Transcript


class ModelError(Exception):
    """What a model raises to tell the chat how to treat a failed call.

    Any other exception from a model counts as `fatal`.

    Attributes:
        kind: `transient` is tried again; `context` means that the prompt is too long;
            `output_cap` that `max_tokens` is more than the server accepts; `refused` that the
            model or a content filter declined; `fatal` that trying again cannot help.
        retry_after: The seconds that the server asked us to wait.
        billed: The server may have charged for the call, as after a cut stream or a timeout.
        usage: What it charged, if it said.
    """

    def __init__(
        self,
        message: str,
        kind: Literal["transient", "context", "output_cap", "refused", "fatal"] = "fatal",
        *,
        retry_after: float | None = None,
        billed: bool = False,
        usage: Usage | None = None,
    ) -> None:
        super().__init__(message)
        self.kind = kind
        self.retry_after = retry_after
        self.billed = billed or usage is not None
        self.usage = usage


def choices(wrong: object, valid: Iterable[str]) -> str:
    """The end of an error about a bad name: the nearest valid one, then all of them."""
    from difflib import get_close_matches

    names = {name.casefold(): name for name in valid}
    near = get_close_matches(str(wrong).casefold()[:100], names, n=1)
    hint = f"Did you mean {names[near[0]]!r}? " if near else ""
    return f"{hint}Choose from {', '.join(map(repr, names.values()))}."


class Failure(Exception):
    """A failure inside a run, worded for the user. It leaves the run as a `ChatError`."""


class ModelFailure(Failure):
    """A model gave no usable answer, after every retry."""

    refused = False  # The model or a content filter declined.


class TooLong(ModelFailure):
    """A prompt does not fit its model's context window."""


def whole(what: str, value: object, least: int = 1) -> None:
    """Refuse a count that is not a whole number of at least `least`."""
    if isinstance(value, bool) or not isinstance(value, int) or value < least:
        raise ConfigError(f"{what} is {value!r}. Give a whole number, {least} or more.")


def name_of(function: object) -> str:
    """What to call a user's function or object in a reason or an error."""
    function = getattr(function, "func", function)  # A functools.partial.
    return str(getattr(function, "__name__", type(function).__name__))


def describe(error: BaseException) -> str:
    """An exception on one line, with its type unless it is one of ours, and no secret."""
    if isinstance(error, Failure | ModelError | ConfigError):
        return hide(str(error))
    return hide(f"{type(error).__name__}: {error}") if str(error) else type(error).__name__
