"""What the protocols share: one message to a team, its progress, and how it came out."""

import asyncio
import time
from collections.abc import AsyncGenerator
from contextlib import suppress
from dataclasses import dataclass
from typing import Any, Self

from .._core._events import USER, Answer, Call, Event, Message, Pick, Stop
from .._core._totals import Meter
from .._core._usage import Usage
from .._render import _wording as words
from ._chat import Chat
from ._errors import Conflict, NotFound
from ._service import Service

QUIET = 15.0  # Seconds. Clients and proxies give up on a connection that is silent for much longer.


@dataclass(frozen=True)
class Result:
    """How a chat stands that has ended or waits.

    Attributes:
        handle: The chat's id and, if it waits, which question, so that a late answer is refused.
        usage: Of the calls since the client's message.
    """

    handle: str
    document: str
    stop: Stop
    usage: Usage
    warnings: list[str]

    @classmethod
    def of(cls, chat: Chat, since: int = 0) -> Self:
        """The result of the events from number `since`."""
        stop, events = chat.stop, chat.record.events
        if stop is None:
            raise Conflict(f"Chat {chat.id} has been taken up by someone else, and is running.")
        usage = Meter(event for event in events[since:] if isinstance(event, Call)).total()
        handle = f"{chat.id}/{stop.seq}" if stop.pending else chat.id
        return cls(handle, chat.record.output or "", stop, usage, words.recap(events))

    @property
    def ending(self) -> str:
        """Why it stopped and, if it waits, what to send."""
        label, _, detail = words.ending(self.stop)
        text = f"{label}: {detail}" if detail else label
        if pending := self.stop.pending:
            text += "\nAnswer yes to allow it." if pending.tool else "\nSend your answer."
        return text

    @property
    def facts(self) -> dict[str, Any]:
        """All but the document, as JSON data."""
        return {
            "chat": self.handle,
            "status": self.stop.status,
            "reason": self.stop.reason,
            "detail": self.ending,
            "warnings": self.warnings,
            "input_tokens": self.usage.input_tokens,
            "output_tokens": self.usage.output_tokens,
            "cost": self.usage.cost,
        }


def about(service: Service, team: str) -> str:
    """A team's description, for a model that chooses among tools or agents."""
    chat = service.teams[team].current.chat
    names = (f"{a.name} ({a.description})" if a.description else a.name for a in chat.agents)
    job = "writes or revises a document" if chat.drafters else "discusses a task"
    return f"A team of agents that {job}: {', '.join(names)}. It takes a while and costs money."


def chat_of(service: Service, team: str, id: str) -> Chat:
    """A chat, if it is this team's."""
    if (chat := service.chat(id)).notes.team != team:
        raise NotFound(f"Team {team!r:.80} has no chat {id!r}.")
    return chat


async def go_on(service: Service, team: str, handle: str, text: str) -> tuple[str, int]:
    """Answer or follow up on the chat of a `Result.handle`. Gives its id and its length before."""
    id, _, question = handle.partition("/")
    chat = chat_of(service, team, id)
    length, stop = len(chat.record.events), chat.stop
    if stop and stop.pending and question == str(stop.seq):
        await service.answer(id, Answer(text, to=stop.pending.id))
    elif stop and stop.pending:
        now = Result.of(chat)
        raise Conflict(f"Chat {now.handle} needs another answer first. {now.ending}")
    elif question:
        raise Conflict(f"Chat {id} no longer waits for this answer. Someone has given one.")
    else:
        await service.say(id, text)
    return id, length


async def progress(service: Service, id: str, since: int) -> AsyncGenerator[str, None]:
    """A line for each step until the chat ends or waits, and an empty one after a silence."""
    chat, told = service.chat(id), time.monotonic()
    while True:
        changes, new = chat.changes, chat.record.events[since:]
        since += len(new)
        for line in filter(None, map(_line, new)):
            told = time.monotonic()
            yield line
        if chat.changes == changes and not service._is_running(chat):
            return
        if time.monotonic() - told >= QUIET:
            told = time.monotonic()
            yield ""
        with suppress(TimeoutError):
            async with asyncio.timeout(QUIET):
                await chat.changed(changes)


def _line(event: Event) -> str:
    match event:
        case Pick():
            return f"{event.speaker}'s turn."
        case Message(is_draft=True) if event.speaker != USER:
            return f"{event.speaker} wrote a draft."
        case Message() if event.speaker != USER:
            return f"{event.speaker}: {words.brief(event.text)}"
    return ""
