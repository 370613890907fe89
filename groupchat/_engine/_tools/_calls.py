"""Running the tool calls of one reply: who may, at once, and never twice unasked."""

from __future__ import annotations

import asyncio
import re
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any
from weakref import WeakKeyDictionary

from ..._core._blocking import off_loop
from ..._core._errors import Failure, choices, describe
from ..._core._events import Answer, Call, Halt, Pending, Stop, ToolResult, ToolStart
from .._guarding import screened
from ..._reading._messages import Said
from ..._core._model import RequestMessage, ToolCall
from .._people import answer_to, log_answer, stable_id
from ..._core._secrets import hide
from ..._config._strategy import consult
from ._recording import Recording
from ..._config._tool_results import as_text
from ..._config._tool import Tool, ToolContext, ToolUse

if TYPE_CHECKING:
    from .._loop import Run
    from ..._config._plan import Role

MOST_CALLS = 64  # In one reply.

# Every HTTP and database client has classes of its own for these, so they are known by name.
_CUT_OFF = re.compile(r"Timeout|Disconnected|Connection(Reset|Aborted)|ReadError|RemoteProtocol")
_recordings: WeakKeyDictionary[Run, Recording] = WeakKeyDictionary()


class Refused(Exception):
    """A call that gives the model this text as its error."""


class InDoubt(Refused):
    """A failure that does not tell whether the tool did its work."""


@dataclass
class _Job:
    run: Run
    role: Role
    id: str
    call: ToolCall
    result: ToolResult | None = None

    async def finish(self, text: str, is_error: bool, already_cut: bool = False) -> None:
        """Log the result, without secrets and once the guards have seen it."""
        role, name, text = self.role, self.call.name, hide(text)
        if role.guards:
            text = await screened(self.run, role.guards, text, f"tool:{name}", is_json=True)
        most = max(role.tools[name].max_chars if name in role.tools else 0, 1000 * is_error)
        if len(text) > most and not already_cut:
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

    await _settle(run, role, jobs)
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


async def _settle(run: Run, role: Role, jobs: list[_Job]) -> None:
    """Give each job that has no result one, by running, refusing or replaying it."""
    ready, waiting = [], None
    for number, job in enumerate(jobs):
        try:
            if job.result is None:
                if number >= MOST_CALLS:
                    raise Refused(f"Not run: {MOST_CALLS} calls in one reply are the most.")
                if bound := await _cleared(job):
                    ready.append((job, bound))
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


async def _cleared(job: _Job) -> Callable[[], Any] | None:
    """The call, if it is this agent's own, valid and allowed. `None` if a replay answered it."""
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
    if tool.risk == "read":
        return bound
    recording = _recording(run)
    if recording and (result := recording.take(tool, call.arguments, context)):
        await _start(job, tool)
        await job.finish(result.text, result.is_error, already_cut=True)
        return None
    # Each earlier start may have had its effect, so it needs a yes of its own, from a person.
    starts = sum(isinstance(e, ToolStart) and e.id == job.id for e in run.record.work)
    again = bool(starts or (recording and recording.has(tool, call.arguments)))
    use = ToolUse(
        job.id, tool.name, call.arguments, role.agent.name, tool.risk or "undeclared", again
    )
    await _permission(run, use, f"{job.id}-{starts}" if starts else job.id)
    return bound


def _recording(run: Run) -> Recording | None:
    """The tool calls of `replay=`, which a run shares with its subagents."""
    while run.outer:
        run = run.outer
    if run.replay and run not in _recordings:
        _recordings[run] = Recording(run.replay, run.record.events)
    return _recordings.get(run)


async def _permission(run: Run, use: ToolUse, asked: str) -> None:
    """Return if the call may run. An undeclared tool could be of either tier, so both are asked."""
    chat, answer = run.chat, answer_to(run, asked)
    if answer is None and not use.may_have_run and use.risk != "external":
        if chat.tool_policy:
            await _ask_policy(run, chat.tool_policy, use)
        if chat.tool_policy if use.risk == "write" else not chat.approver:
            return
    answer = answer or await _ask_person(run, use, asked)
    if not _yes(answer, run):
        what = "Not run again; it may have run before" if use.may_have_run else "Not run"
        raise Refused(f"{what}: a person said no. {answer.text}".strip())


async def _ask_policy(run: Run, policy: Callable[..., Any], use: ToolUse) -> None:
    owner = run  # A policy that a subagent inherits judges by the state of its own chat.
    while owner.outer and owner.outer.chat.tool_policy is policy:
        owner = owner.outer
    allowed = await consult(policy, use, owner.state("turn"))
    if allowed and not isinstance(allowed, bool | str | Answer):  # Such as Decision.DENY.
        raise Failure(f"tool_policy returned {allowed!r:.80}. Return True or False.")
    if not _yes(allowed, run):
        raise Refused("Not run: the chat's tool policy does not allow this call.")


async def _ask_person(run: Run, use: ToolUse, asked: str) -> Answer:
    if run.chat.approver is None:
        again = ", which may have run before, again" * use.may_have_run
        pending = Pending(asked, use.agent, use.name, use.arguments, use.may_have_run)
        detail = f"waiting for a yes to {use.agent}'s running {use.name}{again}"
        raise Halt(Stop("tool_approval", detail, "waiting", pending=pending))
    await run.gate()
    given = await consult(off_loop(run.chat.approver), use)
    given = given if isinstance(given, str | Answer) else Answer(approve=given is True)
    return await log_answer(run, given, asked, None)


def _yes(answer: object, run: Run) -> bool:
    """Text is a yes only if it is nothing else: "yes, but change the title" is not one."""
    if isinstance(answer, Answer):
        answer = answer.text if answer.approve is None else answer.approve
    if isinstance(answer, str):
        words = ("y", "yes", "ok", "approve", "approved", run.chat.verdicts.approved.casefold())
        return answer.strip(" \t\r\n.!").casefold() in words
    return answer is True


async def _start(job: _Job, tool: Tool) -> None:
    assert isinstance(job.call.arguments, Mapping)
    await job.run.gate()
    name, risk = job.role.agent.name, tool.risk or "undeclared"
    job.run.record.add(ToolStart(job.id, name, tool.name, job.call.arguments, risk))


async def _execute(job: _Job, bound: Callable[[], Any]) -> None:
    run, name, tool = job.run, job.role.agent.name, job.role.tools[job.call.name]
    await _start(job, tool)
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
            return as_text(value), False
        except Halt:
            raise
        except (Exception, SystemExit) as error:
            text = str(error) if isinstance(error, Refused) else f"Error: {describe(error)}"
            if clock.expired():
                text = f"Error: timed out after {tool.timeout:g} s."
            if tool.risk != "read" and (clock.expired() or _in_doubt(error)):
                return f"{text.rstrip('.')}. It may still have had its effect.", True
    return text, True


def _in_doubt(error: BaseException) -> bool:
    links = (link for link in (error, error.__cause__, error.__context__) if link is not None)
    names = (kind.__name__ for link in links for kind in type(link).__mro__)
    return isinstance(error, InDoubt) or any(map(_CUT_OFF.search, names))
