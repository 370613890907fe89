"""Running the tool calls of one reply: who may, at once, and never twice unasked."""

from __future__ import annotations

import asyncio
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

from pydantic_core import to_json

from .._blocking import off_loop
from .._errors import Failure, choices, describe
from .._events import Answer, Call, Halt, Pending, Stop, ToolResult, ToolStart
from .._guards import screened
from .._model import RequestMessage, ToolCall
from .._people import answer_to, log_answer, stable_id
from .._strategy import consult
from .._turn import Said
from ._tool import Tool, ToolContext, ToolUse

if TYPE_CHECKING:
    from .._loop import Run
    from .._plan import Role

MOST_CALLS = 64  # In one reply.


class Refused(Exception):
    """A call that gives the model this text as its error."""


@dataclass
class _Job:
    run: Run
    role: Role
    id: str
    call: ToolCall
    result: ToolResult | None = None

    async def finish(self, text: str, is_error: bool) -> None:
        """Log the result, once the guards have seen it."""
        role, name = self.role, self.call.name
        if role.guards:
            text = await screened(self.run, role.guards, text, f"tool:{name}", is_json=True)
        most = max(role.tools[name].max_chars if name in role.tools else 0, 1000 * is_error)
        if len(text) > most:
            text = f"{text[:most]}\n[Cut: {len(text) - most:,} more characters.]"
        text = text if text.strip() else "[No output.]"
        self.result = self.run.record.add(
            ToolResult(self.id, role.agent.name, name, text, is_error)
        )


async def run_tools(
    run: Run, role: Role, call: Call, exchange: list[RequestMessage], said: Said
) -> bool:
    """Add `call` and the results of its tools to `exchange`. True if one of them ends the turn.

    Raises:
        Halt: A call needs a person's yes. The others have run.
    """
    name, record = role.agent.name, run.record
    done = {e.id: e for e in record.work if isinstance(e, ToolResult) and not e.interrupted}
    jobs = []
    for number, one in enumerate(call.tool_calls):
        asked = (name, len(exchange), number, one.name, one.arguments)
        key = stable_id(run, record.picks[name], asked)
        jobs.append(_Job(run, role, key, one, done.get(key)))

    ready, waiting = [], None
    for number, job in enumerate(jobs):
        try:
            if job.result is None:
                if number >= MOST_CALLS:
                    raise Refused(f"Not run: {MOST_CALLS} calls in one reply are the most.")
                ready.append((job, await _cleared(job)))
        except Refused as refusal:
            await job.finish(str(refusal), is_error=True)
        except Halt as halt:
            waiting = waiting or halt
    with run.budget.branch(max(1, sum(bool(role.tools[j.call.name]._chat) for j, _ in ready))):
        outcomes = await asyncio.gather(
            *(_execute(*pair) for pair in ready), return_exceptions=True
        )
    for error in (*outcomes, waiting):
        if error:
            raise error

    exchange.append(
        RequestMessage("assistant", call.reply or "", tool_calls=call.tool_calls, carry=call.carry)
    )
    for job in jobs:
        assert job.result is not None
        text, failed = job.result.text, job.result.is_error
        exchange.append(RequestMessage("tool", text, call_id=job.call.id, is_error=failed))
        if not failed:
            said.tool_calls += (job.call,)
            if job.call.name in role.tools and role.tools[job.call.name].ends_turn:
                said.parting = True
                if not said.text:
                    said.text, said.remark = text, True
    return said.parting


async def _cleared(job: _Job) -> Callable[[], Any]:
    """The call, ready to run, if it is this agent's own, valid and allowed."""
    run, role, call = job.run, job.role, job.call
    if (tool := role.tools.get(call.name)) is None:
        known = choices(call.name, role.tools) if role.tools else "You have no tools."
        raise Refused(f"Error: you have no tool {call.name!r:.80}. {known}")
    if not isinstance(call.arguments, Mapping):
        raise Refused("Error: the arguments are not a JSON object.")
    draft = run.record.draft
    if run.record.draft_at >= run.record.seen:  # Written in parallel: the caller has not read it.
        draft = next(
            (m for m in reversed(run.record.messages[: run.record.seen]) if m.is_draft), None
        )
    context = ToolContext(draft.text if draft else None, job.id, run.deps, role.agent.name, run)
    try:
        bound = tool._bind(call.arguments, context)
    except Exception as error:
        raise Refused(f"Error: bad arguments: {error}") from None
    if tool.risk != "read":
        await _permission(job, tool, call.arguments)
    return bound


