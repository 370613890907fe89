"""The chat of one section: from the folder if it is there, and else within the one budget."""

import asyncio
import os
from collections import defaultdict
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace
from functools import partial

from .._chat import GroupChat
from .._core._errors import ConfigError, TooLong
from .._core._model import File
from .._documents._text import TextDocument
from .._transcript._transcript import ChatError, Transcript
from ..evaluation._fingerprint import fingerprint
from ..evaluation._keys import Key
from ..evaluation._pool import Pool
from ..evaluation._replay import Replay
from ..evaluation._runs import Attempt, Runs
from ..evaluation._scoring import is_final
from ..evaluation._store import Store
from ..evaluation._tasks import Task

TOO_LONG = "too_long"  # The reason of a stop. It is kept, so that a server refuses only once.


class Chats:
    """Makes the runs of one review. With `fresh`, those of earlier reviews are discarded."""

    def __init__(
        self, readers: GroupChat, fixers: GroupChat | None, store: Store, pool: Pool, fresh: bool
    ) -> None:
        self._store, self._runs, self._fresh = store, Runs(store, pool), fresh
        # Taken now, before a run can change what the team's functions hold.
        self._readers = fingerprint(readers if store.folder else "readers")
        self._fixers = fingerprint(fixers if store.folder else "fixers")
        self._fixing = fixers
        self._locks = defaultdict[Key, asyncio.Lock](asyncio.Lock)

    async def finish(
        self, team: GroupChat, task: str, draft: str, files: Sequence[File]
    ) -> tuple[Transcript | None, bool]:
        """The chat, unless the budget cannot pay for it, and whether it was there already."""
        reading = Key("review", self._readers, fingerprint(task, draft, tuple(files)), 1)
        key = replace(reading, team=self._fixers) if team is self._fixing else reading
        if self._fresh and key not in self._locks:
            self._store.save(key, None)
        async with self._locks[key]:  # Two files may have the same text.
            if kept := self._final(key):
                return kept, True
            # A revision begins with the reviews that may have been paid for already.
            replay = None if self._fresh or key == reading else self._final(reading)
            runner, given = partial(_run, draft=draft, replay=replay), Task(task, files=files)
            return await self._runs.finish(key, "", team, given, runner, Replay), False

    def _final(self, key: Key) -> Transcript | None:
        try:
            kept = self._store.load(key)
        except ConfigError:  # It is damaged.
            self._store.save(key, None)
            return None
        if not (is_final(kept) and (path := self._store.path(key))):
            return None
        with suppress(OSError):
            os.utime(path)  # Whoever prunes the folder can tell that it is in use.
        return kept


async def _run(attempt: Attempt, draft: str, replay: Transcript | None) -> Transcript:
    chat, task = attempt.chat_within_share(), attempt.task
    try:
        if attempt.resume:
            return await chat.arun(resume=attempt.resume, journal=attempt.journal, replay=replay)
        return await chat.arun(
            task.text,
            draft=TextDocument("", b"", draft),  # A string could be taken for a file's name.
            files=task.files,
            review_first=True,
            journal=attempt.journal,
            replay=replay,
        )
    except (ConfigError, ChatError) as error:
        if not isinstance(error.__context__, TooLong):
            raise
        *events, stop = error.transcript.events  # type: ignore[union-attr]
        return Transcript([*events, replace(stop, reason=TOO_LONG, status="limit")])
