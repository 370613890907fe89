"""Requests and replies in pydantic-ai's terms. Only imported once such a model is used."""

from __future__ import annotations

import json
from collections.abc import Mapping
from dataclasses import replace
from typing import Any, NamedTuple, cast

from pydantic_ai import messages as parts
from pydantic_ai.models import Model, ModelRequestParameters
from pydantic_ai.output import OutputObjectDefinition
from pydantic_ai.settings import ModelSettings
from pydantic_ai.tools import ToolDefinition

from .._core._model import Reply, Request, RequestMessage
from ._body import _without_tool_files
from ._wire import (
    Json,
    Reader,
    Target,
    call_arguments,
    call_id,
    call_name,
    encode,
    fix_surrogates,
    has_open_object,
    restore_reasoning,
    tool_calls,
    usage_of,
)

_SLOTS = {"text": "text", "tool-call": "call"}


class Written(NamedTuple):
    """A request as pydantic-ai takes it.

    Attributes:
        features: What it uses that a server may refuse, and that it can do without.
    """

    messages: list[parts.ModelMessage]
    settings: ModelSettings
    parameters: ModelRequestParameters
    features: frozenset[str]
    left_out: tuple[str, ...]


def write(request: Request, model: Model, target: Target, extra: Mapping[str, Any]) -> Written:
    """`request` for `model`, with the `extra` settings and without what it does not take."""
    refused = target.refused | _never_takes(model)
    asked = {"temperature": request.temperature, "top_p": request.top_p, "effort": request.effort}
    asked = {name: value for name, value in asked.items() if value is not None}
    if not (model.profile.get("supports_thinking") or model.profile.get("thinking_always_enabled")):
        refused |= {"effort"}
        if request.effort == "none":  # It does as it was asked.
            del asked["effort"]
    caches = request.cache_key and "cache" not in refused and model.profile.get("supports_cache")
    points = _cache_points(request) if caches else {}
    wanted = {
        **asked,
        "max_tokens": request.max_tokens,
        "max_retries": 0,
        "cache": True if caches and not points else None,
        "tool_choice": "none" if request.tools and not request.tools_allowed else None,
    }
    settings = {
        name: value
        for name, value in {**wanted, **extra}.items()
        if value is not None and name not in refused
    }
    parameters = _parameters(request, model, "schema" not in refused)
    left_out = [name for name in asked if name in refused]
    if "tool_files" in refused:
        request = replace(request, messages=[*map(_without_tool_files, request.messages)])
        left_out.append("the files in tools' results")
    uses = {
        "tool_files": any(one.files for one in request.messages if one.role == "tool"),
        "cache": caches,
        "schema": parameters.output_object,
        "carry": any(map(target.carry, request.messages)),
        "stream": request.on_text and "stream" not in refused,
    }
    features = frozenset([*settings, *(name for name, used in uses.items() if used)])
    if effort := settings.pop("effort", None):
        settings["thinking"] = effort != "none" and effort
    left_out += _dropped_in_silence(model, cast(ModelSettings, settings))
    return Written(
        _messages(request, model, target, points),
        cast(ModelSettings, settings),
        parameters,
        features,
        tuple(left_out),
    )


def _cache_points(request: Request) -> dict[int, int]:
    """For the index of each user message that takes a cache point, its offset in the text.

    pydantic-ai has them in user messages only, so another mark moves back to the nearest. None are
    needed in a tool loop, whose next request repeats the whole of this one.
    """
    points: dict[int, int] = {}
    last_user = None
    for index, message in enumerate(request.messages):
        if message.role == "user" and message.text[: message.cache_at].strip():
            last_user = index, len(message.text[: message.cache_at])
        if message.cache_at is not None and last_user:
            points[last_user[0]] = last_user[1]
    last = request.messages[-1]
    return {} if last.role == "tool" and last.cache_at is not None else points


def _never_takes(model: Model) -> frozenset[str]:
    """What pydantic-ai would drop, some of it with a warning on every call."""
    dropped = set(model._unsupported_settings())
    dropped.update(cast(Any, model.profile).get("openai_unsupported_model_settings", ()))
    if any(model.profile.get(f"{a}_disallows_sampling_settings") for a in ("anthropic", "bedrock")):
        dropped |= {"temperature", "top_p"}
    return frozenset(dropped - {"max_tokens"})


def _dropped_in_silence(model: Model, settings: ModelSettings) -> list[str]:
    """The sampling settings that pydantic-ai will drop because of the others."""
    sampling = [name for name in ("temperature", "top_p") if name in settings]
    kept = sampling and model.prepare_request(settings, ModelRequestParameters())[0]
    return [name for name in sampling if name not in (kept or ())]


def _parameters(request: Request, model: Model, with_schema: bool) -> ModelRequestParameters:
    parameters = ModelRequestParameters(
        function_tools=[
            ToolDefinition(
                name=tool.name,
                description=tool.description,
                parameters_json_schema=json.loads(encode(tool.parameters)),
            )
            for tool in request.tools
        ]
    )
    # The prompt describes the schema too. Many models cannot be held to one and call tools.
    enforced = with_schema and model.profile.get("supports_json_schema_output")
    schema = request.output_schema
    if enforced and schema and not request.tools and not has_open_object(schema):
        parameters.output_mode = "native"
        parameters.output_object = OutputObjectDefinition(json.loads(encode(schema)), name="reply")
    return parameters


