"""A person's part in a run: their turns, and their answers to a waiting chat."""

from __future__ import annotations

import hashlib
from dataclasses import replace

from .._config._agent import Human
from .._config._plan import Role
from .._config._strategy import call_hook
from .._core._blocking import off_loop
from .._core._errors import Failure, name_of
from .._core._events import Answer, Event, Halt, Pending, Stop, Verdict
from ._guarding import guard_text
from ._run import Run


async def take_human_turn(run: Run, role: Role, human: Human) -> tuple[str, Verdict | None]:
    """What `human` says in their turn, and their verdict if it needs no parsing."""
    asked = stable_id(run, run.record.step.picks[human.name], human.name)
    answer = answer_to(run, asked)
    if answer is None:
        if human.ask is None:
            pending = Pending(asked, human.name)
            raise Halt(Stop("human", f"waiting for {human.name}", "waiting", pending=pending))
        await run.controls.gate()
        given = await call_hook(off_loop(human.ask), run.state("turn"))
        if not isinstance(given, str | Answer):
            raise Failure(
                f"{human.name}'s {name_of(human.ask)} returned {given!r:.80}. "
                "Return a string or an Answer."
            )
        answer = await log_answer(run, given, asked, role)
    if answer.approve is None:
        return answer.text, None
    words, text = run.chat.verdicts, answer.text
    if human.name not in run.chat.drafters:
        text = text or (words.approved if answer.approve else words.revise or "Not approved.")
    return text, "approved" if answer.approve else "revise"


def answer_to(run: Run, asked: str) -> Answer | None:
    """The recorded answer to the question with this id."""
    for event in run.record.step.work:
        if isinstance(event, Answer) and event.to == asked:
            return event
    return answer_to(run.outer, asked) if run.outer else None


async def log_answer(run: Run, given: str | Answer, asked: str, role: Role | None) -> Answer:
    """Record a person's answer, once the guards have seen it."""
    answer = replace(Answer(given) if isinstance(given, str) else given, to=asked)
    guards = role.guards if role else run.chat.guards
    if guards and answer.text:
        source = role.agent.name if role else "user"
        answer = replace(answer, text=await guard_text(run, guards, answer.text, source))
    return run.record.add(answer)


def stable_id(run: Run, event: Event, detail: object) -> str:
    """An id that is the same whenever this log is resumed, and differs in any other."""
    seed = ascii((run.record.team.chat_id, event.seq, event.time, detail))
    return hashlib.sha256(seed.encode()).hexdigest()[:16]
