"""`--save`: keeping what has been paid for, however a run ends."""

from __future__ import annotations

import os
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path
from typing import Self

from .._errors import ConfigError
from .._events import Call, Event
from .._journal import Journal
from .._transcript import Transcript
from ._shared import say


class Saver:
    """Appends each event to `path` as it happens. Entering it finds a bad path at once.

    Args:
        path: `None` saves nothing, unless the run is left unfinished.
        so_far: The events of the chat that is resumed.
        follows: The id of a chat on Temporal. A file that holds its beginning is added to.
    """

    def __init__(
        self, path: Path | None, so_far: Sequence[Event] = (), follows: str | None = None
    ) -> None:
        self._path, self._so_far, self._follows = path, so_far, follows
        self._journal: Journal | None = None
        self._whole = path is not None
        self._wrote = self._created = False

    def __enter__(self) -> Self:
        if (path := self._path) is None:
            return self
        if str(path) == "-" or (os.path.exists(path) and not os.path.isfile(path)):
            raise ConfigError(
                f"--save needs a file, and {path} is none. Give one such as chat.jsonl."
            )
        self._created = not os.path.lexists(path)
        if self._follows and not self._so_far:
            with suppress(ConfigError, OSError):  # The journal says what is wrong with it.
                if (saved := Transcript.load(path))._record.team.chat_id == self._follows:
                    self._so_far = saved.events
        try:
            self._journal = Journal(path, self._so_far)
        except ConfigError as error:
            if isinstance(error.__cause__, OSError):
                why = f"cannot be written: {error.__cause__.strerror}. Give another path"
            elif "Another run" in str(error):
                why = "is being written by another run. Give each its own"
            else:
                why = (
                    "holds something else, which would be lost. Give --save a new path. To go on "
                    "with a saved chat, use `groupchat resume`"
                )
            raise ConfigError(f"The file to save in, {path}, {why}.") from error
        return self

    def __call__(self, event: Event) -> None:
        if event.seq < len(self._so_far):
            if event.to_dict() != self._so_far[event.seq].to_dict():
                raise ConfigError(
                    f"{self._path} holds another chat with this id. Give --save a new path."
                )
            return
        self._wrote = True
        if self._journal:
            try:
                self._journal(event)
            except OSError:
                self._whole = False
                raise

    def __exit__(self, kind: object, error: BaseException | None, *_: object) -> None:
        if self._journal and self._path:
            self._journal.__exit__()
            # A mistake comes before any call, and the corrected command will want this path.
            if self._created and (not self._wrote or isinstance(error, ConfigError)):
                self._path.unlink(missing_ok=True)

    def keep(self, transcript: Transcript) -> Path | None:
        """Where an unfinished chat is saved. If it was paid for and is not saved yet, it is now."""
        if self._whole:
            return self._path if self._wrote or self._so_far else None
        if not transcript.pending and not any(isinstance(e, Call) for e in transcript.events):
            return None
        path = Path(f"groupchat-{os.urandom(4).hex()}.jsonl")
        try:
            transcript.save(path)
        except OSError as error:
            say(f"Warning: the chat could not be saved as {path}: {error.strerror}.")
            return None
        return path