def _messages(
    request: Request, model: Model, target: Target, cache_points: Mapping[int, int]
) -> list[parts.ModelMessage]:
    rows: list[parts.ModelMessage] = []
    waiting: list[parts.ModelRequestPart] = []
    if request.system.strip():
        waiting.append(parts.SystemPromptPart(fix_surrogates(request.system)))
    names: dict[str, str] = {}
    for index, message in enumerate(request.messages):
        if message.role == "assistant":
            rows += [parts.ModelRequest(waiting), _response(message, model, target)]
            names, waiting = {call.id: call_name(call) for call in message.tool_calls}, []
        elif message.role == "tool":
            waiting.append(
                parts.ToolReturnPart(
                    names.get(message.call_id, "unnamed"),
                    _content(message, "(no output)"),
                    call_id(message.call_id),
                    outcome="failed" if message.is_error else "success",
                )
            )
        elif at := cache_points.get(index):
            kept, rest = fix_surrogates(message.text[:at]), fix_surrogates(message.text[at:])
            content = [*_files(message), kept, parts.CachePoint(), *[rest] * bool(rest.strip())]
            waiting.append(parts.UserPromptPart(content))
        else:
            waiting.append(parts.UserPromptPart(_content(message, "(nothing)")))
    return [*rows, parts.ModelRequest(waiting)]


def _content(message: RequestMessage, if_blank: str) -> Any:
    text = fix_surrogates(message.text) if message.text.strip() else if_blank
    return [*_files(message), text] if message.files else text


def _files(message: RequestMessage) -> list[Any]:
    return [parts.BinaryContent(file.data, media_type=file.media_type) for file in message.files]


def _response(message: RequestMessage, model: Model, target: Target) -> parts.ModelMessage:
    if not message.tool_calls:
        return parts.ModelResponse([parts.TextPart(fix_surrogates(message.text))])
    text = {"part_kind": "text", "content": message.text} if message.text.strip() else None
    calls = [
        {
            "part_kind": "tool-call",
            "tool_name": call_name(call),
            "args": call_arguments(call),
            "tool_call_id": call_id(call.id),
        }
        for call in message.tool_calls
    ]
    carry = target.carry(message)
    row = {"kind": "response", "parts": restore_reasoning(carry.get("layout", ()), text, calls)}
    if carry:  # Reasoning goes back only to the provider that pydantic-ai finds named here.
        row |= {"provider_name": model.system, "model_name": model.model_name}
    return parts.ModelMessagesTypeAdapter.validate_json(encode([row]))[0]


class ResponseReader(Reader):
    """Reads pydantic-ai's events and its `ModelResponse`."""

    response: parts.ModelResponse

    def __init__(self, may_be_cut: bool, names_its_ending: bool) -> None:
        """Prepare for one response.

        Args:
            may_be_cut: It comes from a server.
            names_its_ending: That server is known to send a finish reason. Of any other, the
                token counts, which come last, are proof enough of the end.
        """
        super().__init__({})
        self._may_be_cut, self._names_its_ending = may_be_cut, names_its_ending

    def feed(self, event: Any) -> str:
        if isinstance(event, parts.PartStartEvent):
            piece, part = getattr(event.part, "content", None), event.part
        elif isinstance(event, parts.PartDeltaEvent):
            piece, part = getattr(event.delta, "content_delta", None), event.delta  # type: ignore[assignment]
            piece = piece or getattr(part, "args_delta", None)
        else:
            return ""
        piece = self.counted(piece if isinstance(piece, str) else "")
        return piece if isinstance(part, parts.TextPart | parts.TextPartDelta) else ""

    def load(self, data: Any) -> None:
        self.response, used = data, data.usage
        cached = used.cache_read_tokens or used.details.get("num_cached_tokens")
        self.usage = usage_of(
            used.input_tokens, used.output_tokens, cached, used.cache_write_tokens
        )

    def reply(self, origin: str) -> Reply:
        response, truncated = self.response, self._is_truncated()
        found = [] if truncated else response.tool_calls
        if response.finish_reason == "tool_call" and not found:
            raise self.gave_up("its tool call is missing")
        texts = (part.content for part in response.parts if isinstance(part, parts.TextPart))
        return Reply(
            fix_surrogates("".join(texts)),
            self.usage,
            truncated,
            tool_calls((call.tool_call_id, call.tool_name, call.args) for call in found),
            carry=self._carry(origin) if found else None,
            response_model=response.model_name or "",
            response_id=response.provider_response_id or "",
        )

    def _is_truncated(self) -> bool:
        reason, details = self.response.finish_reason, self.response.provider_details or {}
        said = details.get("finish_reason") or details.get("block_reason") or reason
        if reason == "length":
            return True
        if reason == "content_filter":
            raise self.declined(f"a content filter stopped it ({said})")
        if self.is_cut_off([said, reason]):
            return True
        # Where a Chat Completions stream named no reason, pydantic-ai makes one up.
        proof = details.get("finish_reason") or (self.usage and not self._names_its_ending)
        if self._may_be_cut and not (reason and proof):
            raise self.ended_early()
        return False

    def _carry(self, origin: str) -> Json | None:
        """Reasoning whole, and of text and calls only the signatures: guards may rewrite those."""
        (row,) = json.loads(parts.ModelMessagesTypeAdapter.dump_json([self.response]))
        layout, signed = [], False
        for part in row["parts"]:
            if part["part_kind"] == "thinking":
                layout.append(part)
                signed = True
            elif slot := _SLOTS.get(part["part_kind"]):
                details = part.get("provider_details") or {}
                signatures = {name: value for name, value in details.items() if "signature" in name}
                fields = {"id": part.get("id"), "provider_name": part.get("provider_name")}
                fields["provider_details"] = signatures or None
                layout.append({"slot": slot, "fields": fields})
                signed = signed or bool(signatures)
        return {"origin": origin, "layout": layout} if signed else None
