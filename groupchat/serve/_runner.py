"""Where a chat runs. The service stores, limits and shows; a `Runner` makes the events."""

import asyncio
from collections.abc import Callable
from dataclasses import dataclass
from typing import Protocol

from .._chat import GroupChat
from .._core._events import Delta, Event
from .._core._record import Record
from .._engine._controls import CANCELLED
from .._engine._inbox import Inbox
from .._engine._input import Options
from .._engine._models import check_models
from .._engine._session import Session
from ._teams import TeamVersion


@dataclass(frozen=True)
class Job:
    """One run of a chat, or what is left of one after a restart.

    Attributes:
        task: With `options`, what `GroupChat.run` takes. `options["resume"]` is the journal so far.
        inbox: The user's messages, which go on arriving.
        cancel: Set when the user cancels, perhaps before the run begins.
        emit: Takes each event that follows the journal's, in order, and any `Delta`s.
    """

    id: str
    team: TeamVersion
    task: str | None
    options: Options
    inbox: Inbox
    cancel: asyncio.Event
    emit: Callable[[Event | Delta], None]


class Runner(Protocol):
    """Runs chats for a service."""

    def check(self, chat: GroupChat) -> None:
        """Raise `ConfigError` if this team could not run."""

    async def run(self, job: Job) -> None:
        """Emit events up to a `Stop`. If the task is cancelled, the service is shutting down."""


class InProcess:
    """Runs chats on the server's own event loop."""

    def check(self, chat: GroupChat) -> None:
        """Refuse a team that lacks a model, a key or a price."""
        check_models(chat)

    async def run(self, job: Job) -> None:
        """See `Runner`."""
        earlier = job.options.get("resume")
        if job.cancel.is_set():
            job.emit(Record(earlier.events if earlier else ()).add(CANCELLED))
            return
        given = (job.team.chat, job.task, job.options | Options(journal=job.emit, inbox=job.inbox))
        has_files = job.options.get("draft") or job.options.get("files")
        session = await asyncio.to_thread(Session, *given) if has_files else Session(*given)
        session.run.deltas.listeners.append(job.emit)
        # Not `cancel=`, which is polled: hundreds of chats would keep the loop busy.
        work = asyncio.create_task(session.finish())
        cancelled = asyncio.create_task(job.cancel.wait())
        try:
            await asyncio.wait([work, cancelled], return_when=asyncio.FIRST_COMPLETED)
        finally:
            work.cancel()
            cancelled.cancel()
            await asyncio.wait([work])
        if not work.cancelled():
            work.result()
