"""What clients can do with served teams. It knows no HTTP; the page and the protocols call it."""

import asyncio
import hashlib
import os
import re
import time
from collections.abc import AsyncGenerator, Sequence
from contextlib import ExitStack
from dataclasses import replace
from typing import Self

from .._core._checks import require_int, require_text, require_type
from .._core._errors import ConfigError
from .._core._events import Answer, Delta, Event
from .._core._model import File
from .._core._output_files import lock
from .._core._record import Record
from .._engine._input import Options, RunInput
from ._chat import Chat
from ._errors import Busy, Conflict, TooLarge
from ._folder import Feedback, Folder, Notes, Order
from ._index import Index
from ._runner import InProcess, Runner
from ._running import Running, again, log
from ._teams import Given, Teams, Versions

CARRY_ON = "Carry on with the task from where you stopped."
MAX_UNREAD = 20


class Service:
    """Teams, and their chats in a folder. Use it with `async with`, on one event loop.

    What a method has accepted is on disk when it returns, and a chat that was running goes on
    when the folder is next opened. A request with a `key` that was seen before is not done again.

    Args:
        teams: A team file, a `GroupChat` or a `Trial`; a list of those; or a mapping from names.
        model: Replaces every model that the team files name.
        max_chats: How many may run at once. One more is refused as `Busy`.
        max_upload: The most bytes of text and files in one request.
        runner: Where chats run; by default in this process.

    Examples:
        ```python
        async with Service("review.yaml", "chats") as service:
            id = await service.start("review", "Announce the backup service.")
            print((await service.result(id)).transcript.output)
        ```
    """

    index: Index

    def __init__(
        self,
        teams: Given,
        folder: str | os.PathLike[str] = "chats",
        *,
        model: str | None = None,
        max_chats: int = 20,
        max_upload: int = 20 * 2**20,
        runner: Runner | None = None,
    ) -> None:
        require_int("max_chats", max_chats)
        require_int("max_upload", max_upload)
        self.max_chats, self.max_upload = max_chats, max_upload
        self.folder, self._runner = Folder(folder), runner or InProcess()
        self.teams = Teams(teams, Versions(self.folder.own / "teams", model, self._runner.check))
        self._running: dict[str, Running] = {}
        self._open: ExitStack | None = None

    async def __aenter__(self) -> Self:
        with ExitStack() as stack:
            if not lock(stack.enter_context((self.folder.own / "lock").open("ab"))):
                raise ConfigError(f"{self.folder.path} is being served already. Give another.")
            self.index = Index(self.folder.own / "index.sqlite")
            stack.callback(self.index.close)
            self._slots = asyncio.Semaphore(self.max_chats)
            for chat in await asyncio.to_thread(self.index.catch_up, self.folder):
                self._launch(chat)
            self._open = stack.pop_all()
        return self

    async def __aexit__(self, *_: object) -> None:
        stack, self._open = self._open, None
        tasks = [running.task for running in self._running.values()]
        for running in self._running.values():
            running.leaving = True
            running.task.cancel()
        with stack or ExitStack():
            await asyncio.gather(*tasks, return_exceptions=True)
            while self._running:  # Those whose tasks had not begun.
                self._running.popitem()[1].chat._tell()

    async def start(
        self,
        team: str,
        task: str,
        *,
        draft: str | File | None = None,
        files: Sequence[File] = (),
        review_first: bool = False,
        key: str | None = None,
    ) -> str:
        """Start a chat, and return its id. A `draft` is text or a file's bytes, never a path."""
        version, task = self.teams[team].for_new_chat(), self._text("The task", task)
        if isinstance(draft, str):
            draft = File("document.md", "text/markdown", self._text("The draft", draft).encode())
        draft, files = None if draft is None else _named(draft), [*map(_named, files)]
        self._fit(len(task) + sum(len(file.data) for file in (draft, *files) if file))
        options = Options(draft=draft, files=files, review_first=review_first)
        if draft or files or review_first:
            await asyncio.to_thread(RunInput.of, task, options)
        id = hashlib.sha256(ascii(key).encode() if key else os.urandom(16)).hexdigest()[:16]
        if not (self.folder.journal(id).exists() and self.folder.notes(id).team):
            self._require_room()
            original = self.folder.keep(draft) if draft else None
            kept = tuple(map(self.folder.keep, files))
            chat = Chat(id, Notes(team, version.id, time.time(), original=original), Record())
            self.folder.journal(id).touch(mode=0o600)
            self._order(chat, Order(0, task, original, kept, review_first))
        return id

    def chat(self, id: str) -> Chat:
        """A chat as it stands."""
        return self._running[id].chat if id in self._running else Chat._read(self.folder, id)

    async def watch(self, id: str, start: int = 0) -> AsyncGenerator[Event | Delta, None]:
        """The events from number `start`, and replies as they are written, until it ends or waits.

        Leaving the loop does not end the chat. Nothing is queued for a slow reader.
        """
        chat, sent = self.chat(id), dict[str, tuple[list[str], int]]()
        while True:
            changes, start = chat.changes, max(0, start)
            new: list[Event | Delta] = [*chat.record.events[start:]]
            start += len(new)
            for speaker, pieces in chat.writing.items():
                known, count = sent.get(speaker, (pieces, 0))
                if text := "".join(pieces[count if known is pieces else 0 :]):
                    new.append(Delta(speaker, text))
                sent[speaker] = pieces, len(pieces)
            for item in new:
                yield item
            if chat.changes == changes and not self._is_running(chat):
                return
            await chat.changed(changes)

    async def result(self, id: str) -> Chat:
        """The chat, once it has ended or waits for a person."""
        chat = self.chat(id)
        while self._is_running(chat):
            await chat.changed(chat.changes)
        return chat

    async def say(self, id: str, text: str, *, key: str | None = None) -> None:
        """Add the user's message: before the next turn or, if the chat has ended, as a new run."""
        chat, text = self.chat(id), self._text("The message", text)
        if _seen(chat.notes, key):
            return
        if len(chat.unread) >= MAX_UNREAD and chat.state in ("running", "waiting"):
            raise Busy(f"{MAX_UNREAD} messages are unread. Wait until the team has read them.")
        _remember(chat.notes, key)
        if chat.state in ("running", "waiting"):
            chat.notes.said.append(text)
            self._store(chat)
            if id in self._running:
                self._running[id].inbox.send(text)
            return
        order = again(chat.notes.order, chat.record)
        chat.notes.said.append(text)
        if order.task is None:  # Earlier messages that were never read come first.
            chat.notes.said, chat.notes.order = chat.unread, None
            order = Order(order.at, chat.notes.said.pop(0))
        self._order(chat, order)

    async def answer(self, id: str, answer: str | Answer, *, key: str | None = None) -> None:
        """Take a person's turn in a waiting chat, or say yes or no to its tool."""
        chat, given = self.chat(id), Answer(answer) if isinstance(answer, str) else answer
        if _seen(chat.notes, key):
            return
        pending = chat.stop.pending if chat.stop else None
        if pending is None or given.to not in (None, pending.id):
            raise Conflict("The chat is not waiting for this answer. Someone may have given one.")
        if given.text or given.approve is None:
            given = replace(given, text=self._text("The answer", given.text))
        _remember(chat.notes, key)
        self._order(chat, Order(len(chat.record.events), answer=replace(given, to=pending.id)))

    async def cancel(self, id: str) -> None:
        """Stop a chat that runs or waits. One that has ended stays as it is."""
        chat = self.chat(id)
        if chat.state == "waiting":
            self._order(chat, Order(len(chat.record.events), cancelled=True))
        elif id in self._running and chat.notes.order:
            chat.notes.order.cancelled = True
            self._store(chat)
            self._running[id].cancel.set()

    async def carry_on(self, id: str, *, key: str | None = None) -> None:
        """Go on after a failure or a cancel or, with the team's limits anew, after a limit."""
        chat = self.chat(id)
        if _seen(chat.notes, key):
            return
        if chat.state not in ("limit", "error", "cancelled"):
            raise Conflict(f"The chat is {chat.state}, so there is nothing to carry on.")
        _remember(chat.notes, key)
        order = again(chat.notes.order, chat.record)
        self._order(chat, replace(order, task=CARRY_ON) if chat.state == "limit" else order)

    async def rate(self, id: str, good: bool | None, comment: str = "") -> None:
        """Mark a result good or bad. `None` takes the mark away."""
        chat, comment = self.chat(id), comment.strip() and self._text("The comment", comment)
        chat.notes.feedback = None if good is None else Feedback(good, comment)
        self._store(chat)

    def _is_running(self, chat: Chat) -> bool:
        if chat.state == "running" and self._open is None:
            raise Busy("The server is stopping. The chat goes on when it is started again.")
        return chat.id in self._running and self._running[chat.id].chat is chat

    def _text(self, what: str, text: str) -> str:
        require_text(what, text)
        self._fit(len(data := text.encode(errors="replace")))
        return data.decode()

    def _fit(self, size: int) -> None:
        if size > self.max_upload:
            raise TooLarge(f"That is {size:,} bytes, and {self.max_upload:,} is the most.")

    def _require_room(self) -> None:
        if self._open is None:
            raise Busy("The service is not open. Try again when it has started.")
        if len(self._running) >= self.max_chats:
            raise Busy(f"No more than {self.max_chats} chats run at once. Try again in a moment.")

    def _order(self, chat: Chat, order: Order) -> None:
        if chat.notes.team not in self.teams:
            raise Conflict("This chat's team is not served here, so it can only be read.")
        if not order.cancelled:
            self._require_room()
        chat.notes.said, chat.notes.order = chat.unread, order
        self._store(chat)
        self._launch(chat)

    def _store(self, chat: Chat) -> None:
        self.folder.write(chat.id, chat.notes)
        self._list(chat)
        chat._tell()

    def _list(self, chat: Chat) -> None:
        self.index.put(chat, self.folder.stamp(chat.id))

    def _launch(self, chat: Chat) -> None:
        running = self._running[chat.id] = Running(chat, self.folder, self._list)
        running.task = asyncio.create_task(self._drive(running))

    async def _drive(self, running: Running) -> None:
        chat = running.chat
        try:
            async with self._slots:
                await running.finish(self._runner, self.teams)
            self._list(chat)
        except Exception:
            log.exception("Chat %s could not be stored. It goes on after a restart.", chat.id)
        finally:
            del self._running[chat.id]
            chat._tell()


def _named(file: File) -> File:
    """A client's file, with no folder in its name."""
    require_type("A file", file, File, "a File with its bytes")
    name = re.split(r"[/\\]", file.name.encode(errors="replace").decode())[-1]
    return replace(file, name="".join(filter(str.isprintable, name))[-200:] or "file")


def _seen(notes: Notes, key: str | None) -> bool:
    return key is not None and ascii(key)[:100] in notes.keys


def _remember(notes: Notes, key: str | None) -> None:
    if key:
        notes.keys = [*notes.keys[-MAX_UNREAD:], ascii(key)[:100]]
