"""A digest of a user's function, so that a replay does not answer for one that has changed."""

import hashlib
from collections.abc import Iterator
from contextlib import suppress
from functools import partial
from types import CodeType, FunctionType, MethodType, ModuleType

_DEEPEST = 4


def code_digest(function: object) -> str:
    """It covers the code, and the texts and numbers that it reads, a few objects deep."""
    return hashlib.sha256(ascii([*_values(function, _DEEPEST)]).encode()).hexdigest()[:24]


def _values(thing: object, depth: int) -> Iterator[object]:
    if isinstance(thing, str | bytes | int | float):
        yield thing
    elif isinstance(thing, set | frozenset):
        yield sorted(one for one in thing if isinstance(one, str))
    elif depth and not isinstance(thing, ModuleType | type):
        for part in _parts(thing):
            yield from _values(part, depth - 1)


def _parts(thing: object) -> Iterator[object]:
    if isinstance(thing, FunctionType):
        code = thing.__code__
        yield from (code, thing.__defaults__, thing.__kwdefaults__)
        yield from (thing.__globals__.get(name) for name in code.co_names)
        for cell in thing.__closure__ or ():
            with suppress(ValueError):  # It is not assigned yet.
                yield cell.cell_contents
    elif isinstance(thing, CodeType):
        yield from (thing.co_code, *thing.co_names, *thing.co_consts)
    elif isinstance(thing, MethodType):
        yield from (thing.__func__, thing.__self__)
    elif isinstance(thing, partial):
        yield from (thing.func, *thing.args, *thing.keywords.values())
    elif isinstance(thing, list | tuple):
        yield from thing
    else:
        yield from [
            *(thing if isinstance(thing, dict) else getattr(thing, "__dict__", {})).values()
        ]
