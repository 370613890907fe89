"""Keeping what has been paid for, however a run ends."""

import os
import tempfile
from collections.abc import Iterator, Sequence
from contextlib import suppress
from pathlib import Path
from typing import Self

from .._core._errors import ConfigError
from .._core._events import Call, Event
from .._transcript._journal import Journal, JournalBusy
from .._transcript._transcript import Transcript
from . import _state
from ._shared import say


class Saver:
    """Appends each event to `path` as it happens. Entering it finds a bad path at once.

    Args:
        path: By default a new file in the state folder.
        so_far: The events of the chat that is resumed.
        follows: The id of a chat on Temporal. A file that holds its beginning is added to.
    """

    _journal: Journal
    _path: Path

    def __init__(
        self, path: Path | None, so_far: Sequence[Event] = (), follows: str | None = None
    ) -> None:
        self._given, self._so_far, self._follows = path, so_far, follows
        self._new: list[Event] = []
        self._whole = self._created = True

    def __enter__(self) -> Self:
        if self._given:
            self._open_given(self._given)
            return self
        _state.prune()
        for path in _spare_files():
            with suppress(ConfigError):
                self._path, self._journal = path, Journal(path, self._so_far)
                if path.parent != _state.folder():
                    say(f"Warning: {_state.folder()} cannot be written. The chat goes to {path}.")
                return self
            path.unlink()
        raise ConfigError(
            f"The chat cannot be kept in {_state.folder()}, nor in the temporary folder. "
            "Free some space, or give --save a file elsewhere."
        )

    def _open_given(self, path: Path) -> None:
        if str(path) == "-" or (os.path.exists(path) and not os.path.isfile(path)):
            raise ConfigError(
                f"--save needs a file, and {path} is none. Give one such as chat.jsonl."
            )
        self._path, self._created = path, not os.path.lexists(path)
        if self._follows and not self._so_far:
            with suppress(ConfigError, OSError):  # The journal says what is wrong with it.
                if (saved := Transcript.load(path))._record.team.chat_id == self._follows:
                    self._so_far = saved.events
        try:
            self._journal = Journal(path, self._so_far)
        except ConfigError as error:
            if isinstance(error, JournalBusy) or isinstance(error.__cause__, OSError):
                raise
            raise ConfigError(
                f"The file to save in, {path}, holds something else, which would be lost. Give "
                "--save a new path. To go on with a saved chat, use `groupchat resume`."
            ) from error

    def __call__(self, event: Event) -> None:
        if event.seq < len(self._so_far):
            if event.to_dict() != self._so_far[event.seq].to_dict():
                raise ConfigError(
                    f"{self._path} holds another chat with this id. Give --save a new path."
                )
            return
        self._new.append(event)
        try:
            self._journal(event)
        except OSError:
            self._whole = False
            raise

    def __exit__(self, kind: object, error: BaseException | None, *_: object) -> None:
        self._journal.__exit__()
        # After a mistake that cost nothing, the corrected command will want this path.
        free = isinstance(error, ConfigError) and not any(isinstance(e, Call) for e in self._new)
        if self._created and (free or not self._new):
            self._path.unlink(missing_ok=True)

    @property
    def transcript(self) -> Transcript:
        """The chat as far as it has come here."""
        return Transcript([*self._so_far, *self._new])

    def keep(self, transcript: Transcript) -> Path | None:
        """Where the chat is saved. If its journal has failed, it is now saved elsewhere."""
        if self._whole:
            return self._path if self._new or (self._so_far and not self._created) else None
        for path in _spare_files():
            with suppress(OSError):
                transcript.save(path)
                return path
            path.unlink()
        say(f"Warning: {self._path} lacks the end of the chat, and no other place had room.")
        return self._path


def _spare_files() -> Iterator[Path]:
    """A new private file in the state folder and then, if that will not do, a temporary one."""
    with suppress(OSError):
        yield _state.new_file(_state.folder())
    with suppress(OSError):
        handle, name = tempfile.mkstemp(".jsonl", "groupchat-")
        os.close(handle)
        yield Path(name)
