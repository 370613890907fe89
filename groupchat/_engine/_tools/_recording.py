"""What tools gave in the chat that `replay=` names, so that their effects do not happen twice."""

from __future__ import annotations

import hashlib
import json
from collections.abc import Iterable
from dataclasses import dataclass

from ..._config._tool import Tool
from ..._config._tool_context import ToolContext
from ..._core._events import Event, Message, Nested, Pick, ToolResult, ToolStart, plain


@dataclass
class _Started:
    start: ToolStart
    draft: str | None  # As its caller had read it.
    result: ToolResult | None = None


class ToolRecording:
    """The recorded tool calls that are still to be replayed. Each answers once."""

    def __init__(self, replay: Iterable[Event], done: Iterable[Event]) -> None:
        """`done` is the log so far. In a resumed run, it has used some calls up."""
        self._calls: dict[str, list[_Started]] = {}
        for call in _started(replay):
            self._calls.setdefault(_key(call.start.tool, call.start.arguments), []).append(call)
        for call in _started(done):
            left = self._calls.get(_key(call.start.tool, call.start.arguments), [])
            if call.result and (same := [c for c in left if c.start.agent == call.start.agent]):
                left.remove(same[0])

    def take(
        self, tool: Tool, arguments: object, context: ToolContext, tried: str | None
    ) -> ToolResult | None:
        """The result of the same call. For a tool that is given the draft, that counts too."""
        left = self._calls.get(_key(tool.name, arguments), [])
        for at, call in enumerate(left):
            given = (call.draft, call.start.tried)
            same_draft = given == (context.draft, digest_of(tried)) or not tool._sees_draft
            if call.result and call.start.agent == context.agent and same_draft:
                return left.pop(at).result
        return None

    def has(self, tool: Tool, arguments: object) -> bool:
        """Whether a call with these arguments was started, whatever came of it."""
        return bool(self._calls.get(_key(tool.name, arguments)))


def digest_of(tried: str | None) -> str:
    """What `ToolStart.tried` holds for this version."""
    return hashlib.sha256(tried.encode(errors="replace")).hexdigest()[:16] if tried else ""


def _key(tool: str, arguments: object) -> str:
    return json.dumps([tool, plain(arguments)], sort_keys=True)


def _started(events: Iterable[Event]) -> Iterable[_Started]:
    """Every call that began, subagents' too. Its recorded risk is ignored: today's decides."""
    calls: dict[str, _Started] = {}
    drafts: dict[str, str] = {}  # By chat, which for a subagent is the id of its call.
    read: dict[tuple[str, str], str | None] = {}  # By chat and agent.
    for event in events:
        chat = ""
        while isinstance(event, Nested):
            chat, event = event.parent, event.event
        match event:
            case Message(is_draft=True):
                drafts[chat] = event.text
            case Pick():
                read[chat, event.speaker] = drafts.get(chat)
            case ToolStart():
                calls[event.id] = _Started(event, read.get((chat, event.agent)))
            case ToolResult(interrupted=False) if event.id in calls:
                calls[event.id].result = event
    return calls.values()
