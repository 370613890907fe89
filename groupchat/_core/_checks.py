"""Refusing bad arguments, with an error that names the cause and the remedy."""

from __future__ import annotations

import dataclasses
import inspect
import math
from collections.abc import Iterable
from typing import TYPE_CHECKING, Any, TypeVar

from ._errors import ConfigError

if TYPE_CHECKING:
    from _typeshed import DataclassInstance

T = TypeVar("T", bound="DataclassInstance")


def require_int(what: str, value: object, least: int = 1) -> None:
    """Raise `ConfigError` unless `value` is a whole number of at least `least`."""
    if isinstance(value, bool) or not isinstance(value, int) or value < least:
        raise ConfigError(f"{what} is {value!r}. Give a whole number, {least} or more.")


def require_positive(what: str, value: object, most: float = math.inf) -> None:
    """Raise `ConfigError` unless `value` is a finite number above 0 and up to `most`."""
    number = value if isinstance(value, int | float) and not isinstance(value, bool) else math.nan
    if not (0 < number <= most and math.isfinite(number)):
        upto = "" if most == math.inf else f", up to {most:g}"
        raise ConfigError(f"{what} is {value!r}. Give a number above 0{upto}.")


def require_text(what: str, value: object) -> None:
    """Raise `ConfigError` unless `value` is a string with something in it."""
    if not isinstance(value, str) or not value.strip():
        raise ConfigError(f"{what} is {value!r}. Give some text.")


def require_type(what: str, value: object, kind: Any, remedy: str) -> None:
    """Refuse a value of the wrong type, and a class where its instance belongs."""
    if isinstance(value, type):
        raise ConfigError(f"{what} is the class {value.__name__}. Write {value.__name__}(...).")
    if not isinstance(value, kind):
        raise ConfigError(f"{what} is {value!r:.80}. Give {remedy}.")


def name_key(name: object) -> str:
    """A name in the form in which it is compared: its case and padding do not matter."""
    return str(name).strip().casefold()


def did_you_mean(wrong: object, valid: Iterable[str]) -> str:
    """The end of an error about a bad name: the nearest valid one, then all of them."""
    from difflib import get_close_matches

    names = {name_key(name): name for name in valid}
    near = get_close_matches(name_key(wrong)[:100], names, n=1)
    hint = f"Did you mean {names[near[0]]!r}? " if near else ""
    return f"{hint}Choose from {', '.join(map(repr, names.values()))}."


def freeze(owner: object, field: str, who: str) -> tuple[Any, ...]:
    """Turn a list argument into a tuple, so that the caller's list cannot change it."""
    value = getattr(owner, field)
    if isinstance(value, str | dict | set) or not isinstance(value, Iterable):
        raise ConfigError(f"{who} {field} is {value!r:.80}. Give a list.")
    frozen = tuple(value)
    object.__setattr__(owner, field, frozen)
    return frozen


def replaced(owner: T, changes: dict[str, Any]) -> T:
    """`dataclasses.replace`, with a helpful error for a misspelt argument."""
    names = [field.name for field in dataclasses.fields(owner) if field.init]
    for name in changes.keys() - set(names):
        raise ConfigError(f"{type(owner).__name__} has no {name!r}. {did_you_mean(name, names)}")
    return dataclasses.replace(owner, **changes)


def is_async(function: object) -> bool:
    """Whether a function, or an object's `__call__`, is declared `async`."""
    return inspect.iscoroutinefunction(function) or (
        callable(function) and inspect.iscoroutinefunction(type(function).__call__)
    )


def refuse_async(what: str, function: object) -> None:
    """For the few functions that are called where nothing can be awaited."""
    if function is not None and is_async(function):
        raise ConfigError(f"{what} is async, and would never be awaited. Define it with plain def.")
