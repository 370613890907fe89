"""OpenTelemetry spans for every chat, by the GenAI conventions. Needs the `otel` extra."""

import json
import logging
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any
from urllib.parse import urlsplit

from ._config._chat_config import ChatConfig
from ._core import _events as events
from ._core._checks import require_type
from ._core._events import USER, Call, Event, Message, Nested, ToolResult, ToolStart, plain
from ._core._model import ToolCall
from ._core._model_info import ModelInfo, members_of, model_name
from ._core._record import Record
from ._engine._models import subagent_chat, subagents_of
from ._engine._session import observers

try:
    from opentelemetry import context, trace
except ImportError as error:
    raise ImportError(
        "groupchat.otel needs the 'otel' extra. In your clone of groupchat, run: "
        'pip install ".[otel]"'
    ) from error


__all__ = ["instrument", "uninstrument"]

# Where the conventions have another name than ours.
_PROVIDERS = {
    "azure": "azure.ai.openai",
    "aws": "aws.bedrock",
    "google": "gcp.gen_ai",
    "mistral": "mistral_ai",
}


def instrument(
    tracer_provider: trace.TracerProvider | None = None, *, content: bool = False
) -> None:
    """Trace every run that starts from now on. A second call replaces the first.

    Args:
        tracer_provider: By default the global one.
        content: Also record tasks, replies, tools' arguments and results, and error messages.
    """
    require_type("content", content, bool, "True or False")
    uninstrument()
    observers.append(_Observer(trace.get_tracer("groupchat", None, tracer_provider), content))


def uninstrument() -> None:
    """Trace no further runs. Those under way finish their spans."""
    observers[:] = [one for one in observers if not isinstance(one, _Observer)]


@dataclass(frozen=True)
class _Observer:
    tracer: trace.Tracer
    content: bool

    def __call__(self, chat: ChatConfig, record: Record) -> None:
        spans = _Spans(self, chat, trace.get_current_span(), "groupchat")

        def listen(event: Event) -> None:
            try:
                spans.take(event)
            except Exception:  # A listener's error would end the run, and a trace is not worth it.
                logging.getLogger("groupchat.otel").exception("A span could not be recorded.")

        record.listeners.append(listen)
        record.unbilled_listeners.append(listen)


