"""The kinds of value in a team file. Each reads a node and has a JSON Schema, so the two agree."""

from __future__ import annotations

import math
import re
from collections.abc import Callable, Collection, Mapping
from dataclasses import dataclass, replace
from typing import Any

from ._code import imported
from ._nodes import Node, fold

Json = dict[str, Any]
SHAPES = ("scalar", "list", "mapping")
BOOLEANS = {"true": True, "yes": True, "on": True, "false": False, "no": False, "off": False}
_NUMBER = re.compile(r"[-+]?(\d+(_\d+)*\.?\d*|\.\d+)([eE][-+]?\d{1,3})?")
_SECRETS = ("apikey", "key", "token", "secret", "password")
# Keys that people bring from other tools or put one level too high, and where each belongs.
_STRAYS = {
    **dict.fromkeys(("system", "systemprompt", "systemmessage", "prompt", "role"), "instructions"),
    **dict.fromkeys(("maxturns", "rounds", "tokenbudget", "costbudget"), "termination"),
}


@dataclass(frozen=True)
class Kind:
    """How to read one kind of value.

    Attributes:
        wants: Ends the sentence "Give ...".
        nullable: A null means `None`, and not that the key is left out.
    """

    wants: str
    schema: Json
    read: Callable[[Node], Any]
    shapes: tuple[str, ...] = ("scalar",)
    nullable: bool = False

    def __call__(self, node: Node) -> Any:
        if node.shape not in self.shapes:
            found = "empty" if node.null else {"scalar": "one value"}.get(node.shape)
            hint = (
                " If it is text, put it in quotes." if self.schema.get("type") == "string" else ""
            )
            raise node.mistake(f"This is {found or 'a ' + node.shape}. Give {self.wants}.{hint}")
        with node.blamed():
            return self.read(node)

    def about(self, description: str) -> Kind:
        """With a description, for editors."""
        return replace(self, schema={"description": description} | self.schema)

    def then(self, build: Callable[[Any], Any]) -> Kind:
        """With `build` applied to what is read."""
        return replace(self, read=lambda node: build(self.read(node)))


def _text(node: Node) -> str:
    if node.comment:
        raise node.mistake(
            f"YAML would drop the text from {node.comment!r:.40} on, as a comment. Put the whole "
            "text in quotes or, if that is a comment, a space after the #."
        )
    return str(node.value)


def _number(node: Node, wants: str = "a number") -> int | float:
    text = node.value.strip()
    if len(text) > 40 or not _NUMBER.fullmatch(text) or not math.isfinite(float(text)):
        raise node.mistake(
            f"This is {text!r:.40}. Give {wants} in plain digits, with no unit or comma."
        )
    return int(text) if text.lstrip("+-").replace("_", "").isdecimal() else float(text)


def _whole(node: Node) -> int:
    number = _number(node, "a whole number")
    # In much of the world 8.000 is eight thousand.
    if number != int(number) or re.search(r"\.\d{3}$", node.value.strip()):
        raise node.mistake(f"This is {node.value}. Give a whole number, with no point.")
    return int(number)


def _boolean(node: Node) -> bool:
    if (found := BOOLEANS.get(node.value.strip().casefold())) is None:
        raise node.mistake(f"This is {node.value!r:.40}. Give true or false.")
    return found


def _data(node: Node) -> Any:
    """As YAML 1.2 reads it, in which `no` is text."""
    if node.shape == "list":
        return [_data(item) for item in node.value]
    if node.shape == "mapping":
        return {name: _data(item) for name, item in node.value.items()}
    if node.null:
        return None
    if node.plain and node.value.casefold() in ("true", "false"):
        return _boolean(node)
    return _number(node) if node.plain and _NUMBER.fullmatch(node.value) else _text(node)


def _mention(node: Node) -> str:
    node.context.mentions.append(node)
    return str(node.value)


TEXT = Kind("text", {"type": "string"}, _text)
NUMBER = Kind("a number", {"type": "number"}, _number)
WHOLE = Kind("a whole number", {"type": "integer"}, _whole)
BOOLEAN = Kind("true or false", {"type": "boolean"}, _boolean)
DATA = Kind("any value", {}, _data, SHAPES, nullable=True)
PATH = Kind("a path", {"type": "string"}, lambda node: node.path().absolute())
NAME = Kind("an agent's name", {"type": "string"}, _mention)
CODE = Kind("module:name or file.py:name", {"type": "string", "pattern": ":"}, imported)


def choice(what: str, *options: str) -> Kind:
    """One of these words, in any case."""
    return Kind(
        " or ".join(options),
        {"enum": list(options)},
        lambda node: node.choose(what, node.value, options),
    )


