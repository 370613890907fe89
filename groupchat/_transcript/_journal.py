"""Transcripts on disk: saved at once, appended to as a journal, and read back."""

import json
import os
from collections.abc import Iterable, Sequence
from contextlib import suppress
from itertools import chain
from pathlib import Path
from typing import BinaryIO, Self

from .._core._errors import ConfigError
from .._core._events import Event, Stop, ToolStart
from .._core._output_files import CHAT, lock, unwritable, write_file
from ._format import HEADER, Writer, read_header, read_row

LONGEST_LINE = 256 * 2**20  # Bytes: above the largest task with the largest files.


def _line(row: object) -> bytes:
    # A lone surrogate cannot be UTF-8, and its backslash form is its JSON escape.
    return json.dumps(row, ensure_ascii=False).encode(errors="backslashreplace") + b"\n"


def save(path: str | os.PathLike[str], events: Iterable[Event]) -> None:
    """Write the events at once. Only a saved chat is replaced."""
    write_file(path, map(_line, chain([HEADER], map(Writer().row, events))), CHAT)


def load(path: str | os.PathLike[str]) -> list[Event]:
    """The events of a file, up to its last whole one."""
    with Path(path).expanduser().open("rb") as file:
        if not file.peek(1):
            raise ConfigError(f"{path}, line 1: the file is empty, so it is not a transcript.")
        return _read(file, path)[0]


def _read(file: BinaryIO, path: object) -> tuple[list[Event], int]:
    """The events, and the offset at which the last whole line ends."""
    events: list[Event] = []
    end = number = 0
    # Until the header is seen, little is read: this may be any file, of any size.
    while line := file.readline(LONGEST_LINE if end else 4096):
        number += 1
        if not line.strip(b"\xef\xbb\xbf \t\r\n"):
            continue
        try:
            if len(line) == LONGEST_LINE:
                raise ValueError(f"it is longer than {LONGEST_LINE >> 20} MB")
            try:
                row = json.loads(line.decode("utf-8-sig"))
            except ValueError as error:
                if not line.endswith(b"\n") and (end or _line(HEADER).startswith(line)):
                    break  # The writer died in the middle of this line.
                if end:
                    raise ValueError(f"it is not JSON in UTF-8 ({error})") from None
                row = None
            if end:
                read_row(row, events)
            elif (b'"format"' in line and b'"events"' in line) or line.strip() == b"{":
                raise ValueError(
                    "this is not a transcript in JSON Lines. If it holds to_dict()'s data, "
                    "read it with Transcript.from_dict"
                )
            elif b"\x00" in line:
                raise ValueError("this is not a transcript: it is binary, or text but not UTF-8")
            else:
                read_header(row)
        except (ValueError, RecursionError) as error:
            damaged = f"the transcript is damaged: {error}. The lines before it load on their own"
            raise ConfigError(f"{path}, line {number}: {damaged if end else error}.") from None
        end = file.tell()
    if number and not end and not line:
        raise ConfigError(f"{path}, line 1: the file is blank, so it is not a transcript.")
    return events, end


class JournalBusy(ConfigError):
    """Another run has the journal open."""


class Journal:
    """Appends each event to a file that it holds locked, after the events `so_far`."""

    def __init__(self, path: str | os.PathLike[str], so_far: Sequence[Event]) -> None:
        if not isinstance(path, str | os.PathLike):
            raise ConfigError(f"journal= is {path!r:.80}. Give a path, or a function of an event.")
        self._path, self._writer = path, Writer()
        try:
            target = Path(path).expanduser()
            target.parent.mkdir(parents=True, exist_ok=True)
            self._file = target.open("a+b")
            try:
                self._hold(target)
                self._catch_up(so_far)
            except BaseException:
                self.__exit__()
                raise
        except OSError as error:
            raise ConfigError(f"The journal {unwritable(path, error).strerror}") from error

    def _hold(self, target: Path) -> None:
        # A save may have put a new file in its place since it was opened.
        if not lock(self._file) or not os.path.samestat(
            os.fstat(self._file.fileno()), target.stat()
        ):
            raise JournalBusy(
                f"Another run is writing the journal {self._path}. Give each its own path."
            )

    def _catch_up(self, so_far: Sequence[Event]) -> None:
        file, path = self._file, self._path
        file.seek(0)
        written, end = _read(file, path)
        if written != list(so_far[: len(written)]):
            same = bool(so_far) and so_far[0] == written[0]
            raise ConfigError(
                f"The journal {path} holds {'more of this' if same else 'another'} chat, which "
                "would be overwritten. Go on from it with resume=Transcript.load(path), or give "
                "a new path."
            )
        file.truncate(end)
        file.seek(max(0, end - 1))
        if file.read(1) != b"\n":
            file.write(b"\n" if end else _line(HEADER))
        for event in so_far:
            row = self._writer.row(event)
            if event.seq >= len(written):
                file.write(_line(row))
        file.flush()

    def __call__(self, event: Event) -> None:
        try:
            self._file.write(_line(self._writer.row(event)))
            self._file.flush()
            # A flush outlives the process. These two are worth making outlive a power cut.
            if isinstance(event, ToolStart | Stop):
                os.fsync(self._file.fileno())
        except OSError as error:
            # The run quotes it in a sentence of its own.
            words = str(unwritable(self._path, error).strerror).removesuffix(".")
            raise OSError(error.errno, words) from None

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        with suppress(OSError):  # Only after a failed write, which the run has reported.
            self._file.close()
