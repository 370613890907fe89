"""Anthropic's Messages API."""

from __future__ import annotations

import json
from collections.abc import Iterable

from .._core._model import File, Paused, Reply, Request, RequestMessage
from .._core._usage import Usage
from ._effort import anthropic_efforts
from ._provider import Provider
from ._schemas import tool_fields
from ._wire import (
    Json,
    Reader,
    Target,
    Wire,
    base64_of,
    call_arguments,
    call_id,
    call_name,
    count,
    encode,
    fix_surrogates,
    has_open_object,
    last_cache_mark,
    restore_reasoning,
    split_at_mark,
    tool_calls,
    usage_of,
)

# The field of each kind of delta, which is also the field of the block that it extends.
_DELTAS = {
    "text_delta": "text",
    "thinking_delta": "thinking",
    "input_json_delta": "partial_json",
}
_BREAKPOINT = {"cache_control": {"type": "ephemeral"}}
_COUNTS = (
    "input_tokens",
    "cache_read_input_tokens",
    "cache_creation_input_tokens",
    "output_tokens",
)


def _write(request: Request, target: Target) -> Json:
    cached = bool(request.cache_key) and "cache" not in target.refused
    marked = cached and last_cache_mark(request) is not None
    messages = _messages(request, target, marked)
    body: Json = {"model": target.name, "max_tokens": request.max_tokens, "messages": messages}
    if request.system.strip():
        body["system"] = request.system
    if request.tools:
        body["tools"] = [tool_fields(tool, "input_schema") for tool in request.tools]
        if not request.tools_allowed:
            body["tool_choice"] = {"type": "none"}
    if "schema" not in target.refused and (schema := _schema(request)):
        body["output_config"] = {"format": {"type": "json_schema", "schema": schema}}
    if cached and not marked:
        body |= _BREAKPOINT
    return body


def _schema(request: Request) -> Json | None:
    if request.output_schema is None or has_open_object(request.output_schema):
        return None
    from anthropic import transform_schema

    try:
        return transform_schema(json.loads(encode(request.output_schema)))
    except (TypeError, ValueError):  # It has a field of any type.
        return None


def _messages(request: Request, target: Target, marked: bool) -> list[Json]:
    rows: list[Json] = []
    after_result = False  # Then the last row is the user message that tool results opened.
    for message in request.messages if request.tools else map(_as_text, request.messages):
        role = "assistant" if message.role == "assistant" else "user"
        content = _content(message, target)
        if marked and message.cache_at is not None:
            content = _with_breakpoint(message, _listed(content), rows)
        if after_result and role == "user":
            rows[-1]["content"] += _listed(content)
        elif content:
            rows.append({"role": role, "content": content})
        after_result = message.role == "tool"
    return rows


def _content(message: RequestMessage, target: Target) -> str | list[Json]:
    if message.role == "tool":
        return [_result(message)]
    if message.tool_calls:
        return _calling(message, target)
    if paused := target.carry(message).get("paused"):
        return list(paused)
    if message.files:
        return _blocks(message.text, message.files)
    return "" if message.text.isspace() else message.text


def _listed(content: str | list[Json]) -> list[Json]:
    return _blocks(content, ()) if isinstance(content, str) else content


def _with_breakpoint(message: RequestMessage, blocks: list[Json], rows: list[Json]) -> list[Json]:
    """`blocks` with a breakpoint at the message's mark. One at its very start goes on `rows`."""
    kept, rest = split_at_mark(message)
    later = []
    if rest and message.role != "tool" and not message.tool_calls:
        blocks, later = _blocks(kept, message.files), _blocks(rest, ())
    if blocks:
        blocks[-1] = blocks[-1] | _BREAKPOINT
    elif rows:
        *earlier, last = _listed(rows[-1]["content"])
        rows[-1]["content"] = [*earlier, last | _BREAKPOINT]
    return blocks + later


def _as_text(message: RequestMessage) -> RequestMessage:
    # The API refuses tool blocks unless tools are declared, and a stub tool would be billed some
    # hundred tokens that no budget has counted.
    if message.role == "tool":
        return RequestMessage("user", f"[Tool result]\n{message.text}", message.files)
    if not message.tool_calls:
        return message
    calls = (f"[Called {c.name}: {encode(call_arguments(c)).decode()}]" for c in message.tool_calls)
    return RequestMessage("assistant", "\n".join([message.text, *calls]).lstrip())


def _result(message: RequestMessage) -> Json:
    text = message.text if message.text.strip() else "(no output)"
    content = _blocks(text, message.files) if message.files else text
    result = {"type": "tool_result", "tool_use_id": call_id(message.call_id), "content": content}
    return {**result, "is_error": True} if message.is_error else result


def _calling(message: RequestMessage, target: Target) -> list[Json]:
    text = {"type": "text", "text": message.text} if message.text.strip() else None
    calls = [
        {"type": "tool_use", "id": call_id(c.id), "name": call_name(c), "input": call_arguments(c)}
        for c in message.tool_calls
    ]
    return restore_reasoning(target.carry(message).get("layout", ()), text, calls)


def _blocks(text: str, files: Iterable[File]) -> list[Json]:
    blocks: list[Json] = []
    for file in files:
        source = {"type": "base64", "media_type": file.media_type, "data": base64_of(file)}
        if file.media_type.startswith("image/"):
            blocks.append({"type": "image", "source": source})
        else:
            blocks.append({"type": "document", "source": source, "title": file.name})
    return [*blocks, {"type": "text", "text": text}] if text.strip() else blocks


