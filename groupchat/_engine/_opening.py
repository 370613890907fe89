"""Writing what the user brings into the record, when a run opens, goes on or is resumed."""

from __future__ import annotations

import os
from dataclasses import replace

from .._config._agent import Human
from .._config._chat_config import ChatConfig
from .._config._guards import Guard
from .._config._plan import team_of
from .._core._checks import did_you_mean
from .._core._errors import ConfigError
from .._core._events import USER, Halt, Message, Notice, Start
from .._core._record import Record
from ._guarding import guard_input
from ._inbox import Inbox
from ._input import RunInput
from ._people import log_answer
from ._phases import phase_start
from ._run import Run


async def log_input(run: Run, given: RunInput) -> None:
    """Log the team, and then the task and its draft, or the answer to a waiting chat."""
    record, chat = run.record, run.chat
    before = record.team
    if changes := _team_changes(before, record.add(_start(run, given))):
        record.add(Notice("team", changes))
    if given.task is not None:
        messages = [Message(USER, given.task, files=given.files)]
        if given.draft is not None:
            messages.append(Message(USER, given.draft, is_draft=True))
        if guards := _all_guards(chat):
            await run.within_limits(lambda: guard_input(run, guards, messages), in_phase=False)
        for message in messages:
            record.add(message)
        for notice in given.notices:
            record.add(Notice("not_shown", notice))
    if chat.phases and record.phase is None:
        record.add(phase_start(run.stages[chat.phases[0].name]))
    if answer := given.answer:
        role = run.stage().roles.get(next(iter(record.step.picks), ""))
        human = role if role and isinstance(role.agent, Human) else None
        await run.within_limits(lambda: log_answer(run, answer, str(answer.to), human), False)


async def log_interjections(run: Run, inbox: Inbox) -> None:
    """Log what the user has added, unless a turn is under way. A guard's block is only noted."""
    while inbox.unread and not run.record.step.picks:
        messages = [Message(USER, inbox.unread[0])]
        try:
            await guard_input(run, _all_guards(run.chat), messages)
        except Halt as halt:
            if halt.stop.reason != "blocked":
                raise
            run.record.add(Notice("blocked", f"Not passed on: {halt.stop.detail}"))
        else:
            run.record.add(messages[0])
        inbox._texts.popleft()


def user_spoke_last(record: Record) -> bool:
    """Whether the user has added a message that nobody has yet had the chance to answer."""
    is_new = record.document.followed_up and not record.step.skipped
    return is_new and record.history.messages[-1].speaker == USER


def _all_guards(chat: ChatConfig) -> list[Guard]:
    return [*chat.guards, *(guard for agent in chat.agents for guard in agent.guards)]


def _team_changes(before: Start, now: Start) -> str:
    """Who has joined and who has left, if the chat goes on with another team."""
    joined = [f"{name} has joined." for name in now.agents if name not in before.agents]
    left = [f"{name} has left." for name in before.agents if name not in now.agents]
    return " ".join(joined + left) if before.agents else ""


def _start(run: Run, given: RunInput) -> Start:
    allowances = run.chat._allowances
    return replace(
        team_of(run.chat, run.record.team.chat_id or run.chat_id or os.urandom(8).hex()),
        opens=0 if given.task is None else 1 + (given.draft is not None),
        token_budget=min((a.tokens for a in allowances if a.tokens is not None), default=None),
        cost_budget=min((a.cost for a in allowances if a.cost is not None), default=None),
        review_first=given.review_first,
        drops=_dropped(run) if given.task is None else (),
    )


def _dropped(run: Run) -> tuple[str, ...]:
    """What the transcript was in the middle of that the resuming chat has no place for."""
    record = run.record
    phase = record.phase.name if record.phase and run.chat.phases else None
    roles = run.stages[phase].roles if phase in run.stages else {}
    drops = ("phase",) if record.phase and phase is None else ()
    return drops if record.step.picks.keys() <= roles.keys() else (*drops, "picks")


def check_resumable(chat: ChatConfig, record: Record) -> None:
    """Refuse to go on in a phase that `chat` does not have."""
    if record.phase and chat.phases and record.phase.name not in chat._stages:
        raise ConfigError(
            f"The transcript is in phase {record.phase.name!r}, which this chat does not have. "
            + did_you_mean(record.phase.name, map(str, chat._stages))
        )
