"""Carrying out a chat's order, from wherever its journal stands."""

import asyncio
import logging
from collections.abc import Callable
from dataclasses import replace

from .._core._errors import describe
from .._core._events import USER, Delta, Event, Message, Stop
from .._core._record import Record
from .._engine._controls import CANCELLED
from .._engine._inbox import Inbox
from .._engine._input import Options
from .._transcript._journal import Journal
from ._chat import Chat
from ._folder import Folder, Order
from ._runner import Job, Runner
from ._teams import Teams

log = logging.getLogger("groupchat.serve")


class Running:
    """A chat that has an order, with the ways to reach its run.

    Attributes:
        leaving: The service is shutting down, which must not read as the user's cancel.
    """

    task: asyncio.Task[None]

    def __init__(self, chat: Chat, folder: Folder, on_message: Callable[[Chat], None]) -> None:
        self.chat, self._folder, self._on_message = chat, folder, on_message
        self.inbox, self.cancel, self.leaving = Inbox(), asyncio.Event(), False

    async def finish(self, runner: Runner, teams: Teams) -> None:
        """Run until the chat has no order left, or its order has failed."""
        notes, record = self.chat.notes, self.chat.record
        while (order := notes.order) and not order.error:
            failure = "it ended with no stop"
            try:
                if not _has_ended(order, record):
                    await self._run(order, runner, teams)
            except Exception as error:
                failure = describe(error)
                log.warning("Chat %s failed: %s", self.chat.id, failure.partition("\n")[0])
            self._settle(order, failure)
            self._folder.write(self.chat.id, notes)

    def _settle(self, order: Order, failure: str) -> None:
        notes, record = self.chat.notes, self.chat.record
        stop = record.stop if _has_ended(order, record) else None
        if stop is None or (stop.status in ("error", "cancelled") and task_due(order, record)):
            order.error = CANCELLED.detail if order.cancelled else (stop and stop.detail) or failure
            return
        notes.said, notes.order = self.chat.unread, None
        if notes.said and stop.status == "done" and not order.cancelled:  # It came just too late.
            notes.order = Order(len(record.events), notes.said.pop(0))

    async def _run(self, order: Order, runner: Runner, teams: Teams) -> None:
        chat, events = self.chat, self.chat.record.events
        team = teams.version(chat.notes.team, chat.notes.version)
        chat.notes.version, self.inbox = team.id, Inbox()
        for text in chat.unread:
            self.inbox.send(text)
        if order.cancelled:
            self.cancel.set()
        with Journal(self._folder.journal(chat.id), events) as journal:

            def emit(item: Event | Delta) -> None:
                cancelled = isinstance(item, Stop) and item.status == "cancelled"
                if cancelled and (not events or (self.leaving and not order.cancelled)):
                    return
                if isinstance(item, Event):
                    journal(item)
                chat._take(item)
                if isinstance(item, Message) and item.speaker == USER:
                    self._on_message(chat)

            task = order.task if task_due(order, chat.record) else None
            options = self._options(order, opens=task is not None)
            await runner.run(Job(chat.id, team, task, options, self.inbox, self.cancel, emit))

    def _options(self, order: Order, opens: bool) -> Options:
        events, options = self.chat.record.events, Options()
        if events:
            options["resume"] = self.chat.transcript
        if order.answer and len(events) == order.at:
            options["answer"] = order.answer
        if opens:
            options["draft"] = self._folder.file(order.draft) if order.draft else None
            options["files"] = [self._folder.file(one) for one in order.files]
            options["review_first"] = order.review_first
        return options


def task_due(order: Order, record: Record) -> bool:
    """Whether the order has a task that is not in the log yet, or not with its draft."""
    new = record.events[order.at :]
    logged = any(isinstance(event, Message) and event.speaker == USER for event in new)
    return order.task is not None and (not logged or bool(record.history.awaited))


def again(order: Order | None, record: Record) -> Order:
    """The order that takes up a chat which has failed or was cancelled."""
    at = len(record.events)
    if order and (task_due(order, record) or order.at == at):
        return replace(order, at=at, cancelled=False, error="")
    return Order(at)


def _has_ended(order: Order, record: Record) -> bool:
    return record.stop is not None and record.stop.seq >= order.at
