"""The result of a run: its events, and what can be read from them."""

from __future__ import annotations

import os
from collections.abc import Iterable, Mapping
from dataclasses import asdict, replace
from functools import cached_property
from typing import Any, Literal

from .._core._checks import require_int
from .._core._errors import ConfigError
from .._core._events import Event, Message, Notice, Pending, PhaseStart, Start, Stop, Summary
from .._core._record import Record
from .._core._totals import Meter
from .._core._usage import Usage
from .._core._versions import Point, Version
from .._documents._open import Openable
from .._render._standing import version_rows
from .._render._wording import one_line, warnings_of
from ._diff import Diff, diff_of


class Transcript:
    """Everything that happened in a chat. It never changes; resuming makes a new one.

    Examples:
        >>> Transcript.from_messages([{"role": "user", "content": "Hi."}]).save("chat.jsonl")
        >>> Transcript.load("chat.jsonl").messages[0].text
        'Hi.'
    """

    def __init__(self, events: Iterable[Event] = ()) -> None:
        self._events = tuple(events)

    @cached_property
    def _record(self) -> Record:
        return Record(self._events)

    @property
    def events(self) -> tuple[Event, ...]:
        """The log, in order."""
        return self._events

    @cached_property
    def messages(self) -> tuple[Message, ...]:
        """What the user and the agents said."""
        return tuple(event for event in self._events if isinstance(event, Message))

    @cached_property
    def turns(self) -> tuple[Message, ...]:
        """What the agents said."""
        return tuple(message for message in self.messages if message.speaker != "user")

    @cached_property
    def drafts(self) -> tuple[str, ...]:
        """Every version of the document, from the one given as `draft=`."""
        return tuple(message.text for message in self.messages if message.is_draft)

    @property
    def versions(self) -> tuple[Version, ...]:
        """The same versions, each with its author, approvals and open points."""
        return tuple(self._record.document.versions)

    @property
    def points(self) -> tuple[Point, ...]:
        """Who objected to what, and what became of it."""
        return tuple(self._record.document.points)

    @property
    def output(self) -> str | None:
        """The document or, in a discussion, the last reply. `None` if there is none.

        After a limit or `Rounds` it is the best version, which may not be the last.
        """
        return self._record.output

    @property
    def stop(self) -> Stop | None:
        """Why the run ended; `None` on a fork, an import, or a record that breaks off."""
        return self._events[-1] if self._events and isinstance(self._events[-1], Stop) else None

    @property
    def pending(self) -> Pending | None:
        """What a waiting chat needs an answer to."""
        return self.stop.pending if self.stop else None

    @property
    def usage(self) -> Usage:
        """Every model call, over all runs of the transcript. Replayed calls are included."""
        return self._record.totals.meter.total()

    @property
    def paid(self) -> Usage:
        """`usage` without the calls that were answered by `replay=`."""
        return Meter(call for call in self._record.totals.meter.calls if not call.replayed).total()

    @property
    def phases(self) -> tuple[PhaseStart, ...]:
        """The phases that began, in order."""
        return tuple(event for event in self._events if isinstance(event, PhaseStart))

    @property
    def summaries(self) -> tuple[Summary, ...]:
        """The summaries that were used, each with the tokens that it saved."""
        return tuple(event for event in self._events if isinstance(event, Summary))

    @property
    def warnings(self) -> tuple[Notice, ...]:
        """The notices since the latest task that bear on whether the result can be trusted."""
        return warnings_of(self._events)

    def diff(self, a: int | Version | None = None, b: int | Version | None = None) -> Diff:
        """The change from version `a` to version `b`; by default, from the first to the output.

        ```python
        print(result.diff())
        print(result.diff(2, 3).added, "words added")
        ```

        Raises:
            ConfigError: There is no such version. They are numbered from 1.
        """
        return diff_of(self._record, a, b)

    def to_rows(self, of: Literal["points", "versions"] = "points") -> list[dict[str, Any]]:
        """A row of plain data for each point, or for each version, as for `pandas.DataFrame`."""
        if of not in ("points", "versions"):
            raise ConfigError(f"to_rows has no rows of {of!r:.40}. Give 'points' or 'versions'.")
        return [*map(asdict, self.points)] if of == "points" else version_rows(self._record)

    def fork(self, at: int) -> Transcript:
        """The first `at` turns, as a chat of its own that any team can go on with."""
        require_int("fork's at", at, least=0)
        if at > len(self.turns):
            raise ConfigError(f"fork's at is {at}, but there are only {len(self.turns)} turns.")
        opening = (m for m in self.messages if not self.turns or m.seq < self.turns[0].seq)
        end = max((message.seq + 1 for message in self.turns[:at] or opening), default=0)
        new = os.urandom(8).hex()
        return Transcript(
            replace(event, chat_id=new) if isinstance(event, Start) else event
            for event in self._events[:end]
        )

    def to_dict(self) -> dict[str, Any]:
        """The transcript as plain JSON data."""
        from ._format import to_dict

        return to_dict(self._events)

    @classmethod
    def from_dict(cls, data: Mapping[str, Any]) -> Transcript:
        """The transcript that `to_dict` gave."""
        from ._format import from_dict

        return cls(from_dict(data))

    def save(self, path: str | os.PathLike[str]) -> None:
        """Write JSON Lines. If that fails, a file that was there stays whole.

        Raises:
            ConfigError: The file is there and is no saved chat, or a running chat's journal.
        """
        from ._journal import save

        save(path, self._events)

    def save_document(
        self,
        path: str | os.PathLike[str],
        original: Openable | None = None,
        *,
        overwrite: bool = False,
    ) -> tuple[str, ...]:
        """Write `output` as a Word file if `path` ends in `.docx`, and else as text.

        ```python
        result = chat.run("Check this.", draft=Path("policy.docx"))
        for problem in result.save_document("reviewed.docx", original="policy.docx"):
            print(problem)
        ```

        Args:
            original: The path or `File` that was the draft. A Word file comes back with tracked
                changes and comments, and a text file with only its edited lines changed.
            overwrite: Replace a file that is at `path`, even the original.

        Returns:
            A sentence for each change that could not be placed. Usually there is none.

        Raises:
            ConfigError: There is no output, or `path` is taken or names another format.
        """
        from ._document_files import save_document

        return save_document(self._record, path, original, overwrite)

    @classmethod
    def load(cls, path: str | os.PathLike[str]) -> Transcript:
        """Read a saved transcript, or a journal up to its last whole event.

        Raises:
            ConfigError: The file is damaged, of a newer version, or no transcript.
        """
        from ._journal import load

        return cls(load(path))

    @classmethod
    def from_messages(cls, rows: Iterable[Mapping[str, Any]], drafter: Any = None) -> Transcript:
        """Import OpenAI-style `role`, `name` and `content` rows. The first is the task.

        Args:
            drafter: As for a chat: by default the first agent who speaks.
        """
        from ._imports import from_messages

        return cls(from_messages(rows, drafter))

    def to_html(self, path: str | os.PathLike[str] | None = None) -> str:
        """The notebook view as one self-contained page, also written to `path` if given.

        Raises:
            ConfigError: The file is there, and is no page that groupchat wrote.
        """
        from .._render._html._page import page

        return page(self._record, path)

    def diagram(self) -> str:
        """The path that the chat took, as a Mermaid flowchart with the turns' numbers on it."""
        from .._render._mermaid import path_diagram

        return path_diagram(self._events)

    def _repr_html_(self) -> str:
        from .._render._html._page import fragment

        return fragment(self._record)

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Transcript) and self._events == other._events

    def __repr__(self) -> str:
        return one_line(self._record)


class ChatError(Exception):
    """A run failed. `__cause__` is the original exception.

    Attributes:
        transcript: Everything up to the failure. Pass it as `resume=` to go on.
    """

    transcript: Transcript
