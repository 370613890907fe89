"""One chat on Temporal, as its clients see it."""

import asyncio
import os
from collections.abc import AsyncGenerator, Iterator, Sequence
from contextlib import aclosing, contextmanager, suppress
from dataclasses import replace

from temporalio.api.enums.v1 import PendingActivityState, PendingWorkflowTaskState
from temporalio.client import Client, WorkflowExecutionDescription
from temporalio.common import WorkflowIDReusePolicy
from temporalio.exceptions import WorkflowAlreadyStartedError
from temporalio.service import RPCError, RPCStatusCode

from .._core._checks import require_text
from .._core._errors import ConfigError
from .._core._events import Answer, Event
from .._core._model import File
from .._engine._input import Options, RunInput
from .._transcript._transcript import ChatError, Transcript
from ._history import TRANSIENT, History, log
from ._wire import HISTORY_ROOM, ORDER, SAY, WORKFLOW, Job, Order, Piece, message_piece

Files = Sequence[str | os.PathLike[str] | File]


class NoSuchChat(ConfigError):
    """The server has no chat with this id."""


class DurableChat:
    """A chat on Temporal, from `Cluster.start` or `Cluster.chat`. It holds nothing but the id.

    No method needs a worker to be running, though `follow` and `result` wait for one. Each
    raises `ConfigError` if the server has no such chat.
    """

    def __init__(self, client: Client, id: str) -> None:
        self._client, self.id = client, checked_id(id)

    async def transcript(self) -> Transcript:
        """The record so far. Its `stop` is `None` while the chat is under way."""
        history, _ = await self._read()
        return Transcript(history.events)

    async def follow(self) -> AsyncGenerator[Event, None]:
        """Every event from the first, as it becomes durable, until the chat ends or waits.

        Leaving the loop does not end the chat. While there is no worker, or the server is down,
        it logs a warning and waits.
        """
        history, _ = await self._read()
        async with aclosing(self._follow(history)) as events:
            async for event in events:
                yield event

    async def result(self) -> Transcript:
        """Wait until the chat ends or waits for someone, as `GroupChat.arun` does.

        Raises:
            ConfigError: A mistake in set-up on the worker. No model has been called.
            ChatError: The chat failed. It has a `transcript`, and `resume` goes on from there.
        """
        history, _ = await self._read()
        async for _event in self._follow(history):
            pass
        return outcome(history)

    async def answer(self, answer: str | Answer) -> None:
        """Give a waiting chat what it asked for. It is durable when this returns.

        Raises:
            ConfigError: The chat is not waiting, `answer.to` is not its question, or someone
                else answered first.
        """
        await self._go_on(None, {"answer": answer})

    async def interject(self, text: str) -> None:
        """Add the user's message, as an `Inbox` does. It is durable when this returns.

        It enters the log once, before the next turn. If the chat waits, or stops just then, it
        stays in `unread` until the chat is answered or resumed.

        Raises:
            ConfigError: The chat has ended.

        Example:
            ```python
            await cluster.chat("notice-7").interject("Mention the price too.")
            ```
        """
        require_text("A message to a running chat", text)
        history, _ = await self._read()
        if not await self._say(history, text):
            raise ConfigError(f"Chat {self.id!r} has ended. Give the message to resume() instead.")

    async def unread(self) -> tuple[str, ...]:
        """The messages from `interject` that are not in the log yet."""
        history, _ = await self._read()
        return tuple(history.unread)

    async def resume(
        self,
        task: str | None = None,
        *,
        draft: str | os.PathLike[str] | None = None,
        review_first: bool = False,
        files: Files = (),
    ) -> None:
        """Go on with a chat that has stopped, under the same id, as `run(resume=...)` does.

        With a `task` it starts a new run on the same history and draft.

        Raises:
            ConfigError: The chat is under way.
        """
        await self._go_on(task, {"draft": draft, "review_first": review_first, "files": files})

    async def cancel(self) -> None:
        """Have the chat stop as `cancelled`. One that has ended stays as it is."""
        with explained(self._client):
            about = await self._describe()
            await self._client.get_workflow_handle(self.id).cancel()
            # While a worker has a task, the server keeps the request out of the history. Until it
            # is there, a chat that waits would still read as settled.
            history = History(self._client, self.id, about.run_id)
            await history.read()
            await history.wait_until(lambda: history.cancelled or history.closed)

    def __repr__(self) -> str:
        return f"<DurableChat {self.id!r}>"

    async def _describe(self) -> WorkflowExecutionDescription:
        try:
            about = await self._client.get_workflow_handle(self.id).describe()
        except RPCError as error:
            if error.status != RPCStatusCode.NOT_FOUND:
                raise
            raise NoSuchChat(
                f"There is no chat {self.id!r} in namespace {self._client.namespace!r}. Check the "
                "id; a chat that has ended is kept only for the namespace's retention period."
            ) from None
        if about.workflow_type != WORKFLOW:
            raise ConfigError(f"{self.id!r} is a {about.workflow_type!r} workflow, not a chat.")
        return about

    async def _read(self) -> tuple[History, str]:
        """The chat so far, and its task queue."""
        with explained(self._client):
            about = await self._describe()
            history = History(self._client, self.id, about.run_id)
            await history.read()
        return history, about.task_queue

    async def _say(self, history: History, text: str) -> bool:
        """Send a message, unless the chat has ended."""
        if history.closed or (history.stop and history.stop.status != "waiting"):
            return False
        piece = message_piece(text, len(history.events))
        _require_room(history, [piece])
        with explained(self._client):
            try:
                await self._client.get_workflow_handle(self.id).signal(SAY, args=piece)
            except RPCError as error:
                if error.status != RPCStatusCode.NOT_FOUND:
                    raise
                return False
        return True

    async def _follow(self, history: History) -> AsyncGenerator[Event, None]:
        told, warner = 0, asyncio.create_task(self._warn_if_unserved(history))
        try:
            with explained(self._client):
                async with aclosing(history.watch()) as changes:
                    async for _ in changes:
                        for event in () if history.never_began else history.events[told:]:
                            yield event
                        told = len(history.events)
                        if history.settled:
                            return
        finally:
            warner.cancel()

    async def _warn_if_unserved(self, history: History) -> None:
        """Say so when the same task is waiting for a worker at two looks in a row."""
        pause, before, said = 1.5, None, False
        while True:
            length = len(history.events)
            await asyncio.sleep(pause)
            pause = min(pause * 1.2, 10)
            if len(history.events) > length:
                before, said = None, False
                continue
            with suppress(RPCError):
                about = await history.handle.describe()
                now = _unclaimed(about)
                if now and now == before and not said:
                    said = True
                    log.warning(
                        "No worker has taken team %r (task queue %r, namespace %r): none is "
                        "running, or all are busy. Waiting for one.",
                        *(history.job.team, about.task_queue, self._client.namespace),
                    )
                before = now

    async def _go_on(
        self,
        task: str | None,
        options: Options,
        version: str = "",
        model: str | None = None,
        said: Sequence[str] | None = None,
    ) -> None:
        """Answer or resume. For a chat that has ended, `said` replaces its unread messages."""
        history, queue = await self._read()
        if history.stop and history.stop.status != "waiting":
            async for _event in self._follow(history):  # Its workflow is about to close.
                pass
        so_far = Transcript(history.events)
        if options.get("answer") is not None and not (history.settled and so_far.pending):
            state = f"has stopped as {history.stop.status}" if history.stop else "is under way"
            raise ConfigError(f"Chat {self.id!r} is not waiting for an answer: it {state}.")
        if not history.settled:
            raise ConfigError(f"Chat {self.id!r} is under way. Wait for it to stop, or cancel it.")
        opening, at = RunInput.of(task, {**options, "resume": so_far}), len(history.events)
        first = ConfigError(f"Someone else has just answered, resumed or ended chat {self.id!r}.")

        if history.closed:
            job = replace(history.job, length=at, previous="", model=model or history.job.model)
            unread = history.unread if said is None else said
            pieces = Order(opening, history.events, version, unread).pieces(at)
            if not await self._launch(job, pieces, queue, again=True):
                raise first
            return
        if model not in (None, history.job.model):
            raise ConfigError(f"Chat {self.id!r} keeps its model while it waits. Give none.")
        pieces = Order(opening, version=version).pieces(at)
        _require_room(history, pieces)
        with explained(self._client):
            await self._send(pieces, history.handle.run_id)
            # The history puts orders in sequence, and only the first for a question counts.
            await history.wait_until(lambda: at in history.orders or len(history.events) > at)
        if at not in history.orders or history.orders[at][0] != pieces[0][0].whole:
            raise first

    async def _start(self, job: Job, order: Order, queue: str) -> None:
        pieces = order.pieces(job.length)
        if await self._launch(job, pieces, queue, again=False):
            return
        history, _ = await self._read()
        if history.never_began and history.closed:  # The corrected command will want this id.
            await self._launch(job, pieces, queue, again=True)
        elif history.job.request != job.request:
            raise ConfigError(
                f"The id {self.id!r} belongs to a chat with another team, task or model. "
                "Give another id."
            )
        elif not (history.orders or history.events or history.closed):
            with explained(self._client):  # Whoever started it was cut off, or is still sending.
                await self._send(pieces, history.handle.run_id)

    async def _launch(
        self, job: Job, pieces: list[tuple[Piece, bytes]], queue: str, again: bool
    ) -> bool:
        """Start a workflow run, unless the id is taken: by any run or, if `again`, an open one."""
        reuse = WorkflowIDReusePolicy
        with explained(self._client):
            try:
                started = await self._client.start_workflow(
                    WORKFLOW,
                    args=[job, *pieces[0]],
                    id=self.id,
                    task_queue=queue,
                    id_reuse_policy=reuse.ALLOW_DUPLICATE if again else reuse.REJECT_DUPLICATE,
                )
            except WorkflowAlreadyStartedError:
                return False
            await self._send(pieces[1:], started.result_run_id)
        return True

    async def _send(self, pieces: list[tuple[Piece, bytes]], run_id: str | None) -> None:
        handle = self._client.get_workflow_handle(self.id, run_id=run_id)
        try:
            for piece in pieces:
                await handle.signal(ORDER, args=piece)
        except RPCError as error:
            if error.status != RPCStatusCode.NOT_FOUND:  # If it has closed, its history says why.
                raise


