"""Running a subagent: a run of its own, inside the caller's log and budget."""

from __future__ import annotations

import asyncio
import json
from collections.abc import Iterator
from contextlib import AsyncExitStack
from dataclasses import replace

from .._config._tool import Refused, Subagent
from .._core._errors import Failure, describe
from .._core._events import Call, Event, Halt, Nested, Stop
from .._core._record import Record
from ._endings import end_run
from ._input import RunInput
from ._loop import drive
from ._models import subagent_chat
from ._run import Run
from ._servers import with_server_tools

MAX_DEPTH = 4  # Levels of subagents below the chat that the user runs.


async def run_subagent(outer: Run, subagent: Subagent, caller: str, call_id: str, task: str) -> str:
    """Have `subagent` do `task`, and report its status, usage and output as JSON."""
    if outer.budget.depth >= MAX_DEPTH:
        raise Refused(f"Error: subagents nest at most {MAX_DEPTH} deep. Do this task yourself.")
    record = Record(_earlier_events(outer.record, call_id))
    record.listeners.append(lambda event: outer.record.add(_for_outer_log(event, call_id)))
    record.unbilled_listeners.append(lambda call: outer.record.tell_unbilled(_under(call, call_id)))
    chat = subagent_chat(subagent, outer.chat, outer.stage().roles[caller].guards)
    run = Run(chat, record, delegate=run_subagent, deps=outer.deps, outer=outer)

    async def limit_steps() -> None:
        calls = (e for e in record.events if isinstance(e, Call) and not e.parent)
        if sum(call.purpose not in ("guard", "embedding") for call in calls) >= subagent.max_steps:
            detail = f"it reached its cap of {subagent.max_steps} model calls"
            raise Halt(Stop("max_steps", detail, "limit"), depth=outer.budget.depth + 1)

    run.controls.pace = limit_steps
    for _ in range(subagent.retries + 1):
        # An attempt goes on from the one before it, so nothing is done or paid for twice.
        stop = await _attempt(run, task, subagent.timeout)
        if stop.status == "waiting":
            raise Halt(stop)
        if stop.reason not in ("error", "subagent_timeout"):
            break
    if stop.status == "error":
        raise Refused(_report(record, stop))
    return _report(record, stop)


def _report(record: Record, stop: Stop) -> str:
    usage, summary, turns = record.totals.meter.total(), record.output, record.history.turns
    if turns and turns[-1].truncated and summary == turns[-1].text:
        summary += "\n[Cut off before its end.]"
        stop = Stop("cut_off", "its reply reached the output cap", "limit")
    report = {
        "status": stop.status,
        "reason": stop.reason,
        "detail": stop.detail,
        "usage": {"total_tokens": usage.total_tokens, "cost": usage.cost},
        "summary": summary,
    }
    return json.dumps(report, ensure_ascii=False)


async def _attempt(run: Run, task: str, timeout: float | None) -> Stop:
    record, stages = run.record, run.stages
    has_begun = record.history.messages and not record.history.awaited
    try:
        async with AsyncExitStack() as stack, asyncio.timeout(timeout) as clock:
            run.stages = await with_server_tools(run.chat, stages, stack)
            await drive(run, RunInput(None if has_begun else task))
    except Halt as halt:
        if halt.depth not in (None, run.budget.depth):
            raise
        end_run(run, halt.stop)
    except (Failure, TimeoutError, ValueError) as error:
        if clock.expired():
            end_run(run, Stop("subagent_timeout", f"it took more than {timeout:g} s", "limit"))
        else:
            end_run(run, Stop("error", describe(error), "error"))
    run.stages = stages
    assert record.stop is not None
    return record.stop


def _for_outer_log(event: Event, call_id: str) -> Event:
    return _under(event, call_id) if isinstance(event, Call) else Nested(call_id, event)


def _under(call: Call, call_id: str) -> Call:
    return replace(call, parent=f"{call_id}/{call.parent}".rstrip("/"))


def _earlier_events(outer: Record, call_id: str) -> Iterator[Event]:
    """What this subagent had done before the outer run was interrupted."""
    seq = 0
    for event in outer.step.work:
        if isinstance(event, Nested) and event.parent == call_id:
            yield event.event
        elif isinstance(event, Call) and event.parent.partition("/")[0] == call_id:
            yield replace(event, parent=event.parent.partition("/")[2], seq=seq)
        else:
            continue
        seq += 1