class _Spans:
    """The open spans of one run, or of one subagent's."""

    def __init__(
        self, observer: _Observer, chat: ChatConfig, parent: trace.Span, name: str
    ) -> None:
        self._observer, self._chat, self._parent, self._name = observer, chat, parent, name
        self._root, self._id, self._phase, self._output = parent, "", "", ""
        self._turns: dict[str, trace.Span] = {}
        self._asked: dict[str, list[ToolCall]] = {}  # By agent: the calls that have no span yet.
        self._tools: dict[str, tuple[trace.Span, Any, _Spans]] = {}

    def take(self, event: Event, path: str | None = None) -> None:
        """`path` is what is left of a subagent's call's `parent`."""
        path = event.parent if path is None and isinstance(event, Call | Nested) else path
        if path:
            first, _, rest = path.partition("/")
            if first in self._tools:
                nested = isinstance(event, Nested)
                self._tools[first][2].take(*((event.event, None) if nested else (event, rest)))  # type: ignore[attr-defined]
            return
        match event:
            case events.Start():
                self._id = event.chat_id
                attributes = {"gen_ai.workflow.name": self._name, "groupchat.agents": event.agents}
                self._root = self._open("invoke_workflow", self._name, self._parent, event.time)
                self._root.set_attributes(attributes | {"groupchat.resumed": not event.opens})
            case events.PhaseStart():
                self._close_turns(event)
                self._phase = event.name
            case events.Pick():
                self._turn(event.speaker, event.time)
            case Message():
                self._message(event)
            case Call():
                self._call(event)
            case ToolStart():
                span = self._tool(event)
                self._add_text(span, "gen_ai.tool.call.arguments", event.arguments)
                # We are in the tool's own task, so spans that the tool makes will nest under this.
                token = context.attach(trace.set_span_in_context(span))
                inner = _Spans(self._observer, self._chat, span, event.tool)
                self._tools[event.id] = (span, token, inner)
            case ToolResult():
                self._tool_result(event)
            case events.Notice():
                self._notice(event)
            case events.Stop():
                self._stop(event)

    def _open(self, operation: str, name: str, parent: trace.Span, time: float) -> trace.Span:
        return self._observer.tracer.start_span(
            f"{operation} {name}",
            trace.set_span_in_context(parent),
            trace.SpanKind.CLIENT
            if operation in ("chat", "embeddings")
            else trace.SpanKind.INTERNAL,
            {"gen_ai.operation.name": operation, "gen_ai.conversation.id": self._id},
            start_time=_ns(time),
        )

    def _turn(self, agent: str, time: float) -> trace.Span:
        """An agent's span. After resuming, a turn may go on without a new `Pick`."""
        if agent not in self._turns:
            span = self._turns[agent] = self._open("invoke_agent", agent, self._root, time)
            span.set_attribute("gen_ai.agent.name", agent)
            if self._phase:
                span.set_attribute("groupchat.phase", self._phase)
        return self._turns[agent]

    def _message(self, message: Message) -> None:
        if message.is_draft:
            self._output = message.text
        if message.speaker == USER:
            if not message.is_draft:
                self._add_text(self._root, "gen_ai.input.messages", _said("user", message.text))
            return
        span = self._turn(message.speaker, message.time)
        span.set_attribute("groupchat.is_draft", message.is_draft)
        if message.verdict:
            span.set_attribute("groupchat.verdict", message.verdict)
        finish = "length" if message.truncated else "stop"
        self._add_text(span, "gen_ai.output.messages", _said("assistant", message.text, finish))
        self._turns.pop(message.speaker).end(_ns(message.time))

    def _call(self, call: Call) -> None:
        began, embeds = call.time - call.seconds, call.purpose == "embedding"
        parent = self._turn(call.agent, began) if call.agent else self._root
        span = self._open("embeddings" if embeds else "chat", call.model, parent, began)
        finish = "length" if call.truncated else "tool_call" if call.tool_calls else "stop"
        attributes: dict[str, Any] = {
            **({"gen_ai.provider.name": "openai"} if embeds else _server(self._chat, call)),
            "gen_ai.request.model": call.model,
            "gen_ai.request.max_tokens": call.max_tokens,
            "gen_ai.request.temperature": call.temperature,
            "gen_ai.response.finish_reasons": [finish] if call.key else None,
            "gen_ai.response.model": _text(call.response_model) or None,
            "gen_ai.response.id": _text(call.response_id) or None,
            "groupchat.purpose": call.purpose,
            "groupchat.replayed": call.replayed,
            **_usage(call),
        }
        span.set_attributes({key: value for key, value in attributes.items() if value is not None})
        if call.error or not (call.key or embeds):
            self._fail(span, call.error or "interrupted")
        if call.reply or call.tool_calls:
            said = _said("assistant", call.reply or "", finish, call.tool_calls)
            self._add_text(span, "gen_ai.output.messages", said)
        self._asked[call.agent] = [*call.tool_calls] or self._asked.get(call.agent, [])
        span.end(_ns(call.time))

    def _call_id(self, event: ToolStart | ToolResult) -> str:
        """The id that the model gave this call of a tool or, if that is not known, our own."""
        asked = self._asked.get(event.agent, [])
        for call in asked:
            same = isinstance(event, ToolResult) or call.arguments == event.arguments
            if call.name == event.tool and same:
                asked.remove(call)
                return _text(call.id) or event.id
        return event.id

    def _tool(self, event: ToolStart | ToolResult) -> trace.Span:
        name = event.tool[:64]  # A model can make one up.
        span = self._open("execute_tool", name, self._turn(event.agent, event.time), event.time)
        ids = {"gen_ai.tool.name": name, "gen_ai.tool.call.id": self._call_id(event)}
        span.set_attributes(ids | {"gen_ai.tool.type": "function"})
        return span

    def _tool_result(self, result: ToolResult) -> None:
        if started := self._tools.pop(result.id, None):
            span, token, inner = started
            inner._end_all(result)
            context.detach(token)
        else:
            span = self._tool(result)
        self._add_text(span, "gen_ai.tool.call.result", result.text)
        if result.is_error:
            self._fail(span, "tool_error" if started else "tool_refused", result.text)
        span.end(_ns(result.time))

    def _notice(self, notice: events.Notice) -> None:
        span = self._turns.get(notice.agent, self._root)
        attributes: dict[str, Any] = {"groupchat.attempt": notice.attempt} if notice.attempt else {}
        if self._observer.content:
            attributes["groupchat.detail"] = _text(notice.detail)
        span.add_event(f"groupchat.{notice.kind}", attributes, _ns(notice.time))
        if notice.kind == "skip" and notice.agent in self._turns:
            self._fail(span, "turn_skipped", notice.detail)
            self._turns.pop(notice.agent).end(_ns(notice.time))

    def _stop(self, stop: events.Stop) -> None:
        root = self._root
        if root is self._parent:  # It ended before it began.
            return
        root.set_attribute("groupchat.stop.reason", stop.reason)
        root.set_attribute("groupchat.stop.status", stop.status)
        if self._output:
            self._add_text(root, "gen_ai.output.messages", _said("assistant", self._output, "stop"))
        for span in (*self._turns.values(), root) if stop.status == "error" else ():
            self._fail(span, "ChatError", stop.detail)
        self._end_all(stop)

    def _end_all(self, event: Event) -> None:
        """End every span that is still open."""
        self._close_turns(event)
        if self._root is not self._parent:
            self._root.end(_ns(event.time))
            self._root = self._parent

    def _close_turns(self, event: Event) -> None:
        for span, _, inner in self._tools.values():
            inner._end_all(event)
            span.end(_ns(event.time))
        for span in self._turns.values():
            span.end(_ns(event.time))
        self._tools, self._turns = {}, {}

    def _fail(self, span: trace.Span, kind: str, detail: str = "") -> None:
        span.set_attribute("error.type", kind)
        span.set_status(trace.StatusCode.ERROR, _text(detail) if self._observer.content else None)

    def _add_text(self, span: trace.Span, key: str, value: object) -> None:
        if self._observer.content:
            text = value if isinstance(value, str) else json.dumps(plain(value), ensure_ascii=False)
            span.set_attribute(key, _text(text))


