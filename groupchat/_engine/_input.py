"""What a user gives to a run, checked before anything is paid for."""

from __future__ import annotations

import os
import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import TypedDict

from .._core._checks import did_you_mean, refuse_async, require_type
from .._core._errors import ConfigError
from .._core._events import Answer, Event
from .._core._model import File
from .._documents._attaching import Intake
from .._documents._open import Openable, open_document
from .._documents._source import SourceDocument
from .._transcript._transcript import Transcript
from ._controls import Flag
from ._inbox import Inbox

LONGEST_TEXT = 20_000_000  # Characters of a task or a draft: several times the largest window.
_FILE_NAME = re.compile(r"[\w./\\:~-]{1,250}\.(?:md|markdown|txt|rst|docx?|pdf)", re.I)


class Options(TypedDict, total=False):
    """What `run`, `arun` and `stream` take. `GroupChat.run` describes them."""

    draft: Openable | None
    review_first: bool
    files: Sequence[str | os.PathLike[str] | File]
    show: bool
    cancel: Flag | None
    inbox: Inbox | None
    journal: str | os.PathLike[str] | Callable[[Event], object] | None
    replay: Transcript | None
    resume: Transcript | None
    answer: str | Answer | None
    deps: object


@dataclass
class RunInput:
    """What the user brings to a run, checked. `notices` name what agents do not see of it."""

    task: str | None = None
    draft: str | None = None
    files: tuple[File, ...] = ()
    answer: Answer | None = None
    review_first: bool = False
    notices: tuple[str, ...] = ()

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
        require_type("inbox=", options.get("inbox"), Inbox | None, "an Inbox()")
        refuse_async("journal=", options.get("journal"))
        if task is not None or resume is None:
            _text("The task", task, "Say what the agents are to do.")
        elif draft is not None or options.get("files"):
            raise ConfigError("draft= and files= open a new run. Give a task with them.")
        elif resume._record.history.awaited or not resume.messages:
            raise ConfigError(
                "This transcript ends before its task was logged. Give the task again."
            )
        if task is not None and draft is None and resume and _ended_on_earlier_version(resume):
            draft = resume.output  # A follow-up is about the document that the user was given.
        review_first = bool(options.get("review_first"))
        if review_first and task is not None and draft is None and not (resume and resume.drafts):
            raise ConfigError("Reviewing first needs a document to review. Give a draft.")
        files: tuple[File, ...] = ()
        intake = Intake()
        if options.get("files"):
            from .._core._files import read_files

            files = read_files(options["files"], intake.convert)
        answered = None if answer is None else _answer(answer, task, resume)
        text = None if draft is None else _draft(draft, intake)
        files += tuple(intake.comments)
        return cls(task, text, files, answered, review_first, tuple(intake.notices))


def _ended_on_earlier_version(transcript: Transcript) -> bool:
    return transcript.output in transcript.drafts and transcript.output != transcript.drafts[-1]


def _text(what: str, text: object, remedy: str) -> None:
    if not isinstance(text, str) or not text.strip("\ufeff \t\r\n").strip():
        found = "blank" if isinstance(text, str | None) else f"a {type(text).__name__}"
        raise ConfigError(f"{what} is {found}. {remedy}")
    if len(text) > LONGEST_TEXT:
        raise ConfigError(f"{what} has {len(text):,} characters; {LONGEST_TEXT:,} is the most.")


def names_a_file(text: str) -> bool:
    """Whether a draft is only the name of a file."""
    name = text.strip()
    is_there = "\n" not in name and os.path.isfile(os.path.expanduser(name))
    return is_there or bool(_FILE_NAME.fullmatch(name))


def _draft(draft: Openable, intake: Intake) -> str:
    if isinstance(draft, os.PathLike | File | SourceDocument):
        document = open_document(draft)
        _text(f"The draft {document.name}", intake.take(document), "Give another file.")
        return document.text
    _text("draft=", draft, "Give the document's text, or its Path.")
    if names_a_file(name := draft.strip()):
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
