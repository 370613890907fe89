"""The part of the record that says what the draft is, and where it stands."""

from __future__ import annotations

from dataclasses import replace
from typing import Literal, NamedTuple

from ._events import (
    BLOCKED,
    USER,
    Event,
    Message,
    Notice,
    PhaseStart,
    Pick,
    Score,
    Start,
    Stop,
    Verdict,
)
from ._history import History
from ._series import Series
from ._versions import Point, Version


class Document(NamedTuple):
    """The draft at one moment. It never changes, so a snapshot is only a reference.

    Attributes:
        draft_at: Where `draft` is among the messages.
        approved_by: Who has approved this very text in this run. Likewise `rejected_by`.
        attempt_lost: The drafter's latest reply was cut off or blocked.
        unfinished_by: The drafter whose reply has just been cut off.
        stopped_for_it: A stop has told the user so, and resuming tries again.
        followed_up: The user has spoken within the run, and no drafter since.
        tag_users: The drafters who have used tags in this run.
        editors: Those whose edits have applied. `edit_failures` has a name for each failure.
        candidates_from: How many versions there were when the user last spoke or the phase began.
        closed_points: The points that are no longer open, in the order in which they closed.
        prose_points: The ids of the open points that are a whole review in free prose.
        unchanged_for: The reviewers who have reviewed this very text.
        unmet: Why this very text has not ended the chat, though it is approved.
    """

    draft: Message | None = None
    draft_at: int = -1
    approved_by: frozenset[str] = frozenset()
    rejected_by: frozenset[str] = frozenset()
    attempt_lost: bool = False
    unfinished_by: str | None = None
    stopped_for_it: bool = False
    followed_up: bool = False
    tag_users: frozenset[str] = frozenset()
    editors: frozenset[str] = frozenset()
    edit_failures: tuple[str, ...] = ()
    versions: Series[Version] = Series()
    candidates_from: int = 0
    closed_points: Series[Point] = Series()
    prose_points: frozenset[str] = frozenset()
    unchanged_for: frozenset[str] = frozenset()
    unmet: str = ""
    scores: tuple[Score, ...] = ()

    @property
    def text(self) -> str | None:
        """The draft's text, if there is a draft."""
        return self.draft.text if self.draft else None

    @property
    def open_points(self) -> tuple[Point, ...]:
        """Everyone's."""
        return self.versions[-1].open_points if self.versions else ()

    @property
    def points(self) -> list[Point]:
        """All of them, in the order in which they were raised."""
        return sorted((*self.closed_points, *self.open_points), key=lambda p: (len(p.id), p.id))

    def after(self, event: Event, history: History, team: Start) -> Document:
        """The document after `event`, which `history` has not taken yet."""
        match event:
            case Message():
                return self._after_message(event, history, team)
            case Start():
                document = self._without_absent(event.agents)
                return document._for_new_task() if event.opens else document
            case PhaseStart() if event.reason:  # The first phase has none, and begins with its run.
                return self._replace(
                    unfinished_by=None, unmet="", candidates_from=len(self.versions)
                )
            case Pick() if self.unfinished_by:
                return self._replace(unfinished_by=None)
            case Notice(kind="edit_failed"):
                return self._replace(edit_failures=(*self.edit_failures, event.agent))
            case Notice(kind="unmet"):
                return self._replace(unmet=event.detail)
            case Score():
                return self._replace(scores=(*self.scores, event))
            case Stop(status="limit") if self.unfinished_by:
                return self._replace(stopped_for_it=True)
        return self

    def _for_new_task(self) -> Document:
        nobody: frozenset[str] = frozenset()
        return self._replace(rejected_by=nobody, tag_users=nobody, unfinished_by=None, unmet="")

    def _without_absent(self, team: tuple[str, ...]) -> Document:
        """A reviewer who has left can no longer close its points, so they are withdrawn."""
        gone = [point for point in self.open_points if point.author not in team]
        if not gone:
            return self
        kept = tuple(point for point in self.open_points if point.author in team)
        return self._replace(
            versions=self.versions.with_last(replace(self.versions[-1], open_points=kept)),
            closed_points=self.closed_points.plus(*(replace(p, status="withdrawn") for p in gone)),
        )

    def restored(self, message: Message, at: int) -> Document:
        """The document when `message` has brought back an earlier version."""
        author = next(one.author for one in self.versions if one.text == message.text)
        document = self._with_draft(message, at)
        version = replace(document.versions[-1], author=author)
        return document._replace(versions=document.versions.with_last(version))

    def _after_message(self, message: Message, history: History, team: Start) -> Document:
        speaker, at = message.speaker, len(history.messages)
        document = self._with_draft(message, at) if message.is_draft else self
        if speaker == USER:
            since = self.candidates_from if message.is_draft else len(self.versions)
            document = document._replace(followed_up=not history.awaited, candidates_from=since)
            return document._replace(approved_by=frozenset())
        if speaker in team.drafters:
            return document._replace(
                attempt_lost=message.truncated or message.text.startswith(BLOCKED),
                unfinished_by=speaker if message.truncated else None,
                stopped_for_it=False,
                followed_up=False,
                tag_users=self.tag_users | {speaker} if message.tagged else self.tag_users,
                editors=self.editors | {speaker} if message.edits else self.editors,
            )
        # A draft that was written in parallel is not the one that this reviewer read.
        has_read_it = 0 <= self.draft_at < at - message.siblings or not team.drafters
        verdict = None if message.verdict == "approved" and not has_read_it else message.verdict
        return self._with_review(message, verdict) if verdict or message.points else self

    def _with_draft(self, message: Message, at: int) -> Document:
        number, document = len(self.versions) + 1, self
        if message.text == self.text:
            version = replace(self.versions[-1], number=number, author=message.speaker)
        else:
            nobody: frozenset[str] = frozenset()
            version = Version(number, message.text, message.speaker, open_points=self.open_points)
            document = self._replace(
                approved_by=nobody, rejected_by=nobody, unchanged_for=nobody, unmet=""
            )
        versions = self.versions.plus(version)
        return document._replace(draft=message, draft_at=at, attempt_lost=False, versions=versions)

    def _with_review(self, review: Message, verdict: Verdict | None) -> Document:
        name = review.speaker
        approved, rejected = _after_verdict(self.approved_by, self.rejected_by, name, verdict)
        if not self.versions:
            return self._replace(approved_by=approved, rejected_by=rejected)
        version, standing = self.versions[-1], {point.id: point for point in review.points}
        # Its author lets a point go by not repeating it.
        let_go = [p for p in version.open_points if p.author == name and p.id not in standing]
        fate: Literal["fixed", "withdrawn"] = "withdrawn" if name in self.unchanged_for else "fixed"
        still_open = {p.id: p for p in version.open_points if p not in let_go} | standing
        prose = {point.id for point in review.points if point.text == review.text.strip()}
        approvals, rejections = _after_verdict(version.approvals, version.rejections, name, verdict)
        version = Version(
            version.number,
            version.text,
            version.author,
            approvals,
            rejections,
            (*still_open.values(),),
        )
        return self._replace(
            approved_by=approved,
            rejected_by=rejected,
            versions=self.versions.with_last(version),
            closed_points=self.closed_points.plus(*(replace(p, status=fate) for p in let_go)),
            prose_points=(self.prose_points | prose).intersection(still_open),
            unchanged_for=self.unchanged_for | {name},
        )


def _after_verdict(
    approved: frozenset[str], rejected: frozenset[str], name: str, verdict: Verdict | None
) -> tuple[frozenset[str], frozenset[str]]:
    if verdict == "approved":
        return approved | {name}, rejected - {name}
    return (approved - {name}, rejected | {name}) if verdict else (approved, rejected)
