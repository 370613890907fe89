"""Reading a chat from its workflow's history. This needs the server, and no worker."""

import asyncio
import logging
from collections.abc import AsyncGenerator, Callable, Sequence
from contextlib import aclosing
from typing import Any

from temporalio.api.common.v1 import Payload
from temporalio.api.history.v1 import HistoryEvent
from temporalio.client import Client, WorkflowHandle
from temporalio.converter import WorkflowSerializationContext
from temporalio.service import RPCError, RPCStatusCode

from .._core._events import Event, Start, Stop
from .._engine._inbox import count_heard
from ._wire import ORDER, SAY, Job, Order, Piece, read_batch, read_message

log = logging.getLogger("groupchat.temporal")

# The server is restarting, or busy.
TRANSIENT = frozenset(
    RPCStatusCode[name]
    for name in (
        *("UNAVAILABLE", "UNKNOWN", "INTERNAL", "ABORTED"),
        *("CANCELLED", "DEADLINE_EXCEEDED", "RESOURCE_EXHAUSTED"),
    )
)


class History:
    """One chat as its history tells it, from run `run_id` on.

    Attributes:
        length: How many of `events` this run holds itself. A continued run starts with none.
        orders: By the log length that it is for, the first whole order and its `Piece.whole`.
        signals: How many messages have been sent to this run.
        size: About how many bytes this run's history has.
        closed: How the workflow ended, as Temporal names it; empty while it is open.
        failure: The type and message of a workflow's failure.
    """

    job: Job

    def __init__(self, client: Client, id: str, run_id: str) -> None:
        self._client, self.id = client, id
        self._converter = client.data_converter.with_context(
            WorkflowSerializationContext(client.namespace, id)
        )
        self.events: list[Event] = []
        self.orders: dict[int, tuple[str, bytes]] = {}
        self.cancelled = False
        self.closed = ""
        self.failure = ("", "")
        self._enter(run_id)

    def _enter(self, run_id: str) -> None:
        self.handle: WorkflowHandle[Any, Any] = self._client.get_workflow_handle(
            self.id, run_id=run_id
        )
        self.length = self.size = self.signals = self._seen = self._measured = 0
        self._said: list[str] = []
        self._repeating = False  # The batches that a reset has brought are not all taken yet.
        self._admitted: dict[str, Sequence[Payload]] = {}
        self._parts: dict[str, dict[int, bytes]] = {}

    @property
    def stop(self) -> Stop | None:
        """The stop that ends the log, unless an order to go on has come since."""
        last = self.events[-1] if self.events else None
        return last if isinstance(last, Stop) and len(self.events) not in self.orders else None

    @property
    def never_began(self) -> bool:
        """Whether it stopped before a worker could log its team or its task."""
        first = self.events[0] if self.events else None
        return isinstance(first, Start) and not first.agents

    @property
    def settled(self) -> bool:
        """Whether nothing more will happen until someone asks for it."""
        waiting = self.stop is not None and self.stop.status == "waiting"
        return bool(self.closed) or (waiting and not (self.cancelled or self._repeating))

    @property
    def unread(self) -> list[str]:
        """The user's messages that are not in the log yet."""
        return self._said[count_heard(self.events[self.job.length or self.job.carried :]) :]

    async def listen(self, hear: Callable[[str], None]) -> None:
        """After `read`: pass on each new message, and take in nothing else."""
        while True:
            try:
                async for event in self.handle.fetch_history_events(wait_new_event=True):
                    name = event.workflow_execution_signaled_event_attributes.signal_name
                    if name == SAY and await self._take(event):
                        hear(self._said[-1])
                return
            except RPCError as error:
                if error.status not in TRANSIENT:
                    raise
                await asyncio.sleep(1)

    async def read(self, onward: bool = True) -> None:
        """Catch up with the server; with `onward`, through the runs that continue this one."""
        handle = None
        while handle is not self.handle:
            handle = self.handle
            async for event in handle.fetch_history_events():
                if onward or _kind(event) != "continued_as_new":
                    await self._take(event)
        if self.job.previous and not self.events:
            before = History(self._client, self.id, self.job.previous)
            await before.read(onward=False)
            self.events = before.events

    async def watch(self) -> AsyncGenerator[None, None]:
        """After `read`: yield now and after each change, until the workflow closes."""
        yield
        lost = False
        while not self.closed:
            try:
                async for event in self.handle.fetch_history_events(wait_new_event=True):
                    lost = False
                    if await self._take(event):
                        yield
            except RPCError as error:
                if error.status not in TRANSIENT:
                    raise
                if not lost:
                    log.warning("The Temporal server does not answer. Waiting for it.")
                lost = True
                await asyncio.sleep(1)

    async def wait_until(self, condition: Callable[[], object]) -> None:
        """After `read`: take changes until `condition` holds, or the workflow closes."""
        async with aclosing(self.watch()) as changes:
            async for _ in changes:
                if condition():
                    return

    async def _take(self, event: HistoryEvent) -> bool:
        """Fold in `event`, if it is new and about the chat."""
        if event.event_id <= self._seen:
            return False
        if event.event_id > self._measured:
            self.size, self._measured = self.size + event.ByteSize(), event.event_id
        match kind := _kind(event):
            case "started":
                started = event.workflow_execution_started_event_attributes
                self.job, piece, data = await self._decode(started.input.payloads, Job)
                self.length = self.job.length
                if piece:
                    self._order(piece, data)
            case "signaled":
                await self._signal(event)
            case "update_admitted" | "update_accepted":
                await self._update(event)
            case "cancel_requested":
                self.cancelled = True
            case "continued_as_new":
                continued = event.workflow_execution_continued_as_new_event_attributes
                self._enter(continued.new_execution_run_id)
                return True
            case "failed":
                failure = event.workflow_execution_failed_event_attributes.failure
                cause = failure.cause if failure.HasField("cause") else failure
                self.closed = kind
                self.failure = (cause.application_failure_info.type, cause.message)
            case "completed" | "canceled" | "terminated" | "timed_out":
                self.closed = kind.replace("_", " ")
            case _:
                # Not counted as seen: the server may show a workflow task that it later drops,
                # and give its number to another event.
                return False
        self._seen = event.event_id
        return True

    async def _signal(self, event: HistoryEvent) -> None:
        signal = event.workflow_execution_signaled_event_attributes
        if signal.signal_name == ORDER:
            self._order(*await self._decode(signal.input.payloads))
        elif signal.signal_name == SAY:
            _, data = await self._decode(signal.input.payloads)
            self._said.append(read_message(data))
            self.signals += 1

    async def _update(self, event: HistoryEvent) -> None:
        """Every update is a piece of a batch. One that a reset repeats is admitted first."""
        if _kind(event) == "update_admitted":
            request = event.workflow_execution_update_admitted_event_attributes.request
            self._admitted[request.meta.update_id] = request.input.args.payloads
            self._repeating = True
            return
        update = event.workflow_execution_update_accepted_event_attributes
        admitted = self._admitted.pop(update.protocol_instance_id, ())
        piece, data = await self._decode(update.accepted_request.input.args.payloads or admitted)
        self._repeating = bool(admitted and self._admitted)
        if (whole := self._join(piece, data)) is not None:
            self.events[piece.at :] = read_batch(whole)
            self.length = len(self.events)

    def _order(self, piece: Piece, data: bytes) -> None:
        whole = self._join(piece, data)
        if whole is not None and piece.at == self.length and piece.at not in self.orders:
            self.orders[piece.at] = (piece.whole, whole)
            if self.length and not self.events:
                order = Order.read(whole)
                self.events, self._said = list(order.events), [*order.said, *self._said]

    def _join(self, piece: Piece, data: bytes) -> bytes | None:
        self._parts.setdefault(piece.whole, {})[piece.index] = data
        return b"".join(self._parts.pop(piece.whole).values()) if piece.last else None

    async def _decode(self, payloads: Sequence[Payload], *before: type) -> list[Any]:
        types: list[Any] = [*before, Piece | None, bytes]
        return await self._converter.decode(list(payloads), types)


def _kind(event: HistoryEvent) -> str:
    name = str(event.WhichOneof("attributes"))
    return name.removeprefix("workflow_execution_").removesuffix("_event_attributes")