def _ns(seconds: float) -> int:
    return int(seconds * 1e9)


def _text(text: str) -> str:
    """A lone surrogate would make an exporter drop the attribute, or its whole batch."""
    return text.encode(errors="backslashreplace").decode()


def _said(
    role: str, text: str, finish: str = "", calls: tuple[ToolCall, ...] = ()
) -> list[dict[str, Any]]:
    parts: list[Any] = [{"type": "text", "content": text}] if text or not calls else []
    parts += [{"type": "tool_call", **plain(call)} for call in calls]
    message = {"role": role, "parts": parts}
    return [message | {"finish_reason": finish} if finish else message]


def _usage(call: Call) -> dict[str, Any]:
    """Backends add these up as a bill, so a call that nobody paid for has none."""
    usage = call.usage
    if call.replayed or (call.error and not usage.total_tokens):
        return {}
    return {
        "gen_ai.usage.input_tokens": usage.input_tokens,
        "gen_ai.usage.output_tokens": usage.output_tokens,
        "gen_ai.usage.cache_read.input_tokens": usage.cached_tokens,
        "gen_ai.usage.cache_write.input_tokens": usage.cache_write_tokens,
        "groupchat.usage.cost": usage.cost,
        "groupchat.usage.estimated": usage.estimated,
    }


def _server(chat: ChatConfig, call: Call) -> dict[str, Any]:
    """Whose API `call` went to, and where. The log has only a name and a digest of the address."""
    members = (one for model in _models(chat) for one in members_of(model))
    for info in (ModelInfo.of(one) for one in members if _is_named(one, call.model)):
        if call.server in ("", info.server):
            local = type(info.model).__name__ == "Local"
            vendor = getattr(info.model, "_vendor", "llama.cpp" if local else "custom")
            url = urlsplit(info.address)
            return {
                "gen_ai.provider.name": _PROVIDERS.get(vendor, vendor),
                "server.address": url.hostname,
                "server.port": url.port or {"http": 80, "https": 443}.get(url.scheme),
            }
    return {"gen_ai.provider.name": "custom"}


def _is_named(model: Any, name: str) -> bool:
    return model is not None and not isinstance(model, str) and model_name(model) == name


def _models(chat: ChatConfig) -> Iterator[Any]:
    yield from list(chat._models_by_string.values())
    yield from (getattr(part, "model", None) for part in (chat, *chat.agents, *chat._parts))
    for subagent in subagents_of(chat):
        yield from _models(subagent_chat(subagent, chat))