class _MessagesReader(Reader):
    def __init__(self, sent: Json) -> None:
        super().__init__(sent)
        self.ended = False
        self.stop: Json = {}
        self.counts: Json = {}
        self.blocks: dict[int, Json] = {}
        self.pieces: dict[tuple[int, str], list[str]] = {}
        # The blocks of a paused reply, which this one carries on.
        last = sent["messages"][-1] if sent["messages"] else {}
        resumes = last.get("role") == "assistant" and isinstance(last["content"], list)
        self.earlier: list[Json] = last["content"] if resumes else []

    def load(self, data: Json) -> None:
        self.blocks = dict(enumerate(data["content"]))
        self.stop, self.counts, self.ended = data, data.get("usage") or {}, True
        self.note_response(data)

    def feed(self, event: Json) -> str:
        kind = event.get("type")
        if kind == "content_block_delta":
            if field := _DELTAS.get(event["delta"]["type"]):
                piece = self.counted(event["delta"][field] + "")  # Raises unless it is text.
                self.pieces.setdefault((event["index"], field), []).append(piece)
                return piece if field == "text" else ""
            if event["delta"]["type"] == "signature_delta":  # It comes whole.
                self.blocks[event["index"]]["signature"] = event["delta"]["signature"]
        elif kind == "content_block_start":
            block = self.blocks[event["index"]] = event["content_block"]
            return self.counted(str(block.get("text") or ""))
        elif kind == "message_start":
            # Its output count is a placeholder, which must not pass for the real one.
            self.counts = {**(event["message"].get("usage") or {}), "output_tokens": None}
            self.note_response(event["message"])
            return _text_of(self.earlier)
        elif kind == "message_delta":
            self.stop |= {name: value for name, value in event["delta"].items() if value}
            self.counts |= {k: n for k, n in (event.get("usage") or {}).items() if n is not None}
        elif kind == "message_stop":
            self.ended = True
            for (index, field), pieces in self.pieces.items():
                block = self.blocks[index]
                block[field] = (block.get(field) or "") + "".join(pieces)
        return ""

    def reply(self, origin: str) -> Reply:
        if not self.ended:
            raise self.ended_early()
        self._add_usage()
        self.note_tier(self.counts)
        self.searches = count((self.counts.get("server_tool_use") or {}).get("web_search_requests"))
        reason = self.stop.get("stop_reason")
        if reason == "refusal":
            details = self.stop.get("stop_details") or {}
            why = details.get("explanation") or details.get("category") or "a refusal"
            raise self.declined(why.rstrip("."))
        blocks = [*self.earlier, *map(_as_sent_back, self.blocks.values())]
        text = fix_surrogates(_text_of(blocks))
        if reason == "pause_turn":
            paused = [one for one in blocks if one["type"] != "text" or one["text"].strip()]
            return Paused(text, self.usage, True, carry={"origin": origin, "paused": paused})
        truncated = self.is_cut_off([reason])
        found = [block for block in blocks if block["type"] == "tool_use"]
        if reason == "tool_use" and not found:
            raise self.bad_call("its tool call is missing")
        if truncated or not found:
            return Reply(text, self.usage, truncated)
        calls = tool_calls(
            (b.get("id"), b["name"], b.get("partial_json") or b.get("input")) for b in found
        )
        slots = {"text": {"slot": "text"}, "tool_use": {"slot": "call"}}
        layout = [slots.get(block["type"], block) for block in blocks]
        carry = {"origin": origin, "layout": layout} if any("type" in e for e in layout) else None
        return Reply(text, self.usage, tool_calls=calls, carry=carry)

    def _add_usage(self) -> None:
        """The totals leave out some `iterations`: a compaction, an advisor, a declined attempt."""
        steps = self.counts.get("iterations") or ()
        sums = {name: sum(count(step.get(name)) for step in steps) for name in _COUNTS}
        higher = {name: n for name, n in sums.items() if n > count(self.counts.get(name))}
        self.usage = _usage(self.counts | higher)
        for step in steps:
            if step.get("model") and (usage := _usage(step)):
                self.others.append((str(step["model"]), usage))


def _usage(counts: Json) -> Usage | None:
    plain, read, written, _ = (count(counts.get(name)) for name in _COUNTS)
    return usage_of(plain + read + written, counts.get("output_tokens"), read, written)


def _text_of(blocks: Iterable[Json]) -> str:
    return "".join(block["text"] for block in blocks if block["type"] == "text")


def _as_sent_back(block: Json) -> Json:
    """A block of a tool that the server runs, with the input that came in pieces."""
    if block["type"] == "tool_use" or "partial_json" not in block:
        return block
    rest = {name: value for name, value in block.items() if name != "partial_json"}
    return {**rest, "input": json.loads(block["partial_json"] or "{}")}


class Anthropic(Provider):
    """A Claude model. Anthropic's own server takes no `temperature` or `top_p`.

    Without `base_url` it reads `ANTHROPIC_BASE_URL`, and `ANTHROPIC_API_KEY` or else
    `ANTHROPIC_AUTH_TOKEN`.
    """

    _wire = Wire("anthropic", "/v1/messages", _write, _MessagesReader, anthropic_efforts)
    _vendor = "anthropic"
    _home = "https://api.anthropic.com"
    _url_variable = "ANTHROPIC_BASE_URL"
    _key_variables = ("ANTHROPIC_API_KEY", "ANTHROPIC_AUTH_TOKEN")
    _needs_cap = True
    _streams_above = 21_333  # Its SDK refuses to wait for more in silence, as such calls time out.
    _never_takes = frozenset({"temperature", "top_p"})
