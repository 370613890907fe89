"""Moving from one phase to the next."""

from __future__ import annotations

from dataclasses import replace
from typing import TYPE_CHECKING

from .._core._errors import Failure, choices
from .._core._events import Halt, PhaseStart, Stop
from ._summaries import summarize

if TYPE_CHECKING:
    from ._loop import Run


async def leave_phase(run: Run, stop: Stop) -> None:
    """Start the phase that follows `stop`, or halt if none does.

    A phase that ends the chat is not logged as left, so a resumed chat goes on within it.
    """
    record, phase = run.record, run.stage().phase
    assert phase is not None and record.phase is not None
    names = [str(name) for name in run.stages]
    if stop.status == "limit" and phase.on_limit == "stop":
        note = f"phase {phase.name!r} reached its limit, which ends the chat"
        hint = "" if phase.name == names[-1] else ' (on_limit="continue" would go on)'
        raise Halt(replace(stop, detail=f"{stop.detail}; {note}{hint}".lstrip("; ")))
    if stop.status not in ("done", "limit"):
        raise Halt(stop)

    # A goto from a phase with no turns could go round for ever without reaching any limit.
    if stop.goto is not None and len(record.turns) > record.phase.first_turn:
        following = [name for name in names if name.casefold() == str(stop.goto).casefold()]
        if not following:
            raise Failure(
                f"Phase {phase.name!r} ended with goto={stop.goto!r}, but there is no such "
                f"phase. {choices(stop.goto, names)}"
            )
    elif not (following := names[names.index(phase.name) + 1 :]):
        raise Halt(stop)
    if run.chat.summarizer and record.summarized_at < len(record.messages):
        await summarize(run, len(record.messages))
    enter_phase(run, following[0], stop)


def enter_phase(run: Run, name: str, after: Stop | None = None) -> None:
    """Log that phase `name` begins."""
    why = (after.reason, after.detail) if after else ()
    names = tuple(agent.name for agent in run.stages[name].agents)
    run.record.add(PhaseStart(name, names, *why))
