"""Running the tool calls of one reply: who may, at once, and never twice unasked."""

from __future__ import annotations

import asyncio
import re
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from functools import partial
from typing import Any

from ..._config._plan import Role
from ..._config._subagent import task_in
from ..._config._tool import InDoubt, Refused, Tool, ToolUse
from ..._config._tool_context import ToolContext
from ..._config._tool_results import ToolOutput, output_of
from ..._core._backoff import backoff
from ..._core._checks import did_you_mean
from ..._core._errors import describe
from ..._core._events import BLOCKED, Call, Halt, ToolResult, ToolStart
from ..._core._model import File, RequestMessage, ToolCall
from ..._core._secrets import hide
from .._embeddings import with_embeddings
from .._guarding import guard_text
from .._people import stable_id
from .._run import Run
from ._permission import require_permission
from ._recording import digest_of

MAX_CALLS = 64  # In one reply.

# Every HTTP and database client has classes of its own for these, so they are known by name.
_CUT_OFF = re.compile(r"Timeout|Disconnected|Connection(Reset|Aborted)|ReadError|RemoteProtocol")


@dataclass
class _Job:
    run: Run
    role: Role
    id: str
    call: ToolCall
    result: ToolResult | None = None
    tried: str | None = None

    async def finish(
        self, text: str, is_error: bool, files: tuple[File, ...] = (), already_cut: bool = False
    ) -> None:
        """Log the result, without secrets and once the guards have seen it."""
        role, name, text = self.role, self.call.name, hide(text)
        if role.guards:
            text = await guard_text(self.run, role.guards, text, f"tool:{name}", is_json=True)
            files = () if text.startswith(BLOCKED) else files
        most = max(role.tools[name].max_chars if name in role.tools else 0, 1000 * is_error)
        if len(text) > most and not already_cut:
            text = f"{text[:most]}\n[Cut: {len(text) - most:,} more characters.]"
        text = text if text.strip() else "[No output.]"
        self.result = self.run.record.add(
            ToolResult(self.id, role.agent.name, name, text, is_error, files=files)
        )


@dataclass(frozen=True)
class ToolRound:
    """The tool calls of one reply, answered.

    Attributes:
        messages: The calls and their results, for the model's next request.
        ended_with: The result of a tool that ends the turn, if one has run.
    """

    messages: list[RequestMessage]
    succeeded: tuple[ToolCall, ...]
    ended_with: str | None


async def run_tools(
    run: Run, role: Role, call: Call, position: int, tried: str | None
) -> ToolRound:
    """Answer the tool calls in `call`, which follows this many messages within the turn.

    `tried` is the new version that a drafter has sent so far in this turn.

    Raises:
        Halt: A call needs a person's yes. The others have run.
    """
    name, record = role.agent.name, run.record
    done = {e.id: e for e in record.step.work if isinstance(e, ToolResult) and not e.interrupted}
    jobs = []
    for number, one in enumerate(call.tool_calls):
        asked = (name, position, number, one.name, one.arguments)
        key = stable_id(run, record.step.picks[name], asked)
        jobs.append(_Job(run, role, key, one, done.get(key), tried))

    await _settle(run, role, jobs)
    messages = [
        RequestMessage("assistant", call.reply or "", tool_calls=call.tool_calls, carry=call.carry)
    ]
    succeeded, ended_with = [], None
    for job in jobs:
        assert job.result is not None
        text, failed = job.result.text, job.result.is_error
        messages.append(
            RequestMessage("tool", text, job.result.files, call_id=job.call.id, is_error=failed)
        )
        if not failed:
            succeeded.append(job.call)
            if job.call.name in role.tools and role.tools[job.call.name].ends_turn:
                ended_with = ended_with or text
    return ToolRound(messages, tuple(succeeded), ended_with)


