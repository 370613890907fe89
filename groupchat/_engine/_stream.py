"""A run as an iterator, blocking or async."""

from __future__ import annotations

import asyncio
from collections import deque
from collections.abc import AsyncIterator, Iterator
from contextlib import suppress
from dataclasses import replace
from typing import Self

from .._core._blocking import Blocking
from .._core._errors import ConfigError
from .._core._events import Delta, Event
from .._transcript._transcript import Transcript
from ._controls import CANCELLED
from ._session import Session


class Stream:
    """`Delta`s and events, for `for` or `async for`.

    No model is called until the reader has caught up, and leaving the loop or the `with` block
    ends the run. After a `Notice` of kind `retry`, `fallback` or `unclear`, the speaker's reply
    starts again. A drafter's deltas carry its note and its document, with no tags.
    """

    def __init__(self, session: Session) -> None:
        self._session = session
        self._items: deque[Delta | Event] = deque()
        self._wanted, self._ready = asyncio.Event(), asyncio.Event()
        self._task: asyncio.Task[None] | None = None
        self._blocking: Blocking | None = None
        self._left = False
        session.run.record.listeners.append(self._push)
        session.run.deltas.listeners.append(self._push)
        session.run.controls.pace = self._wanted.wait

    @property
    def transcript(self) -> Transcript:
        """The record so far."""
        events = self._session.run.record.events
        if self._left and events and self._session.run.record.stop is None:
            # `break` cannot wait for an async run to wind up, but its end is settled.
            return Transcript([*events, replace(CANCELLED, seq=len(events), time=events[-1].time)])
        return Transcript(events)

    def __iter__(self) -> Iterator[Delta | Event]:
        try:
            while not self._left:
                if not self._items:
                    self._blocking = self._blocking or Blocking()
                    if not self._blocking.run(self._fill()):
                        return
                yield self._items.popleft()
        except KeyboardInterrupt as error:
            self.__exit__(None, error)
            raise
        finally:
            self.close()

    def __aiter__(self) -> AsyncIterator[Delta | Event]:
        return _Reader(self)

    def interject(self, text: str) -> None:
        """Add a message of the user's, which the drafter answers in the next turn.

        Raises:
            ConfigError: The run has ended.
        """
        if self._left or (self._task and self._session.run.record.stop):
            raise ConfigError("The run has ended. Go on with chat.run(text, resume=transcript).")
        self._session.inbox.send(text)

    def close(self) -> None:
        """End the run, if it has not ended."""
        first, self._left = not self._left, True
        blocking, self._blocking = self._blocking, None
        if blocking:
            blocking.close()
        elif self._task and first:
            with suppress(RuntimeError):  # Its loop is gone.
                self._task.cancel()

    async def aclose(self) -> None:
        """End the run, and wait until it has wound up."""
        self.close()
        if self._task and not self._task.done():
            await asyncio.wait([self._task])

    def __enter__(self) -> Self:
        return self

    def __exit__(self, kind: object, error: BaseException | None, *_: object) -> None:
        self.close()
        if isinstance(error, KeyboardInterrupt):
            error.transcript = self.transcript  # type: ignore[attr-defined]

    async def __aenter__(self) -> Self:
        return self

    async def __aexit__(self, *_: object) -> None:
        await self.aclose()

    def _push(self, item: Delta | Event) -> None:
        self._items.append(item)
        self._wanted.clear()
        self._ready.set()

    def _ended(self, task: asyncio.Task[None]) -> None:
        self._ready.set()
        if not task.cancelled():
            task.exception()  # Seen: a reader who has left need not hear of it.

    async def _fill(self) -> bool:
        """Let the run go on until there is something to read. False at its end."""
        if self._task is None:
            # It waits before each step too, so that a reader can interject before the next pick.
            self._task = asyncio.create_task(self._session.finish(self._wanted.wait))
            self._task.add_done_callback(self._ended)
        while not self._items and not self._task.done():
            self._wanted.set()
            self._ready.clear()
            await self._ready.wait()
        if not self._items:
            self._task.result()
        return bool(self._items)


class _Reader:
    """One `async for`. Unlike a generator, it learns at once that the loop was left."""

    def __init__(self, stream: Stream) -> None:
        self._stream = stream

    def __aiter__(self) -> Self:
        return self

    async def __anext__(self) -> Delta | Event:
        stream = self._stream
        try:
            if not stream._left and await stream._fill():
                return stream._items.popleft()
        except asyncio.CancelledError:
            await stream.aclose()
            raise
        raise StopAsyncIteration

    async def aclose(self) -> None:
        """For `contextlib.aclosing`."""
        await self._stream.aclose()

    def __del__(self) -> None:
        self._stream.close()
