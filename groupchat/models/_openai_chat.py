"""OpenAI's Chat Completions API, which most other servers speak too."""

from __future__ import annotations

import re
from collections.abc import Iterable

from .._core._model import File, Reply, Request, RequestMessage
from ._chat_pieces import CallPieces, whole_details
from ._effort import chat_efforts
from ._openai_shared import (
    OpenAIProvider,
    breakpoints_end,
    cache_fields,
    data_url,
    result_text,
    schema_format,
    with_breakpoint,
)
from ._schemas import tool_fields
from ._wire import (
    Json,
    Reader,
    Target,
    Wire,
    call_arguments,
    call_id,
    call_name,
    count,
    encode,
    fix_surrogates,
    tool_calls,
    usage_of,
)

_ID = re.compile(r"[A-Za-z0-9_.:-]{1,40}")
_SHORT_ID = re.compile(r"[A-Za-z0-9]{9}")
_CACHED = ("prompt_cache_hit_tokens", "num_cached_tokens", "cached_tokens")
_FROM_TOOLS = "[These files are part of the tool results above.]"


def _write(request: Request, target: Target) -> Json:
    body: Json = {"model": target.name, "messages": _messages(request, target)}
    if request.max_tokens is not None:
        # Ollama and DeepSeek ignore the newer name in silence, whereas a server that wants it
        # refuses the older one. So only OpenAI's and Azure's servers start with the newer.
        newer = target.first_party != ("cap_field" in target.refused)
        body["max_completion_tokens" if newer else "max_tokens"] = request.max_tokens
    if request.on_text and "stream_options" not in target.refused:
        body["stream_options"] = {"include_usage": True}
    if request.tools:
        body["tools"] = [{"type": "function", "function": tool_fields(t)} for t in request.tools]
        if not request.tools_allowed:
            body["tool_choice"] = "none"
    # Other servers enforce a schema with a grammar, which leaves no way to call a tool.
    tools_on_offer = request.tools and request.tools_allowed
    if (target.first_party or not tools_on_offer) and (format := schema_format(request, target)):
        body["response_format"] = {"type": "json_schema", "json_schema": format}
    if target.first_party:
        body |= cache_fields(request, target)
    return body


def _messages(request: Request, target: Target) -> list[Json]:
    rows: list[Json] = [{"role": "system", "content": request.system}] if request.system else []
    cached = breakpoints_end(request, target)
    ids = _SHORT_ID if "long_ids" in target.refused else _ID
    from_tools: list[File] = []
    for at, message in enumerate(request.messages):
        if from_tools and message.role != "tool":
            rows.append({"role": "user", "content": _parts(_FROM_TOOLS, from_tools)})
            from_tools = []
        if message.role == "tool":
            id = call_id(message.call_id, ids)
            rows.append({"role": "tool", "tool_call_id": id, "content": result_text(message)})
            from_tools += message.files  # A tool message can hold only text.
        elif message.tool_calls:
            rows.append(_calling(message, target, ids))
        elif message.role == "user" and at < cached:
            rows.append({"role": "user", "content": with_breakpoint(message, _parts)})
        elif message.role == "user" and message.files:
            rows.append({"role": "user", "content": _parts(message.text, message.files)})
        else:
            rows.append({"role": message.role, "content": message.text})
    if from_tools:
        rows.append({"role": "user", "content": _parts(_FROM_TOOLS, from_tools)})
    if "absent_reasoning" in target.refused:
        for row in rows:
            if row["role"] == "assistant":
                row["reasoning_content"] = row.get("reasoning_content") or " "  # "" may not do.
    return rows


def _calling(message: RequestMessage, target: Target, ids: re.Pattern[str]) -> Json:
    carry = target.carry(message)
    calls = [
        {
            "id": call_id(call.id, ids),
            "type": "function",
            "function": {
                "name": call_name(call),
                "arguments": encode(call_arguments(call)).decode(),
            },
            **carry.get("calls", {}).get(call.id, {}),
        }
        for call in message.tool_calls
    ]
    text = message.text if message.text.strip() else None
    return {"role": "assistant", "content": text, "tool_calls": calls, **carry.get("message", {})}


def _parts(text: str, files: Iterable[File]) -> list[Json]:
    parts: list[Json] = [
        {"type": "image_url", "image_url": {"url": data_url(file)}}
        if file.media_type.startswith("image/")
        else {"type": "file", "file": {"filename": file.name, "file_data": data_url(file)}}
        for file in files
    ]
    return [*parts, {"type": "text", "text": text}] if text else parts


