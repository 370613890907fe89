"""An MCP tool's result, as the texts and files that a model gets."""

from __future__ import annotations

import base64
import json
from typing import TYPE_CHECKING, Any

from .._core._model import File

if TYPE_CHECKING:
    from mcp_types import CallToolResult


def parts_of(result: CallToolResult) -> list[str | File]:
    """Its content in order, and then its structured data unless the text already has that."""
    parts = [_part(one, number) for number, one in enumerate(result.content, 1)]
    data, texts = result.structured_content, [part for part in parts if isinstance(part, str)]
    if data is not None and not _is_among(data, texts):
        parts.append(json.dumps(data, ensure_ascii=False))
    return parts


def _part(part: Any, number: int) -> str | File:
    if part.type == "resource_link":
        about = f" {part.description}" if part.description else ""
        return f"[Link to {part.name}: {part.uri}]{about}"
    inner = getattr(part, "resource", part)
    if hasattr(inner, "text"):
        return str(inner.text)
    if part.type not in ("image", "resource"):
        return f"[{part.type}, left out]"
    name = f"image {number}" if inner is part else str(inner.uri)[:200]
    try:
        data = base64.b64decode(inner.data if inner is part else inner.blob)
    except ValueError:
        return f"[{name}, left out: it is damaged.]"
    return File(name, inner.mime_type or "", data)


def _is_among(data: object, texts: list[str]) -> bool:
    """Servers repeat their data as text: whole, or what `result` wraps, or that item by item."""
    wrapped = data["result"] if isinstance(data, dict) and [*data] == ["result"] else data
    values = [*map(_parsed, texts)]
    whole = data in values or wrapped in values or wrapped in texts
    return whole or (bool(texts) and wrapped in (values, texts))


def _parsed(text: str) -> object:
    try:
        return json.loads(text)
    except (ValueError, RecursionError):
        return text
