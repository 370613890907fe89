"""Strategies, views, guards and summarizers by name: given, from entry points, or imported."""

import inspect
import re
from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cache, partial
from importlib.metadata import EntryPoint, entry_points
from typing import Any

from .._config._strategy import AllOf, AnyOf, Selection, Termination
from .._core._checks import did_you_mean
from .._core._errors import describe
from . import _kinds as kinds
from ._code import imported
from ._kinds import Json, Kind
from ._nodes import Mistake, Node, fold
from ._signatures import call, settings, shorthand

GROUP = "groupchat.strategies"
_OWN_ARGUMENTS = ("state", "messages", "text", "call")


@dataclass(frozen=True)
class Slot:
    """A place for a strategy.

    Attributes:
        passed: The arguments with which a chat calls it.
        base: What it may derive from. Deriving from the other base is a mistake.
    """

    name: str
    passed: tuple[str, ...] = ("state",)
    base: type | None = None

    def fits(self, found: Any) -> bool:
        """Whether an object, or the instances of a class, can be called in this place."""
        cls = found if isinstance(found, type) else type(found)
        if issubclass(cls, Selection | Termination):
            return self.base is not None and issubclass(cls, self.base)
        passed = ("self", *self.passed) if cls is found else self.passed
        try:
            inspect.signature(found.__call__ if cls is found else found).bind(*passed)
        except TypeError:
            return False
        return True


def _installed(node: Node) -> list[EntryPoint]:
    if GROUP not in node.context.built:
        node.context.built[GROUP] = list(entry_points(group=GROUP))
    return node.context.built[GROUP]  # type: ignore[no-any-return]


def _find(node: Node, name: str, slot: Slot) -> Any:
    for given, found in node.context.strategies.items():
        if fold(given) == fold(name):
            return found
    if ":" in name and not name.partition(":")[2].strip().replace(".", "").isdecimal():
        return imported(node, name)
    named = [point for point in _installed(node) if fold(point.name) == fold(name)]
    # A plug-in wins, so that a new built-in of its name never changes a team.
    plug_ins = [point for point in named if not _is_built_in(point)]
    points = {point.value: point for point in plug_ins or named}
    if len(points) > 1:
        raise node.mistake(f"Several packages offer {name!r}. Write {' or '.join(points)}.")
    for point in points.values():
        try:
            return point.load()
        except Exception as error:
            raise node.mistake(f"Loading {point.value} failed: {describe(error)}.") from error
    if re.search("[()|&]", name):
        raise node.mistake(
            f"{name!r:.80} is Python. A team file writes Approved() | MaxTurns(9) as "
            "[approved, max_turns: 9]."
        )
    if name.isdecimal():
        raise node.mistake(f"{name!r:.40} stands alone. Write a number with no comma, as in 8000.")
    if ":" in name:
        raise node.mistake(f"{name!r:.80} needs a space after its colon.")
    # Other people's are not imported just to list them.
    others = [point.name for point in _installed(node) if not _is_built_in(point)]
    valid = [*_built_ins(slot), *others, *node.context.strategies]
    raise node.mistake(
        f"There is no {slot.name} {name!r:.80}. {did_you_mean(name, valid) + ' ' if valid else ''}"
        "For your own, write module:name or file.py:name."
    )


def _is_built_in(point: EntryPoint) -> bool:
    return point.dist is not None and point.dist.name == "groupchat"


@cache
def _built_ins(slot: Slot) -> Json:
    found = {point.name: point.load() for point in entry_points(group=GROUP) if _is_built_in(point)}
    return {
        name: cls
        for name, cls in sorted(found.items())
        if slot.fits(cls) and (name == "summarizer") == (slot.name == "summarizer")
    }


def _build(name: str, arguments: Node, slot: Slot) -> Any:
    found = _find(arguments, name, slot)
    parameters = list(inspect.signature(found).parameters) if callable(found) else []
    given = not arguments.null and arguments.value != {}
    is_function = inspect.isroutine(found) or isinstance(found, partial)
    ready = bool(parameters) and (parameters[0] in _OWN_ARGUMENTS or (not given and _needs(found)))
    if isinstance(found, type) and not slot.fits(found):
        raise _misplaced(name, arguments, slot)
    if isinstance(found, type) or (is_function and not ready):
        found = call(found, shorthand(settings(name, found))(arguments))
    elif is_function:
        own = shorthand(settings(name, found, omit=parameters[: len(slot.passed)]))(arguments)
        found = partial(found, **own) if own else found
    elif given:
        raise arguments.mistake(f"{name} is already built, so it takes no settings.")
    if not slot.fits(found):
        raise _misplaced(name, arguments, slot)
    return found


