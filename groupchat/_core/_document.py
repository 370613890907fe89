"""The part of the record that says what the draft is, and where it stands."""

from __future__ import annotations

from dataclasses import dataclass, replace

from ._events import BLOCKED, USER, Event, Message, PhaseStart, Pick, Start, Stop
from ._history import History


@dataclass(frozen=True)
class Document:
    """The draft at one moment. It never changes, so a snapshot is only a reference.

    Attributes:
        draft_at: Where `draft` is among the messages.
        approved_by: Who has approved this very text in this run. Likewise `rejected_by`.
        attempt_lost: The drafter's latest reply was cut off or blocked.
        unfinished_by: The drafter whose reply has just been cut off.
        stopped_for_it: A stop has told the user so, and resuming tries again.
        followed_up: The user has spoken within the run, as in an import, and no drafter since.
        tag_users: The drafters who have used `<draft>` tags in this run.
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

    @property
    def text(self) -> str | None:
        """The draft's text, if there is a draft."""
        return self.draft.text if self.draft else None

    def after(self, event: Event, history: History, team: Start) -> Document:
        """The document after `event`, which `history` has not taken yet."""
        match event:
            case Message():
                return self._after_message(event, history, team)
            case Start() if event.opens:
                return Document(self.draft, self.draft_at, attempt_lost=self.attempt_lost)
            case Pick() | PhaseStart() if self.unfinished_by:
                return replace(self, unfinished_by=None)
            case Stop(status="limit") if self.unfinished_by:
                return replace(self, stopped_for_it=True)
        return self

    def _after_message(self, message: Message, history: History, team: Start) -> Document:
        speaker, at = message.speaker, len(history.messages)
        document = self._with_draft(message, at) if message.is_draft else self
        if speaker == USER:
            return replace(document, followed_up=not history.awaited)
        if speaker in team.drafters:
            return replace(
                document,
                attempt_lost=message.truncated or message.text.startswith(BLOCKED),
                unfinished_by=speaker if message.truncated else None,
                stopped_for_it=False,
                followed_up=False,
                tag_users=self.tag_users | {speaker} if message.tagged else self.tag_users,
            )
        # A draft that was written in parallel is not the one that this reviewer read.
        has_read_it = 0 <= self.draft_at < at - message.siblings or not team.drafters
        approved, rejected = self.approved_by, self.rejected_by
        if message.verdict == "revise":
            return replace(self, approved_by=approved - {speaker}, rejected_by=rejected | {speaker})
        if message.verdict == "approved" and has_read_it:
            return replace(self, approved_by=approved | {speaker}, rejected_by=rejected - {speaker})
        return self

    def _with_draft(self, message: Message, at: int) -> Document:
        same = message.text == self.text
        return replace(
            self,
            draft=message,
            draft_at=at,
            attempt_lost=False,
            approved_by=self.approved_by if same else frozenset(),
            rejected_by=self.rejected_by if same else frozenset(),
        )
