"""Making a run's events durable."""

import asyncio
from collections.abc import Callable, Iterable, Sequence
from dataclasses import replace

from temporalio import activity
from temporalio.client import WorkflowUpdateRPCTimeoutOrCancelledError
from temporalio.service import RPCError

from .._core._events import Call, Event
from ._history import TRANSIENT, History
from ._wire import APPEND, HISTORY_ROOM, Piece, Receipt, batch_pieces


class HistoryFull(Exception):
    """The history has no room for the `unsaved` events. The server would end the workflow."""

    def __init__(self, unsaved: Sequence[Event]) -> None:
        super().__init__("The history is full.")
        self.unsaved = unsaved


class Writer:
    """Appends a log's new events to its workflow, in order, in as few batches as it can.

    Only `run` talks to the server. A timeout or a cancellation of the chat therefore never cuts
    a batch off, and a refusal is not an error that a tool or a strategy could swallow.
    """

    def __init__(self, history: History, last_words: bool = False) -> None:
        """With `last_words`, it may use the room that is kept for a full history's stop."""
        self.receipt = Receipt(history.cancelled, size=history.size)
        self._last_words = last_words
        self.under_way: Iterable[Callable[[], tuple[int, Call]]] = ()
        self._handle = history.handle
        self._attempt_at = activity.info().current_attempt_scheduled_time.timestamp()
        self._events: Sequence[Event] = ()
        self._saved = self._offered = history.length
        self._sealed = False
        self._wanted, self._moved = asyncio.Event(), asyncio.Event()

    def offer(self, events: Sequence[Event]) -> None:
        """Have the log saved soon, as far as it goes now."""
        if not self._sealed:
            self._events, self._offered = events, len(events)
            self._wanted.set()

    async def save(self, events: Sequence[Event]) -> None:
        """Wait until the log is saved as far as it goes now."""
        self.offer(events)
        goal = self._offered
        while self._saved < goal:
            self._moved.clear()
            await self._moved.wait()

    def calls_under_way(self) -> list[object]:
        """For heartbeats: what may be billed, but would be in no log if this worker were lost."""
        estimates = (so_far() for so_far in self.under_way)
        return [(after, call.to_dict()) for after, call in estimates]

    def seal(self) -> None:
        """Take no more: what this worker logs from here on is not part of the chat."""
        self._sealed = True

    async def run(self) -> None:
        """Write until cancelled. Raises if the history is full, or another worker has the chat."""
        while True:
            await self._wanted.wait()
            self._wanted.clear()
            if batch := self._events[self._saved : self._offered]:
                pieces = await asyncio.to_thread(batch_pieces, batch, self._saved)
                size = self.receipt.size + sum(len(data) for _, data in pieces)
                if size > HISTORY_ROOM and not self._last_words:
                    raise HistoryFull(self._events[self._saved :])
                for piece, data in pieces:
                    self.receipt = await self._append(piece, data)
                self._saved += len(batch)
                self._moved.set()

    async def _append(self, piece: Piece, data: bytes) -> Receipt:
        while True:
            try:
                receipt: Receipt = await self._handle.execute_update(
                    APPEND,
                    args=[replace(piece, attempt_at=self._attempt_at), data],
                    id=f"{piece.whole}-{piece.index}",  # So that a second try is not a second copy.
                    result_type=Receipt,
                )
                return receipt
            except WorkflowUpdateRPCTimeoutOrCancelledError as error:
                if isinstance(error.__cause__, asyncio.CancelledError):  # The SDK wraps it.
                    raise error.__cause__ from None
            except RPCError as error:
                if error.status not in TRANSIENT:
                    raise
            await asyncio.sleep(0.5)
