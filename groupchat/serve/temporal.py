"""Served chats on Temporal's workers. The service copies each one's events into its journal."""

import asyncio
from contextlib import aclosing

from .._chat import GroupChat
from .._core._errors import ConfigError
from .._core._events import Stop
from .._core._record import Record
from .._engine._controls import CANCELLED
from .._engine._inbox import count_heard
from ..temporal import Cluster, DurableChat
from ..temporal import _wire as wire
from ..temporal._durable import NoSuchChat, outcome
from ..temporal._history import History
from ._runner import Job
from ._running import log

__all__ = ["OnTemporal"]

_PAUSE = 0.1  # Seconds between looks at a chat's inbox.


class OnTemporal:
    """A `Runner` whose chats go on while the server is down. Chat `ID` is `served-ID` there.

    Args:
        model: Replaces every model that the workers' team files name.

    Example:
        ```python
        cluster = await Cluster.connect("localhost:7233")
        service = Service("review.yaml", "chats", runner=OnTemporal(cluster))
        ```
    """

    def __init__(self, cluster: Cluster, model: str | None = None) -> None:
        self._cluster, self._model = cluster, model

    def check(self, chat: GroupChat) -> None:
        """The models and keys are the workers', so there is nothing to check here."""

    async def run(self, job: Job) -> None:
        """See `Runner`."""
        earlier = job.options.get("resume")
        durable, have = self._cluster.chat(f"served-{job.id}"), earlier.events if earlier else ()
        sender = _Sender(durable, job, count_heard(have))
        while True:
            try:
                if not await self._order(durable, job, len(have), sender):
                    job.emit(Record(have).add(CANCELLED))
                    return
                if job.cancel.is_set():  # Before reading, or a waiting chat would seem settled.
                    await durable.cancel()
                history, _ = await durable._read()
                break
            except ConnectionError as error:
                log.warning("%s. Waiting for it.", error)
                await asyncio.sleep(2)
        sending = asyncio.create_task(sender.run())
        try:
            await _copy(durable, history, job, len(have))
        finally:
            sending.cancel()

    async def _order(self, durable: DurableChat, job: Job, have: int, sender: "_Sender") -> bool:
        """Ask for the run, unless that was done before. False if it was cancelled unstarted."""
        try:
            history, _ = await durable._read()
        except NoSuchChat:
            history = None
        if history is None or (history.never_began and history.closed) or not have:
            if job.cancel.is_set() and (history is None or history.closed):
                return bool(history and not history.never_began)
            if history is None or history.never_began or not history.events:
                await self._start(durable, job)
        elif len(history.events) < have:
            raise ConfigError("This chat has since run without Temporal. Serve it without.")
        elif len(history.events) == have and (history.settled or history.stop):
            await sender.send()
            if history.closed or not job.cancel.is_set():
                await durable._go_on(job.task, job.options, said=job.inbox.unread)
        return True

    async def _start(self, durable: DurableChat, job: Job) -> None:
        team = job.team  # Workers name a team after its file, so a trial's two are two teams.
        name, version = team.path.stem if team.path else team.name, wire.version_of(team.chat)
        wanted = wire.Job(name, model=self._model)
        await self._cluster._start(wanted, job.task, job.options, durable.id, version)


class _Sender:
    """Passes on the user's messages and cancel.

    Temporal may have some of the messages from before a restart. They are told by their count.
    """

    def __init__(self, durable: DurableChat, job: Job, heard: int) -> None:
        self._durable, self._job, self._heard = durable, job, heard

    async def run(self) -> None:
        sent, cancelled = 0, False
        while True:
            try:
                if self._job.cancel.is_set() and not cancelled:
                    await self._durable.cancel()
                    cancelled = True
                if (count := len(self._job.inbox.unread)) > sent:
                    await self.send()
                    sent = count
            except (ConnectionError, ConfigError) as error:
                log.warning("Chat %s was not reached: %s", self._job.id, error)
                await asyncio.sleep(10)
            await asyncio.sleep(_PAUSE)

    async def send(self) -> None:
        if texts := self._job.inbox.unread:
            history, _ = await self._durable._read()
            known = count_heard(history.events) + len(history.unread) - self._heard
            for text in texts[known:]:
                await self._durable._say(history, text)


async def _copy(durable: DurableChat, history: History, job: Job, have: int) -> None:
    stopped = False
    async with aclosing(durable._follow(history)) as events:
        async for event in events:
            if event.seq >= have:
                job.emit(event)
                stopped = isinstance(event, Stop)
    if not stopped:
        outcome(history)  # It raises the reason.