class _ChatReader(Reader):
    def __init__(self, sent: Json) -> None:
        super().__init__(sent)
        self.finish: str | None = None
        self.marks: list[object] = []
        self.text: list[str] = []
        self.refusal: list[str] = []
        self.reasoning: dict[str, list[str]] = {}
        self.signed: Json = {}
        self.details: list[Json] = []
        self.pieces = CallPieces()

    def load(self, data: Json) -> None:
        choice = data["choices"][0]
        self.finish, self.closed = choice.get("finish_reason"), True
        self.marks = _marks(data, choice)
        is_plain = (self.finish or "stop") == "stop"
        message = choice["message"] if is_plain else choice.get("message") or {}
        calls = [{**call, "index": n} for n, call in enumerate(message.get("tool_calls") or ())]
        self._add({**message, "tool_calls": calls})
        self._note(data, choice)

    def feed(self, event: Json) -> str:
        choice = (event.get("choices") or [{}])[0]
        self._note(event, choice)
        self.marks += _marks(event, choice)
        self.finish = choice.get("finish_reason") or self.finish
        return self._add(choice.get("delta") or {})

    def _add(self, delta: Json) -> str:
        text = delta.get("content") or ""
        if not isinstance(text, str):  # Mistral sends parts, thinking among them.
            text = "".join(part["text"] for part in text if part["type"] == "text")
        self.text.append(self.counted(text))
        if delta.get("refusal"):
            self.refusal.append(self.counted(delta["refusal"]))
        for name in ("reasoning_content", "reasoning"):
            if isinstance(delta.get(name), str):
                self.reasoning.setdefault(name, []).append(self.counted(delta[name]))
        self.details += delta.get("reasoning_details") or ()
        if delta.get("extra_content"):
            self.signed["extra_content"] = delta["extra_content"]
        for piece in delta.get("tool_calls") or ():
            self.counted(self.pieces.add(piece))
        return text

    def _note(self, data: Json, choice: Json) -> None:
        self.note_response(data)
        # In a stream, Groq and Moonshot each have a place of their own for usage.
        for part in (data.get("x_groq"), choice, data):
            self._add_usage(part.get("usage") if isinstance(part, dict) else None)

    def _add_usage(self, usage: object) -> None:
        if not isinstance(usage, dict):
            return
        prompt, output = usage.get("prompt_tokens"), usage.get("completion_tokens")
        # Gemini counts thinking only in the total.
        if (rest := count(usage.get("total_tokens")) - count(prompt)) > count(output):
            output = rest
        details = usage.get("prompt_tokens_details") or {}
        cached = details.get("cached_tokens") or max(count(usage.get(name)) for name in _CACHED)
        written = details.get("cache_write_tokens")
        self.usage = usage_of(prompt, output, cached, written) or self.usage

    def reply(self, origin: str) -> Reply:
        if not (self.finish or self.closed):
            raise self.ended_early()
        if self.refusal:
            raise self.declined("".join(self.refusal).rstrip("."))
        text, found = fix_surrogates("".join(self.text)), self.pieces.calls
        truncated = self.is_cut_off(self.marks) or (not self.finish and self._is_at_cap())
        if not (self.finish or self.size or found or self.usage) and self.sent.get("stream"):
            raise self.ended_early()
        if self.finish == "tool_calls" and self.sent.get("tools") and not found:
            raise self.bad_call("its tool call is missing")
        if truncated or not found:
            return Reply(text, self.usage, truncated)
        calls = tool_calls((call.id, call.name, "".join(call.arguments)) for call in found)
        fields = {name: "".join(pieces) for name, pieces in self.reasoning.items()} | self.signed
        if self.details:
            streamed = self.sent.get("stream")
            fields["reasoning_details"] = whole_details(self.details) if streamed else self.details
        extras = {call.id: one.extra for call, one in zip(calls, found, strict=True) if one.extra}
        carry = {"origin": origin, "message": fields, "calls": extras} if fields or extras else None
        return Reply(text, self.usage, tool_calls=calls, carry=carry)

    def _is_at_cap(self) -> bool:
        cap = self.sent.get("max_completion_tokens") or self.sent.get("max_tokens")
        return bool(cap and self.usage and self.usage.output_tokens >= cap)


def _marks(data: Json, choice: Json) -> list[object]:
    """All that a reply, or an event of one, says of how it ended."""
    marks = [choice.get("finish_reason"), choice.get("native_finish_reason")]
    for part in (choice, choice.get("message") or choice.get("delta"), data.get("x_groq")):
        if isinstance(part, dict) and part.get("error"):
            marks.append("error")
    filters = (choice.get("content_filter_results") or {}).values()  # Azure's.
    if data.get("output_sensitive") or any(
        isinstance(f, dict) and f.get("filtered") for f in filters
    ):
        marks.append("content_filter")
    return [mark for mark in marks if mark]


CHAT = Wire("openai", "/chat/completions", _write, _ChatReader, chat_efforts)


class OpenAIChat(OpenAIProvider):
    """A model on the Chat Completions API: vLLM, llama.cpp, DeepSeek, Gemini, Mistral, OpenAI.

    Without `base_url` it reads `OPENAI_BASE_URL` and `OPENAI_API_KEY`. Only OpenAI's own server
    is assumed to need a key.
    """

    _wire = CHAT
