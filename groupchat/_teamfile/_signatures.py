"""Calling a class or a function with arguments from a file, read as its annotations say."""

import dataclasses
import inspect
import os
import sys
import types
import typing
from collections import abc
from collections.abc import Callable, Collection, Mapping
from inspect import Parameter
from pathlib import Path
from typing import Any

from .._config._agent import Agent
from .._core._model import Model
from . import _kinds as kinds
from ._kinds import Kind
from ._nodes import Node

_SIMPLE = {bool: kinds.BOOLEAN, int: kinds.WHOLE, float: kinds.NUMBER, str: kinds.TEXT}
_LISTS = (list, tuple, set, frozenset, abc.Sequence, abc.Collection, abc.Iterable)
# How a model and an embedder are read. `_models` fills it, since a model's settings hold models.
SERVICES: dict[str, Kind] = {}


def settings(
    what: str,
    target: Callable[..., Any],
    more: Mapping[str, Kind] | None = None,
    omit: Collection[str] = (),
    needs: Collection[str] = (),
) -> Kind:
    """The keyword arguments of `target`, as a dict.

    Args:
        more: Further keys, and keys to be read otherwise than their annotations say.
        needs: Those of `more` that are required.
    """
    more, required, rest = more or {}, [*needs], None
    found = {name: more[name] for name in needs}
    for name, parameter in inspect.signature(target).parameters.items():
        if name in omit:
            continue
        if name == "embedder":  # Its annotation cannot say where a key comes from.
            more = {name: SERVICES[name], **more}
        kind = more.get(name) or _kind_of(_annotation(target, parameter))
        if parameter.kind is Parameter.VAR_KEYWORD:
            rest = kind
        elif parameter.kind is Parameter.VAR_POSITIONAL:
            found[name] = kinds.several(kind)
        else:
            found[name] = kind
            required += [name] if parameter.default is Parameter.empty else []
    return kinds.fields(what, {**found, **more}, required, rest)


def call(target: Callable[..., Any], arguments: Mapping[str, Any]) -> Any:
    """Call `target`, passing by position what has to be."""
    named, positional = dict(arguments), []
    parameters = inspect.signature(target).parameters.values()
    spreads = any(p.kind is Parameter.VAR_POSITIONAL for p in parameters)
    for p in parameters:
        if p.kind is Parameter.VAR_POSITIONAL:
            positional += named.pop(p.name, [])
        elif p.kind is Parameter.POSITIONAL_ONLY or (spreads and p.kind is p.POSITIONAL_OR_KEYWORD):
            positional.append(named.pop(p.name, p.default))
    return target(*positional, **named)


def shorthand(full: Kind) -> Kind:
    """`full`, or else the value of its first key alone: `max_turns: 9` for `max_turns: {n: 9}`."""
    first = next(iter(full.schema["properties"]), None)

    def read(node: Node) -> Any:
        if node.shape == "mapping":
            return full(node)
        if not node.null and first is None:
            raise node.mistake("This takes no settings. Give its name alone.")
        given = {} if node.null else {first: node}
        return full(dataclasses.replace(node, value=given, plain=False))

    forms = [full.schema, *([full.schema["properties"][first]] if first else [])]
    forms += [] if "required" in full.schema else [{"type": "null"}]
    return Kind(full.wants, {"anyOf": forms}, read, kinds.SHAPES)


def instance(target: Callable[..., Any], more: Mapping[str, Kind] | None = None) -> Kind:
    """A mapping of the arguments of `target`, which is called with them."""
    return settings(target.__name__, target, more).then(lambda found: call(target, found))


def _annotation(target: Any, parameter: Parameter) -> Any:
    """One parameter's type. Another's may name something that is imported only for mypy."""
    owners = getattr(target, "__mro__", [target])
    modules = [sys.modules.get(getattr(owner, "__module__", "")) for owner in reversed(owners)]
    names = {"Model": Model, "Agent": Agent}
    for module in filter(None, modules):
        names |= vars(module)
    holder = types.SimpleNamespace(__annotations__={"it": parameter.annotation})
    try:
        return typing.get_type_hints(holder, names)["it"]
    except (NameError, TypeError, AttributeError, SyntaxError):
        return Any


def _kind_of(hint: Any) -> Kind:
    union = typing.get_origin(hint) in (typing.Union, types.UnionType)
    members = list(typing.get_args(hint)) if union else [hint]
    nullable = type(None) in members
    members = [member for member in members if member is not type(None)]
    origins = [typing.get_origin(member) or member for member in members]
    if Model in members:
        return SERVICES["model"]
    if Path in origins or os.PathLike in origins:
        return dataclasses.replace(kinds.PATH, nullable=nullable)
    found = [kinds.NAME] if Agent in members else []
    if not found and sum(member in _SIMPLE for member in origins) > 1:
        found = [kinds.NUMBER if {*origins} == {int, float} else kinds.DATA]
    for member, origin in zip(members, origins, strict=True):
        if not (found and origin in _SIMPLE):
            found += filter(None, [_member(member, origin)])
    if abc.Callable in origins:
        found.append(kinds.PYTHON if found else kinds.either(kinds.CODE, kinds.PYTHON))
    if not found:
        return kinds.keyed({"python": kinds.PYTHON}, kinds.DATA)
    return dataclasses.replace(kinds.either(*found), nullable=nullable)


def _member(hint: Any, origin: Any) -> Kind | None:
    inner = typing.get_args(hint)
    if origin is typing.Literal and all(isinstance(word, str) for word in inner):
        return kinds.choice("choice", *inner)
    if origin in _LISTS:
        uniform = inner and (origin is not tuple or inner[-1] is ...)
        many = kinds.several(_kind_of(inner[0]) if uniform else kinds.DATA)
        return many.then(origin) if origin in (tuple, set, frozenset) else many
    if origin in (dict, abc.Mapping):
        return kinds.mapping_of(_kind_of(inner[1]) if inner else kinds.DATA)
    if isinstance(hint, type) and dataclasses.is_dataclass(hint) and hint is not Agent:
        return instance(hint)
    return _SIMPLE.get(origin)