def outcome(history: History) -> Transcript:
    """A settled chat's transcript, or its failure."""
    transcript, stop = Transcript(history.events), history.stop
    if stop and stop.status != "error" and not (history.closed and stop.status == "waiting"):
        return transcript
    if history.never_began:
        transcript = Transcript()
    kind, message = history.failure
    if stop and stop.status == "error":
        message = stop.detail
    message = message or f"Chat {history.id!r} was {history.closed} on the Temporal server."
    failure: Exception = ConfigError(message)
    if kind != "ConfigError":
        kept = "The finished turns are in error.transcript; call resume() to go on."
        failure = ChatError(f"{message}\n{kept}")
    failure.transcript = transcript  # type: ignore[attr-defined]
    raise failure


def _require_room(history: History, pieces: list[tuple[Piece, bytes]]) -> None:
    """An answer is stored three times: as it is sent, as an `Answer`, and as a turn."""
    size, room = sum(len(data) for _, data in pieces), (HISTORY_ROOM - history.size) // 3
    if size > room:
        raise ConfigError(
            f"This takes {size / 1e6:.1f} MB compressed, and the history of chat {history.id!r} "
            f"has room for {max(room, 0) / 1e6:.1f} MB. The chat still waits. Send less, or save "
            "its transcript and resume it in one process."
        )


