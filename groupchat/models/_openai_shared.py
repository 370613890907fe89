"""What OpenAI's two APIs share: the account, strict schemas and prompt caching."""

from __future__ import annotations

import json
import re
from collections.abc import Callable, Iterable
from typing import Any

from .._core._model import File, Request, RequestMessage
from ._provider import Provider
from ._wire import (
    Json,
    Target,
    base64_of,
    digest,
    encode,
    has_open_object,
    last_cache_mark,
    split_at_mark,
)

BREAKPOINT = {"prompt_cache_breakpoint": {"mode": "explicit"}}


class OpenAIProvider(Provider):
    """A model that is set up from OpenAI's variables."""

    _vendor = "openai"
    _home = "https://api.openai.com/v1"
    _url_variable = "OPENAI_BASE_URL"
    _key_variables = ("OPENAI_API_KEY",)


def schema_format(request: Request, target: Target) -> Json | None:
    """The request's schema, strict where it can be; `None` if the prompt alone must do."""
    if request.output_schema is None or "schema" in target.refused:
        return None
    schema = json.loads(encode(request.output_schema))
    loose = {"name": "reply", "schema": request.output_schema, "strict": False}
    if has_open_object(schema):
        return loose if schema.get("type") == "object" else None
    try:
        strict = _strict(schema)
        encode(strict)  # Inlining a recursive reference can make a cycle.
    except (AssertionError, LookupError, TypeError, ValueError, RecursionError):
        return None
    return {**loose, "schema": strict, "strict": True} if strict.get("type") == "object" else None


def _strict(schema: Json) -> Json:
    """The SDK makes a schema strict only if it comes from a pydantic model."""
    from openai import pydantic_function_tool
    from pydantic import BaseModel

    class Given(BaseModel):
        @classmethod
        def model_json_schema(cls, *args: Any, **options: Any) -> Json:
            return schema

    strict: Json = pydantic_function_tool(Given)["function"]["parameters"]
    return strict


def has_breakpoints(target: Target) -> bool:
    """Whether the model caches only at breakpoints and charges for writing, as from GPT-5.6."""
    return "breakpoints" not in target.refused and is_gpt_from(target, (5, 6))


def is_gpt_from(target: Target, first: tuple[int, int]) -> bool:
    """Whether the model is GPT of version `first` or later, on OpenAI's or Azure's server."""
    version = target.first_party and re.match(r"gpt-(\d)(?:\.(\d+))?(?!\d)", target.name)
    return bool(version and (int(version[1]), int(version[2] or 0)) >= first)


def cache_fields(request: Request, target: Target) -> Json:
    """The fields that steer a request to its cache, or keep it from paying to write one."""
    key = request.cache_key
    if not key:
        return {"prompt_cache_options": {"mode": "explicit"}} if has_breakpoints(target) else {}
    if "cache" in target.refused:
        return {}
    fields: Json = {
        "prompt_cache_key": key if key.isascii() and len(key) <= 64 else digest(key, 64)
    }
    if has_breakpoints(target) and last_cache_mark(request) is not None:
        fields["prompt_cache_options"] = {"mode": "explicit"}  # Or its end is written as well.
    return fields


def breakpoints_end(request: Request, target: Target) -> int:
    """How many of the messages, from the first, are in the part that gets cache breakpoints."""
    if not (request.cache_key and has_breakpoints(target)):
        return 0
    last = last_cache_mark(request)
    return len(request.messages) if last is None else last + 1


def with_breakpoint(
    message: RequestMessage, parts: Callable[[str, Iterable[File]], list[Json]]
) -> list[Json]:
    """A user's message as `parts`, with a breakpoint at its mark or else at its end."""
    kept, rest = split_at_mark(message)
    if cached := parts(kept, message.files):
        cached[-1] |= BREAKPOINT
    return cached + parts(rest, ())


def data_url(file: File) -> str:
    """The file as a `data:` URL."""
    return f"data:{file.media_type};base64,{base64_of(file)}"


def result_text(message: RequestMessage) -> str:
    """A tool's result. These APIs have no flag for a failure, so the text must say it."""
    unmarked = message.is_error and not message.text.lower().startswith("error")
    return f"Error: {message.text}" if unmarked else message.text