def _misplaced(name: str, node: Node, slot: Slot) -> Mistake:
    valid = ", ".join(_built_ins(slot))
    return node.mistake(
        f"{name} is no {slot.name}. Give {valid + ', or ' if valid else ''}a function of "
        f"({', '.join(slot.passed)})."
    )


def _needs(function: Callable[..., Any]) -> bool:
    first = next(iter(inspect.signature(function).parameters.values()))
    return first.default is first.empty


def _one(node: Node, slot: Slot) -> Any:
    """`name`, or `{name: settings}`."""
    if node.shape == "scalar":
        return _named(node.value.strip(), replace(node, value="", plain=True), slot)
    if len(node.value) != 1:
        keys = ", ".join(map(repr, list(node.value)[:5])) or "no key"
        raise node.mistake(
            f"One {slot.name} belongs here, but there is {keys}. Indent a {slot.name}'s settings "
            "further than its name, or give each name a dash of its own."
        )
    ((name, arguments),) = node.value.items()
    return _named(name, arguments, slot)


def _named(name: str, arguments: Node, slot: Slot) -> Any:
    with arguments.blamed():
        if slot.base is Termination and fold(name) in ("all", "any"):
            if not (parts := _many(arguments, slot)):
                raise arguments.mistake(f"{name} is empty. List terminations under it.")
            return (AllOf if fold(name) == "all" else AnyOf)(*parts)
        return _build(name, arguments, slot)


def _many(node: Node, slot: Slot) -> list[Any]:
    if node.shape == "mapping":
        return [_named(name, arguments, slot) for name, arguments in node.value.items()]
    items = node.value if node.shape == "list" else [node]
    return [
        _many(item, slot) if slot.base and item.shape == "list" else _one(item, slot)
        for item in items
        if not item.null
    ]


def _schema(slot: Slot, many: bool) -> Json:
    built_ins = {
        name: shorthand(settings(name, cls)).schema for name, cls in _built_ins(slot).items()
    }
    bare = [name for name, schema in built_ins.items() if {"type": "null"} in schema["anyOf"]]
    itself = {"$ref": f"#/$defs/{slot.name.replace(' ', '_')}"}
    if slot.base is Termination:
        built_ins |= {"all": itself, "any": itself}
    forms = [{"type": "string", "examples": bare}, {"type": "object", "properties": built_ins}]
    return {"anyOf": [*forms, *([{"type": "array", "items": itself}] if many else [])]}


def _kind(slot: Slot, many: bool = False) -> Kind:
    read = partial(_many if many else _one, slot=slot)
    shapes = kinds.SHAPES if many else ("scalar", "mapping")
    wants = f"the name of a {slot.name}"
    defined = kinds.defined(
        slot.name.replace(" ", "_"), lambda: Kind(wants, _schema(slot, many), read), wants, *shapes
    )
    return replace(defined, read=read)  # Reading a file does not need the schema.


def _alone(parts: list[Any]) -> Any:
    return parts[0] if len(parts) == 1 else parts or None


_SUMMARIZER = Slot("summarizer")


def _summarizer(node: Node) -> Any:
    if node.shape == "scalar" and node.value.casefold() in kinds.BOOLEANS:
        if not kinds.BOOLEAN(node):
            return None
        return _build("summarizer", replace(node, value={}), _SUMMARIZER)
    if node.shape == "mapping":
        known = {*node.context.strategies, *(point.name for point in _installed(node))}
        if not any(":" in key or fold(key) in map(fold, known) for key in node.value):
            return _build("summarizer", node, _SUMMARIZER)
    return _one(node, _SUMMARIZER)


def _summarizer_kind() -> Kind:
    own = settings("summarizer", _built_ins(_SUMMARIZER)["summarizer"]).schema
    schema = {"anyOf": [own, {"type": ["boolean", "string", "object"]}]}
    return Kind("true, settings or a name", schema, _summarizer, ("scalar", "mapping"))


SELECTION = _kind(Slot("selection", base=Selection), many=True).then(_alone)
TERMINATION = _kind(Slot("termination", base=Termination), many=True).then(_alone)
GUARDS = _kind(Slot("guard", ("text", "source", "state")), many=True)
VIEW = _kind(Slot("view", ("messages", "agent")))
SUMMARIZER = kinds.defined("summarizer", _summarizer_kind, "true or settings", "scalar", "mapping")


def function(name: str, *passed: str) -> Kind:
    """A function of the user's, by a name that was given or by an import path."""
    return Kind(
        "module:name or file.py:name",
        {"type": ["string", "object"]},
        partial(_one, slot=Slot(name, passed)),
        ("scalar", "mapping"),
    )