async def _permission(job: _Job, tool: Tool, arguments: Mapping[str, Any]) -> None:
    run, chat, name = job.run, job.run.chat, job.role.agent.name
    # Each earlier start may have had its effect, so it needs a yes of its own, from a person.
    starts = sum(isinstance(e, ToolStart) and e.id == job.id for e in run.record.work)
    asked = f"{job.id}-{starts}" if starts else job.id
    use = ToolUse(job.id, tool.name, arguments, name, tool.risk, bool(starts))
    if tool.risk == "write" and chat.tool_policy and not starts:
        owner = run  # A policy that a subagent inherits judges by the state of its own chat.
        while owner.outer and owner.outer.chat.tool_policy is chat.tool_policy:
            owner = owner.outer
        allowed = await consult(chat.tool_policy, use, owner.state("turn"))
        if allowed and not isinstance(allowed, bool | str | Answer):  # Such as Decision.DENY.
            raise Failure(f"tool_policy returned {allowed!r:.80}. Return True or False.")
        if not _yes(allowed, run):
            raise Refused("Not run: the chat's tool policy does not allow this call.")
        return
    if (answer := answer_to(run, asked)) is None:
        if chat.approver is None:
            again = ", which may have run before the interruption, again" * bool(starts)
            pending = Pending(asked, name, tool.name, arguments, bool(starts))
            detail = f"waiting for a yes to {name}'s running {tool.name}{again}"
            raise Halt(Stop("tool_approval", detail, "waiting", pending=pending))
        await run.gate()
        given = await consult(off_loop(chat.approver), use)
        given = given if isinstance(given, str | Answer) else Answer(approve=given is True)
        answer = await log_answer(run, given, asked, None)
    if not _yes(answer, run):
        what = "Not run again; it may have run before an interruption" if starts else "Not run"
        raise Refused(f"{what}: a person said no. {answer.text}".strip())


def _yes(answer: object, run: Run) -> bool:
    """Text is a yes only if it is nothing else: "yes, but change the title" is not one."""
    if isinstance(answer, Answer):
        answer = answer.text if answer.approve is None else answer.approve
    if isinstance(answer, str):
        words = ("y", "yes", "ok", "approve", "approved", run.chat.verdicts.approved.casefold())
        return answer.strip(" \t\r\n.!").casefold() in words
    return answer is True


async def _execute(job: _Job, bound: Callable[[], Any]) -> None:
    run, name, tool = job.run, job.role.agent.name, job.role.tools[job.call.name]
    assert isinstance(job.call.arguments, Mapping)
    await run.gate()
    run.record.add(ToolStart(job.id, name, tool.name, job.call.arguments, tool.risk))
    try:
        await run.gate()  # Whoever keeps the log has the start before the tool has any effect.
        await job.finish(*await _attempts(tool, bound))
    except BaseException as error:
        if not (isinstance(error, Halt) and error.stop.status == "waiting"):
            text = "Interrupted before it finished."
            run.record.add(ToolResult(job.id, name, tool.name, text, True, interrupted=True))
        raise


async def _attempts(tool: Tool, bound: Callable[[], Any]) -> tuple[str, bool]:
    for attempt in range(tool.retries + 1):
        await asyncio.sleep(min(2.0, 0.05 * 2 ** min(attempt, 6)) if attempt else 0)
        try:
            async with asyncio.timeout(tool.timeout) as clock:
                value = await bound()
            return _as_text(value), False
        except Halt:
            raise
        except Refused as refusal:
            text = str(refusal)
        except (Exception, SystemExit) as error:
            text = f"Error: {describe(error)}"
            if clock.expired():
                text = f"Error: timed out after {tool.timeout:g} s."
                if tool.risk != "read":
                    return f"{text} It may still have had its effect.", True
    return text, True


def _as_text(value: object) -> str:
    if isinstance(value, str) or value is None:
        return "Done." if value is None else value
    try:
        return to_json(value, fallback=str).decode()
    except ValueError:  # The tool has run: its result's form must not make that look untrue.
        return str(value)
