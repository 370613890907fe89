"""One chat as the service holds it, in memory while it runs and read from its files after."""

import asyncio
from dataclasses import dataclass, field
from typing import Literal, Self

from .._core._events import Call, Delta, Event, Message, Notice, Status, Stop
from .._core._record import Record
from .._engine._inbox import count_heard
from .._transcript._transcript import Transcript
from ._folder import Folder, Notes

_STARTS_AGAIN = ("retry", "fallback", "unclear", "skip")


@dataclass
class Chat:
    """A served chat. One that is running changes as it goes on.

    Attributes:
        writing: The pieces so far of each reply that is being written, by speaker.
        changes: Counts up whenever anything about it changes.
    """

    id: str
    notes: Notes
    record: Record
    writing: dict[str, list[str]] = field(default_factory=dict)
    changes: int = 0
    _changed: asyncio.Event = field(default_factory=asyncio.Event, repr=False)

    @property
    def state(self) -> Status | Literal["running"]:
        """`running`, or the status of its stop."""
        if order := self.notes.order:
            ended: Status = "cancelled" if order.cancelled else "error"
            return ended if order.error else "running"
        return self.record.stop.status if self.record.stop else "error"

    @property
    def stop(self) -> Stop | None:
        """Why it is not running, even where it failed before anything was logged."""
        order, state = self.notes.order, self.state
        if state == "running":
            return None
        if order:
            return Stop(state, order.error, state)
        return self.record.stop or Stop("error", "its record breaks off", "error")

    @property
    def transcript(self) -> Transcript:
        """The record so far."""
        return Transcript(self.record.events)

    @property
    def unread(self) -> list[str]:
        """The user's messages that the team has not had yet."""
        order = self.notes.order
        return self.notes.said[count_heard(self.record.events[order.at :] if order else ()) :]

    @classmethod
    def _read(cls, folder: Folder, id: str) -> Self:
        record = Record(folder.events(id))
        return cls(id, folder.notes(id), record)

    def _take(self, item: Event | Delta) -> None:
        if isinstance(item, Delta):
            self.writing.setdefault(item.speaker, []).append(item.text)
        else:
            self.record.append(item)
        match item:
            case Message(speaker=name) | Call(agent=name, tool_calls=[_, *_]):
                self.writing.pop(name, None)
            case Notice() if item.kind in _STARTS_AGAIN:
                self.writing.pop(item.agent, None)
            case Stop():
                self.writing.clear()
        self._tell()

    def _tell(self) -> None:
        self.changes += 1
        self._changed.set()
        self._changed.clear()

    async def changed(self, since: int) -> None:
        """Wait until `changes` is no longer `since`."""
        while self.changes == since:
            await self._changed.wait()