def checked_id(id: str) -> str:
    """Refuse what cannot be a workflow's id."""
    if not isinstance(id, str) or not id.strip() or not id.isprintable() or len(id) > 200:
        raise ConfigError(f"The id is {id!r:.80}. Give up to 200 characters of text.")
    return id


@contextmanager
def explained(client: Client) -> Iterator[None]:
    """Turn a failed request into an error that names the server."""
    try:
        yield
    except RPCError as error:
        where = f"The Temporal server at {client.service_client.config.target_host}"
        if error.status in TRANSIENT:
            raise ConnectionError(f"{where} does not answer: {error.message}") from error
        raise ConfigError(f"{where} refused the request: {error.message}") from error


def _unclaimed(about: WorkflowExecutionDescription) -> list[int]:
    """When each task that no worker has yet was scheduled."""
    raw = about.raw_description
    times = [
        pending.scheduled_time
        for pending in raw.pending_activities
        if pending.state == PendingActivityState.PENDING_ACTIVITY_STATE_SCHEDULED
    ]
    task = raw.pending_workflow_task
    if task.state == PendingWorkflowTaskState.PENDING_WORKFLOW_TASK_STATE_SCHEDULED:
        times.append(task.scheduled_time)
    return [time.ToNanoseconds() for time in times]
