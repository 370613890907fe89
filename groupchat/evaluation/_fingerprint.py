"""A digest of what a team is made of, so that a saved run is reused only by the same team."""

import dataclasses
import enum
import functools
import hashlib
import os
import re
import sys
from collections.abc import Iterator, Mapping
from contextlib import suppress
from types import CodeType, FunctionType, MethodType, ModuleType
from typing import Any

from .._chat import GroupChat
from .._core._errors import ConfigError
from .._core._model_info import ModelInfo
from ..models._pydantic_ai import PydanticAI, is_pydantic_ai_model
from ..models._resolve import resolve

_DEEPEST = 24
# A model's other attributes are keys, connections and counters, which say nothing of its answers.
_OF_A_MODEL = ("name", "base_url", "extra_body", "max_output_tokens", "context_size", "models")
_CODE = (ModuleType, type, CodeType, FunctionType, MethodType, functools.partial)
_OURS = ("groupchat", "groupchat_strategies")


def fingerprint(*things: object) -> str:
    """A digest that is the same in every process, and changes when any of `things` does."""
    digest, seen = hashlib.sha256(), dict[int, object]()

    def add(thing: object, depth: int) -> None:
        if thing is None or isinstance(thing, str | int | float | enum.Enum):
            digest.update(ascii(thing).encode() + b",")
            digest.update(_server(thing).encode())
        elif isinstance(thing, bytes):
            digest.update(hashlib.sha256(thing).digest())
        elif depth < _DEEPEST and id(thing) not in seen:
            seen[id(thing)] = thing
            digest.update(f"{type(thing).__qualname__}(".encode())
            for part in _parts(thing):
                add(part, depth + 1)
            digest.update(b")")
            if isinstance(thing, tuple | frozenset | list | dict) or _is_ours(type(thing)):
                del seen[id(thing)]  # Whether two equal values are one object must not matter.

    for thing in things:
        add(thing, 0)
    return digest.hexdigest()[:24]


def _server(thing: object) -> str:
    """For a model string, the server that the environment sends it to."""
    if isinstance(thing, str) and re.fullmatch(r"(?i)\s*(?!local)[\w-]+\s*:\s*\S+\s*", thing):
        with suppress(ConfigError):
            return ModelInfo.of(resolve(thing)).address
    return ""


def _parts(thing: Any) -> Iterator[object]:
    if isinstance(thing, Mapping):
        yield from (part for pair in thing.items() for part in pair)
    elif isinstance(thing, list | tuple):
        yield from thing
    elif isinstance(thing, set | frozenset):
        yield from sorted(map(fingerprint, thing))
    elif isinstance(thing, os.PathLike):
        yield os.fspath(thing)
    elif isinstance(thing, re.Pattern):
        yield from (thing.pattern, thing.flags)
    elif isinstance(thing, _CODE):
        yield from _code(thing)
    elif is_pydantic_ai_model(thing):  # Its client changes as it is used.
        yield from (PydanticAI(thing), thing.settings)
    elif hasattr(thing, "complete"):
        yield from (getattr(thing, name, None) for name in _OF_A_MODEL)
        if not _is_ours(type(thing)):
            yield ModelInfo.of(thing).address  # It may be an SDK's URL object.
            yield {k: v for k, v in _attributes(thing, str | float).items() if "key" not in k}
    else:
        yield from _instance(thing)


def _code(thing: Any) -> Iterator[object]:
    if isinstance(thing, ModuleType):
        yield thing.__name__
    elif isinstance(thing, type):
        yield thing.__qualname__
        if hasattr(thing, "model_json_schema") and not _is_library(thing):
            yield str(getattr(thing, "model_fields", ""))
    elif isinstance(thing, CodeType):
        yield from (thing.co_code, thing.co_consts, thing.co_names)
    elif isinstance(thing, FunctionType):
        yield from _function(thing)
    elif isinstance(thing, MethodType):
        yield from (thing.__func__, thing.__self__)
    elif isinstance(thing, functools.partial):
        yield from (thing.func, thing.args, thing.keywords)


def _instance(thing: Any) -> Iterator[object]:
    if isinstance(thing, GroupChat) and thing.model is None:
        yield os.environ.get("GROUPCHAT_MODEL", "").strip()
    if dataclasses.is_dataclass(thing):
        given = (field for field in dataclasses.fields(thing) if field.init or field.compare)
        yield from (getattr(thing, field.name, None) for field in given)  # Not its caches.
    elif _is_ours(type(thing)):
        # One that keeps all to itself, as a memory does, says in its repr what it stands for.
        yield _attributes(thing, object) or re.sub(r" at 0x\w+", "", repr(thing))
    elif not _is_library(type(thing)):
        yield getattr(thing, "__dict__", None)
    else:
        yield _attributes(thing, str | int | float | tuple | list | frozenset | set)
        yield getattr(thing, "__wrapped__", None) or getattr(thing, "__name__", None)
    if not _is_library(type(thing)):
        yield [part for part in vars(type(thing)).values() if isinstance(part, FunctionType)]


def _attributes(thing: object, kinds: Any) -> dict[str, object]:
    """The public ones of these kinds."""
    found = getattr(thing, "__dict__", {}).items()
    return {k: v for k, v in found if not k.startswith("_") and isinstance(v, kinds)}


def _function(function: FunctionType) -> Iterator[object]:
    """Its code and the values that it reads, such as a prompt in a global."""
    yield function.__qualname__
    if function.__module__ is None or not _is_library(function):
        yield from (function.__code__, function.__defaults__, function.__kwdefaults__)
        yield {name: function.__globals__.get(name) for name in _names(function.__code__)}
    elif not _is_ours(function):
        yield getattr(function, "__wrapped__", None)
        return
    for cell in function.__closure__ or ():
        try:
            yield cell.cell_contents
        except ValueError:  # Not assigned yet.
            yield None


def _names(code: CodeType) -> Iterator[str]:
    yield from code.co_names
    for constant in code.co_consts:
        if isinstance(constant, CodeType):
            yield from _names(constant)


def _is_ours(thing: Any) -> bool:
    return str(thing.__module__).partition(".")[0] in _OURS


def _is_library(thing: Any) -> bool:
    """Whether a class or function is installed code, whose name says enough."""
    package = str(thing.__module__).partition(".")[0]
    file = getattr(sys.modules.get(package), "__file__", None) or ""
    return _is_ours(thing) or package in sys.stdlib_module_names or "-packages" in file
