"""Reviewing one file: whole if it fits, and else section by section."""

from collections import deque
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from .._chat import GroupChat
from .._core._blocking import off_loop
from .._core._errors import describe
from .._core._model import File
from .._documents._attaching import Intake
from .._documents._open import open_document
from .._documents._source import SourceDocument
from .._render._wording import notice_label
from .._transcript._transcript import Transcript
from ._chats import TOO_LONG, Chats
from ._results import FileReview, Section, Status
from ._splitting import outline, room_for, shortest, split
from ._team import reviewers_of, task_for_section

_NO_ROOM = (
    "The instructions and sources leave it too little of the model's window. Give fewer sources, "
    "or a model with a larger window."
)


@dataclass(frozen=True)
class Order:
    """What is asked for every file. `fixers` is the team that revises, if that is asked for."""

    readers: GroupChat
    fixers: GroupChat | None
    task: str
    sources: tuple[File, ...]


async def review_file(path: Path, order: Order, chats: Chats) -> FileReview:
    """The review of the file at `path`. Whatever goes wrong with it is in the result."""
    intake = Intake()
    try:
        document: SourceDocument = await off_loop(open_document)(path)
        intake.take(document)
        fixers = order.fixers if document.can_revise else None
        if order.fixers and not fixers:
            intake.notices.append("A PDF is reviewed, but not revised.")
        work = _Work(document, order, fixers, (*order.sources, *intake.comments))
        status, problem = await work.do(chats)
    except Exception as error:
        return FileReview(path, "failed", describe(error))
    warnings = (*intake.notices, *work.warnings())
    return FileReview(
        path,
        status,
        problem,
        tuple(work.sections),
        tuple(dict.fromkeys(warnings)),
        work.reused,
        document,
        tuple(work.abandoned),
    )


class _Work:
    """The sections of one document, as far as they are done."""

    def __init__(
        self,
        document: SourceDocument,
        order: Order,
        fixers: GroupChat | None,
        files: Sequence[File],
    ) -> None:
        self._document, self._text, self._task = document, document.text, order.task
        self._team, self._files = fixers or order.readers, files
        self._divide(0, room_for(self._text, self._team, self._task, files, fixers is not None))
        self.sections: list[Section] = []
        self.abandoned: list[Transcript] = []
        self.reused = True

    async def do(self, chats: Chats) -> tuple[Status, str]:
        """Review what is left. Returns the file's status, and its problem."""
        while self._spans:
            span = self._spans[0]
            text = self._text[span.start : span.stop]
            draft = text.strip("\n").rstrip()
            chat, kept = await chats.finish(self._team, self._task_of(span), draft, self._files)
            self.reused &= kept
            if chat is None or chat.stop is None:
                return "unfinished", "The budget ran out."
            if chat.stop.reason == TOO_LONG:
                self.abandoned.append(chat)
                if len(text.strip()) <= shortest(self._files):
                    return "failed", _NO_ROOM
                # The rest of the document is likely to be refused too, at that length.
                shorter = min(len(text.strip()) * 3 // 5, self._most)
                self._divide(span.start, max(shortest(self._files), shorter))
                continue
            self.sections.append(self._section(span.start, text, chat))
            self._spans.popleft()
            if chat.stop.status == "waiting":
                return "failed", "The team waits for a person, which a review cannot do."
            if chat.stop.status not in ("done", "limit"):
                return "failed", chat.stop.detail
        return "approved" if all(one.approved for one in self.sections) else "not approved", ""

    def warnings(self) -> Iterator[str]:
        """What a reader of the result must know."""
        count = len(self.sections) + len(self._spans)
        if count > 1:
            yield (
                f"It does not fit the model's window, so it is reviewed in {count:,} sections, "
                "each with the outline. A contradiction between two sections may go unseen."
            )
        for number, section in enumerate(self.sections, 1):
            yield from (f"Section {number}: " * (count > 1) + one for one in _remarks(section))

    def _divide(self, start: int, most: int) -> None:
        """Plan the text from `start` on, in sections of at most `most` characters."""
        self._most = most
        self._spans = deque(split(self._text, range(start, len(self._text)), most))
        self._outline = outline(self._text, most // 5)

    def _task_of(self, span: range) -> str:
        if len(span) == len(self._text):
            return self._task
        return task_for_section(self._task, self._outline, self._document._heading_at(span.start))

    def _section(self, start: int, text: str, chat: Transcript) -> Section:
        section = Section(start, text, chat, approved=False)
        stop, version = chat.stop, section.version
        if not (stop and stop.status == "done" and version and version.approvals):
            return section
        everyone = version.approvals.issuperset(reviewers_of(self._team))
        accepted = stop.reason == "approved" and version.text == chat.drafts[-1]
        return replace(section, approved=not version.rejections and (everyone or accepted))


def _remarks(section: Section) -> Iterator[str]:
    chat = section.transcript
    for notice in chat.warnings:
        yield f"{notice_label(notice)}: {notice.detail}"
    yield from _lost_reviews(chat)
    if chat.stop and chat.stop.status == "limit":
        yield f"Stopped ({chat.stop.reason}): {chat.stop.detail.partition('; still to fix')[0]}"
    if chat.drafts and chat.drafts[0].strip() != section.original.strip():
        kept = " The revision has the guard's changes too." * (section.text != section.original)
        yield f"A guard changed the text before the agents read it.{kept}"


def _lost_reviews(chat: Transcript) -> Iterator[str]:
    for name, turn in {turn.speaker: turn for turn in chat.turns}.items():
        if name not in chat._record.team.drafters and (turn.truncated or not turn.text.strip()):
            yield f"{name}'s review was {'cut off' if turn.truncated else 'blank'}."
