"""The activity: an ordinary session on the log that is in the history, saved as it goes."""

from __future__ import annotations

import asyncio
from collections.abc import Awaitable, Callable, Iterator, Sequence
from dataclasses import replace
from datetime import UTC, datetime
from functools import partial

from temporalio import activity
from temporalio.client import WorkflowUpdateFailedError
from temporalio.exceptions import ApplicationError
from temporalio.service import RPCError

from .._chat import GroupChat
from .._config._agent import Human
from .._core._errors import ConfigError, describe
from .._core._events import Call, Event, Halt, Message, Start, Stop, ToolResult
from .._core._record import Record
from .._engine._controls import CANCELLED
from .._engine._input import Options, RunInput
from .._engine._session import Session
from .._transcript._format import event_from_dict
from .._transcript._transcript import ChatError, Transcript
from ..evaluation._pool import within_share
from ._history import TRANSIENT, History, log
from ._wire import ACTIVITY, HEARTBEAT, MISSED_BEATS, Order, Outcome, version_of
from ._writer import HistoryFull, Writer

# A team, with every model replaced by the one named, if one is.
Team = Callable[[str | None], GroupChat]

APPENDS = 500  # Then a run continues as new. The server allows it 2,000, and a step may need many.
LARGEST_HISTORY = 42_000_000  # Bytes. At 50 MiB the server ends a workflow without warning.
MAX_LOSSES = 5

_TOO_LARGE = Stop(
    "history_size",
    f"the chat takes over {LARGEST_HISTORY / 1e6:.0f} MB of Temporal's history, which is nearly "
    "all that it holds; save the transcript and resume it in one process",
    "limit",
)
_NO_ROOM = Stop(
    "history_size",
    "Temporal's history had no room for the last step, so only its usage was kept; save the "
    "transcript and resume it in one process",
    "limit",
)
_MISSED = Stop(
    "missed", "no worker took this scheduled chat before the next one was due", "cancelled"
)
_LOST = Stop(
    "error",
    f"{MAX_LOSSES} workers in a row were lost at the same point of this chat, so it may be what "
    "brings them down. See their logs, then resume it.",
    "error",
)


class Driver:
    """Drives the chats of one team."""

    def __init__(self, team: Team, deps: object) -> None:
        self._team, self._deps = team, deps

    @activity.defn(name=ACTIVITY)
    async def drive(self) -> Outcome:
        """Take the chat on from wherever its log stands, until it stops or is handed over."""
        try:
            try:
                return await self._attempt(self._go_on)
            except HistoryFull as full:
                return await self._attempt(partial(_end_full, full.unsaved), True)
        except Exception as error:
            if _may_pass(error) or activity.info().attempt < MAX_LOSSES:
                raise
            log.exception("Chat %r cannot be driven.", activity.info().workflow_id)
            # A payload codec does not cover a failure's message, so it quotes nothing.
            why = f"Workers keep failing on this chat with {type(error).__name__}."
            raise ApplicationError(f"{why} See the workers' logs.", non_retryable=True) from None

    async def _attempt(
        self, work: Callable[[History, Writer], Awaitable[str]], last_words: bool = False
    ) -> Outcome:
        """Read the history, and do `work` with a heartbeat and a writer running beside it."""
        info = activity.info()
        history = History(activity.client(), str(info.workflow_id), str(info.workflow_run_id))
        try:
            async with asyncio.TaskGroup() as tasks:
                heart = tasks.create_task(_beat(lambda: info.heartbeat_details))
                await history.read(onward=False)
                writer = Writer(history, last_words)
                heart.cancel()
                heart = tasks.create_task(_beat(writer.calls_under_way))
                writing = tasks.create_task(writer.run())
                status = await work(history, writer)
                heart.cancel()
                writing.cancel()
        except ExceptionGroup as errors:
            raise _first(errors) from None  # The retry policy goes by its type.
        return Outcome(status, history.signals)

    async def _go_on(self, history: History, writer: Writer) -> str:
        events, stop = history.events, history.stop
        if stop and not (history.cancelled and stop.status == "waiting"):
            return stop.status  # An earlier attempt was lost just after it had finished.
        given = history.orders.get(len(events))
        if not given and history.cancelled:
            return await _end(writer, events, CANCELLED)
        if not given and _losses(events) >= MAX_LOSSES:
            return await _end(writer, events, _LOST)
        if not events and await _is_stale(history):
            return await _end(writer, events, _MISSED)
        try:
            session = self._session(history, Order.read(given[1]) if given else None, writer)
        except Exception as error:
            await _end(writer, events, _failed(error))
            return "mistake" if isinstance(error, ConfigError) else "error"
        for text in history.unread:
            session.inbox.send(text)
        async with asyncio.TaskGroup() as tasks:
            listening = tasks.create_task(history.listen(session.inbox.send))
            status = await session.serve()
            listening.cancel()
        # A chat does not continue as new before it has read its messages.
        return "handed_over" if status == "full" and session.inbox.unread else status

    def _session(self, history: History, order: Order | None, writer: Writer) -> _Session:
        job, chat = history.job, self._team(history.job.model)
        if order and order.version and order.version != version_of(chat):
            raise ConfigError(
                f"its team {job.team!r} has other agents, prompts or limits than yours. Restart "
                "the workers on your file or, if it is another team, give the file another name."
            )
        for agent in chat.agents:
            if isinstance(agent, Human) and agent.ask is Human.console:  # Nobody sits at a worker.
                chat = chat.replace_agent(agent.name, ask=None)
        chat = within_share(chat, job.token_budget, job.cost_budget)
        opening = order.opening if order else RunInput()
        options: Options = {
            "draft": opening.draft,
            "review_first": opening.review_first,
            "files": opening.files,
            "answer": opening.answer,
            "resume": Transcript(history.events) if history.events else None,
            "deps": self._deps,
        }
        session = _Session(chat, opening.task, options, history.id, writer)
        session._given.notices = opening.notices  # The client has read the files.
        return session


