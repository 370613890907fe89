"""A tool's schema from elsewhere, such as an MCP server, completed to what providers take."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any

from .._core._model import ToolSpec
from ._wire import Json

_NOT_AT_THE_TOP = ("$ref", "allOf", "anyOf", "oneOf", "enum", "const", "not")
_HOLD_SCHEMAS = ("items", "prefixItems", "additionalProperties", "allOf", "anyOf", "oneOf")
_NAME_SCHEMAS = ("properties", "patternProperties", "$defs", "definitions")
_MOST_BRANCHES = 200  # References may go round in a circle, or multiply at each level.


def tool_fields(tool: ToolSpec, schema_field: str = "parameters") -> Json:
    """A tool's name, description and parameters, as all three APIs declare them."""
    schema = tool_schema(tool.parameters)
    return {"name": tool.name, "description": tool.description, schema_field: schema}


def tool_schema(schema: Mapping[str, Any]) -> Json:
    """`schema` as one object with `properties`, in which every array has `items`.

    Alternatives at the top are merged, so it may allow more than the tool does, but never less.
    """
    flat = {name: value for name, value in schema.items() if name not in _NOT_AT_THE_TOP}
    properties, required = _Merger(schema).fields(schema)
    flat |= {"type": "object", "properties": properties, "required": required}
    if not required:
        del flat["required"]
    return dict(_with_items(flat))


class _Merger:
    def __init__(self, root: Mapping[str, Any]) -> None:
        self._root, self._left = root, _MOST_BRANCHES

    def fields(self, schema: object) -> tuple[Json, list[str]]:
        """All the properties that `schema` knows, and those that it always requires."""
        self._left -= 1
        if not isinstance(schema, Mapping) or self._left < 0:
            return {}, []
        own = schema.get("properties")
        properties = dict(own) if isinstance(own, Mapping) else {}
        required = [name for name in _listed(schema, "required") if isinstance(name, str)]
        parts = [self.fields(part) for part in _listed(schema, "allOf")]
        if "$ref" in schema:
            parts.append(self.fields(self._referred(str(schema["$ref"]))))
        parts += [self._either(_listed(schema, word)) for word in ("anyOf", "oneOf")]
        for more, needed in parts:
            for name, kind in more.items():
                known = properties.get(name, kind)
                if isinstance(kind, Mapping) and isinstance(known, Mapping):
                    known = {**kind, **known}
                properties[name] = known
            required += needed
        return properties, list(dict.fromkeys(required))

    def _either(self, branches: list[Any]) -> tuple[Json, list[str]]:
        found = [self.fields(branch) for branch in branches]
        kinds: dict[str, list[Any]] = {}
        for properties, _ in found:
            for name, kind in properties.items():
                if kind not in kinds.setdefault(name, []):
                    kinds[name].append(kind)
        merged = {name: one[0] if len(one) == 1 else {"anyOf": one} for name, one in kinds.items()}
        first = found[0][1] if found else []
        return merged, [name for name in first if all(name in needed for _, needed in found)]

    def _referred(self, reference: str) -> object:
        part: object = self._root
        for step in reference.split("/")[1:]:
            part = part.get(step) if isinstance(part, Mapping) else None
        return part


def _listed(schema: Mapping[str, Any], word: str) -> list[Any]:
    value = schema.get(word)
    return list(value) if isinstance(value, list | tuple) else []


def _with_items(schema: Any) -> Any:
    if isinstance(schema, list | tuple):
        return [*map(_with_items, schema)]
    if not isinstance(schema, Mapping):
        return schema
    done = dict(schema)
    for word, value in schema.items():
        if word in _HOLD_SCHEMAS:
            done[word] = _with_items(value)
        elif word in _NAME_SCHEMAS and isinstance(value, Mapping):
            done[word] = {name: _with_items(one) for name, one in value.items()}
    if "array" in (schema.get("type"), *_listed(schema, "type")):
        done.setdefault("items", {})
    return done
