"""Agents and chats as tools. A subagent is a run of its own, inside the caller's log and budget."""

from __future__ import annotations

import asyncio
import json
from collections.abc import Iterator, Mapping
from contextlib import AsyncExitStack
from dataclasses import replace
from typing import TYPE_CHECKING, Any

from .._chat import GroupChat
from .._core._errors import Failure, describe, whole
from .._core._events import Call, Event, Halt, Nested, Stop
from ._loop import Run
from .._core._model import ToolSpec
from .._core._record import Record
from ._session import Opening
from ._tools._calls import Refused
from .._config._tool import Tool, ToolContext, check_timeout, wire_name

if TYPE_CHECKING:
    from .._config._agent import Agent

DEEPEST = 4  # Levels of subagents below the chat that the user runs.
_PARAMETERS = {
    "type": "object",
    "properties": {
        "task": {"type": "string", "description": "The whole task. It sees nothing else."}
    },
    "required": ["task"],
    "additionalProperties": False,
}


def agent_tool(agent: Agent, name: str | None, description: str | None, *limits: Any) -> Tool:
    """See `Agent.as_tool`."""
    from groupchat_strategies import Rounds

    chat = GroupChat([agent], drafter=(), termination=Rounds(1))
    about = description or agent.description or f"Give {agent.name} a task, and get its answer."
    return chat_tool(chat, name or agent.name, about, *limits)


def chat_tool(
    chat: GroupChat,
    name: str | None,
    description: str | None,
    max_steps: int,
    timeout: float | None,
    retries: int,
) -> Tool:
    """See `GroupChat.as_tool`."""
    whole("as_tool's max_steps", max_steps)
    whole("as_tool's retries", retries, least=0)
    check_timeout("as_tool's", timeout)
    team = ", ".join(agent.name for agent in chat.agents)
    about = description or f"Give a task to a team ({team}), and get its result."

    def bind(arguments: Mapping[str, Any], context: ToolContext) -> Any:
        task = arguments.get("task")
        if not isinstance(task, str) or not task.strip():
            raise ValueError("task: give the task as text")
        return lambda: _delegate(chat, task, context, max_steps, timeout, retries)

    spec = ToolSpec(wire_name(name or f"{chat.agents[0].name}_team"), about, _PARAMETERS)
    # Handing a task over changes nothing. Each of the subagent's tools is judged by its own risk.
    return Tool(spec, chat.run, bind, risk="read", timeout=None, max_chars=100_000, _chat=chat)


def within(chat: GroupChat, outer: GroupChat, guards: tuple[Any, ...] = ()) -> GroupChat:
    """`chat` with what it leaves open taken from `outer`, and under `outer`'s guards."""
    inner = chat.replace(
        model=chat.model or outer.model,
        tool_policy=chat.tool_policy or outer.tool_policy,
        approver=chat.approver or outer.approver,
        guards=(*guards, *chat.guards),
    )
    vars(inner)["_resolved"] = outer._resolved  # One client for one model string.
    return inner


async def _delegate(
    chat: GroupChat,
    task: str,
    context: ToolContext,
    max_steps: int,
    timeout: float | None,
    retries: int,
) -> str:
    outer, parent = context._run, context.call_id
    assert outer is not None
    if outer.budget.depth >= DEEPEST:
        raise Refused(f"Error: subagents nest at most {DEEPEST} deep. Do this task yourself.")
    record = Record(_earlier(outer.record, parent))
    record.listeners.append(lambda event: outer.record.add(_outward(event, parent)))
    chat = within(chat, outer.chat, outer.stage().roles[context.agent].guards)
    run = Run(chat, record, deps=outer.deps, outer=outer)

    async def pace() -> None:
        calls = (e for e in record.events if isinstance(e, Call) and not e.parent)
        if sum(call.purpose != "guard" for call in calls) >= max_steps:
            stop = Stop("max_steps", f"it reached its cap of {max_steps} model calls", "limit")
            raise Halt(stop, depth=outer.budget.depth + 1)

    run.pace = pace
    for _ in range(retries + 1):
        # An attempt goes on from the one before it, so nothing is done or paid for twice.
        stop = await _attempt(run, task, timeout)
        if stop.status == "waiting":
            raise Halt(stop)
        if stop.reason not in ("error", "subagent_timeout"):
            break
    usage, summary = record.meter.total(), record.output
    if record.turns and record.turns[-1].truncated and summary == record.turns[-1].text:
        summary += "\n[Cut off before its end.]"
        stop = Stop("cut_off", "its reply reached the output cap", "limit")
    report = {
        "status": stop.status,
        "reason": stop.reason,
        "detail": stop.detail,
        "usage": {"total_tokens": usage.total_tokens, "cost": usage.cost},
        "summary": summary,
    }
    if stop.status == "error":
        raise Refused(json.dumps(report, ensure_ascii=False))
    return json.dumps(report, ensure_ascii=False)


async def _attempt(run: Run, task: str, timeout: float | None) -> Stop:
    record = run.record
    try:
        async with AsyncExitStack() as stack, asyncio.timeout(timeout) as clock:
            if run.chat._servers:
                from .._config._mcp import connect

                await connect(run, stack)
            await Opening(None if record.messages and not record.opening else task).log(run)
            while record.stop is None:
                await run.step()
    except Halt as halt:
        if halt.depth not in (None, run.budget.depth):
            raise
        run.stop(halt.stop)
    except (Failure, TimeoutError, ValueError) as error:
        if clock.expired():
            run.stop(Stop("subagent_timeout", f"it took more than {timeout:g} s", "limit"))
        else:
            run.stop(Stop("error", describe(error), "error"))
    assert record.stop is not None
    return record.stop


def _outward(event: Event, parent: str) -> Event:
    if isinstance(event, Call):
        return replace(event, parent=f"{parent}/{event.parent}".rstrip("/"))
    return Nested(parent, event)


def _earlier(outer: Record, parent: str) -> Iterator[Event]:
    """What this subagent had done before the outer run was interrupted."""
    seq = 0
    for event in outer.work:
        if isinstance(event, Nested) and event.parent == parent:
            yield event.event
        elif isinstance(event, Call) and event.parent.partition("/")[0] == parent:
            yield replace(event, parent=event.parent.partition("/")[2], seq=seq)
        else:
            continue
        seq += 1
