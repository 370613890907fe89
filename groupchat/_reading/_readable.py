"""A typed reply's JSON as text that another model can read and quote."""

from __future__ import annotations

import json
from collections.abc import Iterator


def readable(text: str) -> str:
    """Each value under its path, with real line breaks. Text that is no JSON stays as it is."""
    try:
        data = json.loads(text)
    except (ValueError, RecursionError):
        return text
    return "\n".join(_lines(data, "")) if data and isinstance(data, dict | list) else text


def _lines(value: object, path: str) -> Iterator[str]:
    if value and isinstance(value, dict):
        for key, item in value.items():
            yield from _lines(item, f"{path}.{key}" if path else key)
    elif value and isinstance(value, list):
        for number, item in enumerate(value, 1):
            yield from _lines(item, f"{path}[{number}]")
    elif isinstance(value, str):
        yield f"{path}:\n{value}\n" if "\n" in value else f"{path}: {value}"
    else:
        yield f"{path}: {json.dumps(value)}"
