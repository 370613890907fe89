"""OpenAI's Responses API, the only one on which its newer models both reason and use tools."""

from __future__ import annotations

from collections.abc import Iterable

from .._core._model import File, Reply, Request, RequestMessage
from .._core._usage import Usage
from ._effort import responses_efforts
from ._openai_shared import (
    OpenAIProvider,
    breakpoints_end,
    cache_fields,
    data_url,
    is_gpt_from,
    result_text,
    schema_format,
    with_breakpoint,
)
from ._schemas import tool_fields
from ._wire import (
    ErrorInReply,
    Json,
    Reader,
    Target,
    Wire,
    call_arguments,
    call_id,
    call_name,
    encode,
    fix_surrogates,
    restore_reasoning,
    tool_calls,
    usage_of,
)

_LEAST_CAP = 16  # The API refuses less.


def _write(request: Request, target: Target) -> Json:
    body: Json = {"model": target.name, "input": _items(request, target), "store": False}
    if request.max_tokens is not None:
        body["max_output_tokens"] = max(request.max_tokens, _LEAST_CAP)
    if request.tools:
        # Left unsaid, `strict` may be on, and optional parameters then become required.
        body["tools"] = [
            {"type": "function", **tool_fields(t), "strict": False} for t in request.tools
        ]
        if not request.tools_allowed:
            body["tool_choice"] = "none"
        if "include" not in target.refused:
            body["include"] = ["reasoning.encrypted_content"]
    if format := schema_format(request, target):
        body["text"] = {"format": {"type": "json_schema", **format}}
    return body | cache_fields(request, target)


def _items(request: Request, target: Target) -> list[Json]:
    # Some models leave `instructions` out of the prompt cache.
    items: list[Json] = [{"role": "system", "content": request.system}] if request.system else []
    cached = breakpoints_end(request, target)
    # Models that mark their messages with a phase do worse on a history that has none.
    phased = "phase" not in target.refused and is_gpt_from(target, (5, 4))
    for at, message in enumerate(request.messages):
        if message.role == "tool":
            text = result_text(message)
            output = _parts(text, message.files) if message.files else text
            id = call_id(message.call_id)
            items.append({"type": "function_call_output", "call_id": id, "output": output})
        elif message.tool_calls:
            items += _calling(message, target)
        elif message.role == "user" and at < cached:
            items.append({"role": "user", "content": with_breakpoint(message, _parts)})
        elif message.role == "user" and message.files:
            items.append({"role": "user", "content": _parts(message.text, message.files)})
        elif message.role == "user":
            items.append({"role": "user", "content": message.text})
        else:
            items.append(_said(message) | ({"phase": "final_answer"} if phased else {}))
    return items


def _said(message: RequestMessage) -> Json:
    # OpenAI can do without the type, but llama.cpp cannot.
    return {"type": "message", "role": "assistant", "content": message.text}


def _calling(message: RequestMessage, target: Target) -> list[Json]:
    text = _said(message) if message.text.strip() else None
    calls = [
        {
            "type": "function_call",
            "call_id": call_id(call.id),
            "name": call_name(call),
            "arguments": encode(call_arguments(call)).decode(),
        }
        for call in message.tool_calls
    ]
    items = restore_reasoning(target.carry(message).get("layout", ()), text, calls)
    for item in items:
        if "role" in item and "id" in item:  # With an id, it must have the form of an output.
            content = [{"type": "output_text", "text": message.text, "annotations": []}]
            item |= {"status": "completed", "content": content}
    return items


def _parts(text: str, files: Iterable[File]) -> list[Json]:
    parts: list[Json] = [
        {"type": "input_image", "image_url": data_url(file), "detail": "auto"}
        if file.media_type.startswith("image/")
        else {"type": "input_file", "filename": file.name, "file_data": data_url(file)}
        for file in files
    ]
    return [*parts, {"type": "input_text", "text": text}] if text else parts