class _Session(Session):
    def __init__(
        self, chat: GroupChat, task: str | None, options: Options, id: str, writer: Writer
    ) -> None:
        super().__init__(chat, task, options)
        self.run.chat_id, self._writer = id, writer
        self._left = ""  # Why the chat goes on elsewhere.

    async def serve(self) -> str:
        """Run to a stop and save it, or hand the chat over. Returns the outcome's status."""
        work = asyncio.create_task(self._finish())
        try:
            await asyncio.shield(work)
        except asyncio.CancelledError:
            why = activity.cancellation_details()
            wanted = why is not None and why.cancel_requested
            if not wanted:  # This worker is ending or has been replaced; the chat is not.
                self._writer.seal()
            work.cancel()
            await asyncio.wait([work])
            if not wanted:
                raise
        if self._left:
            return self._left
        record, error = self.run.record, None if work.cancelled() else work.result()
        if record.stop and len(record.events) > self.run.first_seq:
            await self._writer.save(record.events)
            status: str = record.stop.status
        else:  # It ended before anything was logged.
            stop = _failed(error.__cause__ or error) if error else CANCELLED
            status = await _end(self._writer, record.events, stop)
        return "mistake" if isinstance(error, ConfigError) else status

    async def _finish(self) -> Exception | None:
        try:
            await self.finish(self._before_step)
        except (ChatError, ConfigError) as error:
            return error
        return None

    async def _before_step(self) -> None:
        if self.run.controls.pace is None:
            self._start_saving()
        else:
            await self._between_steps()
        if self._writer.receipt.cancelled:
            raise Halt(CANCELLED)

    def _start_saving(self) -> None:
        """The opening is saved in one batch or not at all, so no order is half carried out."""
        run = self.run
        for call in [*_lost_calls(run.record.events)]:
            run.record.add(call)
        self._writer.under_way = run.caller.under_way
        run.record.listeners.append(self._offer)
        run.controls.pace = self._pace

    def _offer(self, event: Event) -> None:
        if not isinstance(event, Stop):  # `serve` tells the chat's end from this worker's.
            self._writer.offer(self.run.record.events)

    async def _pace(self) -> None:
        await self._writer.save(self.run.record.events)
        if self._writer.receipt.cancelled:
            raise Halt(CANCELLED, depth=0)

    async def _between_steps(self) -> None:
        receipt = self._writer.receipt
        if receipt.size > LARGEST_HISTORY:
            raise Halt(_TOO_LARGE)
        if receipt.appends >= APPENDS or activity.is_worker_shutdown():
            await self._writer.save(self.run.record.events)
            self._writer.seal()
            self._left = "full" if receipt.appends >= APPENDS else "handed_over"
            # Only this worker's observers see this stop, so that they close what they opened.
            raise Halt(Stop("handed_over", "the chat goes on in another activity", "waiting"))


async def _end_full(unsaved: Sequence[Event], history: History, writer: Writer) -> str:
    """Stop a chat whose `unsaved` events do not fit, with what they cost."""
    calls = (e for e in unsaved[len(history.events) - history.length :] if isinstance(e, Call))
    bills = [replace(call, reply=None, tool_calls=(), carry=None) for call in calls]
    return await _end(writer, history.events, _NO_ROOM, bills)


async def _end(
    writer: Writer, events: Sequence[Event], stop: Stop, bills: Sequence[Call] = ()
) -> str:
    """Stop a chat that no session is running."""
    record = Record(events)
    record.add(replace(record.team, opens=0))  # The time before a Start counts as a pause.
    for event in (*bills, stop):
        record.add(event)
    await writer.save(record.events)
    return stop.status


async def _is_stale(history: History) -> bool:
    if history.job.stale_after is None:
        return False
    began = (await history.handle.describe()).start_time
    return (datetime.now(UTC) - began).total_seconds() > history.job.stale_after


def _lost_calls(events: Sequence[Event]) -> Iterator[Event]:
    """Estimates of the calls that were under way at a lost worker's last heartbeat."""
    for after, data in activity.info().heartbeat_details:
        logged = {(e.agent, e.purpose) for e in events[after:] if isinstance(e, Call)}
        if (data["agent"], data["purpose"]) not in logged:
            yield event_from_dict(data)


def _losses(events: Sequence[Event]) -> int:
    """How many attempts have begun since the chat last got anywhere."""
    count = 0
    for event in reversed(events):
        answered = isinstance(event, Call) and event.reply is not None
        if answered or isinstance(event, Message | ToolResult | Stop):
            break
        count += isinstance(event, Start)
    return count


def _first(error: Exception) -> Exception:
    return _first(error.exceptions[0]) if isinstance(error, ExceptionGroup) else error


def _may_pass(error: Exception) -> bool:
    """Whether the server was away, or another worker got its events in first."""
    if isinstance(error, RPCError):
        return error.status in TRANSIENT
    return isinstance(error, WorkflowUpdateFailedError)


def _failed(error: BaseException) -> Stop:
    return Stop("error", f"On the worker: {describe(error)}", "error")


async def _beat(details: Callable[[], Sequence[object]]) -> None:
    silence = activity.info().heartbeat_timeout
    pause = silence.total_seconds() / MISSED_BEATS if silence else HEARTBEAT
    while True:
        activity.heartbeat(*details())
        # The SDK sends at most one in `HEARTBEAT` seconds, and then the latest that it was given.
        await asyncio.sleep(pause if pause > HEARTBEAT else 1)
