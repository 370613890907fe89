"""Asking the terminations: the chat's, and the phase's."""

from __future__ import annotations

from .._config._state import ChatState
from .._config._strategy import AnyOf
from .._core._errors import Failure
from .._core._events import Answer, Call, Halt, Notice, Stop
from .._core._record import Record
from ._endings import cut_off_ending
from ._outcomes import EndPhase, EndRun, Outcome
from ._run import Run


async def check_for_stop(run: Run) -> Outcome:
    """Ask the terminations, once after each turn or parallel list of turns."""
    record, turns = run.record, len(run.record.history.turns)
    already_checked, no_turns_yet = turns == run.checked_at, turns == record.run.first_turn
    if already_checked or no_turns_yet or _is_resuming_turn(record):
        return None
    run.checked_at = turns
    if record.document.unfinished_by and not record.document.stopped_for_it:
        return cut_off_ending(run)

    whole = await _ask_chat(run)
    # At the chat's limit, the last phase is still asked: its `done` beats the limit.
    in_last_phase = run.stage() is [*run.stages.values()][-1]
    phase_has_a_say = not whole or (whole.status == "limit" and in_last_phase)
    if record.phase and phase_has_a_say and turns > record.phase.first_turn:
        own = await run.within_limits(
            lambda: _decide(record, run.stage().termination, run.state("termination"))
        )
        if own and (not whole or (own.status == "done" and not own.goto)):
            return EndPhase(own)
    return EndRun(whole) if whole else None


async def _ask_chat(run: Run) -> Stop | None:
    try:
        stop = await _decide(run.record, run.chat._termination, run.whole_state())
    except Halt as halt:  # It could not afford a model call. The phase may still be done.
        if not run.record.phase or halt.stop.status != "limit":
            raise
        stop = halt.stop
    if stop and stop.goto:
        raise Failure(f"The chat's termination said goto={stop.goto!r}. Only a phase's can.")
    return stop


async def _decide(record: Record, rule: AnyOf, state: ChatState) -> Stop | None:
    """The rule's answer. If a condition holds up an approved draft, that is logged."""
    stop = await rule.decide(state)
    if state._unmet and not (stop and stop.status == "done"):
        detail = f"The draft is approved, but does not meet {' or '.join(state._unmet)}."
        if detail != record.document.unmet:
            record.add(Notice("unmet", detail))
    return stop


def _is_resuming_turn(record: Record) -> bool:
    """Whether a turn was begun and paid for before this run was resumed."""
    step = record.step
    if not step.picks:
        return False
    return len(record.history.messages) > step.seen or any(
        isinstance(event, Answer) or (isinstance(event, Call) and event.reply is not None)
        for event in step.work_for(next(iter(step.picks)))
    )
