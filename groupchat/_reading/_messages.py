"""A finished turn as a `Message`: a draft, a note or a review."""

from __future__ import annotations

from collections.abc import Awaitable, Callable
from dataclasses import dataclass
from typing import Any

from .._core._document import Document
from .._core._events import BLOCKED, Message, Notice, Verdict
from .._core._model import ToolCall
from .._core._record import Record
from .._core._versions import Point
from ._changes import NO_CHANGE, changes_between
from ._drafts import Reading, Situation
from ._edits import Edited, read_drafter
from ._outline import Outline
from ._points import points_of
from ._readable import readable
from ._remarks import is_bare_verdict
from ._verdicts import Verdicts

_MAX_NAMED = 20  # Of the headings and rows that are gone, in a notice.


@dataclass
class TurnResult:
    """A finished turn. It becomes a `Message` once those before it in a parallel list have."""

    speaker: str
    text: str = ""
    cue: str = ""
    reminder: str = ""
    truncated: bool = False
    tool_calls: tuple[ToolCall, ...] = ()
    data: Any = None
    verdict: Verdict | None = None
    reading: Reading | None = None  # Of a drafter's reply.
    ended_by_tool: bool = False  # It came with a tool call that ended the turn.
    remark: bool = False  # Its text is that tool's, for want of any other.
    # For a reply of edits: reads it anew, if the draft is replaced before the turn is logged.
    if_replaced: Callable[[], Awaitable[None]] | None = None

    @property
    def blocked(self) -> bool:
        """Whether a guard's notice stands in for the text."""
        return self.text.startswith(BLOCKED)

    @property
    def is_whole(self) -> bool:
        """Whether the text is the speaker's own, from start to end."""
        return bool(self.text.strip()) and not (self.truncated or self.blocked or self.remark)


def situation_of(
    record: Record,
    verdicts: Verdicts,
    speaker: str,
    ended_by_tool: bool = False,
    trusted: bool = False,
    document: Document | None = None,
) -> Situation:
    """What a reply of the drafter `speaker` is read against."""
    standing, scope = document or record.document_as_read(), record.scope
    draft = standing.draft
    # A draft that the user has just given is theirs to have revised, and no earlier job's.
    just_given = draft and draft.speaker == "user" and draft.seq > record.run.start
    first_stage = not record.phase or sum(record.visits.values()) == 1
    return Situation(
        Outline(draft.text if draft else ""),
        approved=bool(standing.approved_by),
        rejected=bool(standing.rejected_by),
        used_tags=speaker in record.document.tag_users,
        new_job=standing.followed_up
        or (
            speaker not in scope.spoken
            and (not first_stage or (scope.first_turn > 0 and not just_given))
        ),
        ended_by_tool=ended_by_tool,
        trusted=trusted,
        verdict_words=(verdicts.approved, verdicts.revise),
    )


def read_alone(record: Record, verdicts: Verdicts, speaker: str, text: str) -> TurnResult:
    """A turn whose speaker cannot be asked about it, as in an imported log."""
    said = TurnResult(speaker, text)
    if speaker not in record.team.drafters:
        said.verdict = verdicts.read(text, speaker=speaker, others=record.team.agents)
    elif said.is_whole:
        said.reading = read_drafter(text, situation_of(record, verdicts, speaker))
    return said


def log_turn(record: Record, said: TurnResult, stop_words: tuple[str | None, ...]) -> None:
    """Add a turn to the record. A discussion's output is never one of `stop_words` alone."""
    text, reading, verdict = said.text, said.reading, said.verdict
    is_draft, note, changes, remark = False, "", "", said.remark
    points: tuple[Point, ...] = ()
    if reading and reading.is_draft:
        text, is_draft, note = reading.document, True, reading.note
        changes = _changes(record, said, text)
    elif said.speaker in record.team.drafters:
        text = reading.words if reading and reading.tagged else text
        changes = NO_CHANGE if record.document.draft else "There is no draft yet."
    elif not record.team.drafters:
        remark = remark or (len(record.team.agents) > 1 and is_bare_verdict(text, stop_words))
    else:
        verdict, points = _review(record, said)
    message = Message(
        said.speaker,
        text,
        verdict=verdict,
        is_draft=is_draft,
        note=note,
        changes=changes,
        tagged=bool(reading and reading.tagged),
        edits=reading.edits if isinstance(reading, Edited) else (),
        points=points,
        truncated=said.truncated,
        data=said.data,
        tool_calls=said.tool_calls,
        cue=said.cue,
        reminder=said.reminder,
        siblings=len(record.history.messages) - record.step.seen if record.step.picks else 0,
        remark=remark,
    )
    record.add(message)


def _review(record: Record, said: TurnResult) -> tuple[Verdict | None, tuple[Point, ...]]:
    """A reviewer's verdict as it counts, and the points that stand."""
    read, verdict = record.document_as_read(), said.verdict
    if verdict == "approved" and record.document.attempt_lost:
        return None, ()  # What it has just read was cut off or blocked, and is no draft.
    if not (read.draft and said.is_whole):
        return verdict, ()
    raised = len(record.document.closed_points) + len(record.document.open_points)
    knows_ids = said.speaker not in record.team.checks
    points = points_of(said.speaker, said.text, verdict, said.data, read, raised + 1, knows_ids)
    return "revise" if any(point.must_fix for point in points) else verdict, points


def _changes(record: Record, said: TurnResult, text: str) -> str:
    """The line of facts about a new version. The user is told of what is gone."""
    if record.document.draft is None:
        return ""
    before = record.document.draft.text
    if before == text:
        return NO_CHANGE
    if said.data is not None:
        before, text = readable(before), readable(text)
    changes = changes_between(before, text)
    if changes.gone:
        more = len(changes.gone) - _MAX_NAMED
        gone = "; ".join(changes.gone[:_MAX_NAMED]) + f"; and {more:,} more" * (more > 0)
        record.add_notice(Notice("removed", f"{said.speaker}'s draft drops {gone}.", said.speaker))
    return str(changes)