class _ResponsesReader(Reader):
    def __init__(self, sent: Json) -> None:
        super().__init__(sent)
        self.status: str | None = None
        self.marks: list[object] = []
        self.items: list[Json] = []
        self.streamed: list[str] = []
        self.speaking: object = None
        self.commentary: set[object] = set()  # The indexes of messages that may not be the reply.

    def load(self, data: Json) -> None:
        self._end({**data, "output": list(data["output"])}, data.get("status") or "completed")

    def feed(self, event: Json) -> str:
        kind, index = event.get("type"), event.get("output_index")
        self.counted(event.get("delta") or "")
        if kind == "response.output_text.delta" and index not in self.commentary:
            gap = "\n\n" if self.streamed and index != self.speaking else ""
            self.speaking = index
            self.streamed.append(gap + event["delta"])
            return self.streamed[-1]
        if kind == "response.output_item.added" and event["item"].get("phase") == "commentary":
            self.commentary.add(index)
        elif kind == "response.output_item.done":
            self.items.append(event["item"])
            self.counted(event["item"].get("encrypted_content") or "")
        elif kind in ("response.completed", "response.incomplete", "response.failed"):
            self._end(event["response"], kind.removeprefix("response."))
        elif kind == "error":
            raise ErrorInReply(event)
        return ""

    def usage_in(self, data: Json) -> Usage | None:
        usage = data.get("usage") or {}
        details = usage.get("input_tokens_details") or {}
        return usage_of(
            usage.get("input_tokens"),
            usage.get("output_tokens"),
            details.get("cached_tokens"),
            details.get("cache_write_tokens"),
        )

    def _end(self, response: Json, status: str) -> None:
        self.usage = self.usage_in(response)
        self.note_response(response)
        if "failed" in (status, response.get("status")) or response.get("error"):
            raise ErrorInReply(response.get("error"), self.usage)
        self.status = status
        reason = (response.get("incomplete_details") or {}).get("reason")
        self.marks = [status, response.get("status"), reason]
        if len(response.get("output") or ()) > len(self.items):
            self.items = response["output"]

    def reply(self, origin: str) -> Reply:
        if self.status not in ("completed", "incomplete"):
            raise self.ended_early()
        self.searches = sum(item["type"] == "web_search_call" for item in self.items)
        messages = [item for item in self.items if item["type"] == "message"]
        refusal = _joined(messages, "refusal")
        if refusal:
            raise self.declined(refusal.rstrip("."))
        found = [item for item in self.items if item["type"] == "function_call"]
        cut_off = self.is_cut_off([*self.marks, *(item.get("status") for item in messages + found)])
        answers = [item for item in messages if item.get("phase") != "commentary"]
        text = fix_surrogates(_joined(answers or messages, "text") or "".join(self.streamed))
        # llama.cpp calls a reply complete although the cap has cut it off.
        cap = self.sent.get("max_output_tokens")
        at_cap = bool(cap and self.usage and self.usage.output_tokens >= cap)
        truncated = cut_off or at_cap
        if truncated or not found:
            return Reply(text, self.usage, truncated)
        calls = tool_calls((c.get("call_id"), c["name"], c.get("arguments")) for c in found)
        return Reply(text, self.usage, tool_calls=calls, carry=self._carry(origin))

    def _carry(self, origin: str) -> Json | None:
        # Nothing is stored, so an id may come back only beside the reasoning that it points to.
        reasoning = [
            item
            for item in self.items
            if item["type"] == "reasoning"
            and (item.get("encrypted_content") or item.get("content"))
        ]
        kept = ("id", "phase") if reasoning else ("phase",)
        layout: list[Json] = []
        for item in self.items:
            if item in reasoning:
                layout.append(item)
            elif slot := {"message": "text", "function_call": "call"}.get(item["type"]):
                layout.append({"slot": slot, "fields": {k: item[k] for k in kept if item.get(k)}})
        needed = reasoning or any(entry["fields"] for entry in layout)
        return {"origin": origin, "layout": layout} if needed else None


def _joined(messages: Iterable[Json], field: str) -> str:
    texts = ("".join(part.get(field) or "" for part in one["content"]) for one in messages)
    return "\n\n".join(filter(None, texts))


RESPONSES = Wire("openai", "/responses", _write, _ResponsesReader, responses_efforts)


class OpenAIResponses(OpenAIProvider):
    """A model on OpenAI's Responses API. It asks the server not to store the responses.

    Without `base_url` it reads `OPENAI_BASE_URL` and `OPENAI_API_KEY`.
    """

    _wire = RESPONSES