def list_of(item: Kind, wants: str = "a list") -> Kind:
    """A list. A dash with nothing after it is passed over."""
    return Kind(
        wants,
        {"type": "array", "items": item.schema},
        lambda node: [item(one) for one in node.value if not (one.null and not one.value)],
        ("list",),
    )


def several(item: Kind) -> Kind:
    """A list, or one item that stands for a list of one."""
    return either(list_of(item), item.then(lambda one: [one]))


def mapping_of(item: Kind) -> Kind:
    """A mapping whose keys are the user's own."""
    return Kind(
        "a mapping",
        {"type": "object", "additionalProperties": item.schema},
        lambda node: {name: item(one) for name, one in node.value.items()},
        ("mapping",),
    )


def either(*kinds: Kind) -> Kind:
    """The first of `kinds` that takes the node's shape."""
    if len(kinds) == 1:
        return kinds[0]
    return Kind(
        " or ".join(dict.fromkeys(kind.wants for kind in kinds)),
        {"anyOf": [kind.schema for kind in kinds]},
        lambda node: next(kind for kind in kinds if node.shape in kind.shapes)(node),
        tuple(shape for shape in SHAPES if any(shape in kind.shapes for kind in kinds)),
    )


def keyed(forms: Mapping[str, Kind], otherwise: Kind) -> Kind:
    """A value whose form is told by a key that it has."""

    def read(node: Node) -> Any:
        return next((kind for key, kind in forms.items() if node.get(key)), otherwise)(node)

    schemas = [kind.schema for kind in (*forms.values(), otherwise)]
    shapes = tuple(dict.fromkeys((*otherwise.shapes, "mapping")))
    return Kind(otherwise.wants, {"anyOf": schemas}, read, shapes)


def defined(name: str, kind: Callable[[], Kind], wants: str, *shapes: str) -> Kind:
    """A kind that is made when it is first needed, and that the schema defines once."""
    DEFINITIONS[name] = kind
    return Kind(wants, {"$ref": f"#/$defs/{name}"}, lambda node: kind()(node), shapes or SHAPES)


DEFINITIONS: dict[str, Callable[[], Kind]] = {}


def fields(
    what: str, kinds: Mapping[str, Kind], required: Collection[str] = (), rest: Kind | None = None
) -> Kind:
    """A mapping with these keys, in any case, read into a dict. `rest` reads any other key."""
    known = {fold(name): name for name in kinds}

    def read(node: Node) -> Json:
        nodes: dict[str, Node] = {}
        for given, item in node.value.items():
            name = known.get(fold(given), given)
            if name not in kinds:
                _check_unknown(what, given, item, kinds, allowed=rest is not None)
            if name in nodes:
                raise item.mistake(f"The key {name!r} is given twice, ignoring case. Keep one.")
            nodes[name] = item
        found = {}
        for name, item in nodes.items():
            kind = kinds.get(name) or rest or DATA
            if not item.null or (name in required and item.value and not kind.nullable):
                found[name] = kind(item)
            elif kind.nullable:
                found[name] = None
        for name in required:
            if name not in found:
                needs = f"{what[0].upper() if ' ' in what else what[0]}{what[1:]} needs {name!r}"
                raise nodes.get(name, node).mistake(f"{needs}. Give {kinds[name].wants}.")
        return found

    schema: Json = {"type": "object", "properties": {n: kind.schema for n, kind in kinds.items()}}
    schema |= {"required": list(required)} if required else {}
    schema["additionalProperties"] = rest.schema if rest else False
    example = ", ".join(f"{name}: ..." for name in list(required or kinds)[:2])
    return Kind(f"a mapping such as {{{example}}}", schema, read, ("mapping",))


def _check_unknown(what: str, key: str, item: Node, keys: Collection[str], allowed: bool) -> None:
    """Refuse a key that is not among `keys`. Where such are `allowed`, refuse only a secret."""
    if fold(key) in _SECRETS and "api_key_env" in keys:
        raise item.mistake(
            "A key does not belong in a file. Put it in an environment variable, and give "
            "that variable's name as api_key_env."
        )
    if allowed:
        return
    if not keys:
        raise item.mistake(f"{what} takes no settings.")
    if (home := _STRAYS.get(fold(key))) in keys:
        raise item.mistake(f"There is no setting {key!r} here. Put it under {home}.")
    item.choose(f"setting of {what} named", key, keys)


# Where plain text has a meaning of its own, code is named under a key.
PYTHON = fields("a Python object", {"python": CODE}, ["python"]).then(lambda found: found["python"])
