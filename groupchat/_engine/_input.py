"""What a user gives to a run, checked before anything is paid for."""

from __future__ import annotations

import os
import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import TypedDict

from .._core._checks import did_you_mean, refuse_async, require_type
from .._core._errors import ConfigError
from .._core._events import Answer, Event
from .._core._model import File
from .._transcript._transcript import Transcript
from ._controls import Flag

LONGEST_TEXT = 20_000_000  # Characters of a task or a draft: several times the largest window.
_FILE_NAME = re.compile(r"[\w./\\:~-]{1,250}\.(?:md|markdown|txt|rst|docx?|pdf)", re.I)


class Options(TypedDict, total=False):
    """What `run`, `arun` and `stream` take. `GroupChat.run` describes them."""

    draft: str | os.PathLike[str] | None
    review_first: bool
    files: Sequence[str | os.PathLike[str] | File]
    show: bool
    cancel: Flag | None
    journal: str | os.PathLike[str] | Callable[[Event], object] | None
    replay: Transcript | None
    resume: Transcript | None
    answer: str | Answer | None
    deps: object


@dataclass
class RunInput:
    """What the user brings to a run, checked."""

    task: str | None = None
    draft: str | None = None
    files: tuple[File, ...] = ()
    answer: Answer | None = None
    review_first: bool = False

    @classmethod
    def of(cls, task: str | None, options: Options) -> RunInput:
        """Check a run's arguments against each other."""
        for name in options.keys() - Options.__annotations__.keys():
            raise ConfigError(
                f"A run has no option {name!r}. {did_you_mean(name, Options.__annotations__)}"
            )
        resume, draft, answer = options.get("resume"), options.get("draft"), options.get("answer")
        for name, given in (("resume=", resume), ("replay=", options.get("replay"))):
            if given is not None:
                require_type(name, given, Transcript, "a Transcript; see Transcript.load")
        if (cancel := options.get("cancel")) is not None and not hasattr(cancel, "is_set"):
            raise ConfigError(
                f"cancel= is {cancel!r:.80}. Give a threading.Event or asyncio.Event."
            )
        refuse_async("journal=", options.get("journal"))
        if task is not None or resume is None:
            _text("The task", task, "Say what the agents are to do.")
        elif draft is not None or options.get("files"):
            raise ConfigError("draft= and files= open a new run. Give a task with them.")
        elif resume._record.history.awaited or not resume.messages:
            raise ConfigError(
                "This transcript ends before its task was logged. Give the task again."
            )
        review_first = bool(options.get("review_first"))
        if review_first and task is not None and draft is None and not (resume and resume.drafts):
            raise ConfigError("Reviewing first needs a document to review. Give a draft.")
        files: tuple[File, ...] = ()
        if options.get("files"):
            from .._core._files import read_files

            files = read_files(options["files"])
        answered = None if answer is None else _answer(answer, task, resume)
        return cls(task, None if draft is None else _draft(draft), files, answered, review_first)


def _text(what: str, text: object, remedy: str) -> None:
    if not isinstance(text, str) or not text.strip("\ufeff \t\r\n").strip():
        found = "blank" if isinstance(text, str | None) else f"a {type(text).__name__}"
        raise ConfigError(f"{what} is {found}. {remedy}")
    if len(text) > LONGEST_TEXT:
        raise ConfigError(f"{what} has {len(text):,} characters; {LONGEST_TEXT:,} is the most.")


def _draft(draft: str | os.PathLike[str]) -> str:
    if isinstance(draft, os.PathLike):
        from .._core._text_files import read_text

        text = read_text(Path(draft), LONGEST_TEXT)
        _text(f"The draft {os.fspath(draft)}", text, "Give a file that holds the document.")
        return text
    _text("draft=", draft, "Give the document's text, or its Path.")
    name = draft.strip()
    if "\n" not in name and (
        os.path.isfile(os.path.expanduser(name)) or _FILE_NAME.fullmatch(name)
    ):
        raise ConfigError(
            f"draft= is {name!r}, which names a file, but a string is taken as the document "
            f"itself. Write draft=Path({name!r})."
        )
    return draft


def _answer(answer: object, task: str | None, resume: Transcript | None) -> Answer:
    require_type("answer=", answer, str | Answer, "a string or Answer(approve=True)")
    if resume is None or resume.pending is None:
        raise ConfigError(
            "answer= needs resume= with a transcript that is waiting, and this one is not. "
            "To add a message, give it as the task."
        )
    if task is not None:
        raise ConfigError("A task starts a new run, and answer= continues one. Give only one.")
    given = answer if isinstance(answer, Answer) else Answer(str(answer))
    pending = resume.pending
    if given.to not in (None, pending.id):
        raise ConfigError(
            f"The answer is to {given.to!r}, but the chat is waiting for {pending.id!r}. "
            "Show the person the present question, and ask again."
        )
    return Answer(given.text, given.approve, given.by, pending.id)
