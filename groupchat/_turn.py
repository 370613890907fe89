"""One participant's turn.

A turn can be taken again after a crash or a wait. What it had already paid for or been told is in
the log, and is used instead of asking again.
"""

from __future__ import annotations

import time
from collections import deque
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, Any

from ._agent import Human
from ._door import Errand
from ._drafts import classify
from ._errors import Failure, TooLong
from ._events import BLOCKED, Call, Notice, Verdict, new_message
from ._model import Model, RequestMessage, ToolCall
from ._people import hear
from ._strategy import consult
from ._window import barest, make_room

if TYPE_CHECKING:
    from ._loop import Run
    from ._plan import Role


@dataclass(slots=True)
class Said:
    """A finished turn. It becomes a `Message` once those before it in a parallel list have."""

    speaker: str
    text: str = ""
    cue: str = ""
    truncated: bool = False
    tool_calls: tuple[ToolCall, ...] = ()
    data: Any = None
    verdict: Verdict | None = None  # One that needs no parsing.
    parting: bool = False  # It came with a tool call that ended the turn.
    remark: bool = False  # Its text is that tool's, for want of any other.

    def log(self, run: Run) -> None:
        """Add the turn to the record, as a draft, a review or neither."""
        record, words = run.record, run.chat.verdicts
        text = "" if self.remark else self.text
        is_draft, verdict = classify(
            record, words, self.speaker, text, self.truncated, self.verdict, self.parting
        )
        message = new_message(
            self.speaker,
            self.text,
            verdict=verdict,
            is_draft=is_draft,
            truncated=self.truncated,
            data=self.data,
            tool_calls=self.tool_calls,
            cue=self.cue,
            siblings=len(record.messages) - record.seen,
            remark=self.remark,
            seq=len(record.events),
            time=time.time(),
        )
        record.append(message)


async def take_turn(run: Run, role: Role) -> Said:
    """Ask `role`'s model until it answers in words, running the tools that it calls."""
    agent, record = role.agent, run.record
    if isinstance(agent, Human):
        text, verdict = await hear(run, role, agent)
        return Said(agent.name, text, verdict=verdict)
    model = run.model(agent)
    said = Said(agent.name)
    if not isinstance(cue := agent.cue, str):
        cue = said.cue = await cue_of(run, role)
    notes = _unfinished(run, agent.name) if record.effects else ""
    if agent.memory is not None:
        from ._memory._recall import recall

        notes += await recall(run, role)
    recorded = _recorded(run, agent.name) if record.work else None

    exchange: list[RequestMessage] = []  # This turn's tool calls, results and repairs.
    rounds, repaired = 0, False
    stream = bool(run.on_delta) and not role.guards and agent.output_type is None
    while True:
        fresh = not recorded
        call = (
            recorded.popleft()
            if recorded
            else await _ask(
                run, role, model, notes + cue, exchange, stream, rounds < agent.max_tool_rounds
            )
        )
        said.text, said.truncated = call.reply or "", call.truncated
        if call.tool_calls and rounds < agent.max_tool_rounds:
            from ._tools._run import run_tools

            rounds += 1
            if not await run_tools(run, role, call, exchange, said):
                continue
        elif call.tool_calls:
            detail = f"{agent.name} still called tools after {rounds} rounds. None was run."
            record.add(Notice("tool_rounds", detail, agent.name))
            said.parting = True
        elif agent.output_type and not call.truncated and not said.text.startswith(BLOCKED):
            from . import _typed

            try:
                said.data = _typed.parse(agent.output_type, said.text)
            except ValueError as error:
                if repaired and fresh:
                    raise _typed.gave_up(agent.name, agent.output_type, error) from error
                if not recorded:
                    record.add(Notice("repair", f"The reply was not valid: {error}", agent.name))
                exchange += _typed.repair(said.text, error)
                repaired = True
                continue
            said.text, said.verdict = _typed.spoken(said.data, run.chat.verdicts)
        if run.on_delta and said.text and not (stream and fresh and said.text == call.reply):
            run.delta(agent.name, said.text)
        return said


def _unfinished(run: Run, name: str) -> str:
    """A note of what an abandoned turn did, so that the model does not do it again unawares."""
    picked = run.record.picks[name].seq
    return "".join(
        f"[In a turn that did not finish, you called {start.tool} with "
        f"{dict(start.arguments)!s:.500}. It may have had its effect.]\n\n"
        for start in run.record.effects.get(name, ())
        if start.seq < picked
    )


def _recorded(run: Run, name: str) -> deque[Call]:
    """The answers that this turn had before it was interrupted."""
    calls = (event for event in run.work_for(name) if isinstance(event, Call) and not event.parent)
    return deque(c for c in calls if (c.agent, c.purpose) == (name, "turn") and c.reply is not None)


async def _ask(
    run: Run,
    role: Role,
    model: Model,
    cue: str,
    exchange: list[RequestMessage],
    stream: bool,
    tools_allowed: bool,
) -> Call:
    """One call for the turn, with a prompt that fits the model's window."""
    name, cached, vet = role.agent.name, _worth_caching(run, role), None
    if role.guards:
        from ._guards import vetter

        vet = vetter(run, role)

    def build(through: int | None) -> Errand:
        prompt = run.prompter.history(role, model, through).ask(cue, exchange, cached)
        if not tools_allowed:
            prompt.request = replace(prompt.request, tools_allowed=False)
        return Errand(prompt, "turn", name, stream, vet)

    refusal: TooLong | None = None
    while True:
        errand, last_resort = build(None), False
        if not run.door.fits(model, errand):
            if await make_room(run, role, model, build, exchange):
                continue
            errand, last_resort = barest(run, role, model, build, refusal), True
        try:
            return await run.door.call(model, errand)
        except TooLong as error:
            run.door.note_too_long(model, errand)
            run.record.add(Notice("retry", f"{error} Making the prompt shorter.", name))
            if last_resort or errand.prompt.key == build(run.record.seen).prompt.key:
                refusal = error  # With every turn left out, it would be the same prompt.


def _worth_caching(run: Run, role: Role) -> bool:
    """Writing to a prompt cache costs extra, so it is asked for only where it may be read."""
    if role.tools:
        return True
    if role.view is not None or role.agent.memory is not None:
        return False  # A request does not extend the last.
    if role.agent.name in (run.record.phase or run.record.run).spoken:
        return True
    return not run.stage().once and run.budget.turns > len(run.stage().agents)


async def cue_of(run: Run, role: Role) -> str:
    """The line that prompts this turn."""
    cue = role.agent.cue
    line = cue if isinstance(cue, str) else await consult(cue, run.state("turn"))
    if line and not isinstance(line, str):
        raise Failure(f"{role.agent.name}'s cue returned {line!r:.80}. Return a string or None.")
    return line or ""