async def _settle(run: Run, role: Role, jobs: list[_Job]) -> None:
    """Give each job that has no result one, by running, refusing or replaying it."""
    ready, waiting = [], None
    for number, job in enumerate(jobs):
        try:
            if job.result is None:
                if number >= MAX_CALLS:
                    raise Refused(f"Not run: {MAX_CALLS} calls in one reply are the most.")
                if bound := await _cleared(job):
                    ready.append((job, bound))
        except Refused as refusal:
            await job.finish(str(refusal), is_error=True)
        except Halt as halt:
            waiting = waiting or halt
    with run.budget.branch(max(1, sum(bool(role.tools[j.call.name]._subagent) for j, _ in ready))):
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
        known = did_you_mean(call.name, role.tools) if role.tools else "You have no tools."
        raise Refused(f"Error: you have no tool {call.name!r:.80}. {known}")
    if not isinstance(call.arguments, Mapping):
        raise Refused("Error: the arguments are not a JSON object.")
    context = ToolContext(
        run.record.step.document.text, job.id, run.deps, role.agent.name, job.tried
    )
    try:
        if tool._subagent and run.delegate:
            task = task_in(call.arguments)
            return partial(run.delegate, run, tool._subagent, role.agent.name, job.id, task)
        bound = tool._bind(call.arguments, context)
    except Exception as error:
        raise Refused(f"Error: bad arguments: {error}") from None
    if tool.risk == "read":
        return bound
    recording = run.replay.recorded_tools
    if result := recording.take(tool, call.arguments, context, job.tried):
        await _start(job, tool)
        await job.finish(result.text, result.is_error, result.files, already_cut=True)
        return None
    # Each earlier start may have had its effect, so it needs a yes of its own, from a person.
    starts = sum(isinstance(e, ToolStart) and e.id == job.id for e in run.record.step.work)
    again = bool(starts or recording.has(tool, call.arguments))
    use = ToolUse(
        job.id, tool.name, call.arguments, role.agent.name, tool.risk or "undeclared", again
    )
    await require_permission(run, use, f"{job.id}-{starts}" if starts else job.id)
    return bound


async def _start(job: _Job, tool: Tool) -> None:
    assert isinstance(job.call.arguments, Mapping)
    await job.run.controls.gate()
    name, risk = job.role.agent.name, tool.risk or "undeclared"
    job.run.record.add(
        ToolStart(job.id, name, tool.name, job.call.arguments, risk, digest_of(job.tried))
    )


async def _execute(job: _Job, bound: Callable[[], Any]) -> None:
    run, name, tool = job.run, job.role.agent.name, job.role.tools[job.call.name]
    await _start(job, tool)
    try:
        await (
            run.controls.gate()
        )  # Whoever keeps the log has the start before the tool has any effect.
        output, failed = await _attempts(tool, lambda: with_embeddings(run.caller, name, bound))
        await job.finish(output.text, failed, output.files)
    except BaseException as error:
        if not (isinstance(error, Halt) and error.stop.status == "waiting"):
            text = "Interrupted before it finished."
            run.record.add(ToolResult(job.id, name, tool.name, text, True, interrupted=True))
        raise


async def _attempts(tool: Tool, bound: Callable[[], Any]) -> tuple[ToolOutput, bool]:
    for attempt in range(tool.retries + 1):
        await asyncio.sleep(backoff(attempt, 0.1, 2.0) if attempt else 0)
        try:
            async with asyncio.timeout(tool.timeout) as clock:
                value = await bound()
            return output_of(value), False
        except Halt:
            raise
        except (Exception, SystemExit) as error:
            text = str(error) if isinstance(error, Refused) else f"Error: {describe(error)}"
            if clock.expired():
                text = f"Error: timed out after {tool.timeout:g} s."
            if tool.risk != "read" and (clock.expired() or _in_doubt(error)):
                return ToolOutput(f"{text.rstrip('.')}. It may still have had its effect."), True
    return ToolOutput(text), True


def _in_doubt(error: BaseException) -> bool:
    links = (link for link in (error, error.__cause__, error.__context__) if link is not None)
    names = (kind.__name__ for link in links for kind in type(link).__mro__)
    return isinstance(error, InDoubt) or any(map(_CUT_OFF.search, names))
