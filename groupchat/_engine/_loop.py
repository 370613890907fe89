"""The one loop: check for a stop, pick a speaker, take the turn.

Each step reads where the chat stands from the record alone, so a run that is resumed, streamed or
moved to another machine is the same run.
"""

from __future__ import annotations

import asyncio
from collections.abc import Awaitable, Callable, Sequence
from dataclasses import replace

from .._core._errors import Failure, ModelFailure
from .._core._events import Halt, Pick, Stop
from .._core._record import Record
from .._reading._messages import TurnResult, log_turn
from ._endings import end_run
from ._inbox import Inbox
from ._input import RunInput
from ._next_round import require_reviewable
from ._opening import log_input, log_interjections, user_spoke_last
from ._outcomes import EndPhase, Outcome, ending
from ._phases import leave_phase
from ._recovery import picks_after_failure, skip_turn
from ._run import Run
from ._stopping import check_for_stop
from ._summaries import summarize_if_due
from ._turn import take_turn


async def drive(
    run: Run,
    given: RunInput,
    inbox: Inbox | None = None,
    before_step: Callable[[], Awaitable[object]] | None = None,
) -> None:
    """Log what the user has `given`, and take steps until the run stops."""
    inbox = inbox or Inbox()
    await log_input(run, given)
    while run.record.stop is None:
        if before_step:
            await before_step()
        await step(run, inbox)


async def step(run: Run, inbox: Inbox) -> None:
    """Take the chat one turn or one phase further, or record why it stops."""
    outcome = await _limited(run, lambda: _hear_and_check(run, inbox), in_phase=False)
    outcome = outcome or await _limited(run, lambda: _next_turn(run))
    if isinstance(outcome, EndPhase):
        stop = outcome.stop
        outcome = await _limited(run, lambda: leave_phase(run, stop), in_phase=False)
    if outcome:
        end_run(run, outcome.stop)


async def _hear_and_check(run: Run, inbox: Inbox) -> Outcome:
    """No rule ends the chat over the head of a user who has just spoken, though a limit may."""
    await log_interjections(run, inbox)
    outcome = None if user_spoke_last(run.record) else await check_for_stop(run)
    await log_interjections(run, inbox)  # A rule that asks a model takes time.
    return None if user_spoke_last(run.record) else outcome


async def _limited(
    run: Run, work: Callable[[], Awaitable[Outcome]], in_phase: bool = True
) -> Outcome:
    """Do `work`. If a limit of this run interrupts one of its calls, that is the outcome."""
    try:
        return await run.within_limits(work, in_phase)
    except Halt as halt:
        if halt.depth not in (None, run.budget.depth):
            raise  # It is for an outer run, of which this is a subagent.
        return ending(halt.stop, halt.in_phase)


async def _next_turn(run: Run) -> Outcome:
    record, turns_left = run.record, run.budget.turns
    if turns_left <= 0:
        return ending(*run.budget.out_of_turns)
    if not record.step.picks:
        picks = (await _select(run))[:turns_left]
        among = tuple(pick.speaker for pick in picks)
        for pick in picks:
            record.add(replace(pick, among=among) if len(picks) > 1 else pick)
    require_reviewable(run)
    if len(record.step.picks) > 1:
        await _speak_together(run, [*record.step.picks][:turns_left])
    elif result := await _speak(run, *record.step.picks):
        await _log(run, result)
    return None


async def _select(run: Run) -> list[Pick]:
    record, stage = run.record, run.stage()
    if (drafter := record.document.unfinished_by) and drafter in stage.roles:
        return [Pick(drafter, "its draft was cut off")]
    if user_spoke_last(record) and (
        drafters := [a.name for a in stage.agents if stage.roles[a.name].drafts]
    ):
        return [Pick(drafters[0], "the user has added a message")]
    await summarize_if_due(run)
    state = run.state("selection")
    picks = await stage.selection.picks(state, stage.absent)
    if isinstance(picks, Stop):
        _halt_for(picks, record)
        picks = []
    picks = picks or [stage.after(record.last_speaker())]
    if record.step.skipped:
        picks = picks_after_failure(picks, record.step.skipped, stage, run.chat.on_error)
    return stage.reviewers_among(picks) if state.review_first else picks


def _halt_for(stop: Stop, record: Record) -> None:
    """A selection's stop counts as a termination's: not over the head of the user."""
    if stop.goto and not record.phase:
        raise Failure(f"The selection said goto={stop.goto!r}, but the chat has no phases.")
    if not user_spoke_last(record):
        raise Halt(stop, in_phase=record.phase is not None)


async def _speak(run: Run, name: str) -> TurnResult | None:
    """`name`'s turn; `None` if it failed and the chat's `on_error` skips it."""
    try:
        return await take_turn(run, run.stage().roles[name])
    except ModelFailure as error:
        skip_turn(run.record, name, error, run.stage(), run.chat.on_error)
        return None


async def _log(run: Run, result: TurnResult) -> None:
    if result.if_replaced:
        await result.if_replaced()
    log_turn(run.record, result, run.chat._stop_words)


async def _speak_together(run: Run, names: list[str]) -> None:
    """Take turns at once and log them in order. One failure does not cancel the others."""
    failure: Exception | None = None
    held: list[TurnResult] = []
    seconds = run.budget.seconds
    with run.budget.branch(len(names)):
        tasks = [asyncio.ensure_future(_speak(run, name)) for name in names]
        try:
            for task in tasks:
                try:
                    result = await task
                except Exception as error:
                    failure = failure or error
                    continue
                if result and failure:
                    held.append(result)
                elif result:
                    await _log(run, result)
        finally:
            for task in tasks:
                task.cancel()
            ended = await asyncio.gather(*tasks, return_exceptions=True)
            if seconds and seconds.is_up:
                _log_finished(run, ended)
    # After an error or a wait, the held replies are in the log and become turns on resuming.
    if isinstance(failure, Halt) and failure.stop.status == "limit":
        for result in held:
            await _log(run, result)
    if failure:
        raise failure


def _log_finished(run: Run, ended: Sequence[object]) -> None:
    """Keep the turns that waited behind a slower one. There is no time to ask about stale edits."""
    for one in (one for one in ended if isinstance(one, TurnResult)):
        if not one.if_replaced and one.speaker in run.record.step.picks:
            log_turn(run.record, one, run.chat._stop_words)
