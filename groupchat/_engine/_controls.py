"""How the outside world steers a run and listens to it: cancelling, pacing and deltas."""

from __future__ import annotations

import asyncio
import time
from collections.abc import AsyncIterator, Awaitable, Callable, Iterable
from contextlib import asynccontextmanager
from typing import Protocol

from .._core._errors import Failure, describe
from .._core._events import Delta, Halt, Stop
from .._core._record import Record
from .._reading._draft_tags import TagFilter
from .._reading._edits import EditFilter
from ._budget import Budget

CANCELLED = Stop("cancelled", "the run was cancelled", "cancelled")


class Flag(Protocol):
    """A `threading.Event`, an `asyncio.Event`, or the like."""

    def is_set(self) -> bool:
        """Whether it has been set."""
        ...


class Controls:
    """The controls of one run.

    Attributes:
        pace: Awaited at each gate, to hold the run back until a reader or a store has caught up.
    """

    def __init__(
        self, record: Record, budget: Budget, cancel: Flag | None, outer: Controls | None
    ) -> None:
        self._record, self._budget, self._cancel, self._outer = record, budget, cancel, outer
        self.pace: Callable[[], Awaitable[object]] | None = None
        self._yielded = time.monotonic()

    async def gate(self) -> None:
        """Passed before anything is paid for or done: is the run still wanted, and on record?"""
        if self._outer:
            await self._outer.gate()
        if self.pace:
            await self.pace()
        seconds, now = self._budget.seconds, time.monotonic()
        if seconds or now - self._yielded > 0.005:
            await asyncio.sleep(0)  # Instant models never yield, and timers need their chance.
            self._yielded = now
        if self._cancel is not None and self._cancel.is_set():
            raise Halt(CANCELLED, depth=0)
        if seconds and seconds.left <= 0:
            raise Halt(seconds.stop, seconds.in_phase, self._budget.depth)
        if error := self._record.listener_error:
            raise Failure(f"The journal or display failed: {describe(error)}.") from error

    @asynccontextmanager
    async def cancellable(self) -> AsyncIterator[None]:
        """Halt the block, in the middle of a call too, when the cancel flag is set."""
        if (flag := self._cancel) is None:
            yield
            return

        async def watch() -> None:
            while not flag.is_set():  # Polled, so that any thread may set any kind of event.
                await asyncio.sleep(0.02)
            scope.reschedule(0)

        try:
            async with asyncio.timeout(None) as scope:
                watcher = asyncio.create_task(watch())
                try:
                    yield
                finally:
                    watcher.cancel()
                    await asyncio.wait([watcher])
        except TimeoutError:
            if not scope.expired():
                raise
            raise Halt(CANCELLED) from None


class Deltas:
    """Passes the pieces of replies on to `listeners`, a drafter's without its tags."""

    def __init__(self, drafters: Iterable[str]) -> None:
        self.listeners: list[Callable[[Delta], None]] = []
        self._filters = {name: (EditFilter(), TagFilter()) for name in drafters}

    def send(self, speaker: str, text: str) -> None:
        """Pass on a piece of a reply."""
        for tags in self._filters.get(speaker, ()):
            text = tags.feed(text)
        self._tell(speaker, text)

    def end(self, speaker: str) -> None:
        """Pass on what was held back from a reply that has ended."""
        text = ""
        for tags in self._filters.get(speaker, ()) if self.listeners else ():
            text = tags.feed(text) + tags.flush()
        self._tell(speaker, text)

    def _tell(self, speaker: str, text: str) -> None:
        for listener in self.listeners if text else ():
            listener(Delta(speaker, text))
